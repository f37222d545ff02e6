"""Any engine as a version 1.0 tokenizer.json that gives the same ids."""

import copy
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import regex

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.model.pipeline import (
    BYTE_LEVEL,
    MARKER,
    Pipeline,
    replace_step,
    split_step,
)

if TYPE_CHECKING:
    from tokwright.tokenizer.engines.sentencepiece import SentencePieceEngine
    from tokwright.tokenizer.engines.tiktoken import TiktokenEngine

_AT_MARKERS = {"type": "Metaspace", "replacement": MARKER, "prepend_scheme": "never", "split": True}
# Unigram would find the piece `<0x41>` in those six characters.
_INSIDE_BYTE_NAMES = split_step("<(?=0x[0-9A-F]{2}>)") | {"behavior": "MergedWithPrevious"}


def to_document(tokenizer: Tokenizer) -> Json:
    """A fresh, fully parsed tokenizer.json: merges as pairs; no padding, truncation or dropout."""
    engine = tokenizer.engine
    with blame(f"{tokenizer.name} cannot be a tokenizer.json"):
        if isinstance(engine, HuggingFaceEngine):
            return _tidied(engine.to_document())
        build = _of_ranks if hasattr(engine, "ranks") else _of_sentencepiece
        document = build(engine)  # type: ignore[arg-type]
        model = document.pop("model")
        return copy.deepcopy(document) | {"model": model}


def every_split(tokens: Iterable[str], parts: Container[str]) -> list[list[str]]:
    """The merges of a BPE that ranks its tokens, not its pairs: any two parts may make a token."""
    return [
        [left, token[cut:]]
        for token in tokens
        for cut in range(1, len(token))
        if (left := token[:cut]) in parts and token[cut:] in parts
    ]


def merges_by_score(scores: dict[str, float]) -> list[list[str]]:
    """The merges of a SentencePiece BPE.

    Among equal scores, as runs of spaces have, it merges the leftmost pair, so one piece grows
    before the next begins. Ranking longer pieces first has that effect.
    """
    return every_split(sorted(scores, key=lambda piece: (-scores[piece], -len(piece))), scores)


def marker_decoder(dummy_prefix: bool) -> Json:
    """The decoder for SentencePiece's spellings."""
    decoders: list[Json] = [replace_step(MARKER, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    return {"type": "Sequence", "decoders": decoders + [strip] * dummy_prefix}


def _tidied(document: Json) -> Json:
    model = document["model"]
    if model["type"] == "BPE":
        merges = model.get("merges") or []
        if merges and isinstance(merges[0], str):
            merges = [merge.split(" ") for merge in merges if not merge.startswith("#version")]
        model |= {"merges": merges, "dropout": None}
    return document | {"version": "1.0", "padding": None, "truncation": None}


def _of_ranks(engine: "TiktokenEngine") -> Json:
    ranks = engine.spellings
    vocab = {token: ranks[token] for token in sorted(ranks, key=ranks.__getitem__)}
    merges = every_split(vocab, vocab)
    added = sorted(engine.pipeline.added_tokens, key=lambda token: token["id"])
    if twice := next((token["content"] for token in added if token["content"] in vocab), None):
        raise TokwrightError(f"{twice!r} is both a special token and an ordinary one")
    # `tokenizers` numbers added tokens on from the vocabulary's size, unless they are in it.
    if [token["id"] for token in added] != list(range(len(vocab), len(vocab) + len(added))):
        vocab |= engine.specials
    # tiktoken looks a whole pre-token up before it merges anything.
    model = {"type": "BPE", "ignore_merges": True, "vocab": vocab, "merges": merges}
    return replace(engine.pipeline, added_tokens=added).document(model, BYTE_LEVEL)


def _of_sentencepiece(engine: "SentencePieceEngine") -> Json:
    kind, spec = engine.model["type"], engine.proto.normalizer_spec
    if kind not in ("BPE", "Unigram"):
        raise TokwrightError(f"it is a SentencePiece {kind} model, not BPE or Unigram")
    if "end_of_word_suffix" in engine.model:
        raise TokwrightError("it marks the ends of words (treat_whitespace_as_suffix)")
    normalizers = engine.pipeline.normalizers
    # SentencePiece also trims a marker that the text itself ends in, if its rules keep markers.
    if spec.remove_extra_whitespaces and MARKER * 2 in engine.processor.normalize("a▁▁b"):
        normalizers = [*normalizers, replace_step(MARKER + r"+\z", "", "Regex")]
    specials = [token for token in engine.pipeline.added_tokens if token["special"]]
    build = _unigram if kind == "Unigram" else _scored_bpe
    pipeline, model = build(engine, Pipeline(normalizers, [], specials))
    return pipeline.document(engine.model | model, marker_decoder(spec.add_dummy_prefix))


def _unigram(engine: "SentencePieceEngine", pipeline: Pipeline) -> tuple[Pipeline, Json]:
    symbols = _symbols(engine)
    # A user-defined symbol scores above any split of itself, as in SentencePiece.
    vocab = [
        [p.piece, 0.1 * (len(p.piece) - 1) if p.piece in symbols else p.score]
        for p in engine.proto.pieces
    ]
    splits = [_INSIDE_BYTE_NAMES] if engine.model["byte_fallback"] else []
    if not any(MARKER in piece[1:] for piece, _ in engine.pieces):
        splits.insert(0, _AT_MARKERS)
    model = {"unk_id": engine.processor.unk_id(), "vocab": vocab}
    return replace(pipeline, pre_tokenizers=splits), model


def _scored_bpe(engine: "SentencePieceEngine", pipeline: Pipeline) -> tuple[Pipeline, Json]:
    scores = {p.piece: p.score for p in engine.proto.pieces if p.type == p.NORMAL}
    model = {"unk_token": engine.pieces[engine.processor.unk_id()][0], "fuse_unk": True}
    model |= {"vocab": dict(engine.spellings), "merges": merges_by_score(scores)}
    if (symbols := _symbols(engine)) and pipeline.has("Prepend"):
        # After an added token the prefix would come again, so isolate each and look it up.
        longest_first = sorted(symbols, key=lambda symbol: (-len(symbol), symbol))
        splits = [split_step("|".join(map(regex.escape, longest_first)))]
        return replace(pipeline, pre_tokenizers=splits), {"ignore_merges": True} | model
    added = [token | {"normalized": not token["special"]} for token in engine.pipeline.added_tokens]
    return replace(pipeline, added_tokens=added), model


def _symbols(engine: "SentencePieceEngine") -> set[str]:
    """The user-defined symbols."""
    return {token["content"] for token in engine.pipeline.added_tokens if not token["special"]}
