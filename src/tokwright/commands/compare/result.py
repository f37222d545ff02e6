"""What `compare` returns. docs/compare.md defines the figures."""

from typing import Literal, TypedDict

from tokwright.commands.lengths import Lengths
from tokwright.commands.per_document import ResultWithDocuments
from tokwright.commands.signature import CorpusSignature


class ComparisonSignature(CorpusSignature):
    corpus_documents: int
    corpus_bytes: int
    """Of the text that was counted, as UTF-8."""
    specials: str
    unit: str
    unit_pattern: str | None
    reference: str | None
    renyi_alpha: float
    lossy_share: float
    seed: int
    resamples: int
    blocks: int
    confidence: float


class TopToken(TypedDict):
    id: int
    token: str
    count: int


class LossExample(TypedDict):
    document: int
    char: str
    text: str
    decoded: str


class ComparisonRow(TypedDict):
    """One tokenizer on one group."""

    tokenizer: str
    group: str
    probe: bool
    documents: int
    bytes: int
    chars: int
    multibyte_chars: int
    units: int
    tokens: int
    fertility: float | None
    cost: float | None
    cost_low: float | None
    cost_high: float | None
    premium: float | None
    premium_low: float | None
    premium_high: float | None
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    floor: int | None
    floor_cost: float | None
    bytes_per_token: float | None
    chars_per_token: float | None
    word_fertility: float | None
    continued_share: float | None
    distinct_tokens: int
    vocabulary_use: float
    type_token_ratio: float | None
    entropy: float | None
    renyi_efficiency: float | None
    renyi_efficiency_seen: float | None
    mean_token_rank: float | None
    partial_tokens: int
    partial_share: float | None
    broken_chars: int
    token_lengths: dict[str, int]
    top_tokens: list[TopToken]
    unknown_tokens: int
    lost_chars: int
    unknown_chars: int
    dropped_chars: int
    normalized_chars: int
    spacing_chars: int
    missing_share: float
    lossy: bool
    altered: Literal["flattened", "rewritten"] | None
    loss_examples: dict[str, LossExample]
    special_strings: int


class ComparisonSummary(TypedDict):
    """One tokenizer on all the groups but the probes."""

    tokenizer: str
    vocab_size: int
    tokens: int
    tokens_low: float | None
    tokens_high: float | None
    cost_unit: str
    mean_cost: float | None
    worst_group: str | None
    worst_cost: float | None
    worst_premium: float | None
    spread: float | None
    gini: float | None
    gini_low: float | None
    gini_high: float | None
    left_out: list[str]
    lost_chars: int
    lossy_groups: list[str]
    special_strings: int
    special_excess: int


class PairRatio(TypedDict):
    """The total of `tokenizer` over that of `against`, and the gap between their Ginis."""

    tokenizer: str
    against: str
    ratio: float | None
    ratio_low: float | None
    ratio_high: float | None
    gini_gap_low: float | None
    gini_gap_high: float | None


class Exclusion(TypedDict):
    """How a tokenizer that is not ranked does on the groups whose text it keeps."""

    tokenizer: str
    kept_groups: int
    cheaper_groups: int
    best_elsewhere: bool


class Verdict(TypedDict):
    excluded: list[str]
    cheapest: str | None
    cheapest_runner_up: str | None
    cheapest_is_clear: bool | None
    fairest: str | None
    fairest_runner_up: str | None
    fairest_is_clear: bool | None
    exclusions: list[Exclusion]
    shared_documents: int | None
    total_documents: int | None


class DocumentCounts(TypedDict):
    group: str
    document: int
    text: str
    tokens: dict[str, int]
    """The count of each tokenizer, by its name."""


class Comparison(ResultWithDocuments):
    """What each tokenizer costs each group, how fair it is, and what it loses.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.compare("low", {"en": ["low"], "de": ["tief"]}, parallel=True)
    >>> result.rows[1]["premium"], result.summary[0]["worst_group"]
    (4.0, 'de')
    """

    signature: ComparisonSignature
    rows: list[ComparisonRow]
    summary: list[ComparisonSummary]
    ratios: list[PairRatio]
    verdict: Verdict
    lengths: list[Lengths]
    """The documents of all the groups but the probes, without BOS, EOS or a chat template."""
    notes: list[str]
    documents: list[DocumentCounts]
    """Only there with `per_document=True`."""
