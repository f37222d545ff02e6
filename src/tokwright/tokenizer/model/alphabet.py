"""GPT-2's byte alphabet: one printable character for each byte."""

from collections.abc import Collection

import numpy as np

from tokwright.core.ragged import Ragged, offsets_of
from tokwright.core.unicode import code_points

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]

ALPHABET = "".join(chr(256 + _SHIFTED.index(b) if b in _SHIFTED else b) for b in range(256))

_BYTE_OF = np.full(256 + len(_SHIFTED) + 1, -1, np.int16)
_BYTE_OF[code_points(ALPHABET)] = np.arange(256)


def spell(token: bytes) -> str:
    return token.decode("latin-1").translate(ALPHABET)


def unspell(spellings: Collection[str]) -> list[bytes]:
    """The bytes of each spelling. One with a character outside the alphabet stands for itself."""
    values = _BYTE_OF[np.minimum(code_points("".join(spellings)), len(_BYTE_OF) - 1)]
    offsets = offsets_of(np.fromiter(map(len, spellings), np.int64, len(spellings)))
    tokens = Ragged(values.astype(np.uint8), offsets).to_bytes()
    if len(foreign := np.flatnonzero(values < 0)):
        listed = list(spellings)
        for row in set((np.searchsorted(offsets, foreign, side="right") - 1).tolist()):
            tokens[row] = listed[row].encode()
    return tokens
