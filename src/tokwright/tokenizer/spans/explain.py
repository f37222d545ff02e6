"""Why a token came out as it did: the normalised text, its pre-token, and BPE's merges.

The engines report only ids. What is worked out here is shown only if it leads to those same ids.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from tokwright.core.ragged import Array, Ragged, offsets_of
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.engines.pretokens import Pretokenizer, Pretokens
from tokwright.tokenizer.engines.tiktoken import TiktokenEngine
from tokwright.tokenizer.model.alphabet import spell, unspell
from tokwright.tokenizer.model.pipeline import Pipeline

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
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._engine: Any = tokenizer.engine
        self._vocabulary = tokenizer.vocabulary
        self._byte_level = self._engine.pipeline.has("ByteLevel")
        affixes = self._engine.model if isinstance(self._engine, HuggingFaceEngine) else {}
        self._prefix = affixes.get("continuing_subword_prefix") or ""
        self._suffix = affixes.get("end_of_word_suffix") or ""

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
            if not added and self._engine.model["type"] == "BPE":
                explanation = self._with_merges(explanation, ids[low:high].tolist(), whole)
            explanations.append(explanation)
        return explanations

    def _normalize(self, text: str, specials: str) -> str:
        if not (text and self._engine.pipeline.normalizers):
            return text
        if hasattr(self._engine, "processor"):  # SentencePiece's own differs on decomposed text
            return self._engine.processor.normalize(text)
        normalized = self._normalizer.split(Chunks.of([text]), specials).texts.values
        return normalized.tobytes().decode(errors="replace")

    @cached_property
    def _normalizer(self) -> Pretokenizer:
        return Pretokenizer(replace(self._engine.pipeline, pre_tokenizers=[]))

    def _pretokens(self, text: str, ids: Array, specials: str) -> tuple[Pretokens, Array] | None:
        """The pre-tokens, and the index of each one's first token."""
        if not self._engine.pipeline.splitters:
            return None
        pretokens = self._tokenizer.pretokenizer.split(Chunks.of([text]), specials)
        if isinstance(self._engine, TiktokenEngine):  # its tokens spell every byte
            spelled = self._vocabulary.packed.take(ids)
            if not np.array_equal(spelled.values, pretokens.texts.values):
                return None
            return pretokens, np.searchsorted(spelled.offsets, pretokens.texts.offsets)
        words = pretokens.texts.take(np.flatnonzero(~pretokens.added))
        if self._byte_level:
            words = words.expand(Ragged.of_bytes([spell(bytes([b])).encode() for b in range(256)]))
        encoded = self._bare_model.encode_chunks(Chunks(words), "text")
        counts = np.ones(len(pretokens.added), np.int64)
        counts[~pretokens.added] = encoded.lengths
        from_model = np.repeat(~pretokens.added, counts)
        agrees = len(from_model) == len(ids) and np.array_equal(ids[from_model], encoded.values)
        return (pretokens, offsets_of(counts)) if agrees else None

    @cached_property
    def _bare_model(self) -> HuggingFaceEngine:
        """The real model with no stage before it, which says how many tokens a pre-token has."""
        specials = [token for token in self._engine.pipeline.added_tokens if token["special"]]
        return HuggingFaceEngine(
            Pipeline([], [], specials).document(self._engine.document["model"])
        )

    def _word_edges(self, ids: Array) -> Array:
        """Without pre-tokens, a word stands in: no merge reached over a gap between tokens."""
        tokens = self._vocabulary.packed
        initials = np.append(tokens.values, 0)[tokens.offsets[ids]]
        added = np.isin(ids, [i for i in self._vocabulary.added if self._is_added(i)])
        starts = np.isin(initials, list(b" \n")) | added | np.append(True, added[:-1])
        return np.append(np.flatnonzero(starts), len(ids))

    def _is_added(self, token_id: int) -> bool:
        return token_id in self._vocabulary.added and token_id != self._vocabulary.unknown

    def _with_merges(self, plain: Explanation, ids: list[int], whole: bool) -> Explanation:
        if sum(len(self._vocabulary.tokens[i]) for i in ids) > 2 * MAX_REPLAYED_BYTES:
            return replace(plain, origin="unexplained")
        symbols = [symbol for token_id in ids for symbol in self._symbols(token_id)]
        start, merges = tuple(map(self._bytes, symbols)), []
        while ranked := [
            (*found, at)
            for at, (left, right) in enumerate(pairwise(symbols))
            if (found := self._rank(left, right)) is not None
        ]:
            _, rank, at = min(ranked, key=lambda merge: (merge[0], merge[2]))
            symbols[at : at + 2] = [symbols[at] + symbols[at + 1].removeprefix(self._prefix)]
            merges.append(Merge(rank, at, list(map(self._bytes, symbols))))
        if [self._engine.spellings.get(symbol) for symbol in symbols] == ids:
            return replace(plain, origin="merges", symbols=start, merges=tuple(merges))
        looked_up = whole and self._engine.model.get("ignore_merges")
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
        if (token_id := self._engine.spellings.get(symbol)) is not None:
            return self._vocabulary.tokens[token_id]
        return unspell([symbol])[0] if self._byte_level else symbol.encode()

    @cached_property
    def _spelling_of(self) -> dict[int, str]:
        return {token_id: spelling for spelling, token_id in self._engine.spellings.items()}

    @cached_property
    def _rank(self) -> Callable[[str, str], tuple[float, int] | None]:
        """For two neighbours: how soon they merge (lowest first), and the rank to report."""
        engine = self._engine
        if isinstance(engine, HuggingFaceEngine):
            listed = engine.to_document()["model"]["merges"]
            pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in listed)
            ranks = {(left, right): (rank, rank) for rank, (left, right) in enumerate(pairs)}
            return lambda left, right: ranks.get((left, right))
        if isinstance(engine, TiktokenEngine):
            joined = {spelling: (rank, rank) for spelling, rank in engine.spellings.items()}
        else:
            unmergeable = self._vocabulary.special | self._vocabulary.byte_fallback
            joined = {
                piece.piece: (-piece.score, i)
                for i, piece in enumerate(engine.proto.pieces)
                if i not in unmergeable
            }
        return lambda left, right: joined.get(left + right)
