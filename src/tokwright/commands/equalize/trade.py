"""Trading a BPE's merges until the costliest group costs least."""

from dataclasses import replace

import numpy as np

from tokwright.build.draft import Draft
from tokwright.build.leaves import Leaves
from tokwright.build.renumber import applied, change_to_draft
from tokwright.commands.equalize import balance, exact
from tokwright.commands.equalize.balance import Goal
from tokwright.commands.equalize.job import Edit, Job
from tokwright.commands.equalize.marks import with_marks_kept
from tokwright.commands.equalize.request import DEFAULT_SHARE, Request
from tokwright.core.ragged import Array

# A corpus that reaches fewer of the tokens than this can't show what the others are for, so then
# only the default share of the vocabulary is traded away, and as much again for `--exact`.
WELL_COVERED = 0.9


def trade(job: Job) -> Edit:
    definition, positions = job.definition, job.positions
    if job.changes_split:
        definition = replace(definition, pipeline=with_marks_kept(definition.pipeline))
    words = job.words(definition)
    draft = job.draft(definition, words)
    alive, notes = _trade(draft, job.goal, job.request, list(words.groups))
    change = change_to_draft(definition, draft, alive, positions.reserved, positions.tail)
    edited = applied(definition, change, draft.merges(alive))
    return Edit(edited, change, notes, list(job.request.keep))


def _trade(
    draft: Draft, goal: Goal, request: Request, groups: list[str]
) -> tuple[Array, list[str]]:
    """Which of the draft's tokens make the new vocabulary, and what stood in the way."""
    leaves, limit, notes = Leaves(draft, goal.units), request.max_delete, []
    if guarded := limit is None and (reach := leaves.reach()) < WELL_COVERED:
        limit = int(DEFAULT_SHARE * draft.size) * (2 if request.exact else 1)
    size = draft.size
    balance.shrink(leaves, goal)
    shrunk = size - draft.size
    if draft.size > goal.size:
        held = ", and what --keep needs" if goal.kept.any() else ""
        notes.append(
            f"The vocabulary can't shrink below {draft.size:,} tokens: special, byte and "
            f"character tokens stay{held}."
        )
    reserve = limit // 2 if limit and request.exact else 0
    leaves.allowance = np.inf if limit is None else limit - reserve
    # A pair that a small corpus shows once is no better bet than a token that it never shows.
    least_gain = 2 if guarded else 1
    spent = balance.level(leaves, goal, least_gain)
    if reserve:
        # The cheap groups are to be raised anyway, so their tokens may as well lower the level.
        leaves.allowance += reserve
        spent = balance.level(leaves, goal, least_gain, used_only=True)
    if limit and leaves.allowance <= 0:
        why = f", as the corpus reaches only {reach:.0%} of the vocabulary" if guarded else ""
        beyond = f" beyond the {shrunk:,} that shrinking took" if shrunk else ""
        notes.append(f"Trading stopped at {limit:,} deletions{beyond}{why}: see --max-delete.")
    if draft.size < goal.size:
        notes.append(f"The corpus has nothing more to merge beyond {draft.size:,} tokens.")
    elif spent and guarded:
        names = ", ".join(groups[group] for group in spent)
        notes.append(f"No pair is left that occurs twice in {names}: more text may give more gain.")
    if not request.exact:
        return draft.alive(), notes
    size = draft.size
    alive, reason = exact.close_spread(leaves, goal)
    if (fewer := size - int(alive.sum())) > 0:
        notes.append(f"--exact raised the cheaper groups by deleting {fewer:,} more tokens.")
    if reason:
        notes.append(f"--exact could not close the spread further: {reason}.")
    return alive, notes
