"""Many texts in one string, so that one engine call encodes them all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, as_array
from tokwright.core.unicode import distinct_chars

# Engines are given this as an extra added token, which isolates the texts on either side of it.
# Text that holds it needs a second copy of the engine, so it is a pair that real text lacks.
SEPARATOR = "\x1f\x02"
# From 16 KiB on, `tokenizers` 1.x hands each chunk to its thread pool, at three times the cost.
_CALL_BYTES = 12 << 10


@dataclass(frozen=True, eq=False)
class Chunks:
    """Texts as UTF-8. Either each opens a document, or each continues one from a space on."""

    texts: Ragged
    continues: bool = False

    @classmethod
    def of(cls, texts: Iterable[str], continues: bool = False) -> Self:
        return cls(Ragged.of_bytes(list(map(str.encode, texts))), continues)

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Array) -> "Chunks":
        return Chunks(self.texts.take(rows), self.continues)

    @cached_property
    def characters(self) -> Array:
        """The distinct code points."""
        return distinct_chars(self.texts.values)

    @cached_property
    def _joined(self) -> list[str] | None:
        values, offsets = self.texts.values, self.texts.offsets
        separator = as_array(SEPARATOR.encode())
        if SEPARATOR.encode() in values.tobytes():
            return None
        order = np.full(2 * len(self), len(self))  # the separator, as one more row
        order[1::2] = np.arange(len(self))
        ends = np.append(offsets, len(values) + len(separator))
        joined = Ragged(np.append(values, separator), ends).take(order)
        data, starts = joined.values.tobytes(), joined.offsets[:-1:2]
        edges = starts[np.diff(starts // _CALL_BYTES, prepend=-1) > 0].tolist()
        return [data[start:stop].decode() for start, stop in pairwise([*edges, len(data)])]

    def joined(self, prefix: str = " ") -> list[str] | None:
        """A few strings that hold each text after a SEPARATOR; None if a text has one in it.

        `prefix` replaces the space that a continuing text starts with.
        """
        if self._joined is None or not self.continues or prefix == " ":
            return self._joined
        return [part.replace(SEPARATOR + " ", SEPARATOR + prefix) for part in self._joined]

    def strings(self, prefix: str = " ") -> list[str]:
        if (joined := self.joined(prefix)) is not None:
            return "".join(joined).split(SEPARATOR)[1:]
        texts = list(map(bytes.decode, self.texts.to_bytes()))
        return [prefix + text[1:] for text in texts] if self.continues else texts


def split_ids(ids: Array, separator: int, rows: int) -> Ragged | None:
    """The ids of joined texts as one row per chunk, or None if the separators don't add up."""
    values, offsets = _split.sized(len(ids))(ids, separator)
    return Ragged(values, offsets) if len(offsets) == rows + 1 else None


@kernel
def _split(ids: Array, separator: int) -> tuple[Array, Array]:
    values, offsets = np.empty(len(ids), np.int32), np.empty(len(ids) + 1, np.int64)
    kept = rows = 0
    for token_id in ids:  # without a branch, which would mispredict
        values[kept], offsets[rows] = token_id, kept
        kept += int(token_id != separator)
        rows += int(token_id == separator)
    offsets[rows] = kept
    return values[:kept], offsets[: rows + 1]
