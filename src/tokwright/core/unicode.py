"""UTF-8 decoding and character properties, as arrays that kernels can use."""

import unicodedata
from functools import cache

import numpy as np
import regex

from tokwright.core.errors import TokwrightError
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array, Ragged, offsets_of

CODE_POINTS = 0x110000
# A byte that is no part of a valid character decodes to STRAY + byte, as with "surrogateescape".
STRAY = 0xDC00
# Planes 4 to 13 are empty and 15 and 16 are private, so they have no properties to look up.
_ASSIGNED = ((0, 0x40000), (0xE0000, 0xE0200))


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate."""
    if not isinstance(text, str):
        raise TokwrightError(f"expected one str, not {type(text).__name__}")
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text


def token_text(token: bytes) -> str:
    r"""A token's bytes as text. Part of a character is written as `\xNN`, never as U+FFFD."""
    return token.decode(errors="backslashreplace")


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32).copy()


def from_code_points(points: Array) -> str:
    return points.astype(np.int32).tobytes().decode("utf-32-le", "surrogatepass")


@cache
def char_ranges(char_class: str) -> Array:
    """The start and the stop of each range of code points that matches a regex class."""
    edges: list[int] = []
    for first, text in _assigned():
        for run in regex.finditer(char_class + "+", text):
            edges += first + run.start(), first + run.end()
            if run.end() == len(text):  # The planes that follow are like this last code point.
                edges[-1] = _ASSIGNED[1][0] if first == 0 else CODE_POINTS
    return np.array(edges, np.int64)


@cache
def _assigned() -> list[tuple[int, str]]:
    return [(first, from_code_points(np.arange(first, stop))) for first, stop in _ASSIGNED]


@cache
def char_table(char_class: str) -> Array:
    """For every code point, whether it matches a regex class."""
    lengths = np.diff(char_ranges(char_class), prepend=0, append=CODE_POINTS)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


@cache
def decompositions() -> Ragged:
    """The canonical decomposition (NFD) of every code point."""
    stop = 0x30000  # nothing above decomposes
    fenced = np.zeros(2 * (stop - 1), np.int32)
    fenced[::2] = np.arange(1, stop)
    points = code_points(unicodedata.normalize("NFD", from_code_points(fenced)))
    lengths = np.ones(CODE_POINTS, np.int64)
    lengths[1:stop] = np.diff(np.flatnonzero(points == 0), prepend=-1) - 1
    parts = ([0], points[points != 0], np.arange(stop, CODE_POINTS, dtype=np.int32))
    return Ragged(np.concatenate(parts, dtype=np.int32), offsets_of(lengths))


def decode(texts: Ragged) -> Ragged:
    """Rows of UTF-8 as rows of code points."""
    return Ragged(*_decode.sized(len(texts.values) + len(texts))(texts.values, texts.offsets))


def is_stray(points: Array) -> Array:
    """For each decoded value, whether it is a byte that is no part of a valid character."""
    return (points >= STRAY) & (points < STRAY + 256)


def is_partial(points: Ragged) -> Array:
    """For each decoded row, whether it holds part of a character."""
    return Ragged(is_stray(points.values), points.offsets).sums() > 0


def utf8_lengths(points: Array) -> Array:
    lengths = 1 + np.searchsorted([0x80, 0x800, 0x10000], points, side="right")
    return np.where(is_stray(points), 1, lengths)


@helper
def read_char(data: Array, at: int, stop: int) -> tuple[int, int]:
    """The code point at `at`, and where the next one starts."""
    first_byte = np.int64(data[at])
    if first_byte < 0x80:
        return int(first_byte), at + 1
    size = 2 if first_byte < 0xE0 else 3 if first_byte < 0xF0 else 4
    if first_byte < 0xC2 or first_byte > 0xF4 or at + size > stop:
        return int(STRAY + first_byte), at + 1
    point = first_byte & (0x7F >> size)
    for i in range(at + 1, at + size):
        if data[i] & 0xC0 != 0x80:
            return int(STRAY + first_byte), at + 1
        point = point << 6 | np.int64(data[i] & 0x3F)
    overlong = size > 2 and point < (0x800 if size == 3 else 0x10000)
    if overlong or point >= CODE_POINTS or 0xD800 <= point < 0xE000:
        return int(STRAY + first_byte), at + 1
    return int(point), at + size


@helper
def read_valid_char(data: Array, at: int) -> tuple[int, int]:
    """As `read_char`, and quicker, where the data is known to be valid UTF-8."""
    i, one = np.uint64(at), np.uint64(1)
    point = np.int64(data[i])
    if point < 0x80:
        return int(point), at + 1
    point = point << 6 | np.int64(data[i + one] & 0x3F)
    if point < 0xE0 << 6:
        return int(point & 0x7FF), at + 2
    point = point << 6 | np.int64(data[i + one + one] & 0x3F)
    if point < 0xF0 << 12:
        return int(point & 0xFFFF), at + 3
    return int((point << 6 | np.int64(data[i + one + one + one] & 0x3F)) & 0x1FFFFF), at + 4


@kernel
def distinct_chars(data: Array) -> Array:
    """The code points that occur in valid UTF-8."""
    seen, found = (
        np.zeros(CODE_POINTS // 8, np.uint8),
        np.empty(min(len(data), CODE_POINTS), np.int32),
    )
    at = count = 0
    while at < len(data):
        point, at = read_valid_char(data, at)
        if not seen[np.uint32(point >> 3)] >> (point & 7) & 1:
            seen[point >> 3] |= 1 << (point & 7)
            found[count] = point
            count += 1
    return found[:count].copy()


@kernel
def _decode(data: Array, offsets: Array) -> tuple[Array, Array]:
    points = np.empty(len(data), np.int32)
    ends = np.zeros(len(offsets), np.int64)
    count = 0
    for row in range(len(offsets) - 1):
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            points[count], at = read_char(data, at, stop)
            count += 1
        ends[row + 1] = count
    return points[:count], ends
