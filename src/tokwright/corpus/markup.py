"""What a text holds beside its words: special tokens' strings, and whitespace that is layout."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np

from tokwright.core.ragged import Array
from tokwright.corpus.documents import Documents
from tokwright.corpus.lexicon import Batch
from tokwright.tokenizer.base import Tokenizer


def special_strings(
    tokenizer: Tokenizer, batches: Iterable[Batch], blocks: Iterable[Documents]
) -> Counter[str]:
    """How often each special token's string occurs. `batches` are the chunks of `blocks`."""
    added = tokenizer.pipeline.added_tokens
    strings = frozenset(token.content for token in added if token.special and token.content)
    search, found = _search_for(strings), Counter[bytes]()
    if any(" " in string for string in strings):
        # The chunks are cut at spaces, so only the documents themselves hold such a string whole.
        for block in blocks:
            search.count(found, block.data, block.starts, block.stops, np.ones_like(block.starts))
    else:
        for batch in batches:
            data, offsets = batch.chunks.texts.values, batch.chunks.texts.offsets
            search.count(found, data, offsets[:-1], offsets[1:], batch.counts)
    return Counter({string.decode(): count for string, count in found.items() if count})


class _Search:
    """Few texts hold any of the strings, so NumPy rules out the rest before a regex looks."""

    def __init__(self, strings: Iterable[str]) -> None:
        self._strings = sorted(map(str.encode, strings), key=len, reverse=True)
        by_first_byte = defaultdict(list)
        for string in self._strings:
            by_first_byte[string[0]].append(string)
        # For each first byte: which bytes may stand at each place, as far as the shortest goes.
        self._allowed: dict[int, Array] = {}
        for first, members in by_first_byte.items():
            allowed = self._allowed[first] = np.zeros((len(members[-1]), 256), np.bool_)
            for place, column in enumerate(zip(*members, strict=False)):
                allowed[place, list(column)] = True

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        return re.compile(b"|".join(map(re.escape, self._strings)))

    def count(
        self, found: Counter[bytes], data: Array, starts: Array, stops: Array, weights: Array
    ) -> None:
        """Add the matches in each span: the leftmost first, and there the longest."""
        places = self._possible_starts(data)
        if not len(places):
            return
        rows = np.flatnonzero(np.searchsorted(places, starts) < np.searchsorted(places, stops))
        text, find_all = data.tobytes(), self._pattern.findall
        spans = zip(
            starts[rows].tolist(), stops[rows].tolist(), weights[rows].tolist(), strict=True
        )
        for start, stop, weight in spans:
            for string in find_all(text, start, stop):
                found[string] += weight

    def _possible_starts(self, data: Array) -> Array:
        parts = [np.empty(0, np.int64)]
        for first, allowed in self._allowed.items():
            places = np.flatnonzero(data[: max(len(data) - len(allowed) + 1, 0)] == first)
            for place in range(1, len(allowed) if len(places) else 0):
                places = places[allowed[place, data[places + place]]]
            parts.append(places)
        return np.sort(np.concatenate(parts))


_search_for = lru_cache(32)(_Search)


def layout_chars(batches: Iterable[Batch]) -> int:
    """Line feeds, tabs, and spaces that indent or follow another. No cut falls among them."""
    total = 0
    for batch in batches:
        texts = batch.chunks.texts
        spaces, starts = texts.values == ord(" "), texts.offsets[:-1][texts.lengths > 0]
        layout = spaces & np.roll(spaces, 1)
        layout[starts] = False if batch.chunks.continues else spaces[starts]
        layout |= (texts.values == ord("\n")) | (texts.values == ord("\t"))
        rows = np.searchsorted(texts.offsets, np.flatnonzero(layout), side="right") - 1
        total += int(batch.counts[rows].sum())
    return total
