"""GPT-2's byte alphabet: one printable character for each byte."""

from collections.abc import Collection

import numpy as np

from tokwright.core.ragged import Array, Ragged, offsets_of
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
    offsets = offsets_of(np.fromiter(map(len, spellings), np.int64, len(spellings)))
    rows, in_alphabet = unspell_points(Ragged(code_points("".join(spellings)), offsets))
    tokens = rows.to_bytes()
    if not in_alphabet.all():
        listed = list(spellings)
        for row in np.flatnonzero(~in_alphabet).tolist():
            tokens[row] = listed[row].encode()
    return tokens


def unspell_points(spellings: Ragged) -> tuple[Ragged, Array]:
    """The bytes of each row of code points, and whether it is all in the alphabet."""
    values, offsets = _BYTE_OF[np.minimum(spellings.values, len(_BYTE_OF) - 1)], spellings.offsets
    in_alphabet = np.ones(len(spellings), np.bool_)
    in_alphabet[np.searchsorted(offsets, np.flatnonzero(values < 0), side="right") - 1] = False
    return Ragged(values.astype(np.uint8), offsets), in_alphabet
