"""The `sentencepiece` library."""

from functools import cached_property, partial

import sentencepiece

from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.base import Calls, Engine, encode_around
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.formats.sentencepiece import parse
from tokwright.tokenizer.model.definition import Definition


class SentencePieceEngine(Engine):
    library = f"sentencepiece {sentencepiece.__version__}"

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._file = definition.sentencepiece or b""
        tokens = definition.pipeline.added_tokens
        self._specials = {token.content: token.id for token in tokens if token.special}

    def build(self) -> None:
        self._processor.get_piece_size()

    def encode(self, text: str, specials: str) -> Array:
        parsed = self._specials if specials == "parse" else {}
        return encode_around(text, parsed, self._processor.encode)

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        texts = chunks.strings(self.definition.chunk_prefix)
        if specials == "parse":
            return Ragged.of_ints([self.encode(text, specials) for text in texts])
        return _encode_all(self._processor, texts)

    def decode(self, ids: list[int]) -> str:
        """SentencePiece would leave out special tokens, so decode the stretches between them."""
        vocabulary, text, start = self.definition.vocabulary, "", 0
        for i, token_id in enumerate(ids):
            if token_id in vocabulary.special:
                text += self._processor.decode(ids[start:i]) + vocabulary.added[token_id]
                start = i + 1
        return text + self._processor.decode(ids[start:])

    def normalize(self, chunks: Chunks, specials: str = "text") -> Ragged:
        """`tokenizers` reads the same rules differently on decomposed text, so ask this library."""
        texts = chunks.strings(self.definition.chunk_prefix)
        return Ragged.of_bytes([self._processor.normalize(text).encode() for text in texts])

    def segment(self, pretokens: Ragged) -> Ragged:
        return _encode_all(self._model_alone, Chunks(pretokens).strings())

    def wrapping(self) -> tuple[list[int], list[int]]:
        bos, eos = self._processor.bos_id(), self._processor.eos_id()
        return [bos] if bos >= 0 else [], [eos] if eos >= 0 else []

    def calls(self, threads: int) -> Calls:
        encode = self._processor.encode
        return Calls(encode, self._processor.decode, partial(encode, num_threads=threads), threads)

    @cached_property
    def _processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self._file)

    @cached_property
    def _model_alone(self) -> sentencepiece.SentencePieceProcessor:
        proto = parse(self._file)
        spec = proto.normalizer_spec
        spec.precompiled_charsmap = b""
        spec.add_dummy_prefix = spec.remove_extra_whitespaces = False
        return sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())


def _encode_all(processor: sentencepiece.SentencePieceProcessor, texts: list[str]) -> Ragged:
    return Ragged.of_ints(processor.encode(texts, return_type="numpy") if texts else [])
