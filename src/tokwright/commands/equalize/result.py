"""What `equalize` returns. A key that ends in `_before` is of the original tokenizer."""

from typing import TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import CorpusSignature


class EqualizationSignature(CorpusSignature):
    max_vocab: int | None
    max_delete: int | None
    keep: list[str]
    exact: bool
    keep_marks: bool
    specials: str
    unit: str
    unit_pattern: str | None


class EqualizationRow(TypedDict):
    """One group of the corpus, of the held-out text or of the built-in sample."""

    split: str
    group: str
    units: int | None
    tokens_before: int
    tokens: int
    change: float | None
    cost_before: float | None
    cost: float | None
    floor_cost: float | None
    kept: bool


class EqualizationSummary(TypedDict):
    split: str
    worst_group_before: str | None
    worst_cost_before: float | None
    spread_before: float
    worst_group: str | None
    worst_cost: float | None
    spread: float
    spread_fraction: str
    score: float | None


class VocabularyChange(TypedDict):
    """The sizes, and how many tokens each list of changes.json has."""

    old_vocab_size: int
    vocab_size: int
    removed: int
    moved: int
    added: int


class Equalization(Result):
    """What each group cost before and after the edit, and how the vocabulary changed.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> corpus = {"en": ["low", "low"], "de": ["tief", "tief"]}
    >>> result = tokwright.equalize("low", corpus, output="fair", max_vocab=261, parallel=True)
    >>> result.summary[0]["worst_cost_before"], result.summary[0]["worst_cost"]
    (4.0, 1.0)
    """

    signature: EqualizationSignature
    rows: list[EqualizationRow]
    summary: list[EqualizationSummary]
    sample: list[EqualizationRow]
    cost_unit: str
    vocabulary: VocabularyChange
    files: list[str]
    notes: list[str]
