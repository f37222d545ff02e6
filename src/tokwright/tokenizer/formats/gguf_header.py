"""The metadata at the start of a GGUF file. The weights after it are never read.

The `gguf` library builds two arrays for every string, which takes it seconds for a vocabulary,
and it cannot read a compressed file.
"""

import struct
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from xopen import xopen

from tokwright.core.errors import TokwrightError
from tokwright.core.files import MAX_FILE_BYTES

_BLOCK = 1 << 20
_MAX_VALUES = 1 << 23
_UINT32, _STRING, _ARRAY, _UINT64 = 4, 8, 9, 10
_NUMBERS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}


def read(path: Path) -> dict[str, Any] | None:
    """Every key's value, or None if this is no GGUF file. Call it under `blame(path)`."""
    with path.open("rb") as raw, xopen(raw, "rb", threads=0) as file:
        return parse(file) if file.read(4) == b"GGUF" else None  # type: ignore[arg-type]


def holds_weights(path: Path) -> bool:
    """Whether this is a GGUF file with a tensor. Their count follows the name and the version."""
    with path.open("rb") as file:
        start = file.read(16)
    return start.startswith(b"GGUF") and any(start[8:])


def parse(file: BufferedIOBase) -> dict[str, Any]:
    """The metadata of a file whose first four bytes have been read."""
    cursor = _Cursor(file)
    version = cursor.value(_UINT32)
    if not version & 0xFFFF:
        cursor.order, version = ">", version >> 24
    if version not in (2, 3):
        raise TokwrightError(f"it is GGUF version {version}, and we read versions 2 and 3")
    _tensors, keys = cursor.values(_UINT64, 2)
    return {cursor.value(_STRING): cursor.value(cursor.value(_UINT32)) for _ in range(keys)}


class _Cursor:
    def __init__(self, file: BufferedIOBase) -> None:
        self.order = "<"
        self._file, self._data, self._at = file, bytearray(), 0
        self._values_left = _MAX_VALUES

    def value(self, kind: int) -> Any:
        return self.values(kind, 1)[0]

    def values(self, kind: int, count: int) -> list[Any]:
        # Anything but an item of an array costs as much time as many items do.
        self._values_left -= count + 16
        if self._values_left < 0:
            raise TokwrightError(f"its metadata is over the limit of {_MAX_VALUES:,} values")
        if kind == _STRING:
            return self._strings(count)
        if kind == _ARRAY:
            return [self.values(self.value(_UINT32), self.value(_UINT64)) for _ in range(count)]
        if kind not in _NUMBERS:
            raise TokwrightError(f"its metadata is damaged: no value has the type {kind}")
        layout = struct.Struct(f"{self.order}{count}{_NUMBERS[kind]}")
        start, self._at = self._at, self._at + layout.size
        self._fill(self._at)
        return list(layout.unpack_from(self._data, start))

    def _strings(self, count: int) -> list[str]:
        length_at = struct.Struct(self.order + "Q").unpack_from
        data, end, filled = self._data, self._at, len(self._data)
        strings = []
        for _ in range(count):
            if (start := end + 8) > filled:
                filled = self._fill(start)
            if (end := start + length_at(data, end)[0]) > filled:
                filled = self._fill(end)
            # Only a string that is used has to be UTF-8, and a bad one is refused there.
            strings.append(data[start:end].decode("utf-8", "surrogateescape"))
        self._at = end
        return strings

    def _fill(self, size: int) -> int:
        if size > MAX_FILE_BYTES:
            raise TokwrightError(f"its metadata is over the limit of {MAX_FILE_BYTES >> 20} MiB")
        while len(self._data) < size:
            if not (block := self._file.read1(_BLOCK)):
                raise TokwrightError("it ends inside its metadata: is the download complete?")
            self._data += block
        return len(self._data)
