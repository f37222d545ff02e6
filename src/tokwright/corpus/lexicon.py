"""Count once: documents as their distinct chunks, so that each is encoded a single time."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from tokwright.core.interner import Interner
from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, offsets_of, padded
from tokwright.core.unicode import char_table, read_valid_char
from tokwright.corpus.corpus import Shard
from tokwright.corpus.documents import Documents
from tokwright.tokenizer.encode.cuts import CLINGING, FRAGILE, Cut
from tokwright.tokenizer.engines.chunks import Chunks

# A batch's text and ids stay near the processor, and yet Python's share of the work is small.
BATCH_BYTES = 400 << 10
# A bound on the memory that one worker needs for text that never repeats.
LEXICON_BYTES, _BYTES_PER_CHUNK = 36 << 20, 32
_NOT_AFTER, _NOT_BEFORE = 1, 2


@dataclass(frozen=True, eq=False)
class Batch:
    chunks: Chunks
    rows: slice
    """The chunks' numbers in the lexicon."""
    counts: Array
    """How often each occurs."""


class Lexicon:
    """The chunks that open a string are numbered first, then those that continue one.

    With no cut, each string is one chunk. If `bounded`, it takes blocks only until it is full.
    """

    def __init__(self, blocks: Iterable[Documents], cut: Cut | None, bounded: bool = False) -> None:
        self._openers, self._followers = Interner(), Interner(spaced=True)
        self.cut = cut
        firsts, rests, lengths, taken = [], [], [], []
        for block in blocks:
            if cut is None:
                first_stops, per_document = block.stops, np.zeros(len(block.starts), np.int64)
                rests.append(np.empty(0, np.int32))
            else:
                first_stops, starts, stops, per_document = _cut(
                    block.data, block.starts, block.stops, _forbidden(cut)
                )
                rests.append(self._followers.add(block.data, starts, stops))
            firsts.append(self._openers.add(block.data, block.starts, first_stops))
            lengths.append(per_document)
            taken.append(block)
            size = len(self._openers.texts.values) + len(self._followers.texts.values)
            if bounded and size + _BYTES_PER_CHUNK * len(self) > LEXICON_BYTES:
                break
        self.blocks_taken = len(firsts)
        self._first_strings: Array | None = None
        if any(block.firsts is not None for block in taken):
            self._first_strings = offsets_of(np.concatenate([x.string_counts for x in taken]))
        self._first = np.concatenate(firsts)
        self._rest = Ragged(np.concatenate(rests), offsets_of(np.concatenate(lengths)))
        self._rest.values[:] += len(self._openers)
        self._counts = np.zeros(len(self), np.int64)
        _count(self._first, self._counts)
        _count(self._rest.values, self._counts)

    def __len__(self) -> int:
        return len(self._openers) + len(self._followers)

    @property
    def counts(self) -> Array:
        """How often each chunk occurs."""
        if len(self._counts) < len(self):
            self._counts = np.pad(self._counts, (0, len(self) - len(self._counts)))
        return self._counts

    def add_words(self, data: Array, starts: Array, stops: Array) -> Array:
        """The numbers of these spans as chunks after a space. New ones occur 0 times."""
        return self._followers.add(data, starts, stops) + len(self._openers)

    def batches(self) -> Iterator[Batch]:
        counts = self.counts
        parts = ((self._openers.texts, 0, False), (self._followers.texts, len(self._openers), True))
        for texts, base, continues in parts:
            first = 0
            while first < len(texts):
                end = np.searchsorted(texts.offsets, texts.offsets[first] + BATCH_BYTES)
                stop = min(int(end), len(texts))
                numbers = slice(base + first, base + stop)
                yield Batch(Chunks(texts.rows(first, stop), continues), numbers, counts[numbers])
                first = stop

    def per_document(self, values: Array) -> Array:
        """For each document, the sum of `values` over its chunks."""
        return self.by_document(self.per_string(values))

    def by_document(self, sums: Array) -> Array:
        """Sums by string as sums by document."""
        return sums if self._first_strings is None else Ragged(sums, self._first_strings).sums()

    def per_string(self, values: Array) -> Array:
        """For each string of each document, the sum of `values` over its chunks."""
        return _sum_by_document(values, self._first, self._rest.values, self._rest.offsets)

    def least_per_string(self, values: Array) -> Array:
        """For each string, the least of `values` over its chunks."""
        least, several = values[self._first], np.flatnonzero(self._rest.lengths)
        if len(several):
            later = np.minimum.reduceat(values[self._rest.values], self._rest.offsets[several])
            least[several] = np.minimum(least[several], later)
        return least

    def chunks_of(self, rows: Array) -> Ragged:
        """The numbers of these strings' chunks, in order."""
        rest = self._rest.take(rows)
        numbers = np.insert(rest.values, rest.offsets[:-1], self._first[rows])
        return Ragged(numbers, rest.offsets + np.arange(len(rows) + 1))

    def strings(self, rows: Array) -> Documents:
        """These strings, put together again from their chunks."""
        texts = self.chunks_of(rows).expand(self._openers.texts + self._followers.texts)
        return Documents(padded(texts.values), texts.offsets[:-1], texts.offsets[1:])

    def first_document(self, number: int) -> int:
        """The first document that holds this chunk, counted from 0 in this lexicon."""
        if number < len(self._openers):
            string = int(np.argmax(self._first == number))
        else:
            place = np.argmax(self._rest.values == number)
            string = int(np.searchsorted(self._rest.offsets, place, side="right")) - 1
        if self._first_strings is None:
            return string
        return int(np.searchsorted(self._first_strings, string, side="right")) - 1


def lexicons(shard: Shard, cut: Cut | None) -> Iterator[tuple[Shard, Lexicon]]:
    """The shard in as few parts as memory allows, each with its lexicon."""
    while shard.blocks:
        lexicon = Lexicon(shard.blocks, cut, bounded=True)
        part, shard = shard.split(lexicon.blocks_taken)
        yield part, lexicon
        del lexicon  # It is freed before the next one is built.


def warm_up() -> None:
    """Start loading Numba now. It holds the GIL, which loading tokenizers mostly does not."""
    threading.Thread(target=Lexicon, args=([Documents.of(["a b"])], Cut())).start()


def shared_cuts(cuts: list[Cut | None]) -> dict[Cut | None, list[int]]:
    """Which tokenizers, by position, can share a lexicon, and the cut that suits them all."""
    shared = reduce(Cut.__or__, filter(None, cuts), Cut())
    members: dict[Cut | None, list[int]] = {}
    for i, cut in enumerate(cuts):
        members.setdefault(cut and shared, []).append(i)
    return members


@lru_cache(8)
def _forbidden(cut: Cut) -> Array:
    """For each code point, the sides of it on which there may be no cut."""
    fragile, clinging = char_table(FRAGILE), char_table(CLINGING)
    table = fragile * np.uint8(_NOT_AFTER) | (fragile | clinging) * np.uint8(_NOT_BEFORE)
    table[list(map(ord, cut.not_after))] |= _NOT_AFTER
    table[list(map(ord, cut.not_before))] |= _NOT_BEFORE
    return table


@kernel
def _cut(data: Array, starts: Array, stops: Array, forbidden: Array) -> tuple[Array, ...]:
    """Where first chunks stop; the spans of the others, less their space; those per document."""
    first_stops = stops.copy()
    per_document = np.zeros(len(starts), np.int64)
    spaces = np.empty(np.count_nonzero(data == 32) + 1, np.int64)
    chunk_stops = np.empty_like(spaces)
    count = 0
    for d in range(len(starts)):
        start, stop, first = starts[d], stops[d], count
        found = count
        for at in range(start + 1, stop - 1):  # It has no branch, which would mispredict.
            spaces[found] = at
            found += data[at] == 32
        for space in spaces[first:found]:
            before = space - 1
            while data[before] & 0xC0 == 0x80:
                before -= 1
            if forbidden[read_valid_char(data, before)[0]] & _NOT_AFTER:
                continue
            if forbidden[read_valid_char(data, space + 1)[0]] & _NOT_BEFORE:
                continue
            if count > first:
                chunk_stops[count - 1] = space
            else:
                first_stops[d] = space
            spaces[count], chunk_stops[count] = space + 1, stop
            count += 1
        per_document[d] = count - first
    return first_stops, spaces[:count], chunk_stops[:count], per_document


@kernel
def _count(numbers: Array, counts: Array) -> None:
    for number in numbers:
        counts[number] += 1


@kernel
def _sum_by_document(values: Array, first: Array, rest: Array, offsets: Array) -> Array:
    sums = np.empty(len(first), np.int64)
    for d in range(len(first)):
        total = np.int64(values[first[d]])
        for at in range(np.uint64(offsets[d]), np.uint64(offsets[d + 1])):
            total += values[np.uint32(rest[at])]
        sums[d] = total
    return sums
