"""Making the rows of a tensor follow a change of vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from tokwright.build.change import Change
from tokwright.build.weights.tensors import BLOCK_BYTES, FLOATS, Block, Outgoing, Tensor
from tokwright.core.ragged import Array


@dataclass(frozen=True, eq=False)
class RowPlan:
    sources: Array
    """For each new row, the old row that it copies, or -1 if it has to be made."""
    pieces: dict[int, list[int]]
    """For the row of a new token, the old rows of its pieces."""

    @classmethod
    def of(cls, change: Change, rows: int) -> Self:
        """Spare rows past the last token are used first, and go if the vocabulary shrinks."""
        shrinks = change.vocab_size < change.old_vocab_size
        spare = np.arange(change.vocab_size, 0 if shrinks else rows)
        sources = np.append(change.old_ids, spare)
        sources[sources >= rows] = -1
        pieces = {token.id: [i for i in token.old_ids if i < rows] for token in change.added}
        return cls(sources, pieces)

    def apply(self, tensor: Tensor, axis: int) -> Outgoing:
        """Any axis before `axis` has length 1, so the bytes of a token's row lie together."""
        old, new = tensor.shape[axis], len(self.sources)
        shape = (*tensor.shape[:axis], new, *tensor.shape[axis + 1 :])
        size = tensor.size // old * new
        return Outgoing(tensor.name, tensor.dtype, shape, size, lambda: self._blocks(tensor, old))

    def _blocks(self, tensor: Tensor, rows: int) -> Iterator[Block]:
        table = tensor.read().reshape(rows, -1)
        step = max(1, BLOCK_BYTES // max(1, table[0].nbytes))
        typical = None
        for first in range(0, len(self.sources), step):
            sources = self.sources[first : first + step]
            block = table[sources]
            for at in np.flatnonzero(sources < 0).tolist():
                if pieces := self.pieces.get(first + at):
                    block[at] = _blend(table[pieces], tensor.dtype)
                    continue
                # This id had no row and has no pieces, so it gets a row that favours nothing.
                if typical is None:
                    typical = _blend(table, tensor.dtype)
                block[at] = typical
            yield block.reshape(-1).view(np.uint8).data


def _blend(rows: Array, dtype: str) -> Array:
    """Integers, such as the experts that a token is routed to, have no mean: the first decides."""
    return rows.mean(axis=0, dtype=np.float64) if dtype in FLOATS else rows[0]
