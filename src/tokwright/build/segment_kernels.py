"""The merge engine's BPE from scratch, for new words and those that have lost a token."""

from typing import NamedTuple

import numpy as np

from tokwright.build.merge_tables import NEVER, key_of, slot_of
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array


class Words(NamedTuple):
    atoms: Array
    starts: Array
    whole: Array
    """The token that a word is without any merging (`ignore_merges`), or -1."""


class Rules(NamedTuple):
    """The merges by rank. Record 0 stands for none."""

    records: Array
    slots: Array
    tokens: Array


@helper
def _offer(r: Rules, parts: Array, tree: Array, at: int) -> None:
    """Enter the rank of the pair at `at` into the tournament `tree`, whose node 1 is the lowest."""
    node, entry = len(parts) + at, NEVER
    after = at + r.tokens[parts[at]].width if parts[at] >= 0 else len(parts)
    if after < len(parts):
        rank = r.slots[slot_of(r.slots, r.records, key_of(0, parts[at], parts[after]))]
        if rank and r.tokens[r.records[rank].token].alive:
            entry = int(np.int64(rank) << 32 | at)
    while node and tree[node] != entry:
        tree[node], entry = entry, min(entry, tree[node ^ 1])
        node >>= 1


@kernel
def segment(r: Rules, words: Words, rows: Array) -> tuple[Array, Array, Array]:
    """BPE from scratch: the words' tokens end to end, how many each has, and each's last merge."""
    sizes = words.starts[rows + 1] - words.starts[rows]
    tokens, done = np.empty(sizes.sum(), np.int32), 0
    lengths, last = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    tree = np.full(2 * (sizes.max() if len(rows) else 0) + 2, NEVER)
    for i, row in enumerate(rows):
        parts = tokens[done : done + sizes[i]]
        for at in range(len(parts)):
            parts[at] = words.atoms[words.starts[row] + at]
        if len(parts) and words.whole[row] >= 0 and r.tokens[words.whole[row]].alive:
            parts[0], r.tokens[words.whole[row]].width = words.whole[row], len(parts)
        else:
            for at in range(len(parts) - 1):
                _offer(r, parts, tree, at)
        while tree[1] != NEVER:
            at, last[i] = tree[1] & 0xFFFFFFFF, tree[1] >> 32
            token, middle = r.records[last[i]].token, at + r.tokens[parts[at]].width
            r.tokens[token].width = width = middle - at + r.tokens[parts[middle]].width
            parts[at], parts[middle] = token, -1
            parts[at + width - 1] = 1 - width
            for changed in (middle, at, at - 1 + min(parts[at - 1], 0) if at else at):
                _offer(r, parts, tree, changed)
        at = 0
        while at < len(parts):
            tokens[done + lengths[i]], at = parts[at], at + r.tokens[parts[at]].width
            lengths[i] += 1
        done += lengths[i]
    return tokens[:done], lengths, last
