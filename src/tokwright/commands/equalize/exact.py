"""Closing the spread as far as whole numbers allow, by raising the cheaper groups."""

from fractions import Fraction

import numpy as np

from tokwright.build.leaves import Leaves
from tokwright.build.merge_tables import EDGE
from tokwright.commands.equalize.balance import TOLERANCE, Goal
from tokwright.core.ragged import Array

_MAX_LEVELS = 50_000
_MAX_TARGETS = 5
_MAX_SWAPS = 200


def closest_counts(totals: Array, units: Array, high: Array) -> Array:
    """The token counts with the least spread, from `totals` up to `high` and the level allowed."""
    worst = max(map(Fraction, totals.tolist(), units.tolist()))
    best, least = totals, np.ptp(totals / units)
    for unit in units.tolist():  # the group that is to be highest
        first, last = -(-worst * unit // 1), worst * unit * (TOLERANCE + 1) // TOLERANCE
        tops = np.arange(first, min(last + 1, first + _MAX_LEVELS))[:, None]
        counts = np.minimum(tops * (units // unit) + tops * (units % unit) // unit, high)
        if len(tops) and (spreads := np.ptp(counts / units, axis=1)).min() < least:
            best, least = counts[spreads.argmin()], spreads.min()
    return best


def close_spread(leaves: Leaves, goal: Goal) -> tuple[Array, str | None]:
    """Which tokens make the best vocabulary met, and what kept it from the `closest_counts`."""
    draft, units = leaves.draft, goal.units.tolist()
    level = max(map(Fraction, draft.totals.tolist(), units)) * (TOLERANCE + 1) / TOLERANCE
    low, held = goal.band(draft.totals)
    high = np.minimum(held, [int(level * unit) for unit in units])
    target = ideal = closest_counts(draft.totals, goal.units, high)
    best, least = draft.alive(), np.ptp(draft.totals / units)
    for _ in range(_MAX_TARGETS):
        _approach(leaves, target)
        totals = draft.totals
        if ((low <= totals) & (totals <= high)).all() and np.ptp(totals / units) < least:
            best, least = draft.alive(), np.ptp(totals / units)
        if (totals == target).all() or (totals > high).any() or _is_far(totals, target):
            break
        # From further below, more edits fit.
        target = closest_counts(np.maximum(totals, (target + high + 1) // 2), goal.units, high)
    if least > np.ptp(ideal / units):
        spent = leaves.allowance <= 0
        return best, "--max-delete is used up" if spent else "no edit gives the counts needed"
    return best, "--keep holds a group back" if (ideal == held).any() and least else None


def _is_far(totals: Array, target: Array) -> bool:
    return bool((target - totals > 10 * target // TOLERANCE).any())


def _approach(leaves: Leaves, target: Array) -> None:
    draft, swaps = leaves.draft, 0

    def delete_one_that_fits() -> bool:
        missing = target - draft.totals
        return bool(missing.any()) and leaves.delete_cheapest(missing, lambda harm: harm.sum() > 0)

    while (draft.totals <= target).all() and (draft.totals < target).any() and swaps < _MAX_SWAPS:
        start = draft.totals
        leaves.refill()
        while delete_one_that_fits():
            pass
        if (draft.totals != start).any() or (_is_far(start, target) and _uncover(leaves)):
            continue
        neediest_first = np.argsort(start - target, kind="stable").tolist()
        if not any(_swap(leaves, target, group) for group in neediest_first):
            return
        swaps += 1


def _uncover(leaves: Leaves) -> bool:
    """The tokens in use may all be parts of unused ones. Delete some of those."""
    leaves.refill()
    no_room, batch = np.zeros_like(leaves.draft.totals), range(leaves.draft.size // 10 + 1)
    return sum(leaves.delete_cheapest(no_room) for _ in batch) > 0


def _swap(leaves: Leaves, target: Array, group: int) -> bool:
    """Delete a token that takes this group past its target, and add one that brings it back."""
    draft = leaves.draft
    start, gains = draft.totals, _own_pairs(leaves, group)[:, 2]
    room, missing = target - start, target[group] - start[group]
    room[group] += gains.max(initial=0)

    def offsets(gains: Array, harm: Array) -> slice:
        """The gains that are enough, yet leave some of the harm."""
        return slice(*np.searchsorted(gains, [harm[group] - missing, harm.sum()]))

    leaves.refill()
    if not leaves.delete_cheapest(room, lambda harm: len(gains[offsets(gains, harm)]) > 0):
        return False
    pairs, harm = _own_pairs(leaves, group), draft.totals - start
    if harm[group] <= missing:
        return True
    for left, right, _ in pairs[offsets(pairs[:, 2], harm)].tolist():
        if (token := draft.join(left, right)) is not None:
            leaves.note_added(token)
            break
    return True


def _own_pairs(leaves: Leaves, group: int) -> Array:
    """(left, right, count), by count, for each pair whose merge saves just that in this group."""
    groups, lefts, rights, counts = leaves.draft.merger.pairs()
    keys = lefts << 24 | rights
    rows = np.flatnonzero((groups == group) & (rights != EDGE) & (lefts != rights))
    rows = rows[np.isin(keys[rows], keys[groups != group], invert=True)]
    rows = rows[np.lexsort((keys[rows], counts[rows]))]
    return np.stack([lefts[rows], rights[rows], counts[rows]], axis=1)
