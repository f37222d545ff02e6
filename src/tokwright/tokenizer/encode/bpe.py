"""BPE as a kernel, over bytes or over characters."""

import numpy as np

from tokwright.core.jit import helper, kernel, lean_kernel
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.core.unicode import CODE_POINTS, decode, from_code_points, read_valid_char
from tokwright.tokenizer.encode.bpe_tables import tables_of
from tokwright.tokenizer.encode.merging import (
    EDGE,
    LANE,
    LANES,
    Pairs,
    Symbols,
    link,
    merge_lanes,
    merge_long,
    pair_table,
)
from tokwright.tokenizer.encode.model_kernel import Segmented, byte_fallback_ids
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, ScoredBPE
from tokwright.tokenizer.model.vocabulary import UTF8_BYTES

_NEIGHBOUR_BITS = 1 << 23
# A span of fewer bytes repeats often enough as it is.
_LEAST_DIVIDED = 8
# Where tokens hold more pairs of bytes than this, few places are left to divide at.
_MOST_BYTE_PAIRS = 6000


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
        crowded = self._byte_level and np.bitwise_count(self._neighbours).sum() > _MOST_BYTE_PAIRS
        # With `ignore_merges`, a part would be looked up as if it were a pre-token.
        self._divides = not (crowded or model.ignore_merges)
        self._pairs = pair_table(merges)
        every_byte = self._byte_level and (self._symbols[UTF8_BYTES] >= 0).all()
        if self._byte_level and model.byte_fallback and not every_byte:
            raise Unsupported  # It would fall back on the bytes of the missing byte's letter.

    def spells(self, points: Array) -> bool:
        if not self._byte_level:
            return len(self._fallback) > 0
        return bool(
            self._symbols[np.frombuffer(from_code_points(points).encode(), np.uint8)].min(initial=0)
            >= 0
        )

    def divide(self, spans: Spans) -> Spans:
        """Split between two units that no token holds together, so that more spans repeat."""
        if not self._divides:
            return spans
        return spans.split_by(_divide, self._symbols, self._neighbours)

    def segment(self, texts: Ragged) -> Segmented:
        whole = np.full(len(texts), -1, np.int32)
        if self._entries is not None:
            whole = self._entries.find_rows(texts)
        unknown = (self._fallback, self._unknown, self._model.fuse_unknown)
        longest = int(texts.lengths.max(initial=0))
        room = np.empty((5, LANES * LANE + longest + 2), np.int32)
        symbols = Symbols(room[0], room[1], room[2], room[3], room[4], LANE)
        scratch = (symbols, np.empty(2 * longest + 2, np.int64), np.empty(LANES, np.int64))
        ids, ends = np.empty(len(texts.values), np.int32), np.zeros(len(texts) + 1, np.int64)
        rows = (padded(texts.values), texts.offsets, whole)
        _encode(*rows, self._symbols, *unknown, self._pairs, *scratch, ids, ends)
        return Segmented(Ragged(ids[: ends[-1]], ends))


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


@lean_kernel
def _divide(
    data: Array,
    starts: Array,
    stops: Array,
    offsets: Array,
    new_starts: Array,
    new_stops: Array,
    new_offsets: Array,
    symbols: Array,
    neighbours: Array,
) -> None:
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


@lean_kernel
def _encode(
    data: Array,
    offsets: Array,
    whole: Array,
    symbol_of: Array,
    fallback: Array,
    unknown: int,
    fuse_unknown: bool,
    pairs: Pairs,
    symbols: Symbols,
    tree: Array,
    chosen: Array,
    ids: Array,
    ends: Array,
) -> None:
    """Fill `ids` and `ends`. `whole` is each text's id if it is taken whole, and else -1."""
    count = lanes = 0
    for row in range(len(whole)):
        at, stop, after_unknown = offsets[row], offsets[row + 1], False
        first = lanes * LANE
        last = first + 1
        if whole[row] >= 0 and at < stop:
            symbols.ids[last] = whole[row]
            last, at = last + 1, stop
        while at < stop:
            unit, end = _read_unit(data, at, symbol_of)
            symbol = symbol_of[np.uint32(unit)]
            if symbol >= 0:
                symbols.ids[np.uint64(last)] = symbol
                last += 1
            elif len(fallback):
                for byte in range(at, end):
                    symbols.ids[last] = fallback[data[byte]]
                    last += 1
            elif unknown >= 0 and not (fuse_unknown and after_unknown):
                symbols.ids[last] = unknown
                last += 1
            at, after_unknown = end, symbol < 0
        link(symbols, pairs, first, last)
        lanes += 1
        # A long text runs on over the lanes after its own, so it is the last of its round.
        is_long = last - first >= LANE
        if is_long:
            merge_long(symbols, pairs, first, last, tree)
        if is_long or lanes == LANES or row + 1 == len(whole):
            merge_lanes(symbols, pairs, lanes - is_long, chosen)
            for lane in range(lanes):
                place = symbols.after[lane * LANE]
                while symbols.ids[np.uint32(place)] != EDGE:
                    ids[np.uint64(count)] = symbols.ids[np.uint32(place)]
                    place = symbols.after[np.uint32(place)]
                    count += 1
                ends[row - lanes + lane + 2] = count
            lanes = 0
