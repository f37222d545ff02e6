"""BPE's loop: merge the pair with the least rank, leftmost first, until none is left.

That is the libraries' own definition, so it is right for any order of merges. Each merge waits for
the one before it, so short texts take turns in *lanes*, and the processor works on many at once.
A long text keeps a tree of its least ranks, so that it does not cost its length squared.
"""

from typing import NamedTuple

import numpy as np

from tokwright.core.hashing import scrambled
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array
from tokwright.tokenizer.encode.bpe_tables import Merges
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.model.vocabulary import MAX_ID

LANES, _LANE_BITS = 32, 6
LANE = 1 << _LANE_BITS
# This stands before and after a text's symbols, and merges with none.
EDGE = MAX_ID
# It is the greatest rank that fits in 31 bits above a place in a lane.
_NO_RANK = (1 << 31 - _LANE_BITS) - 1
_LOW = (1 << 32) - 1


class Pairs(NamedTuple):
    rows: Array
    """A hash table. A row has a pair of ids, then its rank above the id that it makes."""
    bloom: Array
    """A Bloom filter of the pairs, since most that are looked for are not there."""


class Symbols(NamedTuple):
    """Texts as linked lists of tokens. Each array is by place."""

    ids: Array
    after: Array
    before: Array
    made: Array
    """The id that merging with the next symbol would make."""
    ranks: Array
    """The rank of that merge, above the place within its lane."""
    width: int
    """LANE again. The compiler vectorizes a loop over a lane only if it cannot unroll it."""


def pair_table(merges: Merges) -> Pairs:
    if len(merges.made) >= _NO_RANK:
        raise Unsupported
    size = max(1 << (2 * len(merges.made)).bit_length(), 64)
    pairs = Pairs(np.empty((size + 1, 2), np.int64), np.zeros(size // 16, np.int64))
    _fill(*pairs, *(column.astype(np.int64) for column in merges))
    return pairs


@helper
def _filter_bits(code: int) -> int:
    return 1 << (code >> 4 & 63) | 1 << (code >> 10 & 63)


@helper
def _probe(pairs: Array, pair: int, slot: int) -> int:
    """From a row on, the pair's row in the table, or the free one where it would go."""
    while (pairs[np.uint64(slot), 0] != pair) & (pairs[np.uint64(slot), 0] >= 0):
        slot = (slot + 1) & (len(pairs) - 2)
    return slot


@kernel
def _fill(pairs: Array, bloom: Array, left: Array, right: Array, made: Array, rank: Array) -> None:
    """Of a pair that is listed twice, the last counts. The last row stays free."""
    for slot in range(len(pairs)):
        pairs[slot, 0], pairs[slot, 1] = -1, _NO_RANK << 32
    for i in range(len(left)):
        pair = left[i] << 32 | right[i]
        code = scrambled(pair)
        slot = _probe(pairs, pair, (code >> 16) & (len(pairs) - 2))
        pairs[slot, 0], pairs[slot, 1] = pair, rank[i] << 32 | made[i]
        bloom[(code >> 16) & (len(bloom) - 1)] |= _filter_bits(code)


@helper
def _look_up(pairs: Array, bloom: Array, left: int, right: int) -> int:
    pair = int(np.int64(left) << 32 | right)
    code = scrambled(pair)
    bits, free = _filter_bits(code), len(pairs) - 1
    # What the filter rules out is sent to the free row, since a branch would mispredict.
    absent = bloom[np.uint64((code >> 16) & (len(bloom) - 1))] & bits != bits
    slot = max((code >> 16) & (free - 1), free * absent)
    return pairs[np.uint64(_probe(pairs, pair, slot)), 1]


@helper
def _offer(symbols: Symbols, pairs: Pairs, at: int, right: int) -> None:
    """Record how the symbol at `at` would merge with the one at `right`."""
    place = np.uint32(at)
    merge = _look_up(pairs.rows, pairs.bloom, symbols.ids[place], symbols.ids[np.uint32(right)])
    symbols.made[place] = merge & _LOW
    symbols.ranks[place] = merge >> 32 << _LANE_BITS | at & LANE - 1


@helper
def _join(symbols: Symbols, pairs: Pairs, at: int) -> tuple[int, int]:
    """Make the merge at a place. Returns the other two places whose ranks that changed."""
    place = np.uint32(at)
    left, gone = symbols.before[place], symbols.after[place]
    right = symbols.after[np.uint32(gone)]
    symbols.ids[place] = symbols.made[place]
    symbols.after[place], symbols.before[np.uint32(right)] = right, at
    symbols.ranks[np.uint32(gone)] = _NO_RANK << _LANE_BITS
    _offer(symbols, pairs, left, at)
    _offer(symbols, pairs, at, right)
    return left, gone


@helper
def link(symbols: Symbols, pairs: Pairs, first: int, last: int) -> None:
    """Make a list of the ids between two edges. `first` is the start of a lane."""
    symbols.ids[first] = symbols.ids[last] = EDGE
    for at in range(symbols.width):
        symbols.ranks[np.uint64(first + at)] = _NO_RANK << _LANE_BITS
    for at in range(first, last):
        symbols.after[np.uint64(at)], symbols.before[np.uint64(at + 1)] = at + 1, at
        _offer(symbols, pairs, at, at + 1)


@helper
def merge_lanes(symbols: Symbols, pairs: Pairs, lanes: int, chosen: Array) -> None:
    """Merge the texts in the first lanes. `chosen` is room for a place in each."""
    for lane in range(lanes):
        chosen[lane] = lane * LANE
    while lanes:
        busy = 0
        for lane in range(lanes):
            first, least = np.uint64(chosen[lane] & -LANE), np.int32(_NO_RANK << _LANE_BITS)
            for at in range(np.uint64(symbols.width)):
                least = min(least, symbols.ranks[first + at])
            chosen[np.uint64(busy)] = np.int64(first) | least & LANE - 1
            busy += least < _NO_RANK << _LANE_BITS  # type: ignore[assignment]
        lanes = busy
        for lane in range(lanes):
            _join(symbols, pairs, chosen[lane])


@helper
def merge_long(symbols: Symbols, pairs: Pairs, first: int, last: int, tree: Array) -> None:
    """Merge one text of any length. A node of `tree` has the least rank below it, and its place."""
    size = last - first
    for at in range(first, last):
        tree[size + at - first] = np.int64(symbols.ranks[at] >> _LANE_BITS) << 32 | at
    for node in range(size - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])
    while tree[1] >> 32 != _NO_RANK:
        joined = tree[1] & _LOW
        left, gone = _join(symbols, pairs, joined)
        for at in (int(np.int64(left)), joined, int(np.int64(gone))):
            node = size + at - first
            tree[node] = np.int64(symbols.ranks[at] >> _LANE_BITS) << 32 | at
            least = tree[node]
            while node > 1:
                least = min(least, tree[np.uint64(node ^ 1)])
                node >>= 1
                tree[np.uint64(node)] = least
