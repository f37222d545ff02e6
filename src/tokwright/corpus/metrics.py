"""The figures of one tokenizer on one group. docs/compare.md defines them."""

import unicodedata
from typing import Any

import numpy as np

from tokwright.core.ragged import Array
from tokwright.core.unicode import STRAY, decode, is_stray, token_text
from tokwright.corpus.tally import TokenTally
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.spans.align import CAUSES, NORMALIZED

RENYI_ALPHA = 2.5
# Above this share of unknown or dropped characters, a count no longer measures the text.
LOSSY_SHARE = 0.01
TOP_TOKENS = 10


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or not denominator else float(numerator / denominator)


def gini(costs: Array) -> Array:
    """Over the last axis: the mean absolute difference, over twice the mean."""
    n = costs.shape[-1]
    weights = 2 * np.arange(1, n + 1) - n - 1
    with np.errstate(invalid="ignore"):
        return np.maximum(np.sort(costs, axis=-1) @ weights / (n * costs.sum(axis=-1)), 0)


def distribution(counts: Array, vocabulary_size: int) -> dict[str, Any]:
    tokens, distinct = int(counts.sum()), len(counts)
    shares = np.sort(counts)[::-1] / max(tokens, 1)
    renyi = abs(np.log2((shares**RENYI_ALPHA).sum()) / (1 - RENYI_ALPHA)) if tokens else None
    return {
        "distinct_tokens": distinct,
        "vocabulary_use": distinct / vocabulary_size,
        "type_token_ratio": ratio(distinct, tokens),
        "entropy": abs(float((shares * np.log2(shares)).sum())) if tokens else None,
        "renyi_efficiency": ratio(renyi, np.log2(vocabulary_size)),
        "renyi_efficiency_seen": ratio(renyi, np.log2(max(distinct, 1))),
        "mean_token_rank": float((shares * np.arange(1, distinct + 1)).sum()) if tokens else None,
    }


def token_shapes(tokenizer: Tokenizer, tally: TokenTally) -> dict[str, Any]:
    ids, counts, vocabulary = tally.ids, tally.counts, tokenizer.vocabulary
    tokens = vocabulary.packed.take(ids)
    points = decode(tokens)
    stray = np.flatnonzero(is_stray(points.values))
    owners = np.searchsorted(points.offsets, stray, side="right") - 1
    # A broken character's first byte is stray in exactly one token.
    firsts = points.values[stray] >= STRAY + 0xC0
    partial = int(counts[owners[np.diff(owners, prepend=-1) > 0]].sum())
    by_length = np.bincount(tokens.lengths, counts).astype(np.int64)
    least = np.partition(counts, -TOP_TOKENS)[-TOP_TOKENS] if len(counts) > TOP_TOKENS else 0
    top = np.flatnonzero(counts >= least)
    top = top[np.argsort(-counts[top], kind="stable")[:TOP_TOKENS]]
    return {
        "partial_tokens": partial,
        "partial_share": ratio(partial, counts.sum()),
        "broken_chars": int(counts[owners[firsts]].sum()),
        "token_lengths": {str(n): int(by_length[n]) for n in np.flatnonzero(by_length)},
        "top_tokens": [
            {"id": i, "token": token_text(vocabulary.tokens[i]), "count": count}
            for i, count in zip(ids[top].tolist(), counts[top].tolist(), strict=True)
        ],
    }


def losses(tokenizer: Tokenizer, tally: TokenTally, chars: int) -> dict[str, Any]:
    lost, unknown = tally.loss.chars, tokenizer.vocabulary.unknown
    examples = {
        cause: {
            "document": example.document + 1,
            "char": example.char,
            "text": example.text,
            "decoded": tokenizer.aligner.echo(example.text),
        }
        for cause in CAUSES
        if (example := tally.loss.example(cause))
    }
    # Without an unknown token of its own, a tokenizer spends one stand-in per unknown character.
    unknown_tokens = (
        lost["unknown"] if unknown is None else tally.counts[tally.ids == unknown].sum()
    )
    missing = (lost["unknown"] + lost["dropped"]) / chars
    return {
        "unknown_tokens": int(unknown_tokens),
        "lost_chars": lost["unknown"] + lost["dropped"] + lost["normalized"],
        **{f"{cause}_chars": lost[cause] for cause in CAUSES},
        "missing_share": missing,
        "lossy": missing > LOSSY_SHARE,
        "altered": _alteration(tokenizer, tally, chars),
        "loss_examples": examples,
    }


def _alteration(tokenizer: Tokenizer, tally: TokenTally, chars: int) -> str | None:
    """How the tokenizer makes this into another text, if it does so to over LOSSY_SHARE of it.

    A space beside a comma or in place of a zero-width one, and a full-width comma made narrow,
    leave the words what they were.
    """
    lost, most = tally.loss.chars, LOSSY_SHARE * chars
    if min(lost["spacing"], tally.layout_chars) > most:
        return "flattened"
    if lost["normalized"] > most and (example := tally.loss.example("normalized")):
        is_variant = unicodedata.decomposition(example.char).startswith("<")
        is_invisible = unicodedata.category(example.char) == "Cf"
        if not (is_variant or is_invisible) or _rewrites_letters(tokenizer):
            return "rewritten"
    return None


def _rewrites_letters(tokenizer: Tokenizer) -> bool:
    """Whether it folds case or strips accents."""
    chunks = Chunks.of(["Aé"])
    return bool(
        (tokenizer.aligner.loss(chunks, tokenizer.encode_chunks(chunks)).causes == NORMALIZED).any()
    )
