"""Any engine as a version 1.0 tokenizer.json that gives the same ids."""

import copy
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import regex

from tokwright.errors import TokwrightError, blame
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.pipeline import (
    BYTE_LEVEL,
    MARKER,
    Json,
    Pipeline,
    replace_step,
    split_step,
)

if TYPE_CHECKING:
    from tokwright.tokenizer.engines.sentencepiece import SentencePieceEngine
    from tokwright.tokenizer.engines.tiktoken import TiktokenEngine

# So low that Unigram never prefers a byte token to the six characters that spell its name.
_BYTE_SCORE = -1e4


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
    from tokwright.tokenizer.engines.sentencepiece import BYTE, NORMAL, USER_DEFINED

    kind, dummy_prefix = engine.model["type"], engine.proto.normalizer_spec.add_dummy_prefix
    if kind not in ("BPE", "Unigram"):
        raise TokwrightError(f"it is a SentencePiece {kind} model, not BPE or Unigram")
    if "end_of_word_suffix" in engine.model:
        raise TokwrightError("it marks the ends of words (treat_whitespace_as_suffix)")
    pieces = [(piece.piece, piece.score, piece.type) for piece in engine.proto.pieces]
    symbols = [piece for piece, _, role in pieces if role == USER_DEFINED]
    added = [token for token in engine.pipeline.added_tokens if token["special"]]
    splits: list[Json] = []
    model = {"type": kind, "byte_fallback": engine.model["byte_fallback"]}
    if kind == "Unigram":
        vocab = [
            [piece, {BYTE: _BYTE_SCORE, USER_DEFINED: 0.1 * (len(piece) - 1)}.get(role, score)]
            for piece, score, role in pieces
        ]
        model |= {"unk_id": engine.processor.unk_id(), "vocab": vocab}
        if not any(MARKER in piece[1:] for piece, _, _ in pieces):
            splits = [
                {
                    "type": "Metaspace",
                    "replacement": MARKER,
                    "prepend_scheme": "never",
                    "split": True,
                }
            ]
    else:
        scores = {piece: score for piece, score, role in pieces if role == NORMAL}
        model |= {"unk_token": pieces[engine.processor.unk_id()][0], "fuse_unk": True}
        if symbols and dummy_prefix:
            # After an added token the prefix would come again, so isolate each and look it up.
            longest_first = sorted(symbols, key=len, reverse=True)
            splits = [split_step("|".join(map(regex.escape, longest_first)))]
            model["ignore_merges"] = True
        else:
            added = [t | {"normalized": not t["special"]} for t in engine.pipeline.added_tokens]
        model |= {"vocab": dict(engine.spellings), "merges": merges_by_score(scores)}
    pipeline = Pipeline(engine.pipeline.normalizers, splits, added)
    return pipeline.document(model, marker_decoder(dummy_prefix))
