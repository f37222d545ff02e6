"""A SentencePiece file under the class that its folder names.

The file's pieces are rewritten where that is enough, so that the library itself gives the ids.
"""

from dataclasses import replace
from pathlib import Path

import msgspec

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import read_bytes
from tokwright.tokenizer.formats import sentencepiece
from tokwright.tokenizer.formats.classes import TokenizerClass
from tokwright.tokenizer.formats.sentencepiece import CONTROL, NORMAL, UNKNOWN, UNUSED, USER_DEFINED
from tokwright.tokenizer.formats.side_files import beside
from tokwright.tokenizer.model.definition import Definition, Overlay
from tokwright.tokenizer.model.models import Unigram
from tokwright.tokenizer.model.pipeline import AddedToken
from tokwright.tokenizer.model.vocabulary import check_ids

_FOLLOWED = ("generic", "sentencepiece", "llama", "t5", "fairseq", "marian")
# DeBERTa's class changes the text if one of these is set.
_NOT_FOLLOWED = ("do_lower_case", "split_by_punct")
_MAX_NEW_PIECES = 1 << 17


def follow(definition: Definition, path: Path, named: TokenizerClass, settings: Json) -> Definition:
    way_out = f"name {path.name} itself to get that file's own ids"
    if named.runs not in _FOLLOWED:
        raise named.refusal(path.name, way_out)
    if named.name == "DebertaV2" and (key := next(filter(settings.get, _NOT_FOLLOWED), None)):
        raise named.refusal(f"{path.name} with {key}", way_out)
    if named.runs == "marian":
        return _looked_up(definition, path, settings)
    proto = sentencepiece.parse(definition.sentencepiece or b"")
    if named.runs == "fairseq":
        _number_as_fairseq(proto)
    elif named.runs == "t5":
        _add_sentinels(proto, settings)
    elif named.runs == "llama" and settings.get("add_prefix_space") is False:
        proto.normalizer_spec.add_dummy_prefix = False
    else:
        return _with_later_prefix(definition, named, settings)
    return sentencepiece.read(proto.SerializeToString())


def with_pieces_for(added: Definition, numbered: list[AddedToken]) -> Definition:
    """Give each added token a piece, and have those that the config numbers cut out of the text."""
    tokens, listed = added.pipeline.added_tokens, {token.content for token in numbered}
    cut_out = {token.id for token in tokens if not token.special and token.content in listed}
    overlay = replace(added.overlay, tokens=added.overlay.tokens | cut_out)
    added = replace(added, overlay=overlay)
    if added.overlay.looks_up:
        return added
    proto = sentencepiece.parse(added.sentencepiece or b"")
    pieces, size = proto.pieces, max(token.id for token in tokens) + 1
    before = proto.SerializeToString()
    if size - len(pieces) > _MAX_NEW_PIECES:
        raise TokwrightError(f"its config adds ids past the limit of {_MAX_NEW_PIECES:,} new ones")
    for gap in range(len(pieces), size):
        pieces.add(piece=f"<unused_id_{gap}>", type=CONTROL)
    for token in tokens:
        piece = pieces[token.id]
        # The library finds a user-defined symbol in any text, and a special token is not so found.
        found_in_text = (USER_DEFINED, NORMAL) if added.model.kind == "Unigram" else (USER_DEFINED,)
        renamed = piece.piece != token.content and piece.type != UNKNOWN
        if renamed or (token.special and piece.type in found_in_text):
            piece.type = CONTROL
        piece.piece = token.content
    if (file := proto.SerializeToString()) == before:
        return added
    grown = sentencepiece.read(file)
    by_id = {token.id: token for token in (*grown.pipeline.added_tokens, *tokens)}
    pipeline = replace(added.pipeline, added_tokens=tuple(by_id[i] for i in sorted(by_id)))
    return replace(grown, pipeline=pipeline, overlay=added.overlay)


def _with_later_prefix(definition: Definition, named: TokenizerClass, settings: Json) -> Definition:
    if not definition.pipeline.has("Prepend") or not named.name:
        return definition
    if named.runs == "llama":
        marks_later = settings.get("legacy") and named.name != "CodeLlama"
        overlay = Overlay(later_prefix="missing" if marks_later else "never")
    else:
        overlay = Overlay(later_prefix="never" if settings.get("legacy") is False else "always")
    return replace(definition, overlay=overlay)


def _number_as_fairseq(proto: sentencepiece.ModelProto) -> None:
    """fairseq has four special tokens where the file has three, so every other id is one higher."""
    rest = [(piece.piece, piece.score, piece.type) for piece in proto.pieces[3:]]
    first = [(text, 0.0, CONTROL) for text in ("<s>", "<pad>", "</s>")] + [("<unk>", 0.0, UNKNOWN)]
    del proto.pieces[:]
    for text, score, kind in [*first, *rest]:
        proto.pieces.add(piece=text, score=score, type=kind)


def _add_sentinels(proto: sentencepiece.ModelProto, settings: Json) -> None:
    """T5 numbers its sentinels down from the last id."""
    count = msgspec.convert(settings.get("extra_ids", 100), int)
    if count > _MAX_NEW_PIECES:
        raise TokwrightError(f"its extra_ids is past the limit of {_MAX_NEW_PIECES:,}")
    present = {piece.piece for piece in proto.pieces}
    for number in reversed(range(count)):
        if (sentinel := f"<extra_id_{number}>") not in present:
            proto.pieces.add(piece=sentinel, type=CONTROL)


def _looked_up(definition: Definition, path: Path, settings: Json) -> Definition:
    """Marian splits with source.spm, and takes each piece's id from vocab.json."""
    if (found := beside(path, "vocab.json")) is None:
        raise TokwrightError("MarianTokenizer takes its ids from a vocab.json, which is missing")
    with blame(found.name):
        ids = msgspec.json.decode(read_bytes(found), type=dict[str, int])
        check_ids(ids.values())
        unknown = ids[str(settings.get("unk_token") or "<unk>")]
    pieces = sentencepiece.parse(definition.sentencepiece or b"").pieces
    scores = {piece.piece: piece.score for piece in pieces if piece.type != UNUSED}
    spellings, lowest = {i: text for text, i in ids.items()}, 2 * min(scores.values())
    listed = (spellings.get(i, f"<unused_id_{i}>") for i in range(max(spellings) + 1))
    vocab = [(text, scores.get(text, lowest)) for text in listed]
    model = Unigram(vocab=vocab, unknown_index=unknown, unknown_token=spellings[unknown])
    # A model that writes several languages is told which by a code such as `>>fra<<`.
    codes = {text: i for text, i in ids.items() if text.startswith(">>") and text.endswith("<<")}
    tokens = tuple(AddedToken(id=i, content=text) for text, i in codes.items())
    overlay = Overlay(frozenset(codes.values()), looks_up=True)
    pipeline = replace(definition.pipeline, added_tokens=tokens)
    return replace(definition, pipeline=pipeline, model=model, overlay=overlay)
