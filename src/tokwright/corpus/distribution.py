"""The lengths of documents: how many have each, and which has which."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tokwright.core.ragged import Array
from tokwright.corpus.documents import Documents


@dataclass(frozen=True, eq=False)
class Distribution:
    """`counts[i]` documents have `lengths[i]` tokens, and the lengths rise.

    It is exact and still small: T tokens make at most √(2T) different lengths.
    """

    lengths: Array = field(default_factory=lambda: np.empty(0, np.int64))
    counts: Array = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, lengths: Array) -> Self:
        return cls(*np.unique(lengths, return_counts=True))

    def __add__(self, other: "Distribution") -> "Distribution":
        lengths, places = np.unique(np.append(self.lengths, other.lengths), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts))
        return Distribution(lengths, counts.astype(np.int64))

    @property
    def documents(self) -> int:
        return int(self.counts.sum())

    @property
    def tokens(self) -> int:
        return int(self.lengths @ self.counts)

    def percentile(self, percent: int) -> int:
        """By nearest rank: the least length that this share of the documents do not exceed."""
        rank = -(-percent * self.documents // 100)
        return int(self.lengths[np.searchsorted(np.cumsum(self.counts), rank)])

    def over(self, limit: int) -> tuple[int, int]:
        """How many documents are longer than this, and how many tokens they have beyond it."""
        longer = self.lengths > limit
        counts = self.counts[longer]
        return int(counts.sum()), int(self.lengths[longer] @ counts) - limit * int(counts.sum())

    def bin_tops(self, most: int) -> list[int]:
        """The greatest length of each of up to `most` bins, of equal width on a log scale.

        The tops fall on powers of two, as contexts do, and on as many steps between as fit.
        """
        low, high = np.log2(np.maximum(self.lengths[[0, -1]], 1))
        step = 2.0**-6
        while np.ceil(high / step) - np.ceil(low / step) >= most:
            step *= 2
        steps = np.arange(np.ceil(low / step), np.ceil(high / step) + 1)
        return np.unique(np.floor(2 ** (steps * step)).astype(np.int64)).tolist()

    def binned(self, tops: list[int]) -> list[int]:
        """How many documents are no longer than each top, and longer than the one before."""
        bins = np.searchsorted(tops, self.lengths)
        return np.bincount(bins, self.counts, len(tops)).astype(np.int64).tolist()


@dataclass(frozen=True, eq=False)
class DocumentLengths:
    """A run of one group's documents, in order."""

    group: str
    numbers: Array
    """From 0."""
    lengths: Array
    """A row for each document, and a column for each tokenizer."""
    texts: list[Documents] | None = None
    """The documents themselves, in blocks."""
