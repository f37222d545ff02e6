"""The Unicode script of every code point."""

from functools import cache

import numpy as np
from fontTools.unicodedata import Blocks, Scripts, script_name

from tokwright.core.ragged import Array
from tokwright.core.unicode import CODE_POINTS

# Digits, punctuation, emoji, shared marks and stray bytes.
NO_SCRIPT = ("Common", "Inherited", "Unknown")


@cache
def script_table() -> tuple[list[str], Array]:
    """The scripts' names, and each code point's script as an index into them.

    A shared sign goes to the script whose block it is in, as the danda does to Devanagari.
    """
    codes, of_range = np.unique(Scripts.VALUES, return_inverse=True)
    names = [script_name(code) for code in codes]
    table = np.repeat(of_range.astype(np.int16), np.diff([*Scripts.RANGES, CODE_POINTS]))
    shared = [names.index("Common"), names.index("Inherited")]
    for name, first, stop in zip(Blocks.VALUES, Blocks.RANGES, Blocks.RANGES[1:], strict=False):
        if name in names:
            block = table[first:stop]
            block[np.isin(block, shared)] = names.index(name)
    return names, table
