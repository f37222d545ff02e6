"""Finding the words that SentencePiece's usual pipeline only puts a marker before.

Its normalizer is the slowest stage in `tokenizers`, and leaves most words as they are. The rules'
left-hand sides are stored as a double-array trie, in the layout of the darts-clone library.
"""

import numpy as np

from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array
from tokwright.tokenizer.encode.cuts import known_charsmap
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.pipeline import MARKER, Pipeline

_IS_LEAF, _IS_FAR, _LABEL = 1 << 8, 1 << 9, 1 << 31 | 0xFF


def rule_trie(pipeline: Pipeline) -> Array | None:
    """The normalizer's trie, if a plain word that no rule matches is one marked pre-token."""
    rewriting = [step for step in pipeline.normalizers if not _touches_only_spaces(step)]
    splitting = [step for step in pipeline.pre_tokenizers if step["type"] != "WhitespaceSplit"]
    if len(rewriting) != 1 or len(splitting) != 1 or pipeline.matched_tokens("text"):
        return None
    last, charsmap = pipeline.pre_tokenizers[-1], known_charsmap(rewriting[0])
    marks = last.get("prepend_scheme", "always") == "always" and last.get("add_prefix_space", True)
    if charsmap is None or last.get("replacement") != MARKER or not marks:
        return None
    size = int.from_bytes(charsmap[:4], "little")
    return np.frombuffer(charsmap[4 : 4 + size], "<u4").astype(np.int64)


def untouched(chunks: Chunks, trie: Array | None) -> Array:
    """For each chunk, whether it is a plain word in which no rule matches."""
    if trie is None or chunks.plain is None:
        return np.zeros(len(chunks), np.bool_)
    return _unmatched(chunks.texts.values, chunks.texts.offsets, chunks.plain, trie)


def _touches_only_spaces(step: dict[str, object]) -> bool:
    return step["type"] == "Strip" or step.get("pattern") == {"Regex": " {2,}"}


@helper
def _children(unit: int) -> int:
    return (unit >> 10) << 8 if unit & _IS_FAR else unit >> 10


@kernel
def _unmatched(data: Array, offsets: Array, wanted: Array, trie: Array) -> Array:
    unmatched, root = wanted.copy(), _children(trie[0])
    for row in np.flatnonzero(wanted):
        for start in range(offsets[row], offsets[row + 1]):
            node = root
            for at in range(start, offsets[row + 1]):
                unit = trie[node ^ data[at]]
                if unit & _LABEL != data[at]:
                    break
                unmatched[row] &= unit & _IS_LEAF == 0
                node ^= data[at] ^ _children(unit)
    return unmatched
