"""What `equalize` returns. A key that ends in `_before` is of the original tokenizer."""

from typing import Literal, TypedDict

from tokwright.commands.editing.effect import EffectRow, VocabularyChange
from tokwright.commands.result import Result
from tokwright.commands.signature import CorpusSignature


class EqualizationSignature(CorpusSignature):
    max_vocab: int | Literal["same"] | None
    max_delete: int | None
    keep: list[str]
    exact: bool
    keep_marks: bool
    specials: str
    unit: str
    unit_pattern: str | None


class EqualizationRow(EffectRow):
    """One group of the corpus, of the held-out text or of the built-in sample."""

    units: int | None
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


class Guarantee(TypedDict):
    """What this run leaves as it was."""

    unchanged_groups: list[str]
    """The groups of the corpus in which every document keeps its ids."""
    may_change: Literal["nothing", "own scripts", "other scripts", "any text"]
    scripts: list[str]
    """For "own scripts": any text without a character of these keeps its ids."""
    statement: str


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
    guarantee: Guarantee
    files: list[str]
    notes: list[str]
