"""Counted pre-tokens as the tokens of a BPE that `train` has learned."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from tokwright.core.interner import Interner
from tokwright.core.ragged import Array, Ragged, offsets_of, padded
from tokwright.corpus.pretokens import PretokenCounts
from tokwright.corpus.workers import Workers, cores
from tokwright.tokenizer.base import Tokenizer

_BATCH_BYTES = 1 << 20


def encode(tokenizer: Tokenizer, texts: Ragged, workers: Workers) -> Ragged:
    """The model's ids for each text.

    No merge reaches over a space after a byte that no token has before a space. The texts are cut
    there, so that each distinct word of a long phrase is encoded only once.
    """
    packed = tokenizer.vocabulary.packed
    inner_spaces = packed.values == ord(" ")
    inner_spaces[packed.offsets[:-1][packed.lengths > 0]] = False
    parts_from_a_space = np.ones(256, np.bool_)
    parts_from_a_space[packed.values[np.flatnonzero(inner_spaces) - 1]] = False

    known, numbers, lengths = Interner(), [], []
    for batch in _batches(texts):
        opens = np.zeros(len(batch.values) + 1, np.bool_)
        opens[1:-1] = (batch.values[1:] == ord(" ")) & parts_from_a_space[batch.values[:-1]]
        opens[batch.offsets] = True
        edges = np.flatnonzero(opens)
        numbers.append(known.add(padded(batch.values), edges[:-1], edges[1:]))
        lengths.append(np.diff(np.searchsorted(edges, batch.offsets)))
    segment = workers.counting(tokenizer).encoder.segment
    with ThreadPoolExecutor(min(workers.jobs or cores(), cores())) as pool:
        ids = end_to_end(list(pool.map(segment, _batches(known.texts))))
    words = (Ragged(x, offsets_of(n)) for x, n in zip(numbers, lengths, strict=True))
    return end_to_end([batch.expand(ids) for batch in words])


def group_tokens(counts: PretokenCounts, lengths: Array) -> dict[str, int]:
    """Each group's number of tokens, given that of each pre-token."""
    return {name: int(lengths[x.rows] @ x.counts) + x.added for name, x in counts.groups.items()}


def end_to_end(parts: list[Ragged]) -> Ragged:
    if len(parts) == 1:
        return parts[0]
    lengths = np.concatenate([part.lengths for part in parts])
    return Ragged(np.concatenate([part.values for part in parts]), offsets_of(lengths))


def _batches(texts: Ragged) -> Iterator[Ragged]:
    marks = np.arange(_BATCH_BYTES, len(texts.values), _BATCH_BYTES)
    stops = sorted({*np.searchsorted(texts.offsets, marks).tolist(), len(texts)})
    return (texts.rows(first, stop) for first, stop in pairwise([0, *stops]))
