"""Running a definition on the `tokenizers` library. All that differs between its two lines, 0.23
and 1.x, is in this file."""

import copy
import os
import threading
from dataclasses import replace
from functools import partial
from typing import Any, Self

import msgspec
import numpy as np
import tokenizers

from tokwright.core.errors import Quoted, TokwrightError
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.chunks import SEPARATOR, Chunks, split_ids
from tokwright.tokenizer.formats import tokenizer_json
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import Unigram
from tokwright.tokenizer.model.patterns import PATTERNS

LINE_1 = hasattr(tokenizers, "CompiledTokenizer")
VERSION = tokenizers.__version__
# The library raises a plain ValueError for these too, so only its words tell them apart.
_ONLY_ON_LINE_0 = (
    "tokenizers v1 cannot load",
    "slim JSON reader does not support",
    "needs a BPE model",
)
# 1.x takes these for Llama 3's pattern, and so cuts digits into threes.
_MISTAKEN = [{"Regex": PATTERNS["llama3"].replace("{1,3}", digits)} for digits in ("{1,2}", "+")]


class Built:
    """One of the library's tokenizer objects."""

    def __init__(self, definition: Definition, specials: str, separated: bool) -> None:
        """If `separated`, it also knows SEPARATOR as an added token."""
        document = msgspec.json.encode(tokenizer_json.document_of(_disguised(definition)))
        try:
            compact = msgspec.json.format(document, indent=-1).decode()
            built: Any = tokenizers.Tokenizer.from_str(compact)
            if separated:
                built.add_tokens([tokenizers.AddedToken(SEPARATOR, normalized=False)])
            self._tokenizer = built.compile() if LINE_1 else built
        except ValueError as error:
            if not any(words in str(error) for words in _ONLY_ON_LINE_0):
                raise
            cause = str(error).partition(". ")[0]
            refused = TokwrightError(
                f"{cause}; tokenizers 0.23 can run it", "try `pip install 'tokenizers<0.24'`"
            )
            refused.quoted = Quoted("", error)
            raise refused from None
        self._options = {"add_special_tokens": False}
        if LINE_1:
            self._options["encode_special_tokens"] = specials == "text"
        else:
            built.encode_special_tokens = specials == "text"
        self.separator: int | None = self._tokenizer.token_to_id(SEPARATOR) if separated else None
        self.decode = partial(self._tokenizer.decode, skip_special_tokens=False)

    def reading(self, specials: str) -> Self:
        """The same object with special tokens read another way. Only 1.x takes that per call."""
        twin = copy.copy(self)
        twin._options = self._options | {"encode_special_tokens": specials == "text"}
        return twin

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, **self._options).ids

    def encode_batch(self, texts: list[str]) -> list[list[int]]:
        encode = self._tokenizer.encode_batch if LINE_1 else self._tokenizer.encode_batch_fast
        return [encoding.ids for encoding in encode(texts, **self._options)]

    def encode_joined(self, texts: list[str]) -> Array:
        """The ids of a few long texts, end to end."""
        if not (LINE_1 and texts):
            return Ragged.of_lists(self.encode_batch(texts)).values
        encodings = (self._tokenizer.encode(text, **self._options) for text in texts)
        ids = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
        return np.concatenate(ids, dtype=np.int32, casting="unsafe")


class Runner:
    """Builds the library's objects for one definition as they are needed, and keeps them."""

    def __init__(self, definition: Definition, chunk_prefix: str = " ") -> None:
        self.definition, self._chunk_prefix = definition, chunk_prefix
        self._built: dict[tuple[str, bool], Built] = {}
        self._lock = threading.Lock()

    def built(self, specials: str = "text", separated: bool = True) -> Built:
        with self._lock:
            if (specials, separated) not in self._built:
                self._built[specials, separated] = self._build(specials, separated)
            return self._built[specials, separated]

    def _build(self, specials: str, separated: bool) -> Built:
        definition = self.definition
        other = self._built.get(("parse" if specials == "text" else "text", separated))
        if isinstance(definition.model, Unigram):
            if specials == "text":
                definition = replace(definition, model=self._without_specials(definition.model))
        elif LINE_1 and other:
            return other.reading(specials)
        return Built(definition, specials, separated)

    def encode(self, text: str, specials: str) -> Array:
        return self.built(specials, SEPARATOR not in text).encode_joined([text])

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        joined = chunks.joined(self._chunk_prefix)
        built = self.built(specials, joined is not None)
        steps = self.definition.pipeline.pre_tokenizers
        marks_first = any(step.get("prepend_scheme") == "first" for step in steps)
        # Such a step would mark only the first of the joined texts, unless each brings its space.
        are_apart = not marks_first or (chunks.continues and self._chunk_prefix == " ")
        if joined and built.separator is not None and are_apart:
            rows = split_ids(built.encode_joined(joined), built.separator, len(chunks))
            if rows is not None:
                return rows
        return Ragged.of_lists(built.encode_batch(chunks.strings(self._chunk_prefix)))

    def decode(self, ids: list[int]) -> str:
        # Only when it parses special tokens does a Unigram model have every piece intact.
        specials = "parse" if isinstance(self.definition.model, Unigram) else "text"
        built = self.built(specials)
        # Where the ids have gaps, the separator can be given an id that a token has too.
        return (self.built(specials, False) if built.separator in ids else built).decode(ids)

    def _without_specials(self, model: Unigram) -> Unigram:
        """Unigram finds `</s>` among its pieces even as text, so make those unspellable."""
        pieces = list(model.pieces)
        for token in self.definition.pipeline.added_tokens:
            if token.special and (at := model.spellings.get(token.content)) is not None:
                pieces[at] = (f"\U0010fffe\U0010ffff{at}", pieces[at][1])
        return replace(model, vocab=pieces)


def _disguised(definition: Definition) -> Definition:
    """In a group, a pattern means the same, and the library does not take it for another."""
    steps = tuple(
        step | {"pattern": {"Regex": f"(?:{step['pattern']['Regex']})"}}
        if step.get("pattern") in _MISTAKEN
        else step
        for step in definition.pipeline.pre_tokenizers
    )
    return replace(definition, pipeline=replace(definition.pipeline, pre_tokenizers=steps))


def batch_threads(cores: int) -> int:
    """How many threads the library uses for a batch."""
    if LINE_1:
        return tokenizers.get_max_threads()
    parallelism = os.environ.get("TOKENIZERS_PARALLELISM", "true").lower()
    if parallelism in ("", "off", "false", "f", "no", "n", "0"):
        return 1
    chosen = os.environ.get("RAYON_NUM_THREADS", "")
    return (int(chosen) if chosen.isdecimal() else 0) or cores
