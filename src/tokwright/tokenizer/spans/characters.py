"""What a tokenizer makes of each character alone, asked of its engine once per character."""

import threading
import unicodedata
from collections.abc import Callable

import numpy as np
import regex

from tokwright.core.ragged import Array, offsets_of
from tokwright.core.unicode import CODE_POINTS, char_table, code_points, decompositions
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.model.models import ListedBPE, Model
from tokwright.tokenizer.spans import align

_SPACES = regex.compile(r"\s+")
_STRAY_BYTE = regex.compile("[\udc80-\udcff]")


class CharacterTable:
    """`spell` gives what texts come out as. `words` is given if unknown tokens take whole words."""

    def __init__(
        self, spell: Callable[[list[str]], list[str]], model: Model, words: Pretokenizer | None
    ) -> None:
        self._spell, self._model, self._words = spell, model, words
        self._known: align.Characters | None = None
        self._lock = threading.Lock()

    def of(self, points: Array) -> align.Characters:
        """A table that holds at least these code points."""
        with self._lock:
            known = self._known or self._empty()
            new = np.flatnonzero(np.bincount(points[known.slots[points] == 0]))
            self._known = self._extended(known, new) if len(new) else known
            return self._known

    def _empty(self) -> align.Characters:
        """Slot 0 belongs to every character not met yet."""
        nfd = decompositions()
        return align.Characters(
            slots=np.zeros(CODE_POINTS, np.int32),
            images=np.empty(0, np.int32),
            image_offsets=np.zeros(2, np.int64),
            causes=np.zeros(1, np.int8),
            blank=np.zeros(1, np.bool_),
            fuses=np.zeros(1, np.bool_),
            joins=np.zeros(1, np.int8),
            whole_words=self._words is not None,
            unknown_text=np.empty(0, np.int32),
            is_space=char_table(r"\s"),
            is_mark=char_table(r"\p{M}"),
            nfd=nfd.values,
            nfd_offsets=nfd.offsets,
        )

    def _extended(self, known: align.Characters, points: Array) -> align.Characters:
        chars = list(map(chr, points.tolist()))
        images, causes, blank = zip(*map(self._image_of, chars, self._spell(chars)), strict=True)
        ends = len(known.images) + offsets_of(np.array(list(map(len, images))))[1:]
        extended = known._replace(
            images=np.append(known.images, code_points("".join(images))),
            image_offsets=np.append(known.image_offsets, ends),
            causes=np.append(known.causes, np.array(causes, np.int8)),
            blank=np.append(known.blank, blank),
            fuses=np.append(known.fuses, self._fuses(chars, np.array(causes) == align.UNKNOWN)),
            joins=np.append(known.joins, self._joins(chars).astype(np.int8)),
        )
        # Shared with older tables, whose users never look up these characters.
        known.slots[points] = len(known.causes) + np.arange(len(points))
        return extended

    def _image_of(self, char: str, spelled: str) -> tuple[str, int, bool]:
        """The character's image, why that differs from it, and whether it counts as whitespace."""
        image = _SPACES.sub("", unicodedata.normalize("NFD", spelled))
        is_space = not image and bool(_SPACES.match(char))
        blank = is_space or (not image and self._becomes_space(char))
        if chr(align.UNK) in image or self._takes_an_ordinary_id(char):
            return image, align.UNKNOWN, blank
        if is_space or image == unicodedata.normalize("NFD", char):
            return image, align.KEPT, blank
        survives = blank or (image and not _STRAY_BYTE.search(image))
        return image, align.NORMALIZED if survives else align.DROPPED, blank

    def _takes_an_ordinary_id(self, char: str) -> bool:
        """Whether the character is unknown to a model that has no separate id for that."""
        model = self._model
        disguises = isinstance(model, ListedBPE) and model.unknown_is_ordinary
        return disguises and char not in model.spellings and not char.isspace()

    def _becomes_space(self, char: str) -> bool:
        between, spaced, joined = self._spell([f"a{char}a", "a a", "aa"])
        return between == spaced != joined

    def _fuses(self, chars: list[str], unknown: Array) -> Array:
        """Some unknown characters start a new word: NFKC makes ¨ a space and a mark."""
        fuses, rows = unknown.copy(), np.flatnonzero(unknown)
        spelled = self._spell([f"a{chars[row]}" for row in rows.tolist()]) if len(rows) else []
        fuses[rows] = [not text.lstrip()[1:2].isspace() for text in spelled]
        return fuses

    def _joins(self, chars: list[str]) -> Array:
        if self._words is None:
            return np.full(len(chars), align.ALONE)
        in_word = self._words.count(Chunks.of(f"a{char}a" for char in chars), "text") == 1
        in_run = self._words.count(Chunks.of(char * 2 for char in chars), "text") == 1
        return np.select([in_word, in_run], [align.LETTER_LIKE, align.SYMBOL_LIKE], align.ALONE)
