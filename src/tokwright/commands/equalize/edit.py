"""Trading a BPE's merges until the costliest group costs least."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tokwright.build.carried import Carried
from tokwright.build.costs import compared_groups, needed_units
from tokwright.build.draft import Draft
from tokwright.build.leaves import Leaves
from tokwright.build.renumber import all_ids, renumber
from tokwright.commands.equalize import balance, exact, marks
from tokwright.commands.equalize.balance import Goal
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Array
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.pretokens import count_pretokens
from tokwright.corpus.tally import GroupTally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.formats.portable import portable
from tokwright.tokenizer.model.definition import Definition

# A corpus that reaches fewer of the tokens than this can't show what the others are for,
WELL_COVERED = 0.9
# so by default only this share of the vocabulary is traded away, and as much again for `--exact`.
DEFAULT_SHARE = 0.12
# Each deletion from a pre-token splits all of it anew.
MAX_PRETOKEN_BYTES = 64 << 10


@dataclass(frozen=True)
class Request:
    max_vocab: int | None = None
    max_delete: int | None = None
    keep: Sequence[str] = ()
    exact: bool = False
    keep_marks: bool = False
    specials: str = "text"


def check_request(tokenizer: Tokenizer, request: Request) -> None:
    if (kind := tokenizer.model.kind) != "BPE":
        raise TokwrightError(f"{tokenizer.name} is a {kind} model: equalize edits only BPE merges")
    if request.max_vocab is not None and request.max_vocab < 1:
        raise TokwrightError("--max-vocab must be at least 1")
    if request.max_delete is not None and request.max_delete < 0:
        raise TokwrightError("--max-delete must not be negative")


def goal_of(
    tokenizer: Tokenizer,
    corpus: Corpus,
    before: dict[str, GroupTally],
    request: Request,
    unit: Unit,
) -> Goal:
    groups = compared_groups(corpus)
    for label in set(request.keep).difference(groups):
        raise TokwrightError(f"--keep {label} is not a group: choose from {', '.join(groups)}")
    return Goal(
        request.max_vocab or tokenizer.vocabulary.size,
        np.array([needed_units(corpus, group, before[group].text, unit) for group in groups]),
        np.array([group in request.keep for group in groups]),
        np.array([before[group].tokenizers[0].counts.sum() for group in groups]),
    )


def edit_merges(
    tokenizer: Tokenizer,
    carried: Carried,
    corpus: Corpus,
    goal: Goal,
    request: Request,
    workers: Workers,
) -> tuple[Definition, Json, list[str]]:
    """The new tokenizer, its changes, and what stood in the way."""
    with blame(f"{tokenizer.name} cannot be a tokenizer.json"):
        definition, notes = portable(tokenizer.definition), []
    if request.keep_marks and tokenizer.pretokenizer.word_split_at_marks():
        definition = replace(definition, pipeline=marks.with_marks_kept(definition.pipeline))
    elif request.keep_marks:
        notes.append("The split already keeps marks with their letters, so it is unchanged.")
    stored = carried.stored_ids
    fixed = [token for token, token_id in all_ids(definition).items() if token_id in stored]
    draft = _draft(
        tokenizer_of(definition, tokenizer.name), fixed, corpus, request.specials, workers
    )
    alive, obstacles = _trade(draft, goal, request, compared_groups(corpus))
    return *renumber(definition, draft, alive), notes + obstacles


def _trade(
    draft: Draft, goal: Goal, request: Request, groups: list[str]
) -> tuple[Array, list[str]]:
    """Which of the draft's tokens make the new vocabulary, and what stood in the way."""
    leaves, limit, notes = Leaves(draft, goal.units), request.max_delete, []
    if guarded := limit is None and (reach := leaves.reach()) < WELL_COVERED:
        limit = int(DEFAULT_SHARE * draft.size) * (2 if request.exact else 1)
    balance.shrink(leaves, goal)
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
    if leaves.allowance <= 0:
        why = f", as the corpus reaches only {reach:.0%} of the vocabulary" if guarded else ""
        notes.append(f"Trading stopped at {limit:,} deleted tokens{why}: see --max-delete.")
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


def _draft(
    tokenizer: Tokenizer,
    fixed: list[str],
    corpus: Corpus,
    specials: str,
    workers: Workers,
) -> Draft:
    cut = tokenizer.cut(specials)
    counts = count_pretokens(corpus, tokenizer.pretokenizer, cut, specials, workers)
    groups = {group: counts.groups[group] for group in compared_groups(corpus)}
    for name, group in groups.items():
        if counts.texts.lengths[group.rows].max(initial=0) > MAX_PRETOKEN_BYTES:
            raise TokwrightError(
                f"{name} has a pre-token longer than the limit of {MAX_PRETOKEN_BYTES >> 10} KiB"
            )
    # Where nothing splits the text, we see its words but not what lies between them.
    return Draft(
        tokenizer.definition, counts.texts, list(groups.values()), fixed, within_words=True
    )
