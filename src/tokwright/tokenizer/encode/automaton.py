"""A split pattern as a table of states, which finds the matches that a backtracking engine finds.

The code points are sorted into the few classes that the pattern can tell apart. A state is the
list of places in the pattern that are still alive, in the order in which backtracking would try
them. When one of them reaches the pattern's end, those after it are dropped, so the first
alternative wins. A step knows the class of the next character, which settles any look ahead.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tokwright.core.ragged import Array
from tokwright.core.unicode import CODE_POINTS, char_ranges
from tokwright.tokenizer.encode import syntax
from tokwright.tokenizer.encode.syntax import Ahead, Chars, Choice, Node, Series, Unsupported

# The class that follows a text's last character.
END = 0
_MOST_CLASSES, _MOST_STATES, _MOST_PLACES = 255, 2000, 5000
_MATCH = 0
# A step's flags. MATCHED: a match ends before this character. DEAD: no longer one can follow.
# RESTARTS: both are so, and the step's state is that of a new attempt at this character.
MATCHED, DEAD, RESTARTS, FLAG_BITS = 1, 2, 4, 3


class Automaton(NamedTuple):
    classes: Array
    """The class of each code point."""
    steps: Array
    """At a state plus a class: the next state above the three flags. A state is a multiple of the
    number of classes."""
    start: int


@lru_cache(32)
def compile_pattern(pattern: str, dialect: syntax.Dialect = "oniguruma") -> Automaton:
    graph = _Graph()
    first = graph.add(syntax.parse(pattern, dialect), _MATCH)
    tests = [test for test, _ in graph.places if test is not None]
    sets = list(dict.fromkeys(test.chars if isinstance(test, Ahead) else test for test in tests))
    classes, members = _classes(sets)
    width = len(members)
    states: list[tuple[int, ...]] = [(), (first,)]
    numbers, steps = {state: i for i, state in enumerate(states)}, []
    for state in states:  # The list grows as new states are met.
        for holding in members:
            following, matched = graph.step(state, holding)
            if following not in numbers:
                numbers[following] = len(states)
                states.append(following)
            flags = (MATCHED if matched else 0) | (0 if following else DEAD)
            steps.append(numbers[following] * width << FLAG_BITS | flags)
        if len(states) > _MOST_STATES:
            raise Unsupported
    table = np.array(steps, np.uint32).reshape(-1, width)
    restarts = (table == MATCHED | DEAD) & (table[1] & DEAD == 0)
    table[restarts] = np.broadcast_to(table[1] | RESTARTS, table.shape)[restarts]
    return Automaton(classes, table.ravel(), width)


@dataclass
class _Graph:
    places: list[tuple[Chars | Ahead | None, list[int]]] = field(
        default_factory=lambda: [(None, [])]
    )
    """Each place's test, if it has one, and the places that come next, best first."""

    def add(self, node: Node, then: int) -> int:
        """Add places for the node, which lead on to `then`. Returns the first."""
        if isinstance(node, Series):
            for part in reversed(node.parts):
                then = self.add(part, then)
            return then
        place, following = len(self.places), list[int]()
        if place > _MOST_PLACES:
            raise Unsupported
        self.places.append((node if isinstance(node, Chars | Ahead) else None, following))
        if isinstance(node, Chars | Ahead):
            following.append(then)
        elif isinstance(node, Choice):
            following += [self.add(option, then) for option in node.options]
        else:
            again = self.add(node.body, place)
            following += [then, again] if node.lazy else [again, then]
        return place

    def step(self, state: tuple[int, ...], holding: set[Chars]) -> tuple[tuple[int, ...], bool]:
        """The state after a character that these sets hold, and whether a match ends before it."""
        waiting, seen, following = list(reversed(state)), set(), []
        while waiting and (place := waiting.pop()) != _MATCH:
            if place in seen:
                continue
            seen.add(place)
            test, after = self.places[place]
            if isinstance(test, Chars):
                following += after if test in holding else []
            elif test is None or (test.chars in holding) == test.wanted:
                waiting += reversed(after)
        return tuple(dict.fromkeys(following)), bool(state) and place == _MATCH


def _classes(sets: list[Chars]) -> tuple[Array, list[set[Chars]]]:
    """Each code point's class, and for each class the sets that hold it."""
    ranges = [char_ranges(chars.source) for chars in sets]
    edges = np.array(sorted({0, CODE_POINTS}.union(*(x.tolist() for x in ranges))))
    held = np.array([np.searchsorted(x, edges[:-1], side="right") % 2 for x in ranges]).T
    numbers: dict[tuple[int, ...], int] = {}
    of_range = [numbers.setdefault(tuple(row), len(numbers) + 1) for row in held.tolist()]
    if len(numbers) > _MOST_CLASSES:
        raise Unsupported
    members = [{chars for chars, holds in zip(sets, row, strict=True) if holds} for row in numbers]
    return np.repeat(np.array(of_range, np.uint8), np.diff(edges)), [set(), *members]
