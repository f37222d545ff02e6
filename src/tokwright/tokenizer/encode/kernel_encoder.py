"""Encoding on our kernels, with the library for whatever they cannot prove."""

import threading
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from tokwright.core.ragged import Ragged
from tokwright.tokenizer.encode.bpe import BpeKernel
from tokwright.tokenizer.encode.encoder import Encoded, Encoder
from tokwright.tokenizer.encode.memo import segment_spans
from tokwright.tokenizer.encode.model_kernel import ModelKernel
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.splitter import Splitter, as_pretokens
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.encode.unigram import UnigramKernel
from tokwright.tokenizer.encode.wordpiece import WordLevelKernel, WordPieceKernel
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokens
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, Unigram, WordLevel, WordPiece


class KernelEncoder(Encoder):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._splitters: dict[str, Splitter | None] = {}
        self._models: dict[str, ModelKernel | None] = {}
        self._lock = threading.Lock()

    def uses_kernels(self, specials: str) -> bool:
        can_split = self._splitter(specials) is not None or self._library_can_split(specials)
        return can_split and self._model(specials) is not None

    def checks_rounding(self, specials: str) -> bool:
        definition = self.engine.definition
        if definition.library != "sentencepiece" or not self.uses_kernels(specials):
            return False
        model = self._model(specials)
        return isinstance(model, UnigramKernel) and model.splits_words

    def expect(self, batches: Iterable[Chunks], specials: str) -> None:
        if splitter := self._splitter(specials):
            splitter.expect(np.concatenate([chunks.characters for chunks in batches]))

    def encode(self, chunks: Chunks, specials: str) -> Encoded:
        """This is the one place that chooses between kernel and library for a chunk."""
        if not self.uses_kernels(specials):
            return super().encode(chunks, specials)
        splitter, model = self._splitter(specials), self._model(specials)
        assert model is not None
        split = splitter.split(chunks) if splitter else None
        spans = split.spans if split else self._split_by_library(chunks, specials)
        ids, safe = segment_spans(model, spans)
        pretokens = np.diff(spans.offsets)
        declined = split.declined if split else np.zeros(len(chunks), np.bool_)
        unsure = np.zeros_like(declined) if safe is None else safe <= ids.lengths
        if declined.any():
            rows = np.flatnonzero(declined)
            others = chunks.take(rows)
            if self._library_can_split(specials):
                spans = self._split_by_library(others, specials)
                found = segment_spans(model, spans)
                ids, pretokens[rows] = ids.replace(rows, found.ids), np.diff(spans.offsets)
                unsure[rows] = found.safe_length is not None and found.safe_length <= 0
            else:
                pretokens[rows], unsure[rows] = (
                    self.engine.pretokenizer.count(others, specials),
                    True,
                )
        if unsure.any():
            rows = np.flatnonzero(unsure)
            ids = ids.replace(rows, self.engine.encode_chunks(chunks.take(rows), specials))
            if safe is not None:
                safe[rows] = 0
        suspects = None
        if splitter and split and splitter.keeps_text and model.spells(chunks.characters):
            suspects = np.flatnonzero(split.altered | declined)
        return Encoded(ids, pretokens, suspects, safe)

    def split(self, chunks: Chunks, specials: str) -> Pretokens:
        if (splitter := self._splitter(specials)) is None:
            return super().split(chunks, specials)
        spans, declined, _ = splitter.split(chunks)
        pretokens, rows = as_pretokens(spans), np.flatnonzero(declined)
        return (
            pretokens.replace(rows, super().split(chunks.take(rows), specials))
            if len(rows)
            else pretokens
        )

    def segment(self, pretokens: Ragged) -> Ragged:
        if (
            model := self._model("text")
        ) is None or self.engine.definition.library == "sentencepiece":
            return super().segment(pretokens)
        ids, safe = model.segment(pretokens)
        if safe is not None and len(rows := np.flatnonzero(safe <= ids.lengths)):
            return ids.replace(rows, super().segment(pretokens.take(rows)))
        return ids

    def _library_can_split(self, specials: str) -> bool:
        """Whether the library's first stages can feed our model, which spares loading its own."""
        on_tokenizers = self.engine.definition.library == "tokenizers"
        return on_tokenizers and self.engine.pretokenizer.is_exact(specials)

    def _split_by_library(self, chunks: Chunks, specials: str) -> Spans:
        pretokens = super().split(chunks, specials)
        spans = Spans.of(pretokens.texts)
        starts, stops = spans.starts.copy(), spans.stops.copy()
        if len(rows := np.flatnonzero(pretokens.added)):
            tokens = self.engine.definition.added_tokens
            ids = {token.content.encode(): token_id for token_id, token in tokens.items()}
            starts[rows] = stops[rows] = [~ids[x] for x in pretokens.texts.take(rows).to_bytes()]
        return Spans(spans.data, starts, stops, pretokens.offsets)

    def _splitter(self, specials: str) -> Splitter | None:
        with self._lock:
            if specials not in self._splitters:
                try:
                    self._splitters[specials] = Splitter(self.engine, specials)
                except Unsupported:
                    self._splitters[specials] = None
            return self._splitters[specials]

    def _model(self, specials: str) -> ModelKernel | None:
        definition = self.engine.definition
        # Only Unigram can find a special token's string among its own pieces.
        specials = specials if isinstance(definition.model, Unigram) else "text"
        with self._lock:
            if specials not in self._models:
                self._models[specials] = _model_kernel(definition, specials)
            return self._models[specials]


def _model_kernel(definition: Definition, specials: str) -> ModelKernel | None:
    model, pipeline = definition.model, definition.pipeline
    if definition.overlay.looks_up or any(s["type"] == "ByteLevel" for s in pipeline.normalizers):
        return None
    with suppress(Unsupported):
        if isinstance(model, BPE):
            return BpeKernel(definition, model)
        if pipeline.has("ByteLevel"):
            return None
        if isinstance(model, Unigram):
            return UnigramKernel(definition, model, specials)
        if isinstance(model, WordPiece):
            return WordPieceKernel(model)
        if isinstance(model, WordLevel) and definition.library == "tokenizers":
            return WordLevelKernel(model)
    return None
