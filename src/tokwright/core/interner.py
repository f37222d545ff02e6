"""A hash table that numbers distinct byte strings in the order that it meets them."""

import numpy as np

from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import PADDING, Array, Ragged, eight_byte_view, grown

_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_IS_LONG = np.uint64(1 << 63)
# A string of under eight bytes is its own key, so finding it reads nothing but its slot.
# A longer one has its hash as its key. The key of a free slot is 0.
_SLOT = np.dtype([("key", "u8"), ("number", "i4")])
# Spans are hashed this many at a time, so that the processor can fetch their slots side by side.
_BLOCK = 64


class Interner:
    """With `spaced`, each string is stored with a space before it."""

    def __init__(self, spaced: bool = False) -> None:
        self._space_bytes = int(spaced)
        self._size = 0
        self._data = np.zeros(2 * PADDING, np.uint8)
        self._offsets = np.zeros(1, np.int64)
        self._slots = np.zeros(1 << 10, _SLOT)

    def __len__(self) -> int:
        return self._size

    @property
    def texts(self) -> Ragged:
        offsets = self._offsets[: self._size + 1]
        return Ragged(self._data[: offsets[-1]], offsets)

    def add(self, data: Array, starts: Array, stops: Array) -> Array:
        """The number of each span of `data`, which must have PADDING bytes after the last.

        A negative start is no span, and is passed on as its own number.
        """
        return self._look_up(data, starts, stops, adding=True)

    def find(self, data: Array, starts: Array, stops: Array) -> Array:
        """As `add`, with -1 for a string that is new. It changes nothing, so threads can share."""
        return self._look_up(data, starts, stops, adding=False)

    def _look_up(self, data: Array, starts: Array, stops: Array, adding: bool) -> Array:
        numbers, done = np.empty(len(starts), np.int32), 0
        while True:
            view, stored = eight_byte_view(data), eight_byte_view(self._data)
            table = (self._slots, stored, self._offsets, self._size, self._space_bytes)
            done, size = _look_up(view, starts, stops, done, numbers, *table, adding)
            if adding:
                self._size = size
            if done == len(starts):
                return numbers
            if 2 * size >= len(self._slots):
                # NumPy, unlike Numba, asks for huge pages, in which a lookup is quicker.
                larger = np.zeros(len(self._slots) * (4 if size < 1 << 19 else 2), _SLOT)
                _rehash(self._slots, larger)
                self._slots = larger
            room = int(stops[done] - starts[done]) + 3 * PADDING
            self._data = grown(self._data, int(self._offsets[size]), room)
            self._offsets = grown(self._offsets, size + 1, 1)


@helper
def _key(view: Array, start: int, stop: int) -> np.uint64:
    if stop - start < 8:
        mask = (np.uint64(1) << np.uint64(8 * (stop - start))) - np.uint64(1)
        return view[np.uint64(start)] & mask | np.uint64(stop - start + 1) << np.uint64(56)
    state = (view[np.uint64(stop - 8)] ^ np.uint64(stop - start)) * _MIX
    for at in range(start, stop - 8, 8):
        state = (state ^ state >> _HALF ^ view[np.uint64(at)]) * _MIX
    return state | _IS_LONG


@helper
def _home(slots: Array, key: np.uint64) -> np.uint64:
    return ((key ^ key >> _HALF) * _MIX >> _HALF) & np.uint64(len(slots) - 1)


@helper
def _same(view: Array, start: int, stop: int, stored: Array, first: int, last: int) -> bool:
    """Whether two strings of eight bytes or more are equal."""
    if last - first != stop - start:
        return False
    differing = view[np.uint64(stop - 8)] ^ stored[np.uint64(last - 8)]
    for at in range(0, stop - start - 8, 8):
        differing |= view[np.uint64(start + at)] ^ stored[np.uint64(first + at)]
    return differing == 0


@kernel
def _look_up(
    view: Array,
    starts: Array,
    stops: Array,
    first: int,
    numbers: Array,
    slots: Array,
    stored: Array,
    offsets: Array,
    size: int,
    space_bytes: int,
    adding: bool,
) -> tuple[int, int]:
    """Number the spans from `first` on, until some array is full. Returns (done, size)."""
    keys, homes = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint64)
    for base in range(first, len(starts), _BLOCK):
        count = min(_BLOCK, len(starts) - base)
        for j in range(count):
            i = np.uint64(base + j)
            keys[j] = _key(view, max(starts[i], 0), max(stops[i], 0))
        for j in range(count):
            homes[j] = _home(slots, keys[j])
            numbers[np.uint64(base + j)] = (
                slots[homes[j]].number if slots[homes[j]].key == keys[j] else -1
            )
        for j in range(count):
            i, key, slot = np.uint64(base + j), keys[j], homes[j]
            start, stop = starts[i], stops[i]
            if start < 0:
                numbers[i] = start
                continue
            if numbers[i] >= 0 and key < _IS_LONG:
                continue
            while slots[slot].key != 0:
                if slots[slot].key == key:
                    number = np.uint32(slots[slot].number)
                    begins, ends = offsets[number] + space_bytes, offsets[number + np.uint32(1)]
                    if key < _IS_LONG or _same(view, start, stop, stored, begins, ends):
                        break
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            if slots[slot].key == 0 and adding:
                shift = offsets[size] + space_bytes - start
                if (
                    2 * size >= len(slots)
                    or size + 1 == len(offsets)
                    or stop + shift >= len(stored)
                ):
                    return base + j, size
                stored[offsets[size]] = ord(" ")
                for at in range(start, stop, 8):
                    stored[np.uint64(at + shift)] = view[np.uint64(at)]
                slots[slot].key, slots[slot].number = key, size
                size += 1
                offsets[size] = stop + shift
            numbers[i] = slots[slot].number if slots[slot].key != 0 else -1
    return len(starts), size


@kernel
def _rehash(slots: Array, larger: Array) -> None:
    for old in range(len(slots)):
        if slots[old].key != 0:
            slot = _home(larger, slots[old].key)
            while larger[slot].key != 0:
                slot = (slot + np.uint64(1)) & np.uint64(len(larger) - 1)
            larger[slot].key, larger[slot].number = slots[old].key, slots[old].number
