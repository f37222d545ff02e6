"""The lengths of documents in a result: a few percentiles, and a histogram that can be drawn."""

from collections.abc import Sequence
from typing import TypedDict

from tokwright.corpus.distribution import Distribution

MOST_BINS = 48


class Percentiles(TypedDict):
    p50: int
    p90: int
    p99: int
    max: int


class Histogram(TypedDict):
    """`counts[i]` documents are no longer than `tops[i]`, and longer than the top before."""

    tops: list[int]
    counts: list[int]


class Lengths(Percentiles, Histogram):
    """One tokenizer's documents. Every tokenizer has the same `tops`."""

    tokenizer: str


def percentiles(distribution: Distribution) -> Percentiles:
    p50, p90, p99, longest = map(distribution.percentile, (50, 90, 99, 100))
    return {"p50": p50, "p90": p90, "p99": p99, "max": longest}


def lengths_of(names: Sequence[str], distributions: Sequence[Distribution]) -> list[Lengths]:
    tops = sum(distributions, Distribution()).bin_tops(MOST_BINS)
    return [
        {"tokenizer": name, **percentiles(own), "tops": tops, "counts": own.binned(tops)}
        for name, own in zip(names, distributions, strict=True)
    ]
