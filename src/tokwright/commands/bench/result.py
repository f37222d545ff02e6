"""What `bench` returns."""

from typing import TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import Signature


class BenchSignature(Signature):
    samples: int
    seed: int
    new_words: float
    batch_text: str
    cores: int
    machine: str
    python: str


class Latency(TypedDict):
    """One tokenizer on one kind of text. Times are in microseconds, and sizes are means."""

    tokenizer: str
    text: str
    samples: int
    bytes: float
    tokens: float
    encode_median_us: float
    encode_p95_us: float
    decode_median_us: float
    decode_p95_us: float


class Throughput(TypedDict):
    """How fast one tokenizer loads, and how fast it encodes batches."""

    tokenizer: str
    engine: str
    threads: int
    load_seconds: float
    load_from: str
    batch_texts: int
    batch_bytes: int
    batch_tokens: int
    batch_seconds: float
    bytes_per_second: float
    tokens_per_second: float


class Bench(Result):
    """How fast each tokenizer loads, encodes and decodes.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.bench("low", {"en": ["slow"]}, samples=1)
    >>> result.summary[0]["batch_tokens"], result.rows[0]["text"]
    (2, 'short')
    """

    signature: BenchSignature
    rows: list[Latency]
    summary: list[Throughput]
    notes: list[str]
