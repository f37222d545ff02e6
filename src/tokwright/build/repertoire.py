"""Which tokens can occur in a text that is written with a given set of characters."""

import re
from functools import cached_property

import numpy as np

from tokwright.core.ragged import Array, Ragged
from tokwright.core.unicode import CODE_POINTS, code_points, decode, is_partial, is_stray
from tokwright.tokenizer.model.definition import Definition

# A byte-level token may begin with the end of one character and stop inside another.
_PARTS = re.compile(
    rb"([\x80-\xbf]*)(.*?)([\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})?",
    re.DOTALL,
)
# For each length in UTF-8: the first code point, and the bits that mark the first byte.
_ENCODINGS = {2: (0x80, 0xC0), 3: (0x800, 0xE0), 4: (0x10000, 0xF0)}


class Repertoire:
    """A set of characters, given as one flag for each code point."""

    def __init__(self, table: Array) -> None:
        self.table = table

    def spells(self, token: bytes) -> bool:
        """Whether some text in these characters holds these bytes."""
        parts = _PARTS.fullmatch(token)
        assert parts is not None
        head, middle, tail = parts.groups(b"")
        points = code_points(middle.decode(errors="surrogateescape"))
        if is_stray(points).any() or not self.table[points].all():
            return False
        if head and not any(self._holds(head, size, size - len(head)) for size in _ENCODINGS):
            # A token of one or two bytes may also be the inside of a longer character.
            places = ((3, 1), (4, 1), (4, 2))
            return head == token and any(self._holds(head, *place) for place in places)
        return not tail or any(self._holds(tail, size, 0) for size in _ENCODINGS)

    def spells_each(self, tokens: Ragged) -> Array:
        """`spells` for a whole vocabulary."""
        points = decode(tokens)
        foreign = ~self.table[points.values] & ~is_stray(points.values)
        spelled = Ragged(foreign, points.offsets).sums() == 0
        partial = np.flatnonzero(spelled & is_partial(points))
        spelled[partial] = list(map(self.spells, tokens.take(partial).to_bytes()))
        return spelled

    def _holds(self, fragment: bytes, size: int, start: int) -> bool:
        """Whether some character of `size` bytes has this fragment from its byte `start` on."""
        if start < 0 or start + len(fragment) > size:
            return False
        grid = self._grids[size]
        bits = [byte - 0x80 for byte in fragment]
        if start == 0:
            bits[0] = fragment[0] - _ENCODINGS[size][1]
            if not 0 <= bits[0] < len(grid):
                return False
        index: list[slice | int] = [slice(None)] * start
        return bool(grid[tuple(index + bits)].any())

    @cached_property
    def _grids(self) -> dict[int, Array]:
        """The characters of each length, with an axis for the free bits of each byte."""
        grids = {}
        for size, (first, _) in _ENCODINGS.items():
            flags = np.zeros(1 << (5 * size + 1), np.bool_)
            stop = min(len(flags), CODE_POINTS)
            flags[first:stop] = self.table[first:stop]
            grids[size] = flags.reshape(-1, *[64] * (size - 1))
        return grids


def single_characters(definition: Definition) -> Array:
    """For each id, whether its token is one character or a part of one, word marks aside."""
    model, tokens = definition.model, definition.vocabulary.tokens
    before, after = (b" ?" if mark else b"" for mark in (model.prefix, model.suffix))
    single = re.compile(before + rb"[^\x80-\xbf]?[\x80-\xbf]{0,3}" + after)
    return np.fromiter(map(bool, map(single.fullmatch, tokens)), np.bool_, len(tokens))
