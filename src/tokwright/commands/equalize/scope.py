"""The characters that belong to the new languages alone, to which growth confines itself.

A token that needs one of them cannot occur in other text, and so that text keeps its ids.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import regex

from tokwright.build.repertoire import Repertoire
from tokwright.core.ragged import Array
from tokwright.core.scripts import NO_SCRIPT, script_table
from tokwright.core.unicode import CODE_POINTS, char_table, decode, from_code_points
from tokwright.corpus.pretokens import PretokenCounts

# A script with a smaller share of a group's letters is only quoted there.
_QUOTED = 0.01
# A group is written in scripts of its own if they make up this share of its letters.
_OWN = 0.25
# For the characters of three and of four bytes: the first, and how many begin with the same two.
_RUNS = ((0x800, 64), (0x10000, 4096))
_OLD_AND_MINOR_SCRIPTS = (slice(0x10000, 0x1C000), slice(0x1E000, 0x1F000))
# These marks make an emoji of a digit or a symbol.
_EMOJI_MARKS = [0x20E3, 0xFE0E, 0xFE0F]


@dataclass(frozen=True, eq=False)
class Scope:
    own: Array
    """For each code point, whether it belongs to the new languages alone."""
    has_own: Array
    """For each group, whether it is written in those characters."""
    used: list[Array]
    """For each group, the code points that it has."""

    @classmethod
    def of(cls, words: PretokenCounts, kept: Array) -> Self:
        names, script_of = script_table()
        points, used = decode(words.texts), []
        letters = np.zeros((len(kept), len(names)))
        for row, group in zip(letters, words.groups.values(), strict=True):
            spelled = points.take(group.rows)
            used.append(np.flatnonzero(np.bincount(spelled.values)))
            weights = np.repeat(group.counts, spelled.lengths)
            row += np.bincount(script_of[spelled.values], weights, len(names))
        letters[:, np.isin(names, NO_SCRIPT)] = 0
        shares = letters / np.maximum(letters.sum(axis=1, keepdims=True), 1)
        written_in = shares >= _QUOTED
        # English, French and code all use Latin letters, so no language has those to itself.
        written_in &= ~written_in[kept].any(axis=0) & (np.array(names) != "Latin")
        has_own = (shares * written_in).sum(axis=1) >= _OWN
        own = written_in[has_own].any(axis=0)[script_of]
        seen = np.concatenate(used)
        return cls(_with_runs(own, seen[own[seen]]), has_own, used)

    @property
    def scripts(self) -> list[str]:
        return _scripts_of(np.flatnonzero(self.own))

    @property
    def signs(self) -> list[str]:
        """The punctuation in use that counts as the new languages' own, though others may share it.

        Bengali ends its sentences with the danda of Devanagari.
        """
        seen = np.unique(np.concatenate(self.used))
        return regex.findall(r"(?=\p{Common})\p{P}", from_code_points(seen[self.own[seen]]))

    @cached_property
    def others(self) -> Repertoire:
        """Every character but the new languages' own."""
        return Repertoire(~self.own)

    @cached_property
    def everyday(self) -> Repertoire:
        return Repertoire(_everyday())

    def quoting(self, kept: Array) -> dict[int, list[str]]:
        """The kept groups that hold some of the new languages' characters, and of which scripts."""
        quoted = {i: self.used[i][self.own[self.used[i]]] for i in np.flatnonzero(kept).tolist()}
        return {group: _scripts_of(points) for group, points in quoted.items() if len(points)}

    def marks(self, kept: Array, unserved: Array) -> Array:
        """The combining marks that can count as letters and leave the kept groups as they are."""
        marks = self._used_by(~unserved & ~self.has_own) & ~self._used_by(unserved)
        marks |= self.own & ~self._used_by(kept)
        marks[_EMOJI_MARKS] = False
        return np.flatnonzero(marks & char_table(r"[\p{M}]"))

    def _used_by(self, groups: Array) -> Array:
        table = np.zeros(CODE_POINTS, np.bool_)
        for group in np.flatnonzero(groups):
            table[self.used[group]] = True
        return table


def _scripts_of(points: Array) -> list[str]:
    names, script_of = script_table()
    return sorted({names[i] for i in np.unique(script_of[points])}.difference(NO_SCRIPT))


def _everyday() -> Array:
    """Latin letters with their accents, digits, punctuation, symbols and emoji."""
    names, script_of = script_table()
    table = np.isin(names, ("Latin", "Common", "Inherited"))[script_of]
    for area in _OLD_AND_MINOR_SCRIPTS:
        table[area] = False
    return table


def _with_runs(own: Array, seen: Array) -> Array:
    """A character is merged from its first two bytes on, so claim all that begin with those."""
    own, everyday = own.copy(), _everyday()
    for first, width in _RUNS:
        runs = np.unique(seen[seen >= first] // width)
        free = ~everyday.reshape(CODE_POINTS // width, width)[runs].any(axis=1)
        own.reshape(CODE_POINTS // width, width)[runs[free]] = True
    return own
