"""The `Tokenizer` that `tokwright.load` returns."""

import builtins
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.ragged import Array, Ragged
from tokwright.core.unicode import well_formed
from tokwright.tokenizer.encode.cuts import Cut, safe_cut
from tokwright.tokenizer.encode.runs import encode_in_runs, word_starts
from tokwright.tokenizer.encode.unigram import UnigramShortcut
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.engines.pretokens import Pretokenizer, starting_tokens
from tokwright.tokenizer.model.vocabulary import Vocabulary
from tokwright.tokenizer.spans.align import CAUSES
from tokwright.tokenizer.spans.aligner import Fidelity

Specials = Literal["text", "parse"]
SPECIALS = ("text", "parse")
_SHORTCUT_BYTES = 64 << 10


class Piece(NamedTuple):
    """A token in its place. Tokens that hold parts of one character share its span."""

    id: int
    bytes: builtins.bytes
    start: int
    end: int
    text: str
    """The original text from `start` to `end`."""


@dataclass(frozen=True, eq=False)
class Tokenizer:
    name: str
    engine: Engine = field(repr=False)
    format: str
    sha256: str = field(repr=False)
    """Of the content that it was loaded from, decompressed."""
    path: Path | None = field(default=None, repr=False)
    hub_id: str | None = field(default=None, repr=False)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.name, self.engine, self.format, self.sha256)

    def encode(self, text: str, specials: Specials = "text") -> list[int]:
        """The text's ids. With `specials="parse"`, a special token's string becomes its id."""
        return self._encode(well_formed(text), specials).tolist()

    def decode(self, ids: Iterable[int]) -> str:
        """The text that the ids stand for, special tokens included."""
        listed, tokens = [int(token_id) for token_id in ids], self.vocabulary.tokens
        for token_id in set(listed):
            known = 0 <= token_id < len(tokens)
            if not known or not (tokens[token_id] or token_id in self.vocabulary.model_ids):
                raise TokwrightError(f"{self.name} has no token with id {token_id}")
        with blame(f"{self.name} could not decode"):
            return self.engine.decode(listed)

    def pieces(self, text: str, specials: Specials = "text") -> list[Piece]:
        """The text's tokens, each with its bytes and its span in the text."""
        text = well_formed(text)
        ids = self._encode(text, specials)
        starts, ends = self.fidelity.spans(Chunks.of([text]), Ragged.of_ints([ids]), specials)
        tokens = [self.vocabulary.tokens[token_id] for token_id in ids.tolist()]
        if tokens and self.fidelity.dummy_spaces[0]:
            tokens[0] = tokens[0].removeprefix(b" ")
        rows = zip(ids.tolist(), tokens, starts.tolist(), ends.tolist(), strict=True)
        return [Piece(i, token, start, end, text[start:end]) for i, token, start, end in rows]

    def losses(self, text: str, specials: Specials = "text") -> dict[str, list[int]]:
        """For each cause of loss, the places in the text, one per character lost or respaced."""
        text = well_formed(text)
        ids = Ragged.of_ints([self._encode(text, specials)])
        loss = self.fidelity.loss(Chunks.of([text]), ids, specials)
        return {cause: np.repeat(*loss.events(i)).tolist() for i, cause in enumerate(CAUSES)}

    def _encode(self, text: str, specials: str) -> Array:
        one_of("specials", specials, SPECIALS)
        with blame(f"{self.name} could not encode the text"):
            return self.engine.encode(text, specials)

    def encode_chunks(self, chunks: Chunks, specials: str = "text") -> Ragged:
        """The ids of many texts at once, one row each."""
        with blame(f"{self.name} could not encode the text"):
            worth_it = specials == "text" and len(chunks.texts.values) >= _SHORTCUT_BYTES
            if worth_it and self._shortcut:
                return self._shortcut.encode_chunks(chunks)
            in_runs = chunks.continues and chunks.plain is not None
            if in_runs and (starts := self._word_starts[specials]) is not None:
                return encode_in_runs(self.engine, chunks, specials, starts)
            return self.engine.encode_chunks(chunks, specials)

    @cached_property
    def _word_starts(self) -> dict[str, Array | None]:
        return {specials: word_starts(self.engine, specials) for specials in SPECIALS}

    @cached_property
    def _shortcut(self) -> UnigramShortcut | None:
        engine = self.engine
        if isinstance(engine, HuggingFaceEngine) and UnigramShortcut.suits(
            engine, self.pretokenizer
        ):
            return UnigramShortcut(engine, self.pretokenizer)
        return None

    @cached_property
    def starting_tokens(self) -> Array | None:
        return starting_tokens(self.engine)

    def cut(self, specials: str = "text") -> Cut | None:
        """Where documents can be cut without changing their ids; None if nowhere is known."""
        one_of("specials", specials, SPECIALS)
        return safe_cut(self.engine, specials)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.engine.vocabulary

    @cached_property
    def pretokenizer(self) -> Pretokenizer:
        return Pretokenizer(self.engine.pipeline, self.engine.lead)

    @cached_property
    def fidelity(self) -> Fidelity:
        return Fidelity(self.engine, self.pretokenizer)

    def signature(self) -> Json:
        """All that fixes this tokenizer's ids."""
        described = {"name": self.name, "sha256": self.sha256, "format": self.format}
        if pattern := getattr(self.engine, "pattern", None):
            described["pattern"] = pattern
        return described | {"engine": self.engine.library}
