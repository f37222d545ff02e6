"""What `train` returns."""

from typing import TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import CorpusSignature


class TrainingSignature(CorpusSignature):
    vocab_size: int
    objective: str
    pattern: str
    special: list[str]
    specials: str
    unit: str
    unit_pattern: str | None


class TrainingRow(TypedDict):
    """The new tokenizer on one group of the training text or of the dev set."""

    split: str
    group: str
    tokens: int
    bytes_per_token: float | None
    cost: float | None


class Training(Result):
    """The tokenizer that was trained, and what it costs each group.

    >>> result = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result.vocab_size, result.rows[0]["tokens"]
    (258, 3)
    """

    signature: TrainingSignature
    rows: list[TrainingRow]
    cost_unit: str
    vocab_size: int
    files: list[str]
    notes: list[str]
