"""A shortcut for Unigram, the slowest model in `tokenizers`.

The real engine normalizes and pre-tokenizes all but untouched words. Viterbi's search runs here,
and its answer stands only where one segmentation beats all others by more than any rounding
could: the engine must then find the same one. Ties, unknown characters and added tokens go back
to the engine.
"""

import numpy as np

from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array, Ragged
from tokwright.core.unicode import decode, read_char
from tokwright.tokenizer.encode.charsmap import rule_trie, untouched
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import ADDED, CONTINUES
from tokwright.tokenizer.model.models import Unigram
from tokwright.tokenizer.model.pipeline import MARKER

_MARGIN = 1e-9
_ROOT, _NO_TOKEN = -1, -1
_MARKER = ord(MARKER)
# `children` has a `_bit` for each character that may follow, which saves most failing lookups.
_NODE = np.dtype([("key", "i8"), ("score", "f8"), ("token", "i4"), ("children", "u4")])


class UnigramShortcut:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._pretokenizer = engine, engine.pretokenizer
        model, vocabulary = engine.definition.model, engine.definition.vocabulary
        assert isinstance(model, Unigram)
        self._rules = rule_trie(engine.definition.pipeline)
        pieces = decode(Ragged.of_bytes(list(map(str.encode, model.spellings))))
        usable = np.ones(len(pieces), np.bool_)
        usable[[i for i in vocabulary.special if i < len(pieces)]] = False
        scores = np.array([score for _, score in model.pieces])
        self._trie = _build_trie(pieces.values, pieces.offsets, usable, scores)

    @staticmethod
    def suits(engine: Engine) -> bool:
        definition = engine.definition
        model, vocabulary = definition.model, definition.vocabulary
        if definition.library != "tokenizers" or not isinstance(model, Unigram):
            return False
        if definition.pipeline.has("ByteLevel") or engine.pretokenizer.lookalikes("text"):
            return False
        distinct = len(model.spellings) == model.size
        return distinct and vocabulary.unknown in (None, *vocabulary.special)

    def encode_chunks(self, chunks: Chunks) -> Ragged:
        """As the engine's, with special tokens as text."""
        texts, as_is = chunks.texts, untouched(chunks, self._rules)
        spelled = self._pretokenizer.spell(chunks.take(np.flatnonzero(~as_is)), "text")
        rows = (texts.values, texts.offsets, as_is, spelled.values, spelled.offsets)
        *found, proved = _search(*rows, self._trie)
        if proved.all():
            return Ragged(*found)
        left = np.flatnonzero(~proved)
        return Ragged(*found).replace(left, self._engine.encode_chunks(chunks.take(left), "text"))


@helper
def _slot(trie: Array, parent: int, char: int) -> int:
    """The trie is a hash table of nodes. This is the child's row, or a free one."""
    key = ((parent + 2) << 21) | char
    slot = (key * 0x1E3779B97F4A7C15 >> 32) & (len(trie) - 1)
    while trie[np.uint64(slot)].key != 0 and trie[np.uint64(slot)].key != key:
        slot = (slot + 1) & (len(trie) - 1)
    return slot


@helper
def _bit(char: int) -> int:
    return 1 << (char & 31)


@kernel
def _build_trie(chars: Array, offsets: Array, usable: Array, scores: Array) -> Array:
    size = 16
    while size <= len(chars):
        size *= 2
    trie = np.zeros(size, _NODE)
    for token in np.flatnonzero(usable):
        node = _ROOT
        for char in chars[offsets[token] : offsets[token + 1]]:
            parent, node = node, _slot(trie, node, char)
            if trie[node].key == 0:
                trie[node].key, trie[node].token = ((parent + 2) << 21) | char, _NO_TOKEN
            if parent != _ROOT:
                trie[parent].children |= _bit(char)
        if node != _ROOT:
            trie[node].token, trie[node].score = token, scores[token]
    return trie


@kernel
def _search(
    text: Array,
    text_offsets: Array,
    as_is: Array,
    spelled: Array,
    offsets: Array,
    trie: Array,
) -> tuple[Array, ...]:
    """Each chunk's ids as values and offsets, and whether they are proved to be the engine's.

    `spelled` has a row for each chunk that is not read `as_is`.
    """
    longest = max(len(text), len(spelled)) + 2
    chars, tokens = np.empty(longest, np.int64), np.empty(longest, np.int64)
    starts, best = np.empty(longest, np.int64), np.empty(longest, np.float64)
    ids = np.empty(len(text) + len(as_is) + len(spelled), np.int32)
    ends, proved = np.zeros(len(as_is) + 1, np.int64), np.ones(len(as_is), np.bool_)
    count = others = 0
    for row in range(len(proved)):
        if as_is[row]:
            at, stop = text_offsets[row], text_offsets[row + 1]
        else:
            at, stop, others = offsets[others], offsets[others + 1], others + 1
        while at < stop and proved[row]:
            if as_is[row]:
                length, at = _read_word(text, at, stop, chars), stop
            else:
                length, at = _read_pretoken(spelled, at, stop, chars)
            proved[row] = length > 0 and _viterbi(chars, length, trie, best, starts, tokens)
            first, end = count, length
            while end > 0 and proved[row]:
                proved[row] = tokens[end] != _NO_TOKEN
                ids[count], end = tokens[end], starts[end]
                count += 1
            for i in range((count - first) // 2):
                ids[first + i], ids[count - 1 - i] = ids[count - 1 - i], ids[first + i]
        ends[row + 1] = count
    return ids[:count], ends, proved


@helper
def _read_word(text: Array, at: int, stop: int, chars: Array) -> int:
    """Decode a word into `chars`, with a marker for any space before it. Returns its length."""
    chars[0], length = _MARKER, 1
    at += text[at] == 32
    while at < stop:
        chars[length], at = read_char(text, at, stop)
        length += 1
    return length


@helper
def _read_pretoken(spelled: Array, at: int, stop: int, chars: Array) -> tuple[int, int]:
    """Decode one pre-token into `chars`. Returns its length (0 for an added token) and its end."""
    if spelled[at] >= ADDED:
        return 0, at
    length, first = 0, at
    while at < stop and (at == first or CONTINUES <= spelled[at] < ADDED):
        byte = spelled[at] & 0xFF
        if byte & 0xC0 == 0x80:
            chars[length - 1] = chars[length - 1] << 6 | byte & 0x3F
        else:
            chars[length] = byte if byte < 0x80 else byte & (0x1F if byte < 0xF0 else 0x07)
            length += 1
        at += 1
    return length, at


@helper
def _viterbi(
    chars: Array, length: int, trie: Array, best: Array, starts: Array, tokens: Array
) -> bool:
    """Fill in the best last token for each end, none at a tie. False at an unknown character."""
    best[0] = 0.0
    for end in range(1, length + 1):
        best[end] = -np.inf
    for start in range(length):
        node = _ROOT
        for end in range(start + 1, length + 1):
            node = _slot(trie, node, chars[end - 1])
            found = trie[np.uint64(node)]
            token = found.token if found.key else _NO_TOKEN
            if token != _NO_TOKEN:
                score = best[start] + found.score
                margin = _MARGIN * (1 + abs(score))
                if score > best[end] - margin:
                    tokens[end] = token if score > best[end] + margin else _NO_TOKEN
                    best[end], starts[end] = max(score, best[end]), start
            elif end == start + 1:
                return False
            if not found.children & _bit(chars[end]):
                break
    return True
