"""A BPE's vocabulary and merges as arrays."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from tokwright.core.interner import Interner
from tokwright.core.json_strings import strings_in
from tokwright.core.ragged import Array, Ragged, offsets_of, padded
from tokwright.core.unicode import decode
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.model.alphabet import unspell_points
from tokwright.tokenizer.model.models import BPE, ListedBPE, RankedBPE, ScoredBPE

# Trying every split of a token takes the square of its length.
_LONGEST_RANKED_TOKEN = 4096


class Entries:
    """A model's tokens, to be looked up by their bytes."""

    def __init__(self, texts: Ragged, ids: Array) -> None:
        self.texts, self.ids = texts, ids
        self._numbers = Interner()
        self._numbers.add(padded(texts.values), texts.offsets[:-1], texts.offsets[1:])
        self._ids = np.append(ids, -1).astype(np.int32)

    def find(self, data: Array, starts: Array, stops: Array) -> Array:
        """The id of each span of padded data, or -1."""
        return self._ids[self._numbers.find(data, starts, stops)]

    def find_rows(self, texts: Ragged) -> Array:
        return self.find(padded(texts.values), texts.offsets[:-1], texts.offsets[1:])


class Merges(NamedTuple):
    """Two ids, the id that they make, and how soon: the least rank first, and then the leftmost."""

    left: Array
    right: Array
    made: Array
    rank: Array


def entries_of(spellings: dict[str, int], byte_level: bool) -> Entries:
    texts, usable = _as_given(Ragged.of_strings(spellings), byte_level)
    rows = np.flatnonzero(usable)
    return Entries(texts.take(rows), _array(spellings.values())[rows])


def tables_of(model: BPE, byte_level: bool, library: str) -> tuple[Entries, Merges]:
    if isinstance(model, RankedBPE):
        entries = Entries(Ragged.of_bytes(list(model.ranks)), _array(model.ranks.values()))
        return entries, _every_split(entries, entries.ids)
    entries = entries_of(model.spellings, byte_level)
    if np.bincount(entries.ids).max() > 1:
        raise Unsupported
    if isinstance(model, ScoredBPE) and library == "sentencepiece":
        scored = entries_of({piece: model.spellings[piece] for piece in model.scores}, False)
        scores = np.fromiter(model.scores.values(), np.float32, len(model.scores))
        return entries, _every_split(scored, np.unique(-scores, return_inverse=True)[1])
    parts, usable = _as_given(_merge_parts(model), byte_level)
    data, edges = padded(parts.values), parts.offsets
    left, right = entries.find(data, edges[:-1], edges[1:]).reshape(-1, 2).T
    made = entries.find(data, edges[:-2:2].copy(), edges[2::2].copy())
    if not usable.all() or any((ids < 0).any() for ids in (left, right, made)):
        raise Unsupported
    return entries, Merges(left, right, made, np.arange(len(made)))


def _merge_parts(model: BPE) -> Ragged:
    """The left and the right spelling of each merge in turn, from the JSON itself if possible."""
    if isinstance(model, ListedBPE) and isinstance(model.listed, msgspec.Raw):
        text = bytes(model.listed)
        strings = strings_in(text)
        if b"[" in text[1 : text.find(b'"')]:
            if len(strings) % 2 == 0:
                return strings
        else:
            spaces, edges = np.flatnonzero(strings.values == ord(" ")), strings.offsets
            one_each = len(spaces) == len(strings) and (edges[:-1] < spaces).all()
            if one_each and (spaces < edges[1:]).all() and b'"#version' not in text:
                starts, stops = np.stack([edges[:-1], spaces + 1]), np.stack([spaces, edges[1:]])
                return Ragged.of_spans(strings.values, starts.T.ravel(), stops.T.ravel())
    return Ragged.of_strings(list(chain.from_iterable(model.merges)))


def _as_given(spellings: Ragged, byte_level: bool) -> tuple[Ragged, Array]:
    """The bytes that the model must be given for each spelling, and whether any can give it."""
    if byte_level:
        return unspell_points(decode(spellings))
    return spellings, np.ones(len(spellings), np.bool_)


def _every_split(entries: Entries, ranks: Array) -> Merges:
    """For a BPE that ranks its tokens: any two tokens that spell a third merge at its rank."""
    texts = entries.texts
    if texts.lengths.max(initial=0) > _LONGEST_RANKED_TOKEN:
        raise Unsupported
    inner = np.maximum(texts.lengths - 1, 0)
    rows = np.repeat(np.arange(len(texts)), inner)
    starts, stops, data = texts.offsets[rows], texts.offsets[rows + 1], padded(texts.values)
    middles = starts + 1 + np.arange(len(rows)) - offsets_of(inner)[rows]
    left, right = entries.find(data, starts, middles), entries.find(data, middles, stops)
    found = (left >= 0) & (right >= 0)
    return Merges(left[found], right[found], entries.ids[rows[found]], ranks[rows[found]])


def _array(ids: Collection[int]) -> Array:
    return np.fromiter(ids, np.int64, len(ids))
