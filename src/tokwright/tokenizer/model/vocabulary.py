"""What each id stands for. Bytes are the common ground between tokenizers."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged

MAX_ID = 1 << 24
BYTE_TOKENS = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}
# The bytes that valid UTF-8 can hold.
UTF8_BYTES = [*range(0xC0), *range(0xC2, 0xF5)]


def check_ids(ids: Collection[int]) -> None:
    if not ids:
        raise TokwrightError("the vocabulary is empty")
    if min(ids) < 0 or max(ids) >= MAX_ID:
        raise TokwrightError(f"token ids must be between 0 and the limit of {MAX_ID - 1:,}")


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tokens: list[bytes]
    """By id; empty where an id is unused. A word marker (`▁`, no `##`) is a leading space."""
    model_ids: Array
    """The model's own entries, without tokens added on top."""
    added: Mapping[int, str]
    """Tokens that are matched in the text before the model runs, special or not."""
    special: frozenset[int]
    unknown: int | None
    byte_fallback: frozenset[int]
    """The `<0xNN>` tokens."""

    @classmethod
    def build(
        cls,
        ids: Collection[int],
        tokens: Iterable[bytes],
        added: Mapping[int, str],
        special: Collection[int],
        unknown: int | None = None,
        byte_fallback: Mapping[int, bytes] | None = None,
    ) -> Self:
        own = np.fromiter(ids, np.int64, len(ids))
        by_id = np.full(max(own.max(), *added, 0) + 1, b"", object)
        by_id[own] = np.fromiter(tokens, object, len(own))
        for token_id, text in added.items():
            if token_id in special or not by_id[token_id]:
                by_id[token_id] = text.encode()
        for token_id, token in (byte_fallback or {}).items():
            by_id[token_id] = token
        own.sort()
        own = own[np.diff(own, prepend=-1) > 0]
        fallback = frozenset(byte_fallback or ())
        return cls(by_id.tolist(), own, added, frozenset(special), unknown, fallback)

    @cached_property
    def size(self) -> int:
        """The number of ids in use, added tokens included."""
        return len(self.model_ids) + int(
            np.isin(list(self.added), self.model_ids, invert=True).sum()
        )

    @cached_property
    def packed(self) -> Ragged:
        return Ragged.of_bytes(self.tokens)

    @cached_property
    def ordinary_ids(self) -> Array:
        """The model's entries that stand for text: all but special tokens and the unknown token."""
        unknown = [] if self.unknown is None else [self.unknown]
        return self.model_ids[np.isin(self.model_ids, [*self.special, *unknown], invert=True)]

    @cached_property
    def text_ids(self) -> Array:
        """The ordinary ids, and the added tokens that are matched in any text."""
        added = self.added.keys() - self.special - {self.unknown}
        return np.union1d(self.ordinary_ids, np.fromiter(added, np.int64))

    def has(self, token_id: int) -> bool:
        """Whether some token has this id."""
        in_range = 0 <= token_id < len(self.tokens)
        return in_range and (bool(self.tokens[token_id]) or token_id in self.model_ids)
