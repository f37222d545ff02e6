"""A batch of chunks on its way through the stages before the model."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from tokwright.core.ragged import Array, Ragged, padded


class Spans(NamedTuple):
    """Each chunk as stretches of one buffer, which each stage rewrites or splits further."""

    data: Array
    """UTF-8, with padding after it."""
    starts: Array
    """A negative start stands for an added token, whose id is `~start`."""
    stops: Array
    offsets: Array
    """Chunk i has the spans from `offsets[i]` to `offsets[i + 1]`."""

    @classmethod
    def of(cls, texts: Ragged) -> Self:
        """One span for each text."""
        edges = texts.offsets
        return cls(padded(texts.values), edges[:-1], edges[1:], np.arange(len(edges)))

    def split_by(self, kernel: Callable[..., None], *arguments: object) -> "Spans":
        """Run a kernel that is given these spans, then empty ones to fill, then the arguments."""
        starts, stops = (np.empty(len(self.data) + len(self.starts), np.int64) for _ in range(2))
        offsets = np.zeros_like(self.offsets)
        kernel(*self, starts, stops, offsets, *arguments)
        return Spans(self.data, starts[: offsets[-1]], stops[: offsets[-1]], offsets)
