"""Unigram as a kernel: Viterbi's search for the split with the greatest sum of scores.

`tokenizers` sums in 64 bits from the start of each pre-token, and so does this, in the same order.
SentencePiece sums in 32 bits from the start of the document, so a close contest can go either way.
For it, the search also works out how long a document may be before rounding could change a choice.
"""

import numpy as np

from tokwright.core.jit import helper, lean_kernel
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.core.unicode import decode, read_valid_char
from tokwright.tokenizer.encode.model_kernel import Segmented, byte_fallback_ids
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.splitting import before_each
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.encode.trie import NO_NODE, NO_TOKEN, ROOT, build_trie, child
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import Unigram
from tokwright.tokenizer.model.pipeline import MARKER

# Both libraries score an unknown character this much below the worst piece.
_UNKNOWN_PENALTY = 10.0
# The most that one addition in 32 bits can be off by, as a share of its result.
_ROUNDING = 2.0**-24
# Scores are kept for this many places only, which is more than a piece has bytes.
_WINDOW = 4096


class UnigramKernel:
    def __init__(self, definition: Definition, model: Unigram, specials: str) -> None:
        rounds = definition.library == "sentencepiece"
        self._fallback = byte_fallback_ids(model)
        self._scores = np.fromiter((score for _, score in model.pieces), np.float64, model.size)
        texts, ids = Ragged.of_strings(model.spellings), np.fromiter(model.spellings.values(), int)
        self._lengths = np.zeros(model.size, np.int32)
        self._lengths[ids] = texts.lengths
        self._unknown_score = self._scores.min() - _UNKNOWN_PENALTY
        if (
            model.suffix
            or model.has_unused
            or self._lengths.max() >= _WINDOW
            or self._scores.min() > 0
        ):
            raise Unsupported
        # As text, a special token's piece must not be found. SentencePiece never finds one.
        added = definition.pipeline.added_tokens if rounds or specials == "text" else ()
        hidden = [model.spellings.get(token.content, -1) for token in added if token.special]
        rows = np.flatnonzero(
            np.isin(ids, [*hidden, *(self._fallback if rounds else ())], invert=True)
        )
        points = decode(texts.take(rows))
        self._trie = build_trie(points, ids[rows])
        self._unknown = -1 if model.unknown_id is None else model.unknown_id
        self._error = 2 * _ROUNDING * abs(self._unknown_score) if rounds else 0.0
        inner_marker = (
            np.delete(points.values, points.offsets[:-1][points.lengths > 0]) == ord(MARKER)
        ).any()
        self.splits_words = rounds and MARKER in model.spellings and not inner_marker
        """Whether it searches each word alone. `tokenizers` would round otherwise if it did."""

    def spells(self, points: Array) -> bool:
        return False

    def divide(self, spans: Spans) -> Spans:
        return before_each(MARKER)(spans) if self.splits_words else spans

    def segment(self, texts: Ragged) -> Segmented:
        pieces = (self._trie, self._scores, self._lengths)
        unknown = (self._unknown, self._unknown_score, self._fallback)
        window = np.full((_WINDOW, 3), -np.inf)
        last = np.empty(texts.lengths.max(initial=0) + 1, np.int32)
        ids, ends = np.empty(len(texts.values), np.int32), np.zeros(len(texts) + 1, np.int64)
        safe = np.full(len(texts), np.inf, np.float32)
        model = (*pieces, *unknown, self._error)
        _encode(padded(texts.values), texts.offsets, *model, window, last, ids, ends, safe)
        return Segmented(Ragged(ids[: ends[-1]], ends), safe)


@helper
def _contend(window: Array, last: Array, end: int, score: float, token: int, gap: float) -> None:
    """Offer a way to reach `end`. A row of `window` has the best score there, the second best,
    and the closest contest on the best way so far. Of equal scores the first stays."""
    row = np.uint64(end & (_WINDOW - 1))
    best = window[row, 0]
    window[row, 1] = max(window[row, 1], min(best, score))
    if score > best:
        window[row, 0], window[row, 2], last[np.uint64(end)] = score, gap, token


@helper
def _search(
    text: Array, size: int, trie: Array, scores: Array, unknown: float, window: Array, last: Array
) -> float:
    """Fill in `last`, the best way's last token for each end. Returns its closest contest: the
    least lead over a rival, per character since all ways last met. `window` is left clean."""
    window[0, 0], window[0, 2] = 0.0, np.inf
    start = reach = since = 0
    while True:
        row = np.uint64(start & (_WINDOW - 1))
        so_far = window[row, 0]
        gap = min(window[row, 2], (so_far - window[row, 1]) / max(since, 1))
        window[row, 0] = window[row, 1] = -np.inf
        if start == size:
            return gap
        since = 1 if start >= reach else since + 1
        char, first_end = read_valid_char(text, start)
        node, end = child(trie, ROOT, char), first_end
        if node == NO_NODE or trie[np.uint64(node)].token == NO_TOKEN:
            _contend(window, last, end, so_far + unknown, NO_TOKEN, gap)
        while node != NO_NODE:
            token = trie[np.uint64(node)].token
            if token != NO_TOKEN:
                _contend(window, last, end, so_far + scores[np.uint32(token)], token, gap)
                reach = max(reach, end)
            if end == size:
                break
            char, end = read_valid_char(text, end)
            node = child(trie, node, char)
        start = first_end


@lean_kernel
def _encode(
    data: Array,
    offsets: Array,
    trie: Array,
    scores: Array,
    lengths: Array,
    unknown: int,
    unknown_score: float,
    fallback: Array,
    error: float,
    window: Array,
    last: Array,
    ids: Array,
    ends: Array,
    safe: Array,
) -> None:
    """Fill `ids`, `ends` and `safe`.

    `error` bounds the rounding of two rival additions, for each token before them.
    """
    count = 0
    for row in range(len(safe)):
        text, end, first = data[offsets[row] :], offsets[row + 1] - offsets[row], count
        gap = _search(text, end, trie, scores, unknown_score, window, last)
        if error:
            safe[row] = gap / error - end
        after_unknown = False
        while end > 0:  # The ids come last first.
            token = last[end]
            if token != NO_TOKEN:
                ids[count], count, end = token, count + 1, end - lengths[token]
            else:
                start = end - 1
                while text[start] & 0xC0 == 0x80:
                    start -= 1
                for at in range(end - 1, start - 1 if len(fallback) else end - 1, -1):
                    ids[count], count = fallback[text[at]], count + 1
                if not len(fallback) and not after_unknown:
                    ids[count], count = max(unknown, 0), count + 1
                end = start
            # The library has its own ways with no unknown token, and with that token's own text.
            if token == unknown:
                safe[row] = 0
            after_unknown = token == NO_TOKEN
        for i in range((count - first) // 2):
            ids[first + i], ids[count - 1 - i] = ids[count - 1 - i], ids[first + i]
        ends[row + 1] = count
