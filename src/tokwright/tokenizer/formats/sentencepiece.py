"""SentencePiece's `.model` file."""

import base64
from typing import Any

from sentencepiece import sentencepiece_model_pb2

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import Characters, Model, ScoredBPE, Unigram, WordLevel
from tokwright.tokenizer.model.pipeline import (
    MARKER,
    TRIM,
    AddedToken,
    Pipeline,
    marker_decoder,
    replace_step,
)

# The piece types and the model types of sentencepiece_model.proto.
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
_UNIGRAM, _BPE, _WORD, _CHARACTER = range(1, 5)

# The class is generated when it is imported, so type checkers cannot see it.
ModelProto = Any


def parse(data: bytes) -> ModelProto:
    return sentencepiece_model_pb2.ModelProto.FromString(data)  # type: ignore[attr-defined]


def read(data: bytes) -> Definition:
    proto = parse(data)
    pieces = [(piece.piece, piece.score, piece.type) for piece in proto.pieces]
    added = tuple(
        AddedToken(id=i, content=piece, special=kind != USER_DEFINED)
        for i, (piece, _, kind) in enumerate(pieces)
        if kind in (UNKNOWN, CONTROL, USER_DEFINED)
    )
    spec = proto.normalizer_spec
    pipeline = Pipeline(_normalizers(spec), (), added, marker_decoder(spec.add_dummy_prefix))
    return Definition(pipeline, _model(proto.trainer_spec, pieces), sentencepiece=data)


def roles(data: bytes) -> dict[str, str]:
    """The special tokens that the file itself names."""
    proto = parse(data)
    spec = proto.trainer_spec
    ids = {"bos_token": spec.bos_id, "eos_token": spec.eos_id, "unk_token": spec.unk_id}
    return {role: proto.pieces[i].piece for role, i in ids.items() if 0 <= i < len(proto.pieces)}


def _normalizers(spec: ModelProto) -> tuple[Json, ...]:
    steps: list[Json] = []
    if spec.precompiled_charsmap:
        charsmap = base64.b64encode(spec.precompiled_charsmap).decode()
        steps.append({"type": "Precompiled", "precompiled_charsmap": charsmap})
    if spec.remove_extra_whitespaces:
        steps += [TRIM, replace_step(" {2,}", " ", "Regex")]
    if spec.add_dummy_prefix:
        steps.append({"type": "Prepend", "prepend": MARKER})
    if spec.escape_whitespaces:
        steps.append(replace_step(" ", MARKER))
    return tuple(steps)


def _model(trainer: ModelProto, pieces: list[tuple[str, float, int]]) -> Model:
    unknown = next((i for i, (_, _, kind) in enumerate(pieces) if kind == UNKNOWN), None)
    if unknown is None:
        raise TokwrightError("it has no unknown piece, which SentencePiece needs")
    settings: Json = {
        "unknown_token": pieces[unknown][0],
        "byte_fallback": trainer.byte_fallback,
        "has_unused": any(kind == UNUSED for _, _, kind in pieces),
        "suffix": MARKER if trainer.treat_whitespace_as_suffix else "",
    }
    if trainer.model_type == _UNIGRAM:
        # A user-defined symbol scores above any split of itself.
        scored = [
            (piece, 0.1 * (len(piece) - 1) if kind == USER_DEFINED else score)
            for piece, score, kind in pieces
        ]
        return Unigram(vocab=scored, unknown_index=unknown, **settings)
    vocab = {piece: i for i, (piece, _, _) in enumerate(pieces)}
    if trainer.model_type == _BPE:
        scores = {piece: score for piece, score, kind in pieces if kind == NORMAL}
        return ScoredBPE(vocab=vocab, scores=scores, fuse_unknown=True, **settings)
    return (WordLevel if trainer.model_type == _WORD else Characters)(vocab=vocab, **settings)
