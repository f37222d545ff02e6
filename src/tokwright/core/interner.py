"""A hash table that numbers distinct byte strings in the order that it meets them."""

import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import PADDING, Array, Ragged, eight_byte_view, eight_bytes

_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Interner:
    """With `spaced`, each string is stored with a space before it."""

    def __init__(self, spaced: bool = False) -> None:
        self._space_bytes = int(spaced)
        self._size = 0
        self._data = np.zeros(PADDING, np.uint8)
        self._offsets = np.zeros(1, np.int64)
        # A slot holds 31 bits of a string's hash above its number plus one; 0 is free.
        self._slots = np.zeros(1 << 10, np.int64)

    def __len__(self) -> int:
        return self._size

    @property
    def texts(self) -> Ragged:
        offsets = self._offsets[: self._size + 1]
        return Ragged(self._data[: offsets[-1]], offsets)

    def add(self, data: Array, starts: Array, stops: Array) -> Array:
        """The number of each span of `data`, which must have PADDING bytes after the last."""
        room = int((stops - starts).sum()) + len(starts) + 2 * PADDING
        self._data = _grown(self._data, self._offsets[self._size], room)
        self._offsets = _grown(self._offsets, self._size + 1, len(starts))
        numbers = np.empty(len(starts), np.int32)
        view, stored = eight_byte_view(data), eight_byte_view(self._data)
        hashes = _hash(view, starts, stops)
        done = 0
        while True:
            table = (self._slots, stored, self._offsets, self._size, self._space_bytes)
            done, self._size = _intern(view, starts, stops, hashes, done, numbers, *table)
            if done == len(starts):
                return numbers
            self._slots = _rehash(self._slots)


def _grown(array: Array, used: int, more: int) -> Array:
    if used + more <= len(array):
        return array
    grown = np.empty(2 * used + more, array.dtype)
    grown[:used] = array[:used]
    return grown


@kernel
def _hash(view: Array, starts: Array, stops: Array) -> Array:
    hashes = np.empty(len(starts), np.int64)
    for i in range(len(starts)):
        state = np.uint64(stops[i] - starts[i]) * _MIX
        for at in range(starts[i], stops[i], 8):
            state = (state ^ eight_bytes(view, at, stops[i])) * _MIX
            state ^= state >> _HALF
        hashes[i] = (state * _MIX) >> np.uint64(33)
    return hashes


@kernel
def _intern(
    view: Array,
    starts: Array,
    stops: Array,
    hashes: Array,
    first: int,
    numbers: Array,
    slots: Array,
    stored: Array,
    offsets: Array,
    size: int,
    space_bytes: int,
) -> tuple[int, int]:
    """Number the spans from `first` until the table is half full. Returns (done, size)."""
    mask = len(slots) - 1
    for i in range(first, len(starts)):
        if 2 * size > mask:
            return i, size
        start, stop, slot = starts[i], stops[i], hashes[i] & mask
        while True:
            entry = slots[slot]
            number = (entry & 0xFFFFFFFF) - 1
            if entry == 0:
                stored[offsets[size]] = ord(" ")
                shift = offsets[size] + space_bytes - start
                for at in range(start, stop, 8):
                    stored[at + shift] = view[at]
                number, size = size, size + 1
                offsets[size], slots[slot] = stop + shift, hashes[i] << 32 | size
                break
            if (
                entry >> 32 == hashes[i]
                and offsets[number + 1] - offsets[number] - space_bytes == stop - start
            ):
                shift, at = offsets[number] + space_bytes - start, start
                while at < stop and eight_bytes(view, at, stop) == eight_bytes(
                    stored, at + shift, stop + shift
                ):
                    at += 8
                if at >= stop:
                    break
            slot = (slot + 1) & mask
        numbers[i] = number
    return len(starts), size


@kernel
def _rehash(slots: Array) -> Array:
    larger = np.zeros(len(slots) * (4 if len(slots) < 1 << 20 else 2), np.int64)
    for entry in slots:
        if entry:
            slot = (entry >> 32) & (len(larger) - 1)
            while larger[slot]:
                slot = (slot + 1) & (len(larger) - 1)
            larger[slot] = entry
    return larger
