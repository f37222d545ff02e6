"""Adding tokens and deleting none, so that the text that the model knows keeps its ids."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tokwright.build.draft import Draft
from tokwright.build.renumber import applied, change_to_draft
from tokwright.build.repertoire import Repertoire
from tokwright.commands.equalize.balance import Goal
from tokwright.commands.equalize.job import Edit, Job, Reach
from tokwright.commands.equalize.marks import with_marks_kept
from tokwright.commands.equalize.scope import Scope
from tokwright.core.ragged import Array
from tokwright.core.unicode import char_table
from tokwright.render.view import listing


def grow(job: Job) -> Edit:
    """A new merge comes last, so it changes only the words in which its pair occurs."""
    definition, goal, notes = job.definition, job.goal, []
    words = job.words(definition)
    groups, scope = list(words.groups), Scope.of(words, goal.kept)
    unserved = goal.kept.copy()
    if (cheapest := _already_served(goal, scope)) is not None:
        unserved[cheapest] = True
        notes.append(f"{groups[cheapest]} is the cheapest group, so it gets no new tokens.")
    marks = scope.marks(goal.kept, unserved) if job.changes_split else np.empty(0, np.int64)
    if len(marks):
        definition = replace(definition, pipeline=with_marks_kept(definition.pipeline, marks))
        words = job.words(definition)
    elif job.changes_split:
        notes.append("The groups to serve have no marks of their own, so the split is unchanged.")

    draft = job.draft(definition, words)
    quoting = scope.quoting(goal.kept)
    # A pair that the corpus shows once is a poor bet, unless the user wants that many tokens.
    least = 2 if job.request.max_vocab is None else 1
    allowed = _confinement(scope, detours=bool(quoting))
    _add_tokens(draft, goal, least, unserved, scope.has_own, allowed)
    if draft.size < goal.size and least == 1:
        notes.append(f"The corpus has nothing more to merge beyond {draft.size:,} tokens.")
    elif draft.size < goal.size:
        notes.append("No pair is left that occurs twice: more text may give more gain.")
    elif job.request.max_vocab is None:
        notes.append("Growth stopped at 12% of the vocabulary: see --max-vocab.")
    for group, scripts in quoting.items():
        notes.append(
            f"Some text in {groups[group]} is in {listing(scripts)}. It must keep its "
            "ids, which limits the gain: take it out of that group for more."
        )

    alive = draft.alive()
    change = change_to_draft(definition, draft, alive, job.positions.reserved, job.positions.tail)
    tokens = [draft.bytes_of(added.token) for added in change.added]
    edited = applied(definition, change, draft.merges(alive))
    kept = [group for group, is_kept in zip(groups, unserved, strict=True) if is_kept]
    return Edit(
        edited, change, notes, kept, _reach(scope, tokens, marks), scope.scripts, scope.signs
    )


def _already_served(goal: Goal, scope: Scope) -> int | None:
    """With no group named, the cheapest is left alone if it is in Latin letters, as English is.

    Tokens for it would widen the gap, and change the text that the model knows best.
    """
    costs = goal.baseline / goal.units
    cheapest = int(costs.argmin())
    if goal.kept.any() or scope.has_own[cheapest] or costs[cheapest] == costs.max():
        return None
    return cheapest


def _confinement(scope: Scope, detours: bool) -> Callable[[bytes], bool]:
    """The test for a token of a group that has characters of its own.

    Where a kept text holds such a character, its first bytes may never be merged. With `detours`,
    the characters that begin like it can then be merged from their last bytes.
    """
    protected = Repertoire(char_table(r"[\p{Latin}\p{Emoji}]")) if detours else None

    def allowed(token: bytes) -> bool:
        if protected and all(0x80 <= byte < 0xC0 for byte in token):
            return not protected.spells(token)
        return not scope.others.spells(token)

    return allowed


def _add_tokens(
    draft: Draft,
    goal: Goal,
    least: int,
    unserved: Array,
    confined: Array,
    allowed: Callable[[bytes], bool],
) -> None:
    """Serve the costliest group that can still gain, with tokens that no kept group would use.

    A group that is only left unserved may change where it quotes one of the new scripts.
    """
    waiting = ~unserved
    while waiting.any() and draft.size < goal.size:
        before = draft.totals
        group = int(np.where(waiting, before / goal.units, -1).argmax())
        token = draft.extend(group, least, allowed if confined[group] else None)
        if token is None:
            waiting[group] = False
        elif (draft.totals != before)[goal.kept if confined[group] else unserved].any():
            draft.refuse(token, group)


def _reach(scope: Scope, tokens: list[bytes], marks: Array) -> Reach:
    """Which texts the new tokens and the new split can touch."""
    needles = tokens + [chr(mark).encode() for mark in marks.tolist()]
    if not needles:
        return "nothing"
    if not any(map(scope.others.spells, needles)):
        return "own scripts"
    return "any text" if any(map(scope.everyday.spells, needles)) else "other scripts"
