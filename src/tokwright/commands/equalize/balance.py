"""Trading tokens until the worst group's cost can fall no further."""

from dataclasses import dataclass

import numpy as np

from tokwright.build.leaves import Leaves
from tokwright.core.ragged import Array

# How far `--keep` lets a count move, and how far `--exact` may raise the level: one part in this.
TOLERANCE = 200
_UNBOUNDED = 1 << 60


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


def level(leaves: Leaves, goal: Goal, least_gain: int, used_only: bool = False) -> list[int]:
    """Serve the costliest group that can still gain. Returns the groups that ran out of pairs.

    Once the vocabulary is full, a new token must occur `least_gain` times to replace an old one.
    With `used_only`, the old one must be of use to a group that is not kept.
    """
    draft, units = leaves.draft, goal.units.tolist()
    waiting, fresh, spent = ~goal.kept, True, []
    wanted = (lambda harm: harm[~goal.kept].sum() > 0) if used_only else None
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
        if not full or leaves.delete_cheapest(most - draft.totals, wanted):
            fresh = False
            continue
        draft.delete(token)
        leaves.note_deleted(token)
        waiting[group] = not fresh
        leaves.refill()
        fresh = True
    return spent
