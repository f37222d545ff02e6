"""A tokenizer's model alone, with nothing normalised or split first, run on any bytes."""

from functools import cached_property

import numpy as np
import regex

from tokwright.core.errors import blame
from tokwright.core.ragged import Ragged
from tokwright.core.unicode import decode, is_partial
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks

_STRAY_BYTES = regex.compile("([\udc80-\udcff]+)")


class Segmenter:
    """Entries are plain bytes, in which a space is a space however the model spells it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._byte_level = tokenizer.pipeline.has("ByteLevel")
        affixed = tokenizer.model.prefix or tokenizer.model.suffix
        self.takes_bare_words = bool(affixed or not self._byte_level) and not self.space
        """Whether the model, as WordPiece does, gets each word without the space before it."""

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
            if self._byte_level:
                return self._tokenizer.encoder.segment(entries)
            partial = np.flatnonzero(is_partial(decode(entries)))
            if not len(partial):
                return self._encode(entries)
            whole = entries.replace(partial, Ragged.of_bytes([b""] * len(partial)))
            return self._encode(whole).replace(
                partial, self._around_stray_bytes(entries.take(partial))
            )

    def _encode(self, texts: Ragged) -> Ragged:
        """A model of characters has its own way to write a space."""
        spelling = [bytes([byte]) for byte in range(256)]
        spelling[ord(" ")] = self.space or b" "
        return self._tokenizer.encoder.segment(texts.expand(Ragged.of_bytes(spelling)))

    def _around_stray_bytes(self, entries: Ragged) -> Ragged:
        """A model of characters cannot be given bytes that are not UTF-8.

        Each takes its byte-fallback token; failing that, a run of them is one unknown character.
        """
        vocabulary, kind = self._tokenizer.vocabulary, self._tokenizer.model.kind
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
        return Ragged.of_lists(rows)
