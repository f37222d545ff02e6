"""Where tokenizers cut one text differently. Ids are not compared."""

from functools import lru_cache

import numpy as np

from tokwright.core.ragged import Array, offsets_of
from tokwright.playground.cells import Cells

# A cut is one number: where its cell ends, and in the low bits the bytes from the cut to there.
_BYTE_BITS = 32
_NO_TOKEN, _NO_TEXT = (1 << _BYTE_BITS) - 1, (1 << _BYTE_BITS) - 2


@lru_cache(1)
def differences(all_cells: tuple[Cells, ...]) -> tuple[Array, Array]:
    """The starts and ends of the spans, between edges that all share, inside which cuts differ."""
    compared = [cells for cells in all_cells if not cells.prompt.rewritten]
    if len(compared) < 2:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    # A template may trim the message, so only what every model receives is compared.
    start = max(cells.message_span[0] for cells in compared)
    stop = min(cells.message_span[1] for cells in compared)
    edges, is_shared = _pooled([np.clip(cells.edges, start, stop) for cells in compared])
    shared = edges[is_shared]
    cuts, is_shared = _pooled([_cuts(cells, start, stop) for cells in compared])
    differing = np.unique(np.searchsorted(shared, cuts[~is_shared] >> _BYTE_BITS))
    return shared[differing - 1], shared[differing]


def _cuts(cells: Cells, start: int, stop: int) -> Array:
    """Where each token ends. A word marker is at a token's front, so it makes no difference."""
    own = cells.within(start, stop)
    edges = np.clip(cells.edges[own.start : own.stop + 1], start, stop)
    token_edges = cells.token_edges[own.start : own.stop + 1]
    counts, has_text = np.diff(token_edges), np.diff(edges) > 0
    ids = cells.reading.ids[token_edges[0] : token_edges[-1]]
    offsets = offsets_of(cells.reading.vocabulary.packed.lengths[ids])
    bytes_left = np.repeat(offsets[token_edges[1:] - token_edges[0]], counts) - offsets[1:]
    ends = edges[1:] << _BYTE_BITS
    return np.concatenate(
        [
            (np.repeat(ends, counts) | bytes_left)[np.repeat(has_text, counts)],
            ends[counts == 0] | _NO_TOKEN,
            (edges[1:][~has_text] + 1) << _BYTE_BITS | _NO_TEXT,
        ]
    )


def _pooled(arrays: list[Array]) -> tuple[Array, Array]:
    """Each value that occurs, and whether it is in every one of the arrays."""
    # Asking for counts makes NumPy sort, which here is many times quicker than its hash table.
    distinct = [np.unique(array, return_counts=True)[0] for array in arrays]
    values, counts = np.unique(np.concatenate(distinct), return_counts=True)
    return values, counts == len(arrays)
