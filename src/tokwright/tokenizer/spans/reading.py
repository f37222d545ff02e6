"""One text's tokens, each in its place, and what the text lost."""

import builtins
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.vocabulary import Vocabulary
from tokwright.tokenizer.spans.align import CAUSES
from tokwright.tokenizer.spans.aligner import Aligner


class Piece(NamedTuple):
    """A token in its place. Tokens that hold parts of one character share its span.

    >>> tokwright.load("gpt2").pieces("Hi there")[1]
    Piece(id=612, bytes=b' there', start=2, end=8, text=' there')
    """

    id: int
    bytes: builtins.bytes
    start: int
    end: int
    text: str
    """The original text from `start` to `end`."""


@dataclass(frozen=True, eq=False)
class Reading:
    """A text and its ids. Spans and losses depend on `specials`, just as the ids did."""

    text: str
    specials: str
    ids: Array
    aligner: Aligner
    vocabulary: Vocabulary

    def spans(self) -> tuple[Array, Array]:
        """Each token's start and end, in code points."""
        return self.aligner.spans(*self._row, self.specials)

    def pieces(self) -> list[Piece]:
        starts, ends = self.spans()
        tokens = [self.aligner.spelling(token_id) for token_id in self.ids.tolist()]
        if tokens and self.aligner.dummy_spaces[0]:
            tokens[0] = tokens[0].removeprefix(b" ")
        rows = zip(self.ids.tolist(), tokens, starts.tolist(), ends.tolist(), strict=True)
        return [Piece(i, token, start, end, self.text[start:end]) for i, token, start, end in rows]

    def losses(self) -> dict[str, Array]:
        """For each cause of loss, the places in the text, one per character lost or respaced."""
        loss = self.aligner.loss(*self._row, self.specials)
        return {cause: np.repeat(*loss.events(i)) for i, cause in enumerate(CAUSES)}

    @cached_property
    def _row(self) -> tuple[Chunks, Ragged]:
        return Chunks.of([self.text]), Ragged.of_ints([self.ids])
