"""A text as cells, which are what the page colours: whole characters that are also whole tokens.

Places here count UTF-16 units from the start of the typed text, as the page does.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import regex

from tokwright.core.ragged import Array, offsets_of
from tokwright.core.unicode import code_points
from tokwright.playground.prompt import Prompt
from tokwright.tokenizer.spans.reading import Reading

_CLUSTER = regex.compile(r"\X")


@dataclass(frozen=True, eq=False)
class Cells:
    prompt: Prompt
    reading: Reading
    places: Array
    """The place of each code point of the prompt, and of its end. It is negative in a preamble."""
    starts: Array
    ends: Array
    """Each token's span, in code points and in rising order."""
    edges: Array
    """The place where each cell starts, and where the last one ends."""
    token_edges: Array
    """The same in tokens."""
    losses: dict[str, Array]
    """For each cause, the cell of each character that was lost to it."""

    @classmethod
    def of(cls, prompt: Prompt, reading: Reading) -> Self:
        units, between_clusters = characters_of(prompt.text)
        places = units - units[prompt.start] + prompt.trimmed
        starts, ends = reading.spans()
        starts = np.minimum.accumulate(np.minimum(starts, ends)[::-1])[::-1]  # Marks get reordered.
        edges, token_edges = _cut(starts, ends, between_clusters)
        losses = {
            cause: np.searchsorted(edges[:-1], lost, "right") - 1
            for cause, lost in reading.losses().items()
        }
        return cls(prompt, reading, places, starts, ends, places[edges], token_edges, losses)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def message_span(self) -> tuple[int, int]:
        return int(self.places[self.prompt.start]), int(self.places[self.prompt.stop])

    @cached_property
    def message(self) -> range:
        """The cells that hold any of the typed text. The others are the template's."""
        own = self.within(*self.message_span)
        return own if self.prompt.stop < len(self.prompt.text) else range(own.start, len(self))

    def within(self, start: int, stop: int) -> range:
        """The cells that overlap a span. One without text goes with the text that follows it."""
        starts = self.edges[:-1]
        first = min(
            np.searchsorted(self.edges[1:], start, "right"), np.searchsorted(starts, start, "left")
        )
        return range(first, np.searchsorted(starts, stop, "left") if start < stop else first)

    def spans_lost_to(self, cause: str) -> tuple[Array, Array]:
        found = np.unique(self.losses[cause])
        return self.edges[found], self.edges[found + 1]


@lru_cache(4)
def characters_of(text: str) -> tuple[Array, Array]:
    """For each gap between code points, its offset in UTF-16 and whether a character ends there."""
    between = np.zeros(len(text) + 1, np.bool_)
    between[offsets_of(np.fromiter(map(len, _CLUSTER.findall(text)), np.int64))] = True
    return offsets_of(1 + (code_points(text) > 0xFFFF)), between


def _cut(starts: Array, ends: Array, between_clusters: Array) -> tuple[Array, Array]:
    """Cut a text wherever a token starts or ends, unless a character or another token runs on.

    Returns the cells' edges in the text and in the tokens. Text that no token covers is a cell
    without tokens, and a token that covers no text is a cell without text.
    """
    size = len(between_clusters)
    covers = starts < ends
    opened = np.bincount(starts[covers] + 1, minlength=size + 1)[:size]
    inside = np.cumsum(opened - np.bincount(ends[covers], minlength=size)) > 0
    is_edge = np.zeros(size, np.bool_)
    is_edge[starts] = is_edge[ends] = is_edge[[0, -1]] = True
    is_edge &= between_clusters & ~inside
    edges = np.flatnonzero(is_edge)
    # Slot 2k is the place of edge k, and slot 2k + 1 is the text after it.
    slots = 2 * (np.searchsorted(edges, starts, "right") - 1) + (covers | ~is_edge[starts])
    slots = np.maximum.accumulate(slots)
    used = np.union1d(slots, np.arange(1, 2 * len(edges) - 1, 2))
    return (
        np.append(edges[used // 2], edges[-1]),
        np.append(np.searchsorted(slots, used), len(slots)),
    )
