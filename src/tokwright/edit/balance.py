"""Trading tokens until the worst group's cost can fall no further."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tokwright.edit.kernels import EDGE
from tokwright.edit.leaves import Leaves
from tokwright.ragged import Array

# How far `--keep` lets a count move, and how far `--exact` may raise the level: one part in this.
TOLERANCE = 200
_UNBOUNDED = 1 << 60
_MAX_LEVELS = 50_000
_MAX_TRIES = 200


@dataclass(frozen=True, eq=False)
class Goal:
    size: int
    units: Array
    """A group's cost is its tokens over this."""
    kept: Array
    baseline: Array
    """Each group's tokens under the original tokenizer."""

    def band(self, totals: Array) -> tuple[Array, Array]:
        """The counts allowed. A group that a new pattern has put outside may not stray further."""
        slack = np.where(self.kept, self.baseline // TOLERANCE, _UNBOUNDED)
        return np.minimum(self.baseline - slack, totals), np.maximum(self.baseline + slack, totals)


def shrink(leaves: Leaves, goal: Goal) -> None:
    draft = leaves.draft
    while (size := draft.size) > goal.size:
        leaves.refill()
        while draft.size > goal.size:
            if not leaves.delete_cheapest(goal.band(draft.totals)[1] - draft.totals):
                break
        if draft.size == size:
            return


def level(leaves: Leaves, goal: Goal, least_gain: int, raising: Array | None = None) -> list[int]:
    """Serve the costliest group that can still gain. Returns the groups that ran out of pairs.

    Once the vocabulary is full, a new token must occur `least_gain` times to replace an old one.
    With `raising`, the old one must be of use to one of the groups marked there.
    """
    draft, units = leaves.draft, goal.units.tolist()
    waiting, fresh, spent = ~goal.kept, True, []
    leaves.refill()
    while waiting.any():
        before, full = draft.totals, draft.size >= goal.size
        group = int(np.where(waiting, before / goal.units, -1).argmax())
        token = draft.extend(group, least_gain if full else 1)
        if token is None:
            waiting[group] = False
            spent.append(group)
            continue
        low, high = goal.band(before)
        if (draft.totals < low).any():
            draft.refuse(token, group)
            continue
        leaves.note_added(token)
        # No group may be raised to the cost that this one had, so every trade is progress.
        below = [(int(before[group]) * unit - 1) // units[group] for unit in units]
        most = np.minimum(high, np.maximum(below, before - (np.arange(len(units)) == group)))
        if not full or leaves.delete_cheapest(most - draft.totals, raising):
            fresh = False
            continue
        draft.delete(token)
        leaves.note_deleted(token)
        waiting[group] = not fresh
        leaves.refill()
        fresh = True
    return spent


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
    """Raise each group to its `closest_counts`. Returns the best vocabulary met, and any snag."""
    draft = leaves.draft
    low, high = goal.band(draft.totals)
    target = closest_counts(draft.totals, goal.units, high)
    best = draft.alive(), draft.totals
    for _ in range(_MAX_TRIES):
        leaves.refill()
        start = draft.totals
        while (draft.totals < target).any():
            missing = np.maximum(target - draft.totals, 0)
            if not leaves.delete_cheapest(missing, raising=missing > 0):
                break
        _give_back(leaves, goal, target)
        totals = draft.totals
        allowed = (low <= totals).all() and (totals <= target).all()
        if allowed and np.ptp(totals / goal.units) < np.ptp(best[1] / goal.units):
            best = draft.alive(), totals
        if (totals == target).all():
            break
        if (totals == start).all() and not _break_deadlock(leaves, target):
            break
    if (best[1] != target).any():
        spent = leaves.allowance <= 0
        return best[0], "--max-delete is used up" if spent else "no edit gives the counts needed"
    return best[0], "--keep holds a group back" if (target == high).any() else None


def _break_deadlock(leaves: Leaves, target: Array) -> bool:
    """Near the target, no deletion is small enough: make a larger one, to give some of it back.

    Far from it, the tokens in use are all parts of unused ones, so some of those have to go.
    """
    totals = leaves.draft.totals
    off = totals < target if (totals <= target).all() else totals > target
    if (target - totals <= target // TOLERANCE + 1).all():
        leaves.refill()
        if leaves.delete_cheapest(np.full(len(target), _UNBOUNDED), raising=off):
            return True
    leaves.refill()
    batch = range(leaves.draft.size // 10 + 1)
    return sum(leaves.delete_cheapest(np.zeros_like(target)) for _ in batch) > 0


def _give_back(leaves: Leaves, goal: Goal, target: Array) -> None:
    """Spend the free places on merges that bring groups down to their targets, and no lower."""
    draft = leaves.draft
    for group in np.flatnonzero(draft.totals > target).tolist():
        groups, lefts, rights, counts = draft.engine.pairs()
        excess = draft.totals[group] - target[group]
        fitting = np.flatnonzero((groups == group) & (rights != EDGE) & (counts <= excess))
        for row in fitting[np.argsort(-counts[fitting], kind="stable")].tolist():
            before = draft.totals
            if draft.size >= goal.size or before[group] == target[group]:
                break
            if counts[row] > before[group] - target[group]:
                continue
            if (token := draft.join(int(lefts[row]), int(rights[row]))) is None:
                continue
            after = draft.totals
            if after[group] < before[group] and (after >= np.minimum(before, target)).all():
                leaves.note_added(token)
            else:
                draft.delete(token)
