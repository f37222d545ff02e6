"""A block of documents as spans of one buffer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged, offsets_of, padded
from tokwright.core.unicode import well_formed

MAX_DOCUMENT_BYTES = 128 << 20
TOO_LONG = f"a document is longer than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB"


@dataclass(frozen=True, eq=False)
class Documents:
    """String j is the valid UTF-8 in `data[starts[j]:stops[j]]`, and is encoded on its own.

    A document is one string, or several: a chat's messages, or a record's fields.
    """

    data: Array
    starts: Array
    stops: Array
    firsts: Array | None = None
    """Document i is the strings from `firsts[i]` to `firsts[i + 1]`. None means one each."""

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        texts = list(texts)
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:
            encoded = [well_formed(text).encode() for text in texts]
        return cls.of_utf8(encoded)

    @classmethod
    def of_utf8(cls, encoded: Sequence[bytes]) -> Self:
        packed = Ragged.of_bytes(encoded)
        if packed.lengths.max(initial=0) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(TOO_LONG)
        return cls(padded(packed.values), packed.offsets[:-1], packed.offsets[1:])

    @classmethod
    def of_lines(cls, lines: bytes) -> Self:
        """One document a line. A line ends at LF or CRLF, and nowhere else."""
        data = padded(lines)
        ends = (data == ord("\n")).nonzero()[0]
        stops = ends - (data[ends - 1] == ord("\r"))
        if not lines.endswith(b"\n"):
            stops = np.append(stops, len(lines) - lines.endswith(b"\r"))
        starts = np.zeros(len(stops), np.int64)
        starts[1:] = ends[: len(stops) - 1] + 1
        return cls(data, starts, stops)

    @staticmethod
    def of_several(documents: Sequence[Sequence[str]]) -> "Documents":
        """Each document from its strings. Empty strings are left out."""
        flat = Documents.of(chain.from_iterable(documents))
        return flat.grouped(offsets_of(np.fromiter(map(len, documents), np.int64, len(documents))))

    def grouped(self, firsts: Array) -> "Documents":
        """The same strings, less the empty ones, as the documents that start at `firsts`."""
        filled = self.stops > self.starts
        block = Documents(
            self.data, self.starts[filled], self.stops[filled], offsets_of(filled)[firsts]
        )
        if block.sizes.max(initial=0) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(TOO_LONG)
        return block

    def __len__(self) -> int:
        return len(self.starts) if self.firsts is None else len(self.firsts) - 1

    @staticmethod
    def joined(blocks: Sequence["Documents"]) -> "Documents":
        """The documents of all the blocks, in one buffer."""
        firsts = None
        if any(block.firsts is not None for block in blocks):
            firsts = offsets_of(np.concatenate([block.string_counts for block in blocks]))
        places = offsets_of(np.array([len(block.data) for block in blocks]))
        shifts = np.repeat(places[:-1], [len(block.starts) for block in blocks])
        return Documents(
            np.concatenate([block.data for block in blocks]),
            np.concatenate([block.starts for block in blocks]) + shifts,
            np.concatenate([block.stops for block in blocks]) + shifts,
            firsts,
        )

    @property
    def string_counts(self) -> Array:
        """How many strings each document has."""
        return np.ones(len(self), np.int64) if self.firsts is None else np.diff(self.firsts)

    @property
    def sizes(self) -> Array:
        """How many bytes each document has."""
        return self.per_document(self.stops - self.starts)

    def per_document(self, values: Array) -> Array:
        """For each document, the sum of `values` over its strings."""
        return values if self.firsts is None else Ragged(values, self.firsts).sums()

    def take(self, rows: Array) -> "Documents":
        """These documents, in the same buffer."""
        if self.firsts is None:
            return Documents(self.data, self.starts[rows], self.stops[rows])
        counts = self.string_counts[rows]
        firsts = offsets_of(counts)
        strings = np.arange(firsts[-1]) + np.repeat(self.firsts[rows] - firsts[:-1], counts)
        return Documents(self.data, self.starts[strings], self.stops[strings], firsts)

    def strings(self) -> list[str]:
        """Every string of every document, in order."""
        data, spans = self.data.tobytes(), map(slice, self.starts.tolist(), self.stops.tolist())
        return list(map(bytes.decode, map(data.__getitem__, spans)))

    def texts(self) -> list[str]:
        """Each document for a person to read: its strings, a line apart."""
        strings = self.strings()
        if self.firsts is None:
            return strings
        return ["\n".join(strings[first:stop]) for first, stop in pairwise(self.firsts.tolist())]
