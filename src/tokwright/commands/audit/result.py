"""What `audit` returns."""

from typing import TypedDict

from tokwright.commands.audit.finding import Severity
from tokwright.commands.result import Result
from tokwright.commands.signature import CorpusSignature


class AuditSignature(CorpusSignature):
    specials: str
    broken_share: float


class AuditRow(TypedDict):
    """One finding."""

    tokenizer: str
    severity: Severity
    check: str
    message: str
    text: str | None
    """An input that shows the fault, when written `repeat` times."""
    repeat: int
    count: int | None
    ids: list[int]
    decoded: str | None


class AuditSummary(TypedDict):
    """How many findings of each severity one tokenizer has."""

    tokenizer: str
    serious: int
    warning: int
    note: int


class Census(TypedDict):
    """What one vocabulary holds."""

    tokenizer: str
    model: str
    size: int
    model_size: int
    added_tokens: int
    special_tokens: int
    ordinary_tokens: int
    byte_tokens: int
    partial_tokens: int
    mean_bytes: float | None
    max_bytes: int
    longest_token: str | None
    token_lengths: dict[str, int]
    scripts: dict[str, int]
    scriptless_tokens: int


class UnusualInput(TypedDict):
    """The round trip of one unusual input through one tokenizer."""

    tokenizer: str
    input: str
    text: str
    repeat: int
    tokens: int | None
    ids: list[int]
    decoded: str | None
    causes: list[str]
    error: str | None


class EmbeddingScale(TypedDict):
    """How one model's tokens were scored for under-training."""

    tokenizer: str
    tensor: str
    tied: bool
    """If true, a score is a cosine distance from the unused rows. If not, it is a row's norm."""
    unused_ids: list[int]
    threshold: float | None
    below_threshold: int | None


class Suspect(TypedDict):
    """A token that may be under-trained. The lower its score, the likelier that is."""

    tokenizer: str
    id: int
    token: str
    score: float


class Audit(Result):
    """What is in each vocabulary, and what is wrong with it.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.audit("low", {"en": ["slow"]})
    >>> result.passed, result.census[0]["longest_token"]
    (True, 'low')
    """

    signature: AuditSignature
    rows: list[AuditRow]
    summary: list[AuditSummary]
    census: list[Census]
    unusual: list[UnusualInput]
    embeddings: list[EmbeddingScale]
    suspects: list[Suspect]
    """These two are empty without `weights`."""
    passed: bool
    """Whether no finding is serious."""
    notes: list[str]
