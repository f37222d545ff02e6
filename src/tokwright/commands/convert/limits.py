"""Where no tokenizer.json can follow a SentencePiece model. Any other difference is a failure."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import regex

from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.model.pipeline import Pipeline

# SentencePiece sums scores in 32 bits, which hold about seven digits.
_ROUNDING = 1e-5


class Cause(NamedTuple):
    applies: Callable[[Tokenizer], bool]
    """Whether the source is open to it, even if no checked text showed it."""
    explanation: str


def _is_sentencepiece(source: Tokenizer) -> bool:
    return hasattr(source.engine, "proto")


def _has_rules(source: Tokenizer) -> bool:
    return _is_sentencepiece(source) and source.engine.pipeline.has("Precompiled")


def _is_unigram(source: Tokenizer) -> bool:
    return _is_sentencepiece(source) and source.engine.model["type"] == "Unigram"


def _looks_up_symbols(source: Tokenizer) -> bool:
    if not _is_sentencepiece(source) or _is_unigram(source):
        return False
    vocabulary = source.vocabulary
    return source.engine.pipeline.has("Prepend") and len(vocabulary.added) > len(vocabulary.special)


CAUSES = {
    "combining marks": Cause(
        _has_rules,
        "Combining marks: `tokenizers` applies SentencePiece's rules to a letter and its marks in "
        "another way, and can drop a mark. Decomposed (NFD) text is hit most, so compose it first.",
    ),
    "tied scores": Cause(
        _is_unigram,
        "Tied scores: where two splits score the same, or nearly so in a long text, the two "
        "libraries round differently and may choose differently. The text is kept either way.",
    ),
    "reserved name": Cause(
        _looks_up_symbols,
        "Reserved name: if all that follows a user-defined symbol, up to the next one, is the name "
        "of a control or byte piece, it becomes that piece.",
    ),
}


def known_cause(source: Tokenizer, converted: Tokenizer, text: str, mode: Specials) -> str | None:
    """Which of CAUSES accounts for the difference on a short text, if any does."""
    engine: Any = source.engine
    ids_a, ids_b = source.encode(text, mode), converted.encode(text, mode)
    if _has_rules(source) and len(regex.findall(r"\X", text)) < len(text):
        normalizer = Pretokenizer(Pipeline(converted.engine.pipeline.normalizers, [], []))
        normalized = normalizer.split(Chunks.of([text]), "text").texts.values.tobytes()
        if normalized != engine.processor.normalize(text).encode():
            return "combining marks"
    vocabulary = source.vocabulary
    if _is_unigram(source):
        spelled = {b"".join(vocabulary.tokens[i] for i in ids) for ids in (ids_a, ids_b)}
        a, b = (sum(map(engine.processor.get_score, ids)) for ids in (ids_a, ids_b))
        if len(spelled) == 1 and abs(a - b) <= _ROUNDING * abs(a):
            return "tied scores"
    if _looks_up_symbols(source):
        symbols = vocabulary.added.keys() - vocabulary.special
        reserved = (vocabulary.special | vocabulary.byte_fallback).difference(ids_a)
        if any(first in symbols and second in reserved for first, second in pairwise(ids_b)):
            return "reserved name"
    return None
