"""What `diff` returns. Keys that end in `_a` and `_b` are of the first and second tokenizer."""

from typing import Literal, TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import OptionalCorpusSignature
from tokwright.tokenizer.base import Specials

CheckStatus = Literal["same", "different", "not compared"]


class DiffSignature(OptionalCorpusSignature):
    by: str
    specials: str


class DiffCounts(TypedDict):
    documents: int
    ids_differ: int
    pieces_differ: int
    tokens_a: int
    tokens_b: int
    differing: int
    share: float


class DiffGroup(DiffCounts):
    group: str
    specials: str


class DiffRow(TypedDict):
    """Where one text first differs. A side that has ended there has no id, piece or bytes."""

    group: str
    document: int
    specials: str
    index: int
    offset: int
    tokens_a: int
    id_a: int | None
    piece_a: str | None
    bytes_a: str | None
    tokens_b: int
    id_b: int | None
    piece_b: str | None
    bytes_b: str | None
    preview: str
    preview_offset: int
    same_pieces: bool
    stage: str
    shrunk: str


class Difference(TypedDict):
    """One kind of difference, with the shortest text found that shows it."""

    text: str
    stage: str
    specials: Specials
    same_pieces: bool
    first_listed: int
    ids_a: list[int]
    pieces_a: list[str]
    ids_b: list[int]
    pieces_b: list[str]
    count: int


class VocabularyOverlap(TypedDict):
    size_a: int
    size_b: int
    shared: int
    only_a: int
    only_b: int
    same_id: int
    jaccard: float
    specials_only_a: list[str]
    specials_only_b: list[str]


class Check(TypedDict):
    """One of the things beside a text's ids, such as BOS and EOS."""

    check: str
    status: CheckStatus
    reason: str | None
    """Why it was not compared."""
    example: str | None
    """Where it differs: a text, a token's role or a conversation's name."""
    a: str | None
    b: str | None


class Diff(Result):
    """Whether two tokenizers agree, and where they first do not.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> _ = tokwright.train({"en": ["low low"]}, output="bytes", vocab_size=256)
    >>> result = tokwright.diff("low", "bytes", text="slow")
    >>> result.same, result.rows[0]["piece_a"], result.rows[0]["piece_b"]
    (False, 'low', 'l')
    """

    signature: DiffSignature
    same: bool
    verdict: str
    summary: DiffCounts
    rows: list[DiffRow]
    differences: list[Difference]
    groups: list[DiffGroup]
    checks: list[Check]
    vocabulary: VocabularyOverlap | None
    """None if a side is a program or a function."""
    notes: list[str]
