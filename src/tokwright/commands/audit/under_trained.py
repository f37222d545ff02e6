"""Tokens that a model has hardly seen, by the method of Land and Bartolo, "Fishing for Magikarp:
Automatically Detecting Under-trained Tokens in Large Language Models" (2024).

Training pushes the output rows of all the tokens that never occur in one direction, and weight
decay shrinks their input rows. So with tied embeddings a token's score is its row's cosine distance
from the mean of rows that are known to be unused, and with untied ones its input row's norm.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tokwright.build.weights.embeddings import Embeddings
from tokwright.commands.audit.finding import Finding
from tokwright.commands.audit.reach_checks import PLACEHOLDER, missed_tokens
from tokwright.core.data import Row
from tokwright.core.ragged import Array
from tokwright.core.unicode import token_text
from tokwright.render.view import counted
from tokwright.tokenizer.base import Tokenizer

MOST_SUSPECTS = 60
# The threshold lies this far along the way from an unused row's score to the median token's. It is
# set to agree with the one that the authors found for GPT-2 by prompting the model.
_THRESHOLD_SHARE = 0.4
# Rows count as unused only if they score below this share of the median token's score.
_UNUSED_SHARE = 0.5
_FEWEST_UNUSED = 3
_FIRST_IMPOSSIBLE_BYTE = 0xF5
_BLOCK_ROWS = 2048


class _Scale(NamedTuple):
    scores: Array
    unused: list[int]
    threshold: float


@dataclass(frozen=True)
class UnderTrained:
    summary: Row
    suspects: list[Row]
    finding: Finding


def under_trained(tokenizer: Tokenizer, embeddings: Embeddings) -> UnderTrained:
    table, tied = embeddings.read()
    ids = tokenizer.vocabulary.text_ids
    ids = ids[ids < len(table)]
    groups = [rows[rows < len(table)] for rows in _maybe_unused(tokenizer, len(table))]
    scale = (_by_direction if tied else _by_norm)(table, ids, groups)
    summary = {"tokenizer": tokenizer.name, "tensor": embeddings.table.name, "tied": tied}
    if scale is None:
        message = "Under-trained tokens cannot be told: no rows were found that are surely unused."
        summary |= {"unused_ids": [], "threshold": None, "below_threshold": None}
        return UnderTrained(summary, [], Finding("note", "under_trained", message))

    low = _could_be_met(tokenizer, ids[scale.scores[ids] < scale.threshold], scale.unused)
    worst = low[np.argsort(scale.scores[low], kind="stable")][:MOST_SUSPECTS].tolist()
    suspects = [
        {
            "tokenizer": tokenizer.name,
            "id": i,
            "token": token_text(tokenizer.vocabulary.tokens[i]),
            "score": float(scale.scores[i]),
        }
        for i in worst
    ]
    summary |= {"unused_ids": scale.unused, "threshold": scale.threshold}
    summary |= {"below_threshold": len(low)}
    return UnderTrained(summary, suspects, _finding(suspects, len(low), scale.threshold))


def _finding(suspects: list[Row], below: int, threshold: float) -> Finding:
    if not suspects:
        message = f"No token is a suspect of under-training: none scores below {threshold:.3g}."
        return Finding("note", "under_trained", message, count=0)
    part = f", the lowest of {below:,}" if below > len(suspects) else ""
    return Finding(
        "warning",
        "under_trained",
        f"Under-trained tokens: {counted(len(suspects), 'suspect')}{part} with a score below "
        f"{threshold:.3g}. The model may be unable to read or repeat them.",
        suspects[0]["token"],
        count=len(suspects),
        ids=[suspect["id"] for suspect in suspects],
    )


def _maybe_unused(tokenizer: Tokenizer, rows: int) -> Iterator[Array]:
    """Groups of rows that training is unlikely to have met, the surest first."""
    vocabulary = tokenizer.vocabulary
    packed = vocabulary.packed
    filled = np.flatnonzero(packed.lengths)
    last_bytes = packed.values[packed.offsets[filled + 1] - 1]
    yield filled[(packed.lengths[filled] == 1) & (last_bytes >= _FIRST_IMPOSSIBLE_BYTE)]
    bracketed = filled[np.isin(last_bytes, list(b">]"))].tolist()
    reserved = {i for i in bracketed if PLACEHOLDER.fullmatch(vocabulary.tokens[i])}
    yield np.array(sorted(reserved | vocabulary.special), np.int64)
    yield np.setdiff1d(np.arange(rows), filled)


def _by_direction(table: Array, ids: Array, groups: list[Array]) -> _Scale | None:
    """A group is believed if most of its rows point one way, which ordinary tokens' rows do not."""
    sample = table[ids[:: max(1, len(ids) // _BLOCK_ROWS)]]
    for group in groups:
        group = group[_norms(table[group]) > 0]
        if len(group) < _FEWEST_UNUSED:
            continue
        rows = table[group].astype(np.float64)
        units = rows / _norms(rows)[:, None]
        # Each row is held against the mean of the others: it is always near one that includes it.
        others = units.sum(axis=0) - units
        apart = 1 - (units * others).sum(axis=1) / np.maximum(_norms(others), 1e-30)
        close = apart < _UNUSED_SHARE * np.median(distances(sample, units.sum(axis=0)))
        if close.sum() >= max(_FEWEST_UNUSED, len(group) / 2):
            scores = distances(table, rows[close].mean(axis=0))
            floor = float(np.median(scores[group[close]]))
            return _Scale(scores, group[close].tolist(), _threshold(floor, scores[ids]))
    return None


def _by_norm(table: Array, ids: Array, groups: list[Array]) -> _Scale:
    """Without rows that are plainly unused, the way is measured from a norm of zero."""
    scores = _norms(table)
    limit = _UNUSED_SHARE * np.median(scores[ids])
    for group in groups:
        if len(small := group[scores[group] < limit]) >= max(_FEWEST_UNUSED, len(group) / 2):
            floor = float(np.median(scores[small]))
            return _Scale(scores, small.tolist(), _threshold(floor, scores[ids]))
    return _Scale(scores, [], _threshold(0, scores[ids]))


def _threshold(floor: float, scores: Array) -> float:
    return floor + _THRESHOLD_SHARE * (float(np.median(scores)) - floor)


def distances(table: Array, direction: Array) -> Array:
    """1 − cos(row, direction) for each row. A row of zeros was never trained, and scores 0."""
    unit = direction / np.linalg.norm(direction)
    along, norms = np.concatenate([block @ unit for block in _blocks(table)]), _norms(table)
    return 1 - np.divide(along, norms, out=np.ones_like(along), where=norms > 0)


def _norms(table: Array) -> Array:
    return np.sqrt(np.concatenate([np.einsum("ij,ij->i", x, x) for x in _blocks(table)]))


def _blocks(table: Array) -> Iterator[Array]:
    for first in range(0, max(1, len(table)), _BLOCK_ROWS):
        yield table[first : first + _BLOCK_ROWS].astype(np.float64)


def _could_be_met(tokenizer: Tokenizer, ids: Array, unused: list[int]) -> Array:
    """Single bytes, placeholders and tokens that no text gives are untrained by design."""
    tokens = tokenizer.vocabulary.tokens
    ids = np.setdiff1d(ids, unused)
    worded = [len(tokens[i]) > 1 and not PLACEHOLDER.fullmatch(tokens[i]) for i in ids.tolist()]
    ids = ids[np.array(worded, bool)]
    return np.setdiff1d(ids, missed_tokens(tokenizer, ids))
