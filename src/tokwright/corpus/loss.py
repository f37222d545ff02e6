"""The characters that a tokenizer loses in a corpus, by cause, with the first example of each."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import regex

from tokwright.core.ragged import Array
from tokwright.core.unicode import from_code_points
from tokwright.corpus.lexicon import Batch, Lexicon
from tokwright.tokenizer.spans.align import CAUSES
from tokwright.tokenizer.spans.aligner import Loss

_CONTEXT = 12


class Example(NamedTuple):
    document: int
    continues: bool
    char: str
    text: str


@dataclass
class LossTally:
    chars: Counter[str] = field(default_factory=Counter)
    _firsts: dict[tuple[str, bool], Example] = field(default_factory=dict)
    """A lexicon lists openers, then other chunks, as they occur: keep the first of each kind."""

    def count(self, loss: Loss, batch: Batch, lexicon: Lexicon, numbers: Array) -> None:
        counts, continues = batch.counts[loss.rows], batch.chunks.continues
        for i, cause in enumerate(CAUSES if len(loss.rows) else ()):
            places, sizes = loss.events(i)
            rows = np.searchsorted(loss.text.offsets, places, side="right") - 1
            self.chars[cause] += (lost := int(sizes @ counts[rows]))
            if lost and (cause, continues) not in self._firsts:
                row = rows[0]
                document = int(numbers[lexicon.first_document(batch.rows.start + loss.rows[row])])
                at = places[0] - loss.text.offsets[row]
                self._firsts[cause, continues] = Example(
                    document, continues, *_word_at(loss.text[row], at)
                )

    def add(self, other: "LossTally") -> None:
        self.chars.update(other.chars)
        for kind, example in other._firsts.items():
            self._firsts[kind] = min(example, self._firsts.get(kind, example))

    def example(self, cause: str) -> Example | None:
        return min((x for (found, _), x in self._firsts.items() if found == cause), default=None)


def _word_at(chunk: Array, at: int) -> tuple[str, str]:
    """The character and its word. It stops at lone spaces, wherever the text was cut."""
    before = from_code_points(chunk[max(at - _CONTEXT, 0) : at])
    after = from_code_points(chunk[at : at + _CONTEXT])
    word = before.rpartition(" ")[2] + regex.split(r"(?<=\S) ", after)[0]
    return after[0], word
