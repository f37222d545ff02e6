"""What each new tokenizer costs, and where more tokens stop paying."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tokwright.commands.train.encoding import encode, group_tokens
from tokwright.commands.train.learning import Learned
from tokwright.commands.train.texts import Text
from tokwright.core.data import Row
from tokwright.corpus.metrics import ratio
from tokwright.corpus.pretokens import PretokenCounts
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer

# The curve is flat where doubling the vocabulary saves less than this share of the tokens.
FLAT = 0.02


@dataclass(frozen=True)
class Trained:
    """The result at one of the sizes that were asked for."""

    size: int
    saved: Tokenizer
    learned: Learned
    plain: Tokenizer | None
    """Plain BPE of the same size, if it is to be shown beside."""

    @property
    def ids(self) -> int:
        return 256 + len(self.learned.pairs) + len(self.saved.pipeline.added_tokens)


def group_rows(split: str, text: Text, models: list[Trained], workers: Workers) -> Iterator[Row]:
    """A row for each size and group."""

    def count(tokenizer: Tokenizer, counts: PretokenCounts) -> dict[str, int]:
        return group_tokens(counts, encode(tokenizer, counts.texts, workers).lengths)

    sizes = group_tokens(text.final, text.final.texts.lengths)
    earlier: tuple[int, dict[str, int]] | None = None
    for model in models:
        tokens = model.learned.tokens if split == "corpus" else count(model.saved, text.final)
        plain = count(model.plain, text.words) if model.plain and split == "held_out" else {}
        for name, group in text.final.groups.items():
            units = None if name in text.shares else text.units.get(name)
            yield {
                "split": "sample" if text.shares and split == "corpus" else split,
                "group": name,
                "vocab_size": model.size,
                "tokens": tokens[name],
                "bytes_per_token": ratio(sizes[name] - group.added, tokens[name] - group.added),
                "cost": ratio(tokens[name], units),
                "plain_tokens": plain.get(name),
                "plain_cost": ratio(plain[name], units) if plain else None,
                "saving_per_doubling": earlier
                and _per_doubling(earlier[1][name], tokens[name], model.size / earlier[0]),
            }
        earlier = model.size, tokens


def curve_of(rows: list[Row], models: list[Trained]) -> list[Row]:
    """All groups together at each size: on the held-out text, or else on the training text."""
    split = "held_out" if rows[-1]["split"] == "held_out" else rows[0]["split"]
    curve: list[Row] = []
    for model in models:
        here = [row for row in rows if (row["split"], row["vocab_size"]) == (split, model.size)]
        tokens, saving = sum(row["tokens"] for row in here), None
        if curve:
            growth = model.size / curve[-1]["vocab_size"]
            saving = _per_doubling(curve[-1]["tokens"], tokens, growth)
        curve.append(
            {
                "split": split,
                "vocab_size": model.size,
                "ids": model.ids,
                "folder": model.saved.name,
                "tokens": tokens,
                "plain_tokens": sum(row["plain_tokens"] or 0 for row in here) or None,
                "saving_per_doubling": saving,
            }
        )
    return curve


def flattens_at(curve: list[Row]) -> int | None:
    """The smallest size after which every step is flat. None if the last step is not."""
    flat = len(curve) - 1
    while flat and curve[flat]["saving_per_doubling"] < FLAT:
        flat -= 1
    return curve[flat]["vocab_size"] if flat < len(curve) - 1 else None


def _per_doubling(before: int, after: int, growth: float) -> float:
    """The share of tokens that a vocabulary `growth` times the size saves, at a doubling's rate."""
    if after > before:  # Superwords can lose a little, which a small step must not magnify.
        return 1 - after / before
    return 1 - (after / before) ** (1 / math.log2(growth))
