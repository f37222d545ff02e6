"""What `count` returns. docs/count.md defines the figures."""

from typing import Literal, TypedDict

from tokwright.commands.lengths import Histogram
from tokwright.commands.per_document import ResultWithDocuments
from tokwright.commands.signature import CorpusSignature


class CountSignature(CorpusSignature):
    corpus_documents: int
    corpus_bytes: int | None
    """Of the text that was counted, as UTF-8. None if there are chats."""
    specials: str
    bare: bool
    chat_templates: list[str]
    """If there are chats: for each tokenizer, the start of its template's SHA-256, or `none`."""


class Figures(TypedDict):
    documents: int
    tokens: int
    mean: float
    p50: int
    p90: int
    p99: int
    max: int
    over_context: int | None
    price: float | None
    truncated_tokens: int | None


class CountRow(Figures):
    """One tokenizer on one group."""

    tokenizer: str
    group: str


class CountSummary(Figures):
    """One tokenizer on all the groups."""

    tokenizer: str
    context: int | None
    price_per_million: float | None
    chats: int
    chats_as: Literal["template", "text"] | None
    wrapping: int
    """How many tokens were added to each document that is not a chat."""
    histogram: Histogram


class GroupHistogram(Histogram):
    """Every one of a result has the same `tops`, so they can be added and compared."""

    tokenizer: str
    group: str


class DocumentLength(TypedDict):
    group: str
    document: int
    """Its line or record, from 1."""
    tokens: dict[str, int]
    """Its length for each tokenizer, by name."""


class Count(ResultWithDocuments):
    """How long the documents are for each model, and what they cost.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.count("low", {"en": ["low", "slow", "lull"]}, context=2)
    >>> [result.rows[0][key] for key in ("tokens", "p50", "max", "over_context")]
    [7, 2, 4, 1]
    """

    signature: CountSignature
    rows: list[CountRow]
    summary: list[CountSummary]
    histograms: list[GroupHistogram]
    notes: list[str]
    documents: list[DocumentLength]
    """Only there with `per_document=True`."""
