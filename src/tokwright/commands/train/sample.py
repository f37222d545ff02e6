"""A seeded sample of a corpus, taken while the corpus is read for something else."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tokwright.commands.train.corpus import TrainingCorpus
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.corpus.corpus import Corpus, Shard
from tokwright.corpus.documents import Documents

_SHARD_BYTES = 8 << 20


@dataclass(eq=False)
class _Group:
    """Each string draws a random key, and the sample is the strings with the lowest keys."""

    random: "np.random.Generator"
    seen: int = 0
    """The bytes of all its strings so far."""
    limit: float = 1.0
    """The lowest key that was dropped."""
    blocks: list[tuple[Ragged, Array]] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return sum(len(strings.values) for strings, _ in self.blocks)

    def add(self, block: Documents) -> int:
        """Returns how many bytes it kept."""
        keys = self.random.random(len(block.starts))
        self.seen += int((block.stops - block.starts).sum())
        rows = np.flatnonzero(keys < self.limit)
        # The even rows are the strings, and the odd rows are what lies between them.
        edges = np.stack([block.starts[rows], block.stops[rows]], axis=1).ravel()
        strings = Ragged(block.data, edges.astype(np.int64)).take(2 * np.arange(len(rows)))
        self.blocks.append((strings, keys[rows]))
        return len(strings.values)

    def shrink(self, size: float) -> None:
        """Keep strings, by key, until they reach this many bytes."""
        keys = np.concatenate([keys for _, keys in self.blocks])
        order = np.argsort(keys)
        sizes = np.concatenate([strings.lengths for strings, _ in self.blocks])[order]
        enough = int(np.searchsorted(np.cumsum(sizes), size)) + 1
        if enough < len(keys):
            self.limit = keys[order[enough]]
            self.blocks = [
                (strings.take(rows), keys[rows])
                for strings, keys in self.blocks
                if len(rows := np.flatnonzero(keys < self.limit))
            ]


class Sampled(TrainingCorpus):
    """A corpus that keeps about `budget` bytes of what is read from it, or all if that fits.

    The groups share the budget equally, and what a small group does not need goes to the others.
    The sample depends on the text and the seed alone, not on how the text is cut into shards.
    """

    def __init__(self, corpus: Any, budget: float, seed: int, **options: Any) -> None:
        super().__init__(corpus, **options)
        self._budget, self._seed = budget, seed
        self._samples: dict[str, _Group] = {}
        self._replays = False

    def unaligned(self) -> Self:
        whole = super().unaligned()
        whole._samples = {}
        return whole

    def sample(self) -> Corpus:
        """What was kept, as a corpus of its own. Ask once the shards are read."""
        sample = copy.copy(self)
        sample._replays = True
        return sample

    def sizes(self) -> dict[str, tuple[int, int]]:
        """For each group, its bytes in the sample and in all."""
        return {name: (group.kept, group.seen) for name, group in self._samples.items()}

    def _read(self, workers: int) -> Iterator[Shard]:
        return self._replay() if self._replays else self._keep_some(super()._read(workers))

    def _keep_some(self, shards: Iterator[Shard]) -> Iterator[Shard]:
        added = 0
        for shard in shards:
            if shard.group not in self._samples:
                self._samples[shard.group] = _Group(np.random.default_rng(self._seed))
            added += sum(map(self._samples[shard.group].add, shard.blocks))
            if added > self._budget / 2:
                self._shrink()
                added = 0
            yield shard
        self._shrink()

    def _shrink(self) -> None:
        """A group's share only ever falls, so no string is dropped that the end would want."""
        left = self._budget
        groups = sorted(self._samples.values(), key=lambda group: group.seen)
        for done, group in enumerate(groups):
            share = left / (len(groups) - done)
            if group.seen > share:
                group.shrink(share)
            left -= min(group.seen, share)

    def _replay(self) -> Iterator[Shard]:
        scale = (self.total_bytes or 1) / max(sum(x.kept for x in self._samples.values()), 1)
        for name, group in self._samples.items():
            shard = Shard(name)
            for strings, _ in group.blocks:
                if shard.size > _SHARD_BYTES:
                    yield shard
                    shard = Shard(name)
                offsets, numbers = strings.offsets, np.arange(len(strings))
                block = Documents(padded(strings.values), offsets[:-1], offsets[1:])
                shard.append(block, numbers, numbers)
                shard.size += len(strings.values)
                # The progress bar measures against the whole corpus, if its size is known.
                shard.file_bytes = int(shard.size * scale) if self.total_bytes else shard.size
            yield shard
