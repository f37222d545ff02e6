"""What became of a text: where each token came from, and which characters were lost."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tokwright.ragged import Array, Ragged, offsets_of
from tokwright.tokenizer import align
from tokwright.tokenizer.chunks import Chunks
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.pretokens import Pretokenizer
from tokwright.unicode import (
    STRAY,
    char_table,
    code_points,
    decode,
    decompositions,
    utf8_lengths,
)

_SPACE = ord(" ")


@dataclass(frozen=True, eq=False)
class Loss:
    """The chunks that did not come back byte for byte, character by character."""

    rows: Array
    text: Ragged
    """The code points of those chunks. The next two arrays run along `text.values`."""
    causes: Array
    """An index into `align.CAUSES`, or `align.KEPT`."""
    respaced: Array
    """How many whitespace characters were added, removed or replaced here."""

    def events(self, cause: int) -> tuple[Array, Array]:
        """The places in `text.values` with this cause, and the characters that each stands for."""
        sizes = self.respaced if cause == align.SPACING else self.causes == cause
        places = np.flatnonzero(sizes)
        return places, sizes[places].astype(np.int64)


class _Fate(NamedTuple):
    image: Array
    cause: int
    blank: bool
    joins: int


class Fidelity:
    def __init__(self, engine: Engine, pretokenizer: Pretokenizer) -> None:
        self._engine = engine
        self._pretokenizer = pretokenizer
        self._whole_words = engine.model["type"] in ("WordPiece", "WordLevel")
        self._fates: dict[int, _Fate] = {}

    def loss(self, chunks: Chunks, ids: Ragged) -> Loss:
        spelled, _ = self._spell(chunks, ids)
        rows = np.flatnonzero(spelled.differs(chunks.texts))
        text = decode(chunks.texts.take(rows))
        if not len(rows):
            return Loss(rows, text, np.empty(0, np.int8), np.empty(0, np.int32))
        causes, respaced, _ = self._align(text, decode(spelled.take(rows)).expand(decompositions()))
        return Loss(rows, text, causes, respaced)

    def spans(self, chunks: Chunks, ids: Ragged) -> tuple[Array, Array]:
        """Each token's start and end in its chunk, in characters. Parts of one share its span."""
        spelled, sizes = self._spell(chunks, ids)
        text, out = decode(chunks.texts), decode(spelled)
        if spelled.differs(chunks.texts).any():
            parts = decompositions().take(out.values)
            origins = self._align(text, Ragged(parts.values, parts.offsets[out.offsets]))[2]
            starts, ends = origins[parts.offsets[:-1], 0], origins[parts.offsets[1:] - 1, 1]
        else:
            starts = np.arange(len(out.values))
            ends = starts + 1
        char_of_byte = np.repeat(np.arange(len(out.values)), utf8_lengths(out.values))
        edges, filled = offsets_of(sizes), sizes > 0
        start, end = np.zeros((2, len(sizes)), np.int64)
        start[filled] = starts[char_of_byte[edges[:-1][filled]]]
        end[filled] = ends[char_of_byte[edges[1:][filled] - 1]]
        base = np.repeat(text.offsets[:-1], ids.lengths)
        end = np.maximum(np.maximum.accumulate(end), base)  # an empty token sits where it falls
        return np.where(filled, start, end) - base, end - base

    def echo(self, text: str) -> str:
        """What the text's tokens spell, less dummy spaces."""
        tokens = self._engine.vocabulary.packed.take(self._engine.encode(text, "text"))
        spelled = tokens.values.tobytes().decode(errors="backslashreplace")
        before, after = self.dummy_spaces
        return spelled.removeprefix(" " * before).removesuffix(" " * after)

    @cached_property
    def dummy_spaces(self) -> tuple[bool, bool]:
        """Whether the tokenizer puts a space of its own before, and after, every document."""
        spelled = self._surfaces.take(self._engine.encode("a", "text")).values.tobytes()
        return spelled.startswith(b" "), len(spelled) > 1 and spelled.endswith(b" ")

    @cached_property
    def _surfaces(self) -> Ragged:
        vocabulary = self._engine.vocabulary
        if vocabulary.unknown is None:
            return vocabulary.packed
        tokens = list(vocabulary.tokens)
        marked = self._whole_words and not self._engine.pipeline.has("Metaspace")
        tokens[vocabulary.unknown] = b" " * marked + align.UNKNOWN_BYTE
        return Ragged.of_bytes(tokens)

    def _spell(self, chunks: Chunks, ids: Ragged) -> tuple[Ragged, Array]:
        """The bytes that each chunk's tokens spell, less dummy spaces, and each token's share."""
        tokens = self._surfaces.take(ids.values)
        data, edges = tokens.values, tokens.offsets
        before, after = self.dummy_spaces
        if (before or after) and not chunks.continues:
            starts, ends = edges[ids.offsets[:-1]], edges[ids.offsets[1:]]
            filled = starts < ends
            places = np.union1d(starts[filled & before], ends[filled & after] - 1)
            places = places[data[places] == _SPACE]
            data, edges = np.delete(data, places), edges - np.searchsorted(places, edges)
        return Ragged(data, edges[ids.offsets]), np.diff(edges)

    def _align(self, text: Ragged, out: Ragged) -> tuple[Array, Array, Array]:
        slots = np.zeros(text.values.max(initial=0) + 1, np.int32)
        slots[text.values] = 1
        present = np.flatnonzero(slots).tolist()
        slots[present] = np.arange(len(present))
        self._learn([point for point in present if point not in self._fates])
        fates = [self._fates[point] for point in present]
        images, nfd = Ragged.of_ints([fate.image for fate in fates]), decompositions()
        characters = align.Characters(
            slots,
            images.values,
            images.offsets,
            np.array([fate.cause for fate in fates], np.int8),
            np.array([fate.blank for fate in fates], np.bool_),
            np.array([fate.joins for fate in fates], np.int8),
            self._whole_words,
            char_table(r"\s"),
            char_table(r"\p{M}"),
            nfd.values,
            nfd.offsets,
        )
        run = align.align.sized(len(text.values) + len(out.values))
        return run(text.values, text.offsets, out.values, out.offsets, characters)

    def _learn(self, points: list[int]) -> None:
        """Ask the engine what it makes of each character."""
        if not points:
            return
        chars = list(map(chr, points))
        is_space = char_table(r"\s")
        for char, alone, joins in zip(chars, self._images(chars), self._joins(chars), strict=True):
            image = "".join(c for c in unicodedata.normalize("NFD", alone) if not is_space[ord(c)])
            blank = not image and (is_space[ord(char)] or self._becomes_space(char))
            if chr(align.UNK) in image or self._engine.unknown_in_disguise(char):
                cause = align.UNKNOWN
            elif image == unicodedata.normalize("NFD", char) or (blank and is_space[ord(char)]):
                cause = align.KEPT
            elif blank or (image and not any(STRAY <= ord(c) < STRAY + 256 for c in image)):
                cause = align.NORMALIZED
            else:
                cause = align.DROPPED
            self._fates[ord(char)] = _Fate(code_points(image), cause, bool(blank), joins)

    def _images(self, texts: list[str]) -> list[str]:
        spelled = self._engine.encode_chunks(Chunks.of(texts), "text").expand(self._surfaces)
        return [data.decode(errors="surrogateescape") for data in spelled.to_bytes()]

    def _becomes_space(self, char: str) -> bool:
        between, spaced, joined = self._images([f"a{char}a", "a a", "aa"])
        return between == spaced != joined

    def _joins(self, chars: list[str]) -> list[int]:
        if not self._whole_words:
            return [align.ALONE] * len(chars)
        count = self._pretokenizer.count
        in_word = count(Chunks.of(f"a{char}a" for char in chars), "text") == 1
        in_run = count(Chunks.of(char * 2 for char in chars), "text") == 1
        return np.select(
            [in_word, in_run], [align.LETTER_LIKE, align.SYMBOL_LIKE], align.ALONE
        ).tolist()
