"""Many short rows in one flat array, so that no Python loop runs per token or per chunk."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tokwright.core.jit import SMALL, helper, kernel

Array = NDArray[Any]

# Kernels read eight bytes at a time, so their buffers need that much to spare.
PADDING = 8
_ALL = np.uint64(0xFFFFFFFFFFFFFFFF)


def padded(data: bytes | Array) -> Array:
    return np.concatenate([np.frombuffer(data, np.uint8), np.zeros(PADDING, np.uint8)])


def eight_byte_view(data: Array) -> Array:
    """A view whose element i is the eight bytes from i on."""
    return np.ndarray((max(len(data) - 7, 0),), "<u8", data, strides=(1,))


@helper
def eight_bytes(view: Array, at: int, stop: int) -> np.uint64:
    """The bytes from `at` on, at most eight and none from `stop` on."""
    return view[at] & (_ALL >> np.uint64(8 * max(at + 8 - stop, 0)))


def as_array(data: bytes) -> Array:
    """A writable copy: Numba would compile each kernel again for a read-only array."""
    return np.frombuffer(data, np.uint8).copy()


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def grown(array: Array, used: int, more: int) -> Array:
    """The array, or a larger one with the same first `used` elements, with room for `more`."""
    if used + more <= len(array):
        return array
    larger = np.empty(2 * used + more, array.dtype)
    larger[:used] = array[:used]
    return larger


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row i is `values[offsets[i]:offsets[i + 1]]`. The rows fill `values` exactly."""

    values: Array
    offsets: Array

    @classmethod
    def of_bytes(cls, rows: Sequence[bytes]) -> Self:
        return cls(as_array(b"".join(rows)), _offsets_of_rows(rows))

    @classmethod
    def of_strings(cls, rows: Collection[str]) -> Self:
        """Each as UTF-8. One call encodes them all, parted by the byte FF, which none holds."""
        data = np.frombuffer("\udcff".join([*rows, ""]).encode(errors="surrogateescape"), np.uint8)
        ends = np.flatnonzero(data == 0xFF)
        return cls(data[data != 0xFF], np.append(0, ends - np.arange(len(ends))))

    @classmethod
    def of_spans(cls, data: Array, starts: Array, stops: Array) -> Self:
        return cls(*_gather.sized(len(data) + len(starts))(data, starts, stops))

    @classmethod
    def of_ints(cls, rows: Sequence[Any]) -> Self:
        values = np.concatenate([np.empty(0, np.int32), *rows], dtype=np.int32, casting="unsafe")
        return cls(values, _offsets_of_rows(rows))

    @classmethod
    def of_lists(cls, rows: Sequence[Sequence[int]]) -> Self:
        offsets = _offsets_of_rows(rows)
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __add__(self, other: "Ragged") -> "Ragged":
        offsets = np.concatenate([self.offsets, other.offsets[1:] + len(self.values)])
        return Ragged(np.concatenate([self.values, other.values]), offsets)

    def __getitem__(self, row: int) -> Array:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def rows(self, first: int, stop: int) -> "Ragged":
        offsets = self.offsets[first : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def to_bytes(self) -> list[bytes]:
        data, offsets = self.values.tobytes(), self.offsets.tolist()
        return list(map(data.__getitem__, map(slice, offsets, offsets[1:])))

    def to_lists(self) -> list[list[int]]:
        values, offsets = self.values.tolist(), self.offsets.tolist()
        return list(map(values.__getitem__, map(slice, offsets, offsets[1:])))

    def take(self, rows: Array) -> "Ragged":
        """The given rows, in that order."""
        starts, stops, size = self.offsets[:-1][rows], self.offsets[1:][rows], len(rows)
        if size < SMALL:  # A few rows may still be long.
            size += int((stops - starts).sum())
        return Ragged(*_gather.sized(size)(self.values, starts, stops))

    def replace(self, rows: Array, others: "Ragged") -> "Ragged":
        """A copy in which these rows, which are ascending, are those of `others`."""
        lengths = self.lengths
        lengths[rows] = others.lengths
        # The stretches between those rows take turns with the new rows.
        starts, stops = np.empty((2, 2 * len(rows) + 1), np.int64)
        starts[::2] = np.append(0, self.offsets[rows + 1])
        stops[::2] = np.append(self.offsets[rows], len(self.values))
        edges = others.offsets + len(self.values)
        starts[1::2], stops[1::2] = edges[:-1], edges[1:]
        both = np.concatenate([self.values, others.values])
        return Ragged(Ragged.of_spans(both, starts, stops).values, offsets_of(lengths))

    def equals(self, other: "Ragged") -> Array:
        """For each row, whether the other's is the same."""
        same = self.lengths == other.lengths
        mine, theirs = (side.take(np.flatnonzero(same)) for side in (self, other))
        same[same] = Ragged(mine.values != theirs.values, mine.offsets).sums() == 0
        return same

    def expand(self, table: "Ragged") -> "Ragged":
        """Each row with every value replaced by that row of `table`."""
        run = _expand.sized(len(self.values) + len(self))
        rows = self.values.astype(np.int32, copy=False)
        return Ragged(*run(rows, self.offsets, table.values, table.offsets))

    def starts_with_space(self) -> Array:
        """For each row of bytes, whether its first is a space."""
        return (self.lengths > 0) & (np.append(self.values, 0)[self.offsets[:-1]] == ord(" "))

    def sums(self) -> Array:
        totals = offsets_of(self.values)
        return np.diff(totals[self.offsets])


def _offsets_of_rows(rows: Sequence[Any]) -> Array:
    return offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))


@kernel
def _gather(values: Array, starts: Array, stops: Array) -> tuple[Array, Array]:
    ends = np.empty(len(starts) + 1, np.int64)
    ends[0] = total = 0
    for i in range(len(starts)):
        total += stops[i] - starts[i]
        ends[i + 1] = total
    gathered = np.empty(total, values.dtype)
    for i in range(len(starts)):
        source, target = np.uint64(starts[i]), np.uint64(ends[i])
        for j in range(np.uint64(ends[i + 1]) - target):
            gathered[target + j] = values[source + j]
    return gathered, ends


@kernel
def _expand(rows: Array, offsets: Array, values: Array, edges: Array) -> tuple[Array, Array]:
    total = 0
    for row in rows:
        total += edges[row + 1] - edges[row]
    expanded, ends, count = np.empty(total, values.dtype), np.zeros_like(offsets), 0
    for i in range(len(offsets) - 1):
        for at in range(offsets[i], offsets[i + 1]):
            for source in range(edges[rows[at]], edges[rows[at] + 1]):
                expanded[count] = values[source]
                count += 1
        ends[i + 1] = count
    return expanded, ends
