"""What `tables` returns. docs/tables.md defines the columns."""

from typing import TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import OptionalCorpusSignature


class TablesSignature(OptionalCorpusSignature):
    morphemes: int | None
    exact_spelling: bool
    source: str


class _Member(TypedDict):
    tokenizer: str
    vocab_size: int | str
    alignment: str | float | None


class FertilityRow(_Member):
    """A line of table A."""

    fertility: float
    types_1: float
    types_2: float
    types_3plus: float
    tokens_1: float
    tokens_2: float
    tokens_3plus: float


class MorphemeRow(_Member):
    """A line of table B. Its own columns are None without a list of morphemes."""

    fertility: float
    morph_count: int | None
    morph_share_unweighted: float | None
    morph_share_weighted: float | None
    pct_rank_morph: float | None
    pct_rank_other: float | None
    shared_morph: float | None
    shared_other: float | None


class DifferenceRow(_Member):
    """A line of table C. In `rows`, a baseline has None in these columns."""

    baseline: str | None
    types_diff: float | None
    tokens_diff: float | None
    tokens_1_diff: float | None
    tokens_2_diff: float | None
    tokens_3plus_diff: float | None
    tokens_diff_morph_base: float | None
    tokens_diff_morph_var: float | None


class _Counts(TypedDict):
    inverted: bool | None
    types: int
    occurrences: int
    tokens: int
    empty_types: int
    unknown_tokens: int


class TablesRow(FertilityRow, MorphemeRow, DifferenceRow, _Counts):
    """Every column of the three tables for one tokenizer, and the counts behind them."""


class Tables(Result):
    """Three tables that characterise a family of tokenizers.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> tokwright.tables("low", {"en": ["low", "slow"]}).a[0]["fertility"]
    1.5
    """

    signature: TablesSignature
    rows: list[TablesRow]
    a: list[FertilityRow]
    b: list[MorphemeRow]
    c: list[DifferenceRow]
    notes: list[str]
