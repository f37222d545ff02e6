"""What `convert` returns."""

from typing import TypedDict

from tokwright.commands.diff.result import Check
from tokwright.commands.result import Result
from tokwright.commands.signature import OptionalCorpusSignature


class ConversionSignature(OptionalCorpusSignature):
    to: str


class WrittenFile(TypedDict):
    file: str
    bytes: int
    sha256: str


class KnownDifference(TypedDict):
    """A text on which no file of the new format could give the source's ids."""

    cause: str
    text: str
    source_ids: list[int]
    converted_ids: list[int]


class Conversion(Result):
    """The files that were written, and how they compare with their source.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.convert("low", "tiktoken", "low.tiktoken")
    >>> result.same, result.rows[0]["file"]
    (True, 'low.tiktoken')
    """

    signature: ConversionSignature
    rows: list[WrittenFile]
    pre: str | None
    """The `tokenizer.ggml.pre` of a GGUF file that needs one."""
    same: bool
    texts: int
    """How many texts were checked."""
    differing: int
    differences: list[KnownDifference]
    checks: list[Check]
    """As in `diff`: BOS and EOS, decoding, the named special tokens and the chat template."""
    notes: list[str]
