"""WordPiece as a kernel, and WordLevel as a lookup."""

import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, offsets_of, padded
from tokwright.core.unicode import code_points, decode, read_valid_char
from tokwright.tokenizer.encode.bpe_tables import entries_of
from tokwright.tokenizer.encode.model_kernel import Segmented
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.encode.trie import NO_NODE, NO_TOKEN, ROOT, build_trie, child
from tokwright.tokenizer.model.models import WordLevel, WordPiece


class WordPieceKernel:
    def __init__(self, model: WordPiece) -> None:
        if model.unknown_id is None:
            raise Unsupported
        ids = np.fromiter(model.spellings.values(), np.int64, model.size)
        self._trie = build_trie(decode(Ragged.of_strings(model.spellings)), ids)
        self._settings = (code_points(model.prefix), model.unknown_id, model.max_word_chars)

    def spells(self, points: Array) -> bool:
        return False

    def divide(self, spans: Spans) -> Spans:
        return spans

    def segment(self, texts: Ragged) -> Segmented:
        ids = _encode(padded(texts.values), texts.offsets, self._trie, *self._settings)
        return Segmented(Ragged(*ids))


class WordLevelKernel:
    def __init__(self, model: WordLevel) -> None:
        if model.unknown_id is None:
            raise Unsupported
        self._entries, self._unknown = entries_of(model.spellings, False), model.unknown_id

    def spells(self, points: Array) -> bool:
        return False

    def divide(self, spans: Spans) -> Spans:
        return spans

    def segment(self, texts: Ragged) -> Segmented:
        filled = texts.lengths > 0
        ids = self._entries.find_rows(texts)[filled]
        ids[ids < 0] = self._unknown
        return Segmented(Ragged(ids, offsets_of(filled)))


@kernel
def _encode(
    data: Array, offsets: Array, trie: Array, prefix: Array, unknown: int, most_chars: int
) -> tuple[Array, Array]:
    continuing = ROOT
    for char in prefix:
        continuing = continuing if continuing == NO_NODE else child(trie, continuing, char)
    ids, ends, count = np.empty(len(data), np.int32), np.zeros_like(offsets), 0
    for row in range(len(offsets) - 1):
        at, stop, first, chars = offsets[row], offsets[row + 1], count, 0
        for byte in range(at, stop if stop - at > most_chars else at):
            chars += data[byte] & 0xC0 != 0x80
        stuck = chars > most_chars
        while at < stop and not stuck:
            node, ahead, stuck = ROOT if count == first else continuing, at, True
            while ahead < stop and node != NO_NODE:
                char, ahead = read_valid_char(data, ahead)
                node = child(trie, node, char)
                if node != NO_NODE and trie[np.uint64(node)].token != NO_TOKEN:
                    ids[count], at, stuck = trie[np.uint64(node)].token, ahead, False
            count += 1
        if stuck:
            ids[first], count = unknown, first + 1
        ends[row + 1] = count
    return ids[:count], ends
