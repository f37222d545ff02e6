"""The merge engine's compiled core.

A word is one pre-token in one group, with a cell for each of its atoms (bytes or characters).
The cell where a token starts names the pair that the token forms with the next, and is linked to
the pair's other cells. So a merge costs the same for each place that it changes, however long the
word. Pairs are counted per group, and each group has a lazy pairing heap of them.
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
CELL = np.dtype([("pair", "i4"), ("word", "i4"), ("previous", "i4"), ("next", "i4")])
# `head` is its first cell, `sibling` the next pair with its left token, `node` its heap entry.
PAIR = np.dtype(
    [("key", "i8"), ("count", "i8"), ("head", "i4"), ("sibling", "i4"), ("node", "i4")], align=True
)
NODE = np.dtype(
    [("key", "i8"), ("count", "i8"), ("pair", "i4"), ("child", "i4"), ("sibling", "i4")], align=True
)
RULE = np.dtype([("key", "i8"), ("token", "i8")])
TOKEN = np.dtype([("width", "i4"), ("pair", "i4"), ("alive", "?")], align=True)
# Pairs and nodes in use. The nodes from `heaped` on have yet to join their heaps.
USED = np.dtype([("pairs", "i8"), ("nodes", "i8"), ("heaped", "i8")])


class Costs(NamedTuple):
    """Group g costs its judge's tokens, and `extra[g]` more, over `units[g]`."""

    judges: Array
    """For each group that has a cost, the group on whose words it is judged."""
    extra: Array
    units: Array
    shares: Array
    """The groups after those have no cost. Each is owed this share of the merges instead."""
    served: Array
    """How many merges each group of either kind has had."""
    exhausted: Array


class State(NamedTuple):
    """In each table of records, number 0 stands for none."""

    cells: Array
    weights: Array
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
    while slots[slot] and records[slots[slot]].key != key:
        slot = (slot + 1) & mask
    return int(slot)


@kernel
def index(slots: Array, records: Array, first: int, stop: int) -> None:
    for number in range(first, stop):
        slots[slot_of(slots, records, records[number].key)] = number


@helper
def _link(s: State, at: int, key: int, weight: int) -> None:
    slot, used = slot_of(s.slots, s.pairs, key), s.used[0]
    if not s.slots[slot]:
        new, left = s.pairs[used.pairs], s.tokens[key >> 24 & EDGE]
        new.key, new.head, new.sibling = key, -1, left.pair
        s.slots[slot] = left.pair = used.pairs
        used.pairs += 1
    number = s.slots[slot]
    pair, cell = s.pairs[number], s.cells[at]
    cell.pair, cell.previous, cell.next = number, -1, pair.head
    if pair.head >= 0:
        s.cells[pair.head].previous = at
    pair.head = at
    pair.count += weight
    if pair.node < used.heaped and pair.count > s.nodes[pair.node].count:
        pair.node, s.nodes[used.nodes].pair = used.nodes, number
        used.nodes += 1


@helper
def _unlink(s: State, at: int, weight: int) -> int:
    cell = s.cells[at]
    pair = s.pairs[cell.pair]
    pair.count -= weight
    if cell.previous < 0:
        pair.head = cell.next
    else:
        s.cells[cell.previous].next = cell.next
    if cell.next >= 0:
        s.cells[cell.next].previous = cell.previous
    cell.pair = -1
    return pair.key


@helper
def _before(cells: Array, at: int) -> int:
    """Where the previous token of the word starts, or -1."""
    if at == 0 or cells[at - 1].word != cells[at].word:
        return -1
    return at - 1 + min(cells[at - 1].pair, 0)


@helper
def _merge(s: State, left: int, right: int, token: int) -> bool:
    """Join the pair everywhere. False if the tables are full: enlarge them and call again."""
    middle = s.tokens[left].width
    s.tokens[token].width = width = middle + s.tokens[right].width
    for group in range(len(s.totals)):
        number = s.slots[slot_of(s.slots, s.pairs, key_of(group, left, right))]
        while number and s.pairs[number].head >= 0:
            at = s.pairs[number].head
            # In a run such as a a a, the leftmost pair goes first.
            before = _before(s.cells, at)
            while before >= 0 and s.cells[before].pair == number:
                at, before = before, _before(s.cells, before)
            while at < len(s.cells) and s.cells[at].pair == number:
                if s.used[0].nodes + 2 > len(s.nodes):
                    return False
                weight = s.weights[s.cells[at].word]
                _unlink(s, at, weight)
                after = _unlink(s, at + middle, weight) & EDGE
                before = _before(s.cells, at)
                if before >= 0:
                    _link(s, before, _unlink(s, before, weight) & ~EDGE | token, weight)
                _link(s, at, key_of(group, token, after), weight)
                s.cells[at + width - 1].pair = 1 - width
                s.totals[group] -= weight
                at += width
    return True


@helper
def _meld(nodes: Array, a: int, b: int) -> int:
    """The higher count wins, then the earlier tokens."""
    if a == 0 or b == 0:
        return a + b
    x, y = nodes[a], nodes[b]
    if y.count > x.count or (y.count == x.count and y.key < x.key):
        a, b, x, y = b, a, y, x
    y.sibling, x.child = x.child, b
    return a


@helper
def _pop(nodes: Array, root: int) -> int:
    """The heap without its root: meld the children two by two, then those into one."""
    waiting, melded, rest = np.int64(nodes[root].child), np.int64(0), np.int64(0)
    nodes[root].child = 0
    while waiting:
        first, second = waiting, np.int64(nodes[waiting].sibling)
        waiting = np.int64(nodes[second].sibling)
        both = _meld(nodes, int(first), int(second))
        nodes[both].sibling, melded = melded, np.int64(both)
    while melded:
        first, melded = melded, np.int64(nodes[melded].sibling)
        rest = np.int64(_meld(nodes, int(rest), int(first)))
    return int(rest)


@helper
def _best(s: State, group: int, ban: bool) -> tuple[int, int, int]:
    """The group's most frequent pair and its count. `ban` first drops the last answer for good."""
    nodes, roots, used = s.nodes, s.roots, s.used[0]
    if ban:
        banned, roots[group] = nodes[roots[group]], _pop(nodes, roots[group])
        banned.count = NEVER
    for number in range(used.heaped, used.nodes):
        node = nodes[number]
        pair = s.pairs[node.pair]
        node.key, node.count = pair.key, pair.count if pair.key & EDGE != EDGE else NEVER
        if 0 < node.count < NEVER:
            roots[pair.key >> 48] = _meld(nodes, roots[pair.key >> 48], number)
    used.heaped = used.nodes
    while roots[group]:
        root = roots[group]
        node = nodes[root]
        pair = s.pairs[node.pair]
        if pair.node == root and pair.count == node.count:
            return pair.key >> 24 & EDGE, pair.key & EDGE, pair.count
        roots[group], node.count = _pop(nodes, root), pair.count
        if pair.node == root and pair.count:
            roots[group] = _meld(nodes, roots[group], root)
    return 0, 0, 0


@helper
def _next_group(totals: Array, costs: Costs) -> int:
    """The group that is owed a whole merge, or else the costliest. It is -1 if none has a pair."""
    group, highest, merges = -1, -1.0, 1
    for other in range(len(costs.served)):
        merges += costs.served[other]
    for other in range(len(costs.units)):
        cost = (totals[costs.judges[other]] + costs.extra[other]) / costs.units[other]
        if cost > highest and not costs.exhausted[other]:
            group, highest = other, cost
    # A sliver less than one merge allows for rounding.
    most_owed = 1 - 1e-9 if group >= 0 else -np.inf
    for other in range(len(costs.units), len(costs.served)):
        owed = costs.shares[other - len(costs.units)] * merges - costs.served[other]
        if owed > most_owed and not costs.exhausted[other]:
            group, most_owed = other, owed
    return group


merge, best = kernel(_merge), kernel(_best)


@kernel
def grow(
    s: State, rules: Array, token: int, costs: Costs, watched: Array
) -> tuple[int, int, int, int]:
    """Fill `rules` with merges, each the most frequent pair of the group whose turn it is.

    It returns how many it made, then the group and the pair at which it stopped early: the new
    token has a `watched` width, or the tables are full. The group is -1 if there is no such pair.
    """
    for made in range(len(rules)):
        group = left = right = count = 0
        while count == 0:
            group = _next_group(s.totals, costs)
            if group < 0:
                return made, -1, 0, 0
            left, right, count = _best(s, group, False)
            costs.exhausted[group] = count == 0
        width = s.tokens[left].width + s.tokens[right].width
        if watched[min(width, len(watched) - 1)] or not _merge(s, left, right, token + made):
            return made, group, left, right
        s.tokens[token + made].alive = True
        costs.served[group] += 1
        rules[made].key, rules[made].token = key_of(0, left, right), token + made
    return len(rules), -1, 0, 0


@kernel
def word_lengths(cells: Array, starts: Array) -> Array:
    lengths = np.zeros(len(starts) - 1, np.int64)
    for word in range(len(lengths)):
        for at in range(starts[word], starts[word + 1]):
            lengths[word] += cells[at].pair > 0
    return lengths


@kernel
def store_words(
    s: State, starts: Array, rows: Array, groups: Array, tokens: Array, lengths: Array
) -> None:
    """Give these words the tokens that `segment` found. There must be a spare node for each."""
    done = 0
    for i, word in enumerate(rows):
        weight = s.weights[word]
        for at in range(starts[word], starts[word + 1]):
            if s.cells[at].pair > 0:
                _unlink(s, at, weight)
                s.totals[groups[i]] -= weight
            s.cells[at].word, s.cells[at].pair = word, -1
        at, stop = starts[word], done + lengths[i]
        for j in range(done, stop):
            width = s.tokens[tokens[j]].width
            s.cells[at + width - 1].pair = 1 - width
            after = tokens[j + 1] if j + 1 < stop else EDGE
            _link(s, at, key_of(groups[i], tokens[j], after), weight)
            at += width
        s.totals[groups[i]] += weight * lengths[i]
        done = stop


@kernel
def words_with(s: State, starts: Array, token: int) -> tuple[Array, Array]:
    """The words that hold the token, and how many tokens each has."""
    found = set()
    number = s.tokens[token].pair
    while number:
        at = s.pairs[number].head
        while at >= 0:
            found.add(np.int64(s.cells[at].word))
            at = s.cells[at].next
        number = s.pairs[number].sibling
    rows, lengths = np.empty(len(found), np.int64), np.zeros(len(found), np.int64)
    for i, word in enumerate(found):
        rows[i] = word
        for at in range(starts[word], starts[word + 1]):
            lengths[i] += s.cells[at].pair > 0
    return rows, lengths
