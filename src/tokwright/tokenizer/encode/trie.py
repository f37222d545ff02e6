"""A trie of characters as one hash table, in which a node's number is its slot."""

import numpy as np

from tokwright.core.hashing import scrambled
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array, Ragged

ROOT, NO_NODE, NO_TOKEN = -1, -2, -1
# `children` has a bit for each character that may follow, which saves most failing lookups.
_NODE = np.dtype([("key", "i8"), ("token", "i4"), ("children", "u4")])


def build_trie(texts: Ragged, tokens: Array) -> Array:
    """`texts` are rows of code points, and `tokens` says what each stands for."""
    size = 1 << (4 * len(texts) + 8).bit_length()
    while not _fill(trie := np.zeros(size, _NODE), texts.values, texts.offsets, tokens):
        size *= 2
    return trie


@helper
def child(trie: Array, parent: int, char: int) -> int:
    """The node that follows by this character, or NO_NODE."""
    if parent != ROOT and not trie[np.uint64(parent)].children >> (char & 31) & 1:
        return NO_NODE
    slot = _slot(trie, parent, char)
    return slot if trie[np.uint64(slot)].key else NO_NODE


@helper
def _key(parent: int, char: int) -> int:
    return (parent + 2) << 21 | char


@helper
def _slot(trie: Array, parent: int, char: int) -> int:
    """The child's slot, or the free one where it would go."""
    key = _key(parent, char)
    slot = scrambled(key) >> 16 & (len(trie) - 1)
    while trie[np.uint64(slot)].key != key and trie[np.uint64(slot)].key != 0:
        slot = (slot + 1) & (len(trie) - 1)
    return slot


@kernel
def _fill(trie: Array, chars: Array, offsets: Array, tokens: Array) -> bool:
    """False if the table would be too full to be quick."""
    free = len(trie) * 2 // 3
    for row in range(len(tokens)):
        node = ROOT
        for at in range(offsets[row], offsets[row + 1]):
            parent, node = node, _slot(trie, node, chars[at])
            if trie[node].key == 0:
                trie[node].key, trie[node].token = _key(parent, chars[at]), NO_TOKEN
                free -= 1
                if free == 0:
                    return False
            if parent != ROOT:
                trie[parent].children |= 1 << (chars[at] & 31)
        if node != ROOT:
            trie[node].token = tokens[row]
    return True
