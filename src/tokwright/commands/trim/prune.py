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
    return prune(definition, words, keep, fixed, size)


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
    chosen = keep.copy()
    chosen[[definition.model.spellings[draft.spellings[token]] for token in deleted]] = False
    return chosen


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
    chosen, old_ids = np.zeros_like(keep), np.arange(len(keep))
    while keep.sum() > size and (keep & ~fixed).any():
        definition, fixed, old_ids = _subset(definition, keep), fixed[keep], old_ids[keep]
        worths = _worths(definition, words, weights)
        order = np.lexsort((_commonness(definition), worths))
        order = order[~fixed[order]]
        unused, used = order[worths[order] == 0], order[worths[order] > 0]
        if len(used) and (excess := int(fixed.sum()) + len(used) - size) > 0:
            step = max(excess // 2, int(_LEAST_STEP * size), 1)
            order = np.concatenate([unused[:-size], used[:step]])
        keep = np.ones(len(old_ids), np.bool_)
        keep[order[: len(keep) - size]] = False
    chosen[old_ids[keep]] = True
    return chosen


def _worths(definition: Definition, words: PretokenCounts, weights: Array) -> Array:
    """How much each id is used."""
    ids = tokenizer_of(definition, "").engine.segment(words.texts)
    size = len(definition.vocabulary.tokens)
    worths = np.bincount(ids.values, np.repeat(weights, ids.lengths), size)
    # Without such a token its words would be unknown, which is worse than any number of pieces.
    prefix, spellings, used = definition.model.prefix, definition.model.spellings, worths.tolist()
    for token in (token for token, token_id in spellings.items() if used[token_id]):
        if not all(x in spellings and prefix + x in spellings for x in token.removeprefix(prefix)):
            worths[spellings[token]] += len(words.groups)
    return worths


def _commonness(definition: Definition) -> Array:
    """How common each token was when the vocabulary was made: by its score, or else by its id."""
    commonness = -np.arange(len(definition.vocabulary.tokens), dtype=float)
    if isinstance(model := definition.model, Unigram):
        commonness[: model.size] = [score for _, score in model.pieces]
    return commonness
