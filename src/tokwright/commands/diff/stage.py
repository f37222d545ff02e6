"""Naming the stage at which two tokenizers part on a short text."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tokwright.commands.diff.pair import RENUMBERED, Pair
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.pipeline import MARKER

# How many tokens, from the first that differs, are looked up in the other vocabulary.
_NEAR = 4
_UNKNOWN_STAGE = "unknown"


class _Trace(NamedTuple):
    """A text after each stage, as bytes with a space for each word marker."""

    normalized: bytes
    pretokens: list[bytes]
    tokens: list[bytes]
    whole_words: bool = False
    """Whether the model marks each pre-token's start, so that any other split shows."""

    @property
    def given(self) -> bytes:
        return b"".join(self.pretokens)

    def crosses(self, other: "_Trace") -> bool:
        """Whether one of these tokens reaches over a place where the other side pre-splits."""
        if b"".join(self.tokens) == self.given:
            return not _edges(other.pretokens) <= _edges(self.tokens)
        if self.whole_words:
            return self.pretokens != other.pretokens
        # Something was unknown or dropped, so the tokens' places are lost.
        words = b"\xff".join(other.pretokens)
        return any(token in self.given and token not in words for token in set(self.tokens))


def _trace(tokenizer: Tokenizer, text: str, ids: list[int]) -> _Trace:
    pipeline, chunks = tokenizer.pipeline, Chunks.of([text])
    marker = (MARKER if pipeline.has("Metaspace") else pipeline.space).encode()
    tokens = [tokenizer.vocabulary.tokens[token_id] for token_id in ids]
    normalized = tokenizer.engine.normalize(chunks).values.tobytes().replace(marker, b" ")
    if not pipeline.pre_tokenizers:
        return _Trace(normalized, [normalized], tokens)
    parts = tokenizer.pretokenizer.split(chunks, "text").texts.to_bytes()
    whole_words = tokenizer.model.kind in ("WordPiece", "WordLevel")
    return _Trace(normalized, [part.replace(marker, b" ") for part in parts], tokens, whole_words)


def stage_of(pair: Pair, text: str) -> str:
    """The first stage that accounts for the difference. Shrink the text first."""
    outcome = pair.on_text(text)
    sides, index = [outcome.a.values.tolist(), outcome.b.values.tolist()], outcome.first[0]
    renumbered = outcome.kinds[0] & RENUMBERED
    # An added token can change how its neighbours are split, but not how they are numbered.
    near = slice(index, index + 1) if renumbered else slice(max(index - 1, 0), index + 2)
    if not (tokenizers := pair.tokenizers):
        return _UNKNOWN_STAGE
    # A port's ids are read with the vocabulary of the other side.
    readers = tokenizers[0], tokenizers[-1]
    for tokenizer, ids in zip(readers, sides, strict=True):
        if any(_is_added(tokenizer, i, text) for i in ids[near]):
            return "special tokens"
    if renumbered:
        return "vocabulary"
    if pair.ports:
        own, ported = sides if pair.a is tokenizers[0] else reversed(sides)
        return _stage_of_port(tokenizers[0], text, own, ported)
    a, b = (_trace(side, text, ids) for side, ids in zip(readers, sides, strict=True))
    # One format adds or folds spaces in its normalizer, another in its pre-tokenizer.
    if a.given != b.given:
        return "normalizer" if a.normalized != b.normalized else "pre-tokenizer"
    if a.crosses(b) or b.crosses(a):
        return "pre-tokenizer"
    numbers_a, numbers_b = pair.piece_numbers
    used = np.append(numbers_a[sides[0][index:][:_NEAR]], numbers_b[sides[1][index:][:_NEAR]])
    in_both = all(piece in numbers_a and piece in numbers_b for piece in used)
    # With all their pieces in common, they can only spell other bytes if one lost some.
    return "merges" if in_both and b"".join(a.tokens) == b"".join(b.tokens) else "vocabulary"


def _stage_of_port(reference: Tokenizer, text: str, own: list[int], ported: list[int]) -> str:
    """A port shows only its ids, so this goes by what they spell."""
    if not all(map(reference.vocabulary.has, ported)):
        return "vocabulary"
    right, wrong = _trace(reference, text, own), _trace(reference, text, ported)
    if b"".join(right.tokens) != b"".join(wrong.tokens):
        return "normalizer or vocabulary"
    return "pre-tokenizer" if wrong.crosses(right) else "pre-tokenizer or merges"


def _is_added(tokenizer: Tokenizer, token_id: int, text: str) -> bool:
    """Whether the token was matched in the text. The unknown token mostly comes from the model."""
    vocabulary = tokenizer.vocabulary
    content = vocabulary.added.get(token_id)
    return content is not None and (token_id != vocabulary.unknown or content in text)


def _edges(parts: list[bytes]) -> set[int]:
    return {0, *accumulate(map(len, parts))}
