"""What the user asks of `equalize`, and the goal that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tokwright.build.costs import compared_groups, needed_units
from tokwright.build.positions import Positions
from tokwright.commands.equalize.balance import Goal
from tokwright.core.errors import TokwrightError
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.tally import GroupTally
from tokwright.corpus.units import Unit
from tokwright.tokenizer.base import Tokenizer

# How much of a vocabulary is added, or traded away, where the user names no number.
DEFAULT_SHARE = 0.12


@dataclass(frozen=True)
class Request:
    max_vocab: int | Literal["same"] | None = None
    max_delete: int | None = None
    keep: Sequence[str] = ()
    exact: bool = False
    keep_marks: bool = False
    specials: str = "text"

    def size(self, present: int) -> int:
        """The most tokens that the new vocabulary may have."""
        if isinstance(self.max_vocab, int):
            return self.max_vocab
        if self.max_vocab == "same" or self.max_delete or self.exact:
            return present
        return present + int(DEFAULT_SHARE * present)

    def deletes(self, present: int) -> bool:
        """Whether the user has asked for deletion."""
        no_larger = self.max_vocab is not None and self.size(present) <= present
        return no_larger or bool(self.max_delete) or self.exact


def check_request(tokenizer: Tokenizer, request: Request) -> None:
    if (kind := tokenizer.model.kind) != "BPE":
        raise TokwrightError(f"{tokenizer.name} is a {kind} model: equalize edits only BPE merges")
    if not (request.max_vocab in (None, "same") or isinstance(request.max_vocab, int)):
        raise TokwrightError(f"--max-vocab must be a number or same, not {request.max_vocab!r}")
    if isinstance(request.max_vocab, int) and request.max_vocab < 1:
        raise TokwrightError("--max-vocab must be at least 1")
    if request.max_delete is not None and request.max_delete < 0:
        raise TokwrightError("--max-delete must not be negative")


def check_size(name: str, present: int, request: Request, positions: Positions) -> None:
    size = request.size(present)
    # Raising the cheaper groups deletes tokens.
    shrinking = size < present or request.exact
    if (shrinking or size > present) and (obstacle := positions.obstacle(shrinking)):
        advice = "use --max-vocab same" + (", without --exact" if request.exact else "")
        raise TokwrightError(f"{name} must keep its size, as {obstacle}", advice)


def goal_of(
    size: int, corpus: Corpus, before: dict[str, GroupTally], keep: Sequence[str], unit: Unit
) -> Goal:
    groups = compared_groups(corpus)
    for label in set(keep).difference(groups):
        raise TokwrightError(f"--keep {label} is not a group: choose from {', '.join(groups)}")
    return Goal(
        size,
        np.array([needed_units(corpus, group, before[group].text, unit) for group in groups]),
        np.array([group in keep for group in groups]),
        np.array([before[group].tokenizers[0].counts.sum() for group in groups]),
    )
