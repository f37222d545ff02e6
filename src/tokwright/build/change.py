"""How a vocabulary changed, which is all that a model's configs and weights need to follow it.

Tokens are spelled as in tokenizer.json. A token that no list names has kept its id.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from tokwright.core.ragged import Array

CHANGES = "changes.json"


class Removed(msgspec.Struct, frozen=True, gc=False):
    token: str
    old_id: int


class Moved(msgspec.Struct, frozen=True, gc=False):
    token: str
    old_id: int
    id: int


class Added(msgspec.Struct, frozen=True, gc=False):
    token: str
    id: int
    old_ids: tuple[int, ...]
    """The pieces that the old tokenizer made of this token."""


@dataclass(frozen=True, repr=False)
class Change:
    """Its fields are the keys of changes.json."""

    old_vocab_size: int
    """How many tokens the old vocabulary had."""
    vocab_size: int
    """One more than the highest new id, and so the number of rows that an embedding needs."""
    removed: tuple[Removed, ...] = ()
    moved: tuple[Moved, ...] = ()
    added: tuple[Added, ...] = ()

    @classmethod
    def read(cls, data: bytes) -> Self:
        """The change that a changes.json describes."""
        return msgspec.json.decode(data, type=cls)

    def write(self) -> bytes:
        """The content of changes.json."""
        return msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n"

    def new_id(self, old_id: int) -> int | None:
        """The id that an old token has now, or None if it is gone."""
        if old_id in self._moves:
            return self._moves[old_id]
        stays = 0 <= old_id < self.vocab_size and self.old_ids[old_id] == old_id
        return old_id if stays else None

    @cached_property
    def old_ids(self) -> Array:
        """For each new id, the old id of the same token, or -1 for a token that is new."""
        old_ids = np.arange(self.vocab_size)
        left: tuple[Removed | Moved, ...] = (*self.removed, *self.moved)
        old_ids[[token.old_id for token in left if token.old_id < self.vocab_size]] = -1
        old_ids[[token.id for token in self.moved]] = [token.old_id for token in self.moved]
        old_ids[[token.id for token in self.added]] = -1
        return old_ids

    @cached_property
    def _moves(self) -> dict[int, int]:
        return {token.old_id: token.id for token in self.moved}
