"""What `train` returns."""

from typing import TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import CorpusSignature


class TrainingSignature(CorpusSignature):
    vocab_size: int
    """The largest size that was asked for."""
    objective: str
    pattern: str
    """The pattern that splits words."""
    special: list[str]
    specials: str
    unit: str
    unit_pattern: str | None
    weights: dict[str, float] | None
    superword: bool
    transition: float | None
    sample_mb: float | None
    seed: int | None


class TrainingRow(TypedDict):
    """The tokenizer of one size on one group of a text."""

    split: str
    """corpus, dev or held_out. If superwords were learned from a sample, sample replaces corpus."""
    group: str
    vocab_size: int
    tokens: int
    bytes_per_token: float | None
    cost: float | None
    plain_tokens: int | None
    """Plain BPE's tokens on held-out text, beside a fair or superword tokenizer's."""
    plain_cost: float | None
    saving_per_doubling: float | None
    """The share of tokens saved since the size before, at the rate of a doubling."""


class CurvePoint(TypedDict):
    """The tokenizer of one size on all groups of the held-out text, or else the training text."""

    split: str
    vocab_size: int
    ids: int
    """Fewer than `vocab_size` if the corpus ran out of pairs."""
    folder: str
    tokens: int
    plain_tokens: int | None
    saving_per_doubling: float | None


class Training(Result):
    """The tokenizers that were trained, and what they cost each group.

    >>> result = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result.vocab_size, result.rows[0]["tokens"]
    (258, 3)
    """

    signature: TrainingSignature
    rows: list[TrainingRow]
    curve: list[CurvePoint]
    flattens_at: int | None
    cost_unit: str
    held_out_unit: str | None
    vocab_size: int
    """The number of ids of the largest tokenizer."""
    files: list[str]
    notes: list[str]
