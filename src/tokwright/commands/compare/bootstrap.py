"""A seeded, paired bootstrap over blocks of documents.

Each resample draws n − 1 of n blocks and scales them up to n (Rao and Wu's bootstrap). Drawing all
n would halve the variance of a group of two documents, and a source tree has many such groups.
"""

from dataclasses import dataclass

import numpy as np

from tokwright.core.ragged import Array
from tokwright.corpus.tally import BLOCKS, GroupTally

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


def resample(groups: list[GroupTally], seed: int, parallel: bool = False) -> list[Draws]:
    """Draw the same blocks from all these groups, which have the same documents."""
    per_block = groups[0].block_documents
    used = np.flatnonzero(per_block)
    # Groups that are not parallel draw independently, whatever else is in the corpus.
    weights = _weights(len(used), [seed, *([] if parallel else groups[0].group.encode())])
    return [
        Draws(
            _token_blocks(group)[:, used] @ weights,
            group.block_units[used] @ weights,
            per_block[used] @ weights,
            len(used) > 1,
        )
        for group in groups
    ]


def totals(groups: list[tuple[GroupTally, Draws]], seed: int, parallel: bool) -> Array | None:
    """Each tokenizer's tokens over all the groups in each resample. None for one document.

    A group of one document, such as a source file, cannot vary alone, so such groups are drawn
    from one pool. If there is only one, it shares the pool with the smallest other group.
    """
    pooled = [group for group, draws in groups if not draws.varies]
    if pooled and (parallel or len(groups) == 1):
        return None
    if len(pooled) == 1:
        others = (group for group, draws in groups if draws.varies)
        pooled.append(min(others, key=lambda group: (group.block_documents.sum(), group.group)))
    names = {group.group for group in pooled}
    parts = [draws.tokens for group, draws in groups if group.group not in names]
    if pooled:
        pooled.sort(key=lambda group: group.group)
        columns = np.hstack([_token_blocks(g)[:, g.block_documents > 0] for g in pooled])
        blocks = np.array([np.bincount(np.arange(len(row)) % BLOCKS, row) for row in columns])
        parts.append(blocks @ _weights(blocks.shape[1], [seed]))
    return np.sum(parts, axis=0)


def _token_blocks(group: GroupTally) -> Array:
    return np.array([tally.blocks for tally in group.tokenizers])


def _weights(blocks: int, seeds: list[int]) -> Array:
    """How much each block counts in each resample."""
    drawn = max(blocks - 1, 1)
    picks = np.random.default_rng(seeds).integers(blocks, size=(RESAMPLES, drawn))
    picks += blocks * np.arange(RESAMPLES)[:, None]
    times = np.bincount(picks.ravel(), minlength=RESAMPLES * blocks).reshape(RESAMPLES, blocks)
    return times.T * (blocks / drawn)


def interval(name: str, top: Array | None, bottom: Array | float = 1.0) -> dict[str, float | None]:
    """The percentile interval of `top / bottom`, as `name_low` and `name_high`."""
    low = high = None
    if top is not None and np.all(bottom) and np.isfinite(top).all():
        ordered, tail = np.sort(top / bottom), round(RESAMPLES * (1 - CONFIDENCE) / 2)
        # The rounding of the weights must not tell two equal totals apart.
        low, high = round(float(ordered[tail - 1]), 12), round(float(ordered[-tail]), 12)
    return {f"{name}_low": low, f"{name}_high": high}
