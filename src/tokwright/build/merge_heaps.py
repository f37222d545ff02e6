"""Each group's most frequent pair, from a pairing heap whose counts may be out of date."""

import numpy as np

from tokwright.build.merge_tables import EDGE, NEVER, State
from tokwright.core.jit import helper
from tokwright.core.ragged import Array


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
def _offer(s: State, number: int) -> None:
    """Give a node that is in no heap its pair's count, and add it if that reaches the floor."""
    node = s.nodes[number]
    pair = s.pairs[node.pair]
    if pair.node == number:
        node.key, node.count = pair.key, pair.count if pair.key & EDGE != EDGE else NEVER
        if s.used[0].floor <= node.count < NEVER:
            s.roots[pair.key >> 48] = _meld(s.nodes, s.roots[pair.key >> 48], number)


@helper
def _lower_floor(s: State) -> None:
    used = s.used[0]
    earlier, used.floor = used.floor, max(used.floor // 4, 1)
    for number in range(1, used.heaped):
        if used.floor <= s.nodes[number].count < earlier:
            _offer(s, number)


@helper
def best_pair(s: State, group: int, ban: bool) -> tuple[int, int, int]:
    """The group's most frequent pair and its count. `ban` first drops the last answer for good."""
    nodes, roots, used = s.nodes, s.roots, s.used[0]
    if ban:
        banned, roots[group] = nodes[roots[group]], _pop(nodes, roots[group])
        banned.count = NEVER
    for number in range(used.heaped, used.nodes):
        _offer(s, number)
    used.heaped = used.nodes
    while roots[group] or used.floor > 1:
        root = roots[group]
        if not root:
            _lower_floor(s)
            continue
        pair = s.pairs[nodes[root].pair]
        if pair.node == root and pair.count == nodes[root].count:
            return pair.key >> 24 & EDGE, pair.key & EDGE, pair.count
        roots[group] = _pop(nodes, root)
        _offer(s, root)
    return 0, 0, 0
