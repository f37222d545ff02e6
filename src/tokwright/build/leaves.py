"""Which tokens can be deleted, and which of them is worth least."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from operator import gt

import numpy as np

from tokwright.build.draft import Draft
from tokwright.core.ragged import Array


class Leaves:
    """The tokens that no other is built from, queued by their harm per unit of text.

    Among equals, such as the tokens that the corpus never uses, the latest merge goes first.
    """

    def __init__(self, draft: Draft, units: Array) -> None:
        self.draft, self._prices = draft, 1 / units
        self.allowance: float = np.inf
        """How many more of the original tokens may go."""
        self._parts: dict[int, tuple[int, ...]] = defaultdict(tuple)
        self._ranks: dict[int, int] = {}
        foundations = draft.foundations()
        for rank, (left, right, token) in enumerate(foundations.tolist()):
            self._parts[token] += left, right
            self._ranks[token] = rank
        self._first_new_rank = len(foundations)
        self._dependents = Counter(foundations[:, :2].ravel().tolist())
        self._queue: list[tuple[float, int, int, list[int]]] = []
        self._no_harm = np.zeros(len(units), np.int64)

    def reach(self) -> float:
        """The share of the merged tokens that the corpus uses, if only on the way to others."""
        reached = new = set(self.draft.merger.pairs()[1].tolist())
        while new := {part for token in new for part in self._parts[token]} - reached:
            reached = reached | new
        return len(reached.intersection(self._ranks)) / len(self._ranks) if self._ranks else 1.0

    def note_added(self, token: int) -> None:
        self._parts[token] = self.draft.parts.get(token, ())
        self._ranks[token] = self._first_new_rank + token
        self._dependents.update(self._parts[token])

    def note_deleted(self, token: int) -> None:
        self.allowance -= token < self.draft.originals
        del self._ranks[token]
        self._dependents.subtract(self._parts[token])
        for part in set(self._parts[token]):
            if self._is_leaf(part):
                heapq.heappush(self._queue, self._entry(part, self._no_harm))

    def refill(self) -> None:
        """Queue every leaf at half its uses: a low guess, measured once it comes to the front."""
        leaves = np.array([token for token in self._ranks if self._is_leaf(token)], np.int64)
        groups, tokens, _, counts = self.draft.merger.pairs()
        rows = np.full(self.draft.merger.token_count, len(leaves))
        rows[leaves] = np.arange(len(leaves))
        guesses = np.zeros((len(leaves) + 1, len(self._prices)), np.int64)
        np.add.at(guesses, (rows[tokens], groups), counts)
        guesses = guesses[:-1] // 2
        ranks = [-self._ranks[token] for token in leaves.tolist()]
        worths = (guesses * self._prices).sum(axis=1).tolist()
        self._queue = list(zip(worths, ranks, leaves.tolist(), guesses.tolist(), strict=True))
        heapq.heapify(self._queue)

    def delete_cheapest(self, room: Array, wanted: Callable[[Array], bool] | None = None) -> bool:
        """Delete the cheapest leaf that adds at most `room` tokens to each group, if there is one.

        `wanted` can veto a leaf by what it adds. Those passed over are gone until the next refill.
        """
        most = room.tolist()
        while self._queue:
            worth, _, token, guess = heapq.heappop(self._queue)
            if not self._is_leaf(token) or any(map(gt, guess, most)):
                continue
            harm = self.draft.harm(token)
            if (entry := self._entry(token, harm))[0] > worth:
                heapq.heappush(self._queue, entry)
            elif (harm <= room).all() and (wanted is None or wanted(harm)):
                self.draft.delete(token)
                self.note_deleted(token)
                return True
        return False

    def _is_leaf(self, token: int) -> bool:
        return (
            token in self._ranks
            and not self._dependents[token]
            and token not in self.draft.fixed
            and (self.allowance > 0 or token >= self.draft.originals)
        )

    def _entry(self, token: int, harm: Array) -> tuple[float, int, int, list[int]]:
        return float((harm * self._prices).sum()), -self._ranks[token], token, harm.tolist()
