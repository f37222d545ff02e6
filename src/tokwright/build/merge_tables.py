"""The merge engine's tables: which pairs there are, how often and where.

A word is one pre-token in one group, with a cell for each of its atoms (bytes or characters).
The cell where a token starts names the pair that the token forms with the next, and each pair lists
the places where it has been. So a merge costs the same for each place that it changes, however long
the word. Pairs are counted per group, and each group has a lazy pairing heap of them.
"""

from typing import NamedTuple

import numpy as np

from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array

# Stands for "no token follows". It is also the mask of one token in a key.
EDGE = (1 << 24) - 1
MAX_GROUPS = 1 << 15
NEVER = (1 << 63) - 1

# Where no token starts, `pair` is negative: in a token's last cell, the way back to its first.
CELL = np.dtype([("pair", "i4"), ("word", "i4")])
# A pair's new place, until it is filed in a run.
LINK = np.dtype([("pair", "i4"), ("at", "i4")])
# Some of one pair's places. They lie side by side, as following a chain would wait for each.
RUN = np.dtype([("start", "i8"), ("size", "i4"), ("next", "i4")])
# `run` is its first run, `sibling` the next pair with its left token, `node` its heap entry.
PAIR = np.dtype(
    [("key", "i8"), ("count", "i8"), *((x, "i4") for x in ("run", "unfiled", "sibling", "node"))]
)
NODE = np.dtype(
    [("key", "i8"), ("count", "i8"), ("pair", "i4"), ("child", "i4"), ("sibling", "i4")], align=True
)
RULE = np.dtype([("key", "i8"), ("token", "i8")])
TOKEN = np.dtype([("width", "i4"), ("pair", "i4"), ("alive", "?")], align=True)
# How much of each table is in use. The nodes from `heaped` on have yet to join their heaps.
# Most pairs are too rare ever to be merged, so a node joins only once `floor` falls to its count.
USED = np.dtype(
    [(x, "i8") for x in ("pairs", "nodes", "heaped", "links", "runs", "places", "floor")]
)


class State(NamedTuple):
    """In each table of records, number 0 stands for none."""

    cells: Array
    weights: Array
    links: Array
    runs: Array
    places: Array
    pairs: Array
    slots: Array
    nodes: Array
    roots: Array
    tokens: Array
    totals: Array
    used: Array


@helper
def key_of(group: int, left: int, right: int) -> int:
    return int(np.int64(group) << 48 | np.int64(left) << 24 | right)


@helper
def slot_of(slots: Array, records: Array, key: int) -> int:
    """Where the number of the record with this key is, or belongs."""
    mask = len(slots) - 1
    slot = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask
    while slots[np.uint64(slot)] and records[np.uint32(slots[np.uint64(slot)])].key != key:
        slot = (slot + 1) & mask
    return int(slot)


@kernel
def index(slots: Array, records: Array, first: int, stop: int) -> None:
    for number in range(first, stop):
        slots[slot_of(slots, records, records[number].key)] = number


@helper
def link(s: State, at: int, key: int, weight: int) -> None:
    slot, used = np.uint64(slot_of(s.slots, s.pairs, key)), s.used[0]
    if not s.slots[slot]:
        new, left = s.pairs[used.pairs], s.tokens[key >> 24 & EDGE]
        new.key, new.sibling = key, left.pair
        s.slots[slot] = left.pair = used.pairs
        used.pairs += 1
    number = np.uint32(s.slots[slot])
    pair, new_link = s.pairs[number], s.links[np.uint64(used.links)]
    s.cells[np.uint64(at)].pair, new_link.pair, new_link.at = number, number, at
    used.links += 1
    pair.unfiled += 1
    pair.count += weight
    if pair.node < used.heaped and pair.count > s.nodes[np.uint32(pair.node)].count:
        pair.node, s.nodes[used.nodes].pair = used.nodes, number
        used.nodes += 1
    if used.links == len(s.links):
        file_links(s)


@helper
def unlink(s: State, at: int, weight: int) -> int:
    cell = s.cells[np.uint64(at)]
    pair = s.pairs[np.uint32(cell.pair)]
    pair.count -= weight
    cell.pair = -1
    return pair.key


@helper
def file_links(s: State) -> None:
    """Sort the new links into one new run of places for each pair."""
    used = s.used[0]
    for i in range(used.links):
        filed = s.links[np.uint64(i)]
        pair = s.pairs[np.uint32(filed.pair)]
        if pair.unfiled:
            s.runs[used.runs].start, s.runs[used.runs].next = used.places, pair.run
            used.places += pair.unfiled
            pair.run, pair.unfiled = used.runs, 0
            used.runs += 1
        run = s.runs[np.uint32(pair.run)]
        s.places[np.uint64(run.start + run.size)] = filed.at
        run.size += 1
    used.links = 0


@helper
def has_room(s: State, links: int) -> bool:
    """Whether so many more links fit. Every pair has had a node, so where nodes fit pairs do."""
    used = s.used[0]
    unfiled = used.links + links
    return (
        used.nodes + links <= len(s.nodes)
        and used.runs + unfiled <= len(s.runs)
        and used.places + unfiled <= len(s.places)
    )


@helper
def prune(s: State, run: int, pair: int) -> tuple[int, int]:
    """Drop the run's places that the pair has left, and return where the others start and stop.

    With no branch in the loop, the processor fetches many of the cells at once. No weight is
    negative: the test is there to fetch those too.
    """
    start = stop = s.runs[run].start
    for i in range(start, start + s.runs[run].size):
        at = s.places[np.uint64(stop)] = s.places[np.uint64(i)]
        cell = s.cells[np.uint32(at)]
        stop += (cell.pair == pair) & (s.weights[np.uint32(cell.word)] >= 0)
    s.runs[run].size = stop - start
    return start, stop
