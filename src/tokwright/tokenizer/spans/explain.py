"""Why a token came out as it did: the normalised text, its pre-token, and BPE's merges.

The engines report only ids. What is worked out here is shown only if it leads to those same ids.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from tokwright.core.ragged import Array, offsets_of
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokens
from tokwright.tokenizer.model.alphabet import unspell
from tokwright.tokenizer.model.models import BPE

# Replaying is quadratic, so a longer pre-token is narrowed to the tokens asked about.
MAX_REPLAYED_BYTES = 256
_CONTEXT = 24
_MARGIN = 200  # so that what a normalizer does at a text's ends falls outside the context

Origin = Literal["added", "merges", "lookup", "model", "unexplained"]


class Merge(NamedTuple):
    rank: int
    """Its place in the merge list, from 0; where a format has no such list, the new token's id."""
    at: int
    """Which of `parts` it made."""
    parts: list[bytes]


@dataclass(frozen=True)
class Explanation:
    """How the tokens from `first` to `stop`, all of one pre-token, were made."""

    first: int
    stop: int
    pretoken: bytes | None
    """What the model was given. None if the text is not split, or the split misses the ids."""
    origin: Origin
    """`lookup` is a pre-token found whole in the vocabulary; `model`, one that is not a BPE."""
    symbols: tuple[bytes, ...] = ()
    merges: tuple[Merge, ...] = ()


class Explainer:
    def __init__(self, engine: Engine) -> None:
        definition = engine.definition
        self._engine, self._pipeline, self._model = engine, definition.pipeline, definition.model
        self._vocabulary = definition.vocabulary
        # SentencePiece's end-of-word marker is a symbol of its own.
        marks_words = definition.library == "tokenizers"
        self._prefix = self._model.prefix
        self._suffix = self._model.suffix if marks_words else ""

    def normalized(self, text: str, start: int, end: int, specials: str) -> tuple[str, str, str]:
        """What the normalizer makes of `text[start:end]`, between a little of its surroundings."""
        base = max(start - _MARGIN, 0)
        before, through, whole = (
            self._normalize(text[base:stop], specials) for stop in (start, end, end + _MARGIN)
        )
        first, last = len(before), max(len(before), len(through))
        return whole[:first][-_CONTEXT:], whole[first:last], whole[last:][:_CONTEXT]

    def explain(
        self, text: str, ids: Array, first: int, stop: int, specials: str
    ) -> list[Explanation]:
        """One explanation for each pre-token that `ids[first:stop]` touches."""
        found = self._pretokens(text, ids, specials)
        edges = self._word_edges(ids) if found is None else found[1]
        rows = np.unique(np.searchsorted(edges, np.arange(first, stop), side="right") - 1)
        explanations = []
        for row in rows.tolist():
            low, high = int(edges[row]), int(edges[row + 1])
            if found is None:
                pretoken, added = None, high - low == 1 and self._is_added(int(ids[low]))
            else:
                pretoken, added = found[0].texts[row].tobytes(), bool(found[0].added[row])
            whole = found is not None and high - low == 1
            if self._vocabulary.packed.lengths[ids[low:high]].sum() > MAX_REPLAYED_BYTES:
                low, high = max(low, first), min(high, stop)
            explanation = Explanation(low, high, pretoken, "added" if added else "model")
            if not added and isinstance(self._model, BPE):
                explanation = self._with_merges(
                    self._model, explanation, ids[low:high].tolist(), whole
                )
            explanations.append(explanation)
        return explanations

    def _normalize(self, text: str, specials: str) -> str:
        if not (text and self._pipeline.normalizers):
            return text
        normalized = self._engine.normalize(Chunks.of([text]), specials)
        return normalized.values.tobytes().decode(errors="replace")

    def _pretokens(self, text: str, ids: Array, specials: str) -> tuple[Pretokens, Array] | None:
        """The pre-tokens, and the index of each one's first token."""
        if not self._pipeline.splitters:
            return None
        pretokens = self._engine.pretokenizer.split(Chunks.of([text]), specials)
        encoded = self._engine.segment(pretokens.texts.take(np.flatnonzero(~pretokens.added)))
        counts = np.ones(len(pretokens.added), np.int64)
        counts[~pretokens.added] = encoded.lengths
        from_model = np.repeat(~pretokens.added, counts)
        agrees = len(from_model) == len(ids) and np.array_equal(ids[from_model], encoded.values)
        return (pretokens, offsets_of(counts)) if agrees else None

    def _word_edges(self, ids: Array) -> Array:
        """Without pre-tokens, a word stands in: no merge reached over a gap between tokens."""
        tokens = self._vocabulary.packed
        initials = np.append(tokens.values, 0)[tokens.offsets[ids]]
        added = np.isin(ids, [i for i in self._vocabulary.added if self._is_added(i)])
        starts = np.isin(initials, list(b" \n")) | added | np.append(True, added[:-1])
        return np.append(np.flatnonzero(starts), len(ids))

    def _is_added(self, token_id: int) -> bool:
        return token_id in self._vocabulary.added and token_id != self._vocabulary.unknown

    def _with_merges(
        self, model: BPE, plain: Explanation, ids: list[int], whole: bool
    ) -> Explanation:
        if sum(len(self._vocabulary.tokens[i]) for i in ids) > 2 * MAX_REPLAYED_BYTES:
            return replace(plain, origin="unexplained")
        symbols = [symbol for token_id in ids for symbol in self._symbols(token_id)]
        start, merges = tuple(map(self._bytes, symbols)), []
        while ranked := [
            (*found, at)
            for at, (left, right) in enumerate(pairwise(symbols))
            if (found := model.rank(left, right)) is not None
        ]:
            _, rank, at = min(ranked, key=lambda merge: (merge[0], merge[2]))
            symbols[at : at + 2] = [symbols[at] + symbols[at + 1].removeprefix(self._prefix)]
            merges.append(Merge(rank, at, list(map(self._bytes, symbols))))
        if [self._model.spellings.get(symbol) for symbol in symbols] == ids:
            return replace(plain, origin="merges", symbols=start, merges=tuple(merges))
        looked_up = whole and model.ignore_merges
        return replace(plain, origin="lookup" if looked_up else "unexplained")

    def _symbols(self, token_id: int) -> list[str]:
        """What the token was before any merge."""
        spelling = self._spelling_of.get(token_id, "")
        if token_id == self._vocabulary.unknown or token_id in self._vocabulary.byte_fallback:
            return [spelling]
        stem = spelling.removeprefix(self._prefix) or spelling
        chars = stem.removesuffix(self._suffix) or stem
        symbols = [spelling[: len(spelling) - len(stem)] + chars[:1]]
        symbols += [self._prefix + char for char in chars[1:]]
        symbols[-1] += stem[len(chars) :]
        return symbols

    def _bytes(self, symbol: str) -> bytes:
        if (token_id := self._model.spellings.get(symbol)) is not None:
            return self._vocabulary.tokens[token_id]
        return unspell([symbol])[0] if self._pipeline.has("ByteLevel") else symbol.encode()

    @cached_property
    def _spelling_of(self) -> dict[int, str]:
        return {token_id: spelling for spelling, token_id in self._model.spellings.items()}
