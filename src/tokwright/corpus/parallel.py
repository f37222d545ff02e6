"""Parallel text: which documents every group has.

Only those are measured. Cost, premium, the worst group and Gini each weigh all the groups at once,
so they hold only if the content is the same in all.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array
from tokwright.corpus.documents import Documents

_LONGEST_BLANK_BYTES = 16


@dataclass(frozen=True, eq=False)
class Alignment:
    is_shared: Array
    """For each place, whether every group has a document there."""
    total: int
    """How many places have a document in any group."""
    missing: dict[str, int]
    """How many of those a group lacks, for each that lacks some, the sparsest first."""

    @classmethod
    def of(cls, filled: Mapping[str, Array]) -> Self:
        """From whether each group has text at each of its places."""
        counts = {group: len(np.trim_zeros(row, "b")) for group, row in filled.items()}
        longest = max(counts, key=counts.__getitem__)
        length = counts[longest]
        in_all, in_any = np.ones(length, np.bool_), np.zeros(length, np.bool_)
        for group, row in filled.items():
            if len(row) < length or (length and not counts[group]):
                raise TokwrightError(
                    f"--parallel needs equal counts, but {longest} has {length:,} "
                    f"documents and {group} has {counts[group]:,}"
                )
            in_all &= row[:length]
            in_any |= row[:length]
        total = int(in_any.sum())
        lacking = {group: total - int(row.sum()) for group, row in filled.items()}
        order = sorted(lacking, key=lambda group: -lacking[group])
        alignment = cls(in_all, total, {group: lacking[group] for group in order if lacking[group]})
        if total and not alignment.shared:
            raise TokwrightError(
                f"--parallel finds no document that every group has: {alignment._gaps()}",
                "leave out the sparsest groups",
            )
        return alignment

    @property
    def shared(self) -> int:
        return int(self.is_shared.sum())

    def note(self) -> str:
        return (
            f"Only the {self.shared:,} of {self.total:,} parallel documents that every group has "
            f"are used: {self._gaps()}."
        )

    def _gaps(self) -> str:
        gaps = [f"{group} lacks {count:,}" for group, count in self.missing.items()]
        return ", ".join(gaps[:5]) + (f", and {len(gaps) - 5} more lack some" if gaps[5:] else "")


def is_filled(block: Documents) -> Array:
    """Whether each document says something. A space or two stands for a missing translation."""
    sizes = block.sizes
    filled: Array = sizes > 0
    if len(short := np.flatnonzero(filled & (sizes <= _LONGEST_BLANK_BYTES))):
        filled[short] = [not text.isspace() for text in block.take(short).texts()]
    return filled
