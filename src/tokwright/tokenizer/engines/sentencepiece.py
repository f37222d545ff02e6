"""The `sentencepiece` library, and what a model's folder does around it."""

from functools import cached_property, partial

import numpy as np
import regex
import sentencepiece
from sentencepiece import SentencePieceProcessor

from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.added import TokenFinder
from tokwright.tokenizer.engines.base import Calls, Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokens
from tokwright.tokenizer.formats.sentencepiece import parse
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.pipeline import MARKER, TRIM


class SentencePieceEngine(Engine):
    library = f"sentencepiece {sentencepiece.__version__}"

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._file, self._overlay = definition.sentencepiece or b"", definition.overlay

    def build(self) -> None:
        self._processor.get_piece_size()

    def encode(self, text: str, specials: str) -> Array:
        parts = self._finders[specials].split(text)
        whole = self._overlay.later_prefix == "always" or parts == [text]
        ids: list[int] = []
        for place, part in enumerate(parts):
            if isinstance(part, int):
                ids.append(part)
            elif whole:
                ids += self._ids(self._processor, part)
            else:
                stretch = self._normalized_stretch(part, place == 0, place == len(parts) - 1)
                ids += self._ids(self._model_alone, stretch)
        return np.array(ids, np.int32)

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        texts = chunks.strings(self.definition.chunk_prefix)
        if self._finders[specials].finds("".join(texts)):
            return Ragged.of_ints([self.encode(text, specials) for text in texts])
        return self._encode_all(self._processor, texts)

    def decode(self, ids: list[int]) -> str:
        """SentencePiece would leave out special tokens, so decode the stretches between them."""
        vocabulary, text, start = self.definition.vocabulary, "", 0
        for i, token_id in enumerate(ids):
            if token_id in vocabulary.special or token_id in self._overlay.tokens:
                text += self._decode(ids[start:i], start == 0) + vocabulary.added[token_id]
                start = i + 1
        return text + self._decode(ids[start:], start == 0)

    def normalize(self, chunks: Chunks, specials: str = "text") -> Ragged:
        """`tokenizers` reads the same rules differently on decomposed text, so ask this library."""
        texts = chunks.strings(self.definition.chunk_prefix)
        return Ragged.of_bytes([self._processor.normalize(text).encode() for text in texts])

    def splits_as(self, chunks: Chunks, pretokens: Pretokens, specials: str) -> Array:
        return self.normalize(chunks).equals(pretokens.joined())

    def segment(self, pretokens: Ragged) -> Ragged:
        return self._encode_all(self._model_alone, Chunks(pretokens).strings())

    def wrapping(self) -> tuple[list[int], list[int]]:
        """A `.model` file does not say which of its BOS and EOS a model takes, so it gets both."""
        if self.definition.pipeline.post_processor:
            return super().wrapping()
        bos, eos = self._processor.bos_id(), self._processor.eos_id()
        return [bos] if bos >= 0 else [], [eos] if eos >= 0 else []

    def calls(self, threads: int) -> Calls:
        encode = self._processor.encode
        return Calls(encode, self._processor.decode, partial(encode, num_threads=threads), threads)

    def _ids(self, processor: SentencePieceProcessor, text: str) -> list[int]:
        if not self._overlay.looks_up:
            return processor.encode(text)
        ids, unknown = self.definition.model.spellings, self.definition.model.unknown_id or 0
        return [ids.get(piece, unknown) for piece in processor.encode(text, return_type=str)]

    def _encode_all(self, processor: SentencePieceProcessor, texts: list[str]) -> Ragged:
        if self._overlay.looks_up:
            return Ragged.of_lists([self._ids(processor, text) for text in texts])
        return Ragged.of_ints(processor.encode(texts, return_type="numpy") if texts else [])

    def _normalized_stretch(self, stretch: str, first: bool, last: bool) -> str:
        """A stretch beside an added token keeps the space on that side."""
        stretch = self._rules_alone.normalize(stretch)
        trims = TRIM in self.definition.pipeline.normalizers
        missing = self._overlay.later_prefix == "missing" and not stretch.startswith((" ", MARKER))
        if stretch and (first or missing):
            stretch = " " + stretch
        return (
            regex.sub(" {2,}", " ", stretch.rstrip(" ") if last else stretch) if trims else stretch
        )

    def _decode(self, ids: list[int], first: bool) -> str:
        tokens = self.definition.vocabulary.tokens
        if self._overlay.looks_up:
            text = b"".join(tokens[i] for i in ids).decode(errors="replace")
            return text.removeprefix(" ") if first else text
        if first and self._overlay.later_prefix != "always":
            # Llama's class takes off one marker, where the library may take off all.
            return self._model_alone.decode(ids).removeprefix(" ")
        # After an added token a marker is a space, as it is to `transformers`.
        keeps_space = not first and self.definition.pipeline.post_processor is not None
        return (self._model_alone if keeps_space else self._processor).decode(ids)

    @cached_property
    def _finders(self) -> dict[str, TokenFinder]:
        tokens = self.definition.pipeline.added_tokens
        always = [token for token in tokens if token.id in self._overlay.tokens]
        specials = [token for token in tokens if token.special]
        return {"text": TokenFinder(always), "parse": TokenFinder(always + specials)}

    @cached_property
    def _processor(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_proto=self._file)

    @cached_property
    def _model_alone(self) -> SentencePieceProcessor:
        return self._keeping_spaces(precompiled_charsmap=b"")

    @cached_property
    def _rules_alone(self) -> SentencePieceProcessor:
        return self._keeping_spaces(escape_whitespaces=False)

    def _keeping_spaces(self, **settings: bytes | bool) -> SentencePieceProcessor:
        proto = parse(self._file)
        spec = proto.normalizer_spec
        spec.add_dummy_prefix = spec.remove_extra_whitespaces = False
        for name, value in settings.items():
            setattr(spec, name, value)
        return SentencePieceProcessor(model_proto=proto.SerializeToString())
