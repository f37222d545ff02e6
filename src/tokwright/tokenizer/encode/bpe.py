"""BPE as a kernel, over bytes or over characters.

It merges the pair with the least rank, leftmost first, until none is left. That is the libraries'
own definition, so it is right for any order of merges.
"""

import numpy as np

from tokwright.core.hashing import scrambled
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.core.unicode import CODE_POINTS, decode, read_valid_char
from tokwright.tokenizer.encode.bpe_tables import tables_of
from tokwright.tokenizer.encode.model_kernel import Segmented, byte_fallback_ids
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, ScoredBPE
from tokwright.tokenizer.model.vocabulary import UTF8_BYTES

# Up to this many symbols, scanning for the least rank is quicker than keeping a tree of minima.
_SHORT = 48
_NO_MERGE = 1 << 62
_LOW = (1 << 32) - 1
_NEIGHBOUR_BITS = 1 << 23
# A span of fewer bytes repeats often enough as it is.
_LEAST_DIVIDED = 8


class BpeKernel:
    """A *unit* is a byte if the BPE is byte-level, and else a character."""

    def __init__(self, definition: Definition, model: BPE) -> None:
        self._model, self._byte_level = model, definition.pipeline.has("ByteLevel")
        self._fallback = np.zeros(0, np.int32) if self._byte_level else byte_fallback_ids(model)
        unknown = model.spellings.get(model.unknown_token, -2) if model.unknown_token else -1
        if model.prefix or model.suffix or unknown == -2:
            raise Unsupported
        entries, merges = tables_of(model, self._byte_level, definition.library)
        units = entries.texts if self._byte_level else decode(entries.texts)
        single = np.flatnonzero(units.lengths == 1)
        self._symbols = np.full(256 if self._byte_level else CODE_POINTS, -1, np.int32)
        self._symbols[units.values[units.offsets[single]]] = entries.ids[single]
        if isinstance(model, ScoredBPE) and definition.library == "sentencepiece":
            # It merges characters that have no token too, and takes unused pieces apart again.
            scored = decode(Ragged.of_strings(model.scores))
            if model.has_unused or (self._symbols[scored.values] < 0).any():
                raise Unsupported
        self._unknown = unknown
        self._entries = entries if model.ignore_merges else None
        self._neighbours = _neighbours(units.values.astype(np.int32), units.offsets)
        size = max(1 << (2 * len(merges.made)).bit_length(), 64)
        self._pairs, self._filter = np.full((size, 2), -1), np.zeros(size // 16, np.int64)
        _fill(self._pairs, self._filter, *(column.astype(np.int64) for column in merges))
        every_byte = self._byte_level and (self._symbols[UTF8_BYTES] >= 0).all()
        if self._byte_level and model.byte_fallback and not every_byte:
            raise Unsupported  # It would fall back on the bytes of the missing byte's letter.
        self.spells_everything = bool(every_byte or len(self._fallback))

    def divide(self, spans: Spans) -> Spans:
        """Split between two units that no token holds together, so that more spans repeat."""
        if self._entries is not None:  # A part would be looked up as if it were a pre-token.
            return spans
        return Spans(spans.data, *_divide(*spans, self._symbols, self._neighbours))

    def segment(self, texts: Ragged) -> Segmented:
        whole = np.full(len(texts), -1, np.int32)
        if self._entries is not None:
            whole = self._entries.find_rows(texts)
        unknown = (self._fallback, self._unknown, self._model.fuse_unknown)
        rows = (padded(texts.values), texts.offsets, whole)
        ids = _encode(*rows, self._symbols, *unknown, self._pairs, self._filter)
        return Segmented(Ragged(*ids))


@helper
def _read_unit(data: Array, at: int, symbols: Array) -> tuple[int, int]:
    if len(symbols) == 256:
        return np.int64(data[np.uint64(at)]), at + 1  # type: ignore[return-value]
    return read_valid_char(data, at)


@helper
def _neighbour_bit(first: int, second: int) -> int:
    return (first * 0x9E3779B1 + second) & (_NEIGHBOUR_BITS - 1)


@kernel
def _neighbours(units: Array, offsets: Array) -> Array:
    """A bit for each two units that are neighbours in some token. Others may share a bit."""
    bits = np.zeros(_NEIGHBOUR_BITS // 8, np.uint8)
    for row in range(len(offsets) - 1):
        for at in range(offsets[row] + 1, offsets[row + 1]):
            bit = _neighbour_bit(units[at - 1], units[at])
            bits[bit >> 3] |= 1 << (bit & 7)
    return bits


@kernel
def _divide(
    data: Array, starts: Array, stops: Array, offsets: Array, symbols: Array, neighbours: Array
) -> tuple[Array, Array, Array]:
    new_starts = np.empty(len(data) + len(starts), np.int64)
    new_stops, new_offsets = np.empty_like(new_starts), np.zeros_like(offsets)
    count = 0
    for row in range(len(offsets) - 1):
        for span in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            at, stop = starts[span], stops[span]
            new_starts[np.uint64(count)], last, last_known = at, 0, False
            while at < stop and stop - starts[span] >= _LEAST_DIVIDED:
                unit, end = _read_unit(data, at, symbols)
                # Units with no token may fuse or vanish, so they stay with their neighbours.
                known, bit = symbols[np.uint32(unit)] >= 0, _neighbour_bit(last, unit)
                apart = known & last_known & (neighbours[np.uint32(bit >> 3)] >> (bit & 7) & 1 == 0)
                # This is written at every unit, since a branch would mispredict.
                new_stops[np.uint64(count)] = new_starts[np.uint64(count + 1)] = at
                count += apart
                at, last, last_known = end, unit, known
            new_stops[np.uint64(count)] = stop
            count += 1
        new_offsets[row + 1] = count
    return new_starts[:count], new_stops[:count], new_offsets


@helper
def _filter_bits(code: int) -> int:
    return 1 << (code >> 4 & 63) | 1 << (code >> 10 & 63)


@helper
def _slot(pairs: Array, pair: int, code: int) -> int:
    """The pair's row in the table, or the free one where it would go."""
    slot = (code >> 16) & (len(pairs) - 1)
    while pairs[np.uint64(slot), 0] != pair and pairs[np.uint64(slot), 0] >= 0:
        slot = (slot + 1) & (len(pairs) - 1)
    return slot


@kernel
def _fill(pairs: Array, bloom: Array, left: Array, right: Array, made: Array, rank: Array) -> None:
    """Fill a hash table from a pair to its rank and its id; and a Bloom filter, as most pairs are
    not in the table. Of a pair that is listed twice, the last counts."""
    for i in range(len(left)):
        pair = left[i] << 24 | right[i]
        code = scrambled(pair)
        slot = _slot(pairs, pair, code)
        pairs[slot, 0], pairs[slot, 1] = pair, rank[i] << 32 | made[i]
        bloom[(code >> 16) & (len(bloom) - 1)] |= _filter_bits(code)


@helper
def _look_up(pairs: Array, bloom: Array, left: int, right: int) -> int:
    """The merge's rank above the id that it makes, or _NO_MERGE."""
    pair = int(np.int64(left) << 24 | right)
    code = scrambled(pair)
    bits = _filter_bits(code)
    if bloom[np.uint64((code >> 16) & (len(bloom) - 1))] & bits != bits:
        return _NO_MERGE
    found = pairs[np.uint64(_slot(pairs, pair, code)), 1]
    return _NO_MERGE if found < 0 else found


@helper
def _offer(ranks: Array, made: Array, leaves: int, at: int, merge: int) -> None:
    """Record the merge that starts at a symbol. The leaves start at 0 if there is no tree."""
    made[np.uint64(at)] = merge & _LOW
    node = leaves + at
    ranks[np.uint64(node)] = merge & ~_LOW | at
    while leaves and node > 1:
        ranks[np.uint64(node >> 1)] = min(ranks[np.uint64(node)], ranks[np.uint64(node ^ 1)])
        node >>= 1


@helper
def _merge(
    symbols: Array, size: int, pairs: Array, bloom: Array, ranks: Array, links: Array
) -> None:
    """Merge in place. Afterwards `links[0]` leads from symbol 0 through those that are left."""
    after, before, made = links[0], links[1], links[2]
    leaves = 0 if size <= _SHORT else size
    for at in range(size):
        after[at], before[at], merge = at + 1, at - 1, _NO_MERGE
        if at + 1 < size:
            merge = _look_up(pairs, bloom, symbols[at], symbols[at + 1])
        made[at], ranks[np.uint64(leaves + at)] = merge & _LOW, merge & ~_LOW | at
    for node in range(leaves - 1, 0, -1):
        ranks[node] = min(ranks[2 * node], ranks[2 * node + 1])
    while True:
        best = ranks[1] if leaves else _NO_MERGE
        for at in range(0 if leaves else size):
            best = min(best, ranks[at])
        if best >= _NO_MERGE:
            return
        at = best & _LOW
        gone, left = after[np.uint64(at)], before[np.uint64(at)]
        right, token = after[np.uint32(gone)], made[np.uint64(at)]
        symbols[np.uint64(at)], after[np.uint64(at)], merge = token, right, _NO_MERGE
        _offer(ranks, made, leaves, gone, _NO_MERGE)
        if right < size:
            before[np.uint32(right)] = at
            merge = _look_up(pairs, bloom, token, symbols[np.uint32(right)])
        _offer(ranks, made, leaves, at, merge)
        if left >= 0:
            merge = _look_up(pairs, bloom, symbols[np.uint32(left)], token)
            _offer(ranks, made, leaves, left, merge)


@kernel
def _encode(
    data: Array,
    offsets: Array,
    whole: Array,
    symbol_of: Array,
    fallback: Array,
    unknown: int,
    fuse_unknown: bool,
    pairs: Array,
    bloom: Array,
) -> tuple[Array, Array]:
    """`whole` is each text's id if it is taken whole, and else -1."""
    longest = 1
    for row in range(len(whole)):
        longest = max(longest, offsets[row + 1] - offsets[row])
    symbols, links = np.empty(longest, np.int32), np.empty((3, longest), np.int32)
    ranks = np.empty(2 * longest, np.int64)
    ids, ends, count = np.empty(len(data), np.int32), np.zeros_like(offsets), 0
    for row in range(len(whole)):
        at, stop, size, after_unknown = offsets[row], offsets[row + 1], 0, False
        if whole[row] >= 0 and at < stop:
            symbols[0], size, at = whole[row], 1, stop
        while at < stop:
            unit, end = _read_unit(data, at, symbol_of)
            symbol = symbol_of[np.uint32(unit)]
            if symbol >= 0:
                symbols[np.uint64(size)] = symbol
                size += 1
            elif len(fallback):
                for byte in range(at, end):
                    symbols[size] = fallback[data[byte]]
                    size += 1
            elif unknown >= 0 and not (fuse_unknown and after_unknown):
                symbols[size] = unknown
                size += 1
            at, after_unknown = end, symbol < 0
        _merge(symbols, size, pairs, bloom, ranks, links)
        at = 0
        while at < size:
            ids[np.uint64(count)], at = symbols[np.uint64(at)], links[0, np.uint64(at)]
            count += 1
        ends[row + 1] = count
    return ids[:count], ends
