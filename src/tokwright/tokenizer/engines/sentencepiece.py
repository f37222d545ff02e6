"""The `sentencepiece` library."""

import base64
from functools import cached_property
from typing import Any

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from tokwright.core.data import Json
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.base import Engine, encode_around
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.pipeline import MARKER, TRIM, Pipeline, added_token, replace_step
from tokwright.tokenizer.model.vocabulary import BYTE_TOKENS, Vocabulary

# The piece and model types of sentencepiece_model.proto.
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
_MODELS = {1: "Unigram", 2: "BPE", 3: "WordLevel", 4: "Character"}


class SentencePieceEngine(Engine):
    library = f"sentencepiece {sentencepiece.__version__}"

    def __init__(self, data: bytes) -> None:
        self.proto = sentencepiece_model_pb2.ModelProto.FromString(data)  # type: ignore[attr-defined]
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=data)
        self.pieces: list[tuple[str, int]] = [(p.piece, p.type) for p in self.proto.pieces]
        trainer = self.proto.trainer_spec
        self.model = {"type": _MODELS[trainer.model_type], "byte_fallback": trainer.byte_fallback}
        if trainer.treat_whitespace_as_suffix:
            self.model["end_of_word_suffix"] = MARKER
        added = [
            added_token(i, piece, special=kind != USER_DEFINED)
            for i, (piece, kind) in enumerate(self.pieces)
            if kind in (UNKNOWN, CONTROL, USER_DEFINED)
        ]
        self._specials = {token["content"]: token["id"] for token in added if token["special"]}
        self.pipeline = Pipeline(self._normalizers(), [], added)
        self.lead = "" if self.proto.normalizer_spec.add_dummy_prefix else " "

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.proto.SerializeToString(),)

    def _normalizers(self) -> list[Json]:
        spec = self.proto.normalizer_spec
        normalizers: list[Json] = []
        if spec.precompiled_charsmap:
            charsmap = base64.b64encode(spec.precompiled_charsmap).decode()
            normalizers.append({"type": "Precompiled", "precompiled_charsmap": charsmap})
        if spec.remove_extra_whitespaces:
            normalizers.append(TRIM)
            normalizers.append(replace_step(" {2,}", " ", "Regex"))
        if spec.add_dummy_prefix:
            normalizers.append({"type": "Prepend", "prepend": MARKER})
        return [*normalizers, replace_step(" ", MARKER)] if spec.escape_whitespaces else normalizers

    def encode(self, text: str, specials: str) -> Array:
        return encode_around(
            text, self._specials if specials == "parse" else {}, self.processor.encode
        )

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        texts = chunks.strings(self.lead)
        if specials == "parse":
            return Ragged.of_ints([self.encode(text, specials) for text in texts])
        return Ragged.of_ints(self.processor.encode(texts, return_type="numpy") if texts else [])

    def decode(self, ids: list[int]) -> str:
        """SentencePiece would leave out special tokens, so decode the stretches between them."""
        text, start = "", 0
        for i, token_id in enumerate(ids):
            if token_id in self.vocabulary.special:
                text += self.processor.decode(ids[start:i]) + self.pieces[token_id][0]
                start = i + 1
        return text + self.processor.decode(ids[start:])

    def wrapping(self) -> tuple[list[int], list[int]]:
        bos, eos = self.processor.bos_id(), self.processor.eos_id()
        return [bos] * (bos >= 0), [eos] * (eos >= 0)

    @cached_property
    def spellings(self) -> dict[str, int]:
        return {piece: i for i, (piece, _) in enumerate(self.pieces)}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.build(
            range(len(self.pieces)),
            [piece.replace(MARKER, " ").encode() for piece, _ in self.pieces],
            added={t["id"]: t["content"] for t in self.pipeline.added_tokens},
            special=set(self._specials.values()),
            unknown=self.processor.unk_id(),
            byte_fallback={
                i: BYTE_TOKENS[piece] for i, (piece, kind) in enumerate(self.pieces) if kind == BYTE
            },
        )
