"""Whether a tokenizer's cuts fall between morphemes. Everything comes from spans."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from tokwright.commands.morphology.gold import Entry, Gold
from tokwright.core.ragged import Array, Ragged, offsets_of
from tokwright.core.unicode import char_table, code_points, token_text
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks

# Model-written.
LONG_WORDS = (
    *("unbelievably", "internationalization", "misunderstandings", "counterproductive"),
    *("irreplaceable", "decentralization", "thoughtlessness", "electromagnetism"),
    *("अंतर्राष्ट्रीयकरण", "विश्वविद्यालयों", "प्रधानमंत्री", "आत्मनिर्भरता"),
    *("अविश्वसनीय", "ज़िम्मेदारियों", "संवेदनशीलता", "लोकतांत्रिक"),
)
_BLOCK = 50_000
_EXAMPLES = 5


@dataclass(frozen=True, eq=False)
class _Words:
    """Gold words end to end. Place i is the gap before character i."""

    chunks: Chunks
    offsets: Array
    inside: Array
    """For each place, whether it is within a word and has no space beside it."""
    gold_before: Array
    """For each place, the number of gold boundaries before it."""

    @classmethod
    def of(cls, entries: Sequence[Entry], space: str) -> "_Words":
        words = [space + word for word, _ in entries]
        offsets = offsets_of(np.fromiter(map(len, words), np.int64))
        is_space = char_table(r"\s")[code_points("".join(words))]
        inside = ~(np.append(is_space, True) | np.append(True, is_space))
        inside[offsets] = False
        morphemes = chain.from_iterable((space, *morphemes) for _, morphemes in entries)
        is_gold = np.zeros_like(inside)
        is_gold[offsets_of(np.fromiter(map(len, morphemes), np.int64))] = True
        return cls(Chunks.of(words), offsets, inside, offsets_of(is_gold & inside))


def describe_gold(gold: Gold) -> dict[str, Any]:
    examples = [{"word": w, "morphemes": list(m)} for w, m in gold.mismatched[:_EXAMPLES]]
    return {
        "gold": gold.name,
        "format": gold.format,
        "entries": len(gold.entries) + len(gold.mismatched),
        "mismatched": len(gold.mismatched),
        "mismatched_examples": examples,
    }


def score_rows(tokenizers: list[Tokenizer], gold: Gold, space: str) -> list[dict[str, Any]]:
    totals: list[Counter[str]] = [Counter() for _ in tokenizers]
    for first in range(0, len(gold.entries), _BLOCK):
        words = _Words.of(gold.entries[first : first + _BLOCK], space)
        for tokenizer, total in zip(tokenizers, totals, strict=True):
            total.update(_count(tokenizer, words))
    return [
        {
            "tokenizer": tokenizer.name,
            "gold": gold.name,
            "words": len(gold.entries),
            "mismatched": len(gold.mismatched),
            "precision": _ratio(total["hits"], total["cuts"]),
            "recall": _ratio(total["hits"], total["boundaries"]),
            "f1": _ratio(2 * total["hits"], total["cuts"] + total["boundaries"]),
            "morphscore": _ratio(total.pop("score"), total["morphscore_words"]),
            **total,
        }
        for tokenizer, total in zip(tokenizers, totals, strict=True)
    ]


def _count(tokenizer: Tokenizer, words: _Words) -> dict[str, Any]:
    ids = tokenizer.encode_chunks(words.chunks)
    starts, ends = tokenizer.aligner.spans(words.chunks, ids)
    word = np.repeat(np.arange(len(ids)), ids.lengths)
    starts, ends = starts + words.offsets[word], ends + words.offsets[word]
    filled = ends > starts  # a bare word marker covers nothing, so it cuts nothing
    word, starts, ends = word[filled], starts[filled], ends[filled]

    # A cut runs from one token's end to the next one's start, over any characters dropped there.
    left, right, owner = ends[:-1], starts[1:], word[1:]
    joined = word[:-1] == owner
    in_character = joined & (right < left)
    between = joined & ~in_character & words.inside[left] & words.inside[right]
    hit = between & (words.gold_before[right + 1] > words.gold_before[left])

    cuts = np.bincount(owner[between | in_character], minlength=len(ids))
    hits = np.bincount(owner[hit], minlength=len(ids))
    boundaries = np.diff(words.gold_before[words.offsets])
    scored = (cuts > 0) & (boundaries > 0)
    unknown = Ragged(ids.values == tokenizer.vocabulary.unknown, ids.offsets).sums()
    counts = {
        "morphscore_words": scored.sum(),
        "boundaries": boundaries.sum(),
        "cuts": cuts.sum(),
        "hits": hits.sum(),
        "cuts_in_characters": in_character.sum(),
        "uncut_words": (cuts == 0).sum(),
        "unknown_words": (unknown > 0).sum(),
        "tokens": ids.offsets[-1],
        "score": (hits[scored] / boundaries[scored]).sum(),
    }
    return {key: value.item() for key, value in counts.items()}


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def split_word(tokenizer: Tokenizer, word: str, space: str) -> dict[str, Any]:
    """Tokens that share a character form one segment, so that every segment is readable."""
    text = space + word
    pieces = tokenizer.pieces(text)
    segments: list[dict[str, Any]] = []
    start = end = 0
    for piece in pieces:
        if piece.start >= end or not segments:
            start = piece.start
            segments.append({"text": "", "tokens": 0, "unknown": False})
        end = max(end, piece.end)
        segments[-1]["text"] = text[start:end]
        segments[-1]["tokens"] += 1
        segments[-1]["unknown"] |= piece.id == tokenizer.vocabulary.unknown
    return {
        "word": word,
        "tokenizer": tokenizer.name,
        "tokens": len(pieces),
        "pieces": [token_text(piece.bytes) for piece in pieces],
        "segments": segments,
    }
