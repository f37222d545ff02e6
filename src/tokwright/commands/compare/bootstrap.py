"""A seeded, paired bootstrap over blocks of documents."""

from dataclasses import dataclass

import numpy as np

from tokwright.core.ragged import Array
from tokwright.corpus.tally import GroupTally

RESAMPLES = 1000
CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Draws:
    """One group's totals in each resample. Every tokenizer sees the same documents."""

    tokens: Array  # tokenizer, resample
    units: Array
    documents: Array
    varies: bool
    """False for a single document, which says nothing of the variance."""


def resample(groups: list[GroupTally], seed: int, documents: int | None = None) -> list[Draws]:
    """Draw the same blocks from all these groups. `documents` is their common count if parallel."""
    per_block = groups[0].block_documents
    if documents is not None:
        per_block = np.bincount(np.arange(documents) % len(per_block), minlength=len(per_block))
    used = np.flatnonzero(per_block)
    # Groups that are not parallel draw independently, whatever else is in the corpus.
    random = np.random.default_rng([seed, *([] if documents else groups[0].group.encode())])
    picks = (
        random.integers(len(used), size=(RESAMPLES, len(used)))
        + len(used) * np.arange(RESAMPLES)[:, None]
    )
    weights = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).T.astype(float)
    return [
        Draws(
            np.array([tally.blocks[used] for tally in group.tokenizers]) @ weights,
            group.block_units[used] @ weights,
            per_block[used] @ weights,
            len(used) > 1,
        )
        for group in groups
    ]


def interval(name: str, top: Array | None, bottom: Array | float = 1.0) -> dict[str, float | None]:
    """The percentile interval of `top / bottom`, as `name_low` and `name_high`."""
    low = high = None
    if top is not None and np.all(bottom) and np.isfinite(top).all():
        ordered, tail = np.sort(top / bottom), round(RESAMPLES * (1 - CONFIDENCE) / 2)
        low, high = float(ordered[tail - 1]), float(ordered[-tail])
    return {f"{name}_low": low, f"{name}_high": high}
