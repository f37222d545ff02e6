"""A block of documents as spans of one buffer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.core.unicode import well_formed

MAX_DOCUMENT_BYTES = 128 << 20
TOO_LONG = f"a document is longer than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB"


@dataclass(frozen=True, eq=False)
class Documents:
    """Document i is the valid UTF-8 in `data[starts[i]:stops[i]]`."""

    data: Array
    starts: Array
    stops: Array

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        texts = list(texts)
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:
            encoded = [well_formed(text).encode() for text in texts]
        packed = Ragged.of_bytes(encoded)
        if packed.lengths.max(initial=0) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(TOO_LONG)
        return cls(padded(packed.values), packed.offsets[:-1], packed.offsets[1:])

    @classmethod
    def of_lines(cls, lines: bytes) -> Self:
        """One document a line. A line ends at LF or CRLF, and nowhere else."""
        data = padded(lines)
        ends = np.flatnonzero(data == ord("\n"))
        stops = ends - (data[ends - 1] == ord("\r"))
        if not lines.endswith(b"\n"):
            stops = np.append(stops, len(lines) - lines.endswith(b"\r"))
        return cls(data, np.append(0, ends + 1)[: len(stops)], stops)

    def __len__(self) -> int:
        return len(self.starts)

    def __add__(self, other: "Documents") -> "Documents":
        shift = len(self.data)
        starts, stops = (self.starts, other.starts + shift), (self.stops, other.stops + shift)
        return Documents(*map(np.concatenate, ((self.data, other.data), starts, stops)))

    def take(self, rows: Array) -> "Documents":
        return Documents(self.data, self.starts[rows], self.stops[rows])

    def strings(self) -> list[str]:
        data, spans = self.data.tobytes(), map(slice, self.starts.tolist(), self.stops.tolist())
        return list(map(bytes.decode, map(data.__getitem__, spans)))
