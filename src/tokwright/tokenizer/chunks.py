"""Many texts in one string, so that one engine call encodes them all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tokwright.ragged import Array, Ragged

# Engines are given this as an extra added token, which isolates the texts on either side of it.
SEPARATOR = "\x1f"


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
    def _joined(self) -> str | None:
        if (self.texts.values == ord(SEPARATOR)).any():
            return None
        data = np.insert(self.texts.values, self.texts.offsets[:-1], ord(SEPARATOR))
        return data.tobytes().decode()

    def joined(self, lead: str = " ") -> str | None:
        """Each text after a SEPARATOR, or None if a text holds one. `lead` replaces the space."""
        if self._joined is None or not self.continues or lead == " ":
            return self._joined
        return self._joined.replace(SEPARATOR + " ", SEPARATOR + lead)

    def strings(self, lead: str = " ") -> list[str]:
        if (joined := self.joined(lead)) is not None:
            return joined.split(SEPARATOR)[1:]
        texts = list(map(bytes.decode, self.texts.to_bytes()))
        return [lead + text[1:] for text in texts] if self.continues else texts


def split_ids(ids: Array, separator: int, rows: int) -> Ragged | None:
    """The ids of a joined text as one row per chunk, or None if the separators don't add up."""
    is_separator = ids == separator
    starts = np.flatnonzero(is_separator)
    if len(starts) != rows:
        return None
    offsets = np.append(starts, len(ids)) - np.arange(rows + 1)
    return Ragged(ids[~is_separator].astype(np.int32), offsets)
