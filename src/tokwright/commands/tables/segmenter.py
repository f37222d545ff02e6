"""A tokenizer's model alone, with nothing normalised or split first, run on any bytes."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import regex

from tokwright.core.errors import blame
from tokwright.core.ragged import Ragged, offsets_of
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.model.alphabet import ALPHABET, unspell
from tokwright.tokenizer.model.pipeline import Pipeline

_STRAY_BYTES = regex.compile("([\udc80-\udcff]+)")


class Segmenter:
    """Entries are plain bytes, in which a space is a space however the model spells it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        model, vocabulary = tokenizer.engine.model, tokenizer.vocabulary
        self.tokens = vocabulary.tokens
        """By id, the bytes that each token stands for."""
        self._byte_level = tokenizer.engine.pipeline.has("ByteLevel")
        if not self._byte_level and self._is_spelled_in_bytes():
            self._byte_level = True
            self.tokens = unspell([token.decode() for token in self.tokens])
        affixed = model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
        self.takes_bare_words = bool(affixed or not self._byte_level) and not self.space
        """Whether the model, as WordPiece does, gets each word without the space before it."""
        with blame(tokenizer.name):
            self._encode = self._bare_model(tokenizer.engine)

    @cached_property
    def space(self) -> bytes:
        """What the pipeline makes of the space between two words."""
        texts = self._tokenizer.pretokenizer.split(Chunks.of(["a b"]), "text").texts
        between = regex.search(rb"a(.*)b", texts.values.tobytes())
        return between[1] if between else b" "

    def segment(self, entries: Ragged) -> Ragged:
        """The ids of each entry. No entry may be empty."""
        if self.takes_bare_words:
            spaces = entries.offsets[:-1][entries.starts_with_space()]
            offsets = entries.offsets - np.searchsorted(spaces, entries.offsets)
            entries = Ragged(np.delete(entries.values, spaces), offsets)
        with blame(f"{self._tokenizer.name} could not segment the types"):
            try:
                return self._encode(entries)
            except UnicodeDecodeError:
                return self._around_stray_bytes(entries)

    def _is_spelled_in_bytes(self) -> bool:
        """A byte-level model that was saved without its ByteLevel step."""
        engine = self._tokenizer.engine
        if engine.model["type"] != "BPE" or self.space.strip():
            return False
        letters = set("".join(engine.spellings))
        return ALPHABET[ord(" ")] in letters and letters <= set(ALPHABET)

    def _bare_model(self, engine: Any) -> Callable[[Ragged], Ragged]:
        if hasattr(engine, "ranks"):
            return lambda entries: _of_lists(
                list(map(engine.encoding._encode_single_piece, entries.to_bytes()))
            )
        spelling = [bytes([byte]) for byte in range(256)]
        spelling[ord(" ")] = self.space or b" "
        table = Ragged.of_bytes(list(map(str.encode, ALPHABET)) if self._byte_level else spelling)
        bare = _bare_sentencepiece(engine) if hasattr(engine, "proto") else _bare_json(engine)
        return lambda entries: bare.encode_chunks(Chunks(entries.expand(table)), "text")

    def _around_stray_bytes(self, entries: Ragged) -> Ragged:
        """A model of characters cannot be given bytes that are not UTF-8.

        Each takes its byte-fallback token; failing that, a run of them is one unknown character.
        """
        vocabulary, kind = self._tokenizer.vocabulary, self._tokenizer.engine.model["type"]
        fallback = {vocabulary.tokens[i][0]: i for i in vocabulary.byte_fallback}
        unknown = [] if vocabulary.unknown is None else [vocabulary.unknown]
        texts = [entry.decode(errors="surrogateescape") for entry in entries.to_bytes()]
        parts = list(map(_STRAY_BYTES.split, texts))
        valid = self._encode(Chunks.of(run for runs in parts for run in runs[::2]).texts)
        encoded = map(valid.__getitem__, range(len(valid)))
        rows: list[list[int]] = []
        for runs in parts:
            ids = next(encoded).tolist()
            for run in runs[1::2]:
                stray = run.encode(errors="surrogateescape")
                ids += [fallback[b] for b in stray] if fallback.keys() >= set(stray) else unknown
                ids += next(encoded).tolist()
            rows.append(unknown if len(runs) > 1 and kind in ("WordPiece", "WordLevel") else ids)
        return _of_lists(rows)


def _of_lists(rows: list[list[int]]) -> Ragged:
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    return Ragged(np.fromiter(chain.from_iterable(rows), np.int32), offsets_of(lengths))


def _bare_json(engine: HuggingFaceEngine) -> Engine:
    # Unigram holds special tokens among its pieces, and must be told not to find them in text.
    unigram = engine.model["type"] == "Unigram"
    specials = [token for token in engine.pipeline.added_tokens if unigram and token["special"]]
    return HuggingFaceEngine(Pipeline([], [], specials).document(engine.document["model"]))


def _bare_sentencepiece(engine: Any) -> Engine:
    proto = type(engine.proto)()
    proto.CopyFrom(engine.proto)
    spec = proto.normalizer_spec
    spec.precompiled_charsmap = b""
    spec.add_dummy_prefix = spec.remove_extra_whitespaces = False
    return type(engine)(proto.SerializeToString())
