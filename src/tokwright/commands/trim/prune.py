"""Going on to a given size, least valuable token first.

Each group weighs the same whatever its size, so a small language is not trimmed away.
"""

import numpy as np

from tokwright.build.leaves import Leaves
from tokwright.build.renumber import applied, change_to_subset
from tokwright.commands.editing.words import draft_of
from tokwright.core.ragged import Array
from tokwright.corpus.pretokens import PretokenCounts
from tokwright.tokenizer.base import tokenizer_of
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, Unigram

# A round drops at least this share of the size that is asked for, which bounds the rounds.
_LEAST_STEP = 0.02


def pruned(
    definition: Definition, words: PretokenCounts, keep: Array, fixed: Array, size: int
) -> Array:
    """`keep` with only `size` ids left, or as few as `fixed` allows."""
    prune = _prune_leaves if isinstance(definition.model, BPE) else _prune_by_use
    return prune(definition, words, keep.copy(), fixed, size)


def _subset(definition: Definition, keep: Array) -> Definition:
    return applied(definition, change_to_subset(definition, keep))


def _prune_leaves(
    definition: Definition, words: PretokenCounts, keep: Array, fixed: Array, size: int
) -> Array:
    """A BPE can spare only the tokens that no other is built from."""
    subset = _subset(definition, keep)
    draft = draft_of(subset, words, fixed[keep])
    leaves = Leaves(draft, np.maximum(draft.totals, 1))
    leaves.refill()
    any_harm = np.full(len(words.groups), np.iinfo(np.int64).max)
    for _ in range(int(keep.sum()) - size):
        if not leaves.delete_cheapest(any_harm):
            break
    deleted = np.flatnonzero(~draft.alive()[: draft.originals]).tolist()
    keep[[definition.model.spellings[draft.spellings[token]] for token in deleted]] = False
    return keep


def _prune_by_use(
    definition: Definition, words: PretokenCounts, keep: Array, fixed: Array, size: int
) -> Array:
    """Unigram and WordPiece can spare any token, and then split its words with those that remain.

    A token that is unused now may be just what such a word needs. So the rarest of the used tokens
    go in rounds, with the best unused ones standing by, until all that are used fit.
    """
    weights = np.zeros(len(words.texts))
    for group in words.groups.values():
        weights[group.rows] += group.counts / max(group.counts.sum(), 1)
    priors = -np.arange(len(keep), dtype=float)
    if isinstance(definition.model, Unigram):
        priors[: definition.model.size] = [score for _, score in definition.model.pieces]

    def drop(candidates: Array, worths: Array, count: int) -> None:
        ids = np.flatnonzero(candidates)
        most = max(min(count, int(keep.sum()) - size), 0)
        keep[ids[np.lexsort((priors[ids], worths[ids]))[:most]]] = False

    while (keep & ~fixed).any() and keep.sum() > size:
        worths = _worths(definition, words, keep, weights)
        used, unused = keep & ~fixed & (worths > 0), keep & ~fixed & (worths == 0)
        excess = int((fixed | used).sum()) - size
        if excess <= 0 or not used.any():
            drop(unused, worths, len(keep))
        else:
            drop(unused, worths, int(unused.sum()) - size)
            drop(used, worths, max(excess // 2, int(_LEAST_STEP * size), 1))
    return keep


def _worths(definition: Definition, words: PretokenCounts, keep: Array, weights: Array) -> Array:
    """How much each id is used, with only the ids of `keep` to choose from."""
    ids = tokenizer_of(_subset(definition, keep), "").engine.segment(words.texts)
    old_ids = np.flatnonzero(keep)[ids.values]
    worths = np.bincount(old_ids, np.repeat(weights, ids.lengths), len(keep))
    # Without such a token its words would be unknown, which is worse than any number of pieces.
    model, spellings = definition.model, definition.model.spellings
    worthy = (worths > 0).tolist()
    for token in (token for token, token_id in spellings.items() if worthy[token_id]):
        chars = token.removeprefix(model.prefix)
        if not all(char in spellings and model.prefix + char in spellings for char in chars):
            worths[spellings[token]] += len(words.groups)
    return worths
