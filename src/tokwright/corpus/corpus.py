"""A corpus as a stream of shards, each a bounded run of one group's documents."""

import copy
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Array
from tokwright.corpus.chats import Chats
from tokwright.corpus.documents import Documents
from tokwright.corpus.readers import Block, Reading, Record, group_records, read_file
from tokwright.corpus.sources import STDIN, find_sources

SHARD_BYTES = 56 << 20
_LEAST_SHARD_BYTES = 1 << 20
_SMALL_BLOCK_BYTES = 128 << 10
SAMPLE = Path(__file__).parent / "sample"
_ABOUT_THE_SAMPLE = "The corpus is the small, model-written built-in sample: see --corpus."


@dataclass(eq=False)
class Shard:
    group: str
    blocks: list[Documents] = field(default_factory=list)
    block_numbers: list[Array] = field(default_factory=list)
    block_positions: list[Array] = field(default_factory=list)
    size: int = 0
    file_bytes: int = 0
    """How much input was read for it, for the progress bar."""

    @property
    def numbers(self) -> Array:
        """Each document's number in its group, from 0."""
        return np.concatenate(self.block_numbers)

    @property
    def positions(self) -> Array:
        """Each document's place among all the lines or records read, with the empty ones."""
        return np.concatenate(self.block_positions)

    def append(self, block: Documents, numbers: Array, positions: Array) -> None:
        # Each block costs a few calls, which adds up over many small files.
        if self.blocks and _are_small_texts(self.blocks[-1], block):
            block = self.blocks.pop() + block
            numbers = np.append(self.block_numbers.pop(), numbers)
            positions = np.append(self.block_positions.pop(), positions)
        self.blocks.append(block)
        self.block_numbers.append(numbers)
        self.block_positions.append(positions)

    def split(self, blocks: int) -> tuple["Shard", "Shard"]:
        return self._part(slice(blocks)), self._part(slice(blocks, None))

    def _part(self, part: slice) -> "Shard":
        numbers, positions = self.block_numbers[part], self.block_positions[part]
        return Shard(self.group, self.blocks[part], numbers, positions)

    def strings(self) -> list[str]:
        """Every string of every document."""
        return [text for block in self.blocks for text in block.strings()]

    def texts(self) -> list[str]:
        """Each document for a person to read."""
        return [text for block in self.blocks for text in block.texts()]


def _are_small_texts(first: Documents, second: Documents) -> bool:
    if isinstance(first, Chats) or isinstance(second, Chats):
        return False
    return len(first.data) + len(second.data) < _SMALL_BLOCK_BYTES


class Corpus:
    """`corpus` is a path, several, `{label: texts or path}`, or None for the built-in sample."""

    def __init__(self, corpus: Any = None, *, parallel: bool = False, **reading: Any) -> None:
        self.built_in = corpus is None
        self.parallel = parallel or self.built_in
        self.reading = Reading(**reading)
        self.probes: set[str] = set()
        """Groups that are neither parallel nor part of any fairness figure."""
        if self.built_in:
            probes = {f"probe:{path.stem}": path for path in sorted(SAMPLE.glob("probes/*.jsonl"))}
            corpus = {path.stem: path for path in sorted(SAMPLE.glob("parallel/*.txt"))} | probes
            self.reading, self.probes = Reading(), set(probes)
        sources = find_sources(corpus)
        if not sources.groups:
            raise TokwrightError("the corpus is empty")
        self._sources, self._skipped = sources.groups, sources.skipped
        self._places: dict[str, int] = {}
        self._filled: dict[str, int] = {}
        self._last_filled: dict[str, int] = {}
        self._keeps_chats = False

    def with_conversations(self) -> Self:
        """The same corpus, but its chats come as `Chats` and not as their messages' text."""
        corpus = copy.copy(self)
        corpus._keeps_chats = True
        return corpus

    @property
    def files(self) -> list[Path]:
        return [Path(path) for s in self._sources.values() if _is_files(s) for path in s]

    @property
    def total_bytes(self) -> int | None:
        sizes = [_size(source) for source in self._sources.values()]
        return sum(sizes) if all(sizes) else None

    @property
    def groups(self) -> list[str]:
        """The groups that have text, in the order given. Known once the shards are read."""
        order = self._places if self.reading.group_field else self._sources
        return [group for group in order if self._filled.get(group)]

    def documents(self, group: str) -> int:
        """In parallel text an empty line holds its place, so all groups have the same count."""
        if not self.parallel or group in self.probes:
            return self._filled[group]
        return max(last for name, last in self._last_filled.items() if name not in self.probes)

    def notes(self) -> list[str]:
        """What was left out or is missing. Complete once the shards are read."""
        groups = set(self.groups)
        lists = {
            "Skipped, not corpus files": self._skipped,
            "Left out, no text": [group for group in self._places if group not in groups],
            "Some parallel documents are empty in": [
                group for group in self.groups if self._filled[group] < self.documents(group)
            ],
        }
        return [_ABOUT_THE_SAMPLE] * self.built_in + [
            f"{what}: {', '.join(names[:20])}"
            + (f" and {len(names) - 20} more." if names[20:] else ".")
            for what, names in lists.items()
            if names
        ]

    def conventions(self) -> dict[str, Any]:
        return {"built_in_sample": self.built_in, "parallel": self.parallel, **vars(self.reading)}

    def shards(self, workers: int = 1) -> Iterator[Shard]:
        """Large shards repeat the most, but a small corpus is split so that each worker has one."""
        share = (self.total_bytes or SHARD_BYTES * workers) // workers
        limit = min(SHARD_BYTES, max(share, _LEAST_SHARD_BYTES))
        self._places, self._filled, self._last_filled = {}, defaultdict(int), {}
        waiting: dict[str, Shard] = {}
        held = 0
        by_field = self.reading.group_field is not None
        # Largest first, so that the cores finish together. Groups from a field keep file order.
        for label in sorted(
            self._sources, key=lambda x: 0 if by_field else -_size(self._sources[x])
        ):
            if not by_field:
                self._places[label] = 0
            for (named, block), file_bytes in self._blocks(label):
                group = label if named is None else named
                if isinstance(block, Chats) and not self._keeps_chats:
                    block = block.message_texts()
                shard = waiting.setdefault(group, Shard(group))
                self._append(shard, block)
                shard.file_bytes += file_bytes
                held += len(block.data)
                if held >= limit:
                    largest = waiting.pop(max(waiting, key=lambda x: waiting[x].size))
                    held -= largest.size
                    yield from [largest] if largest.blocks else []
            if not by_field:
                yield from (shard for shard in waiting.values() if shard.blocks)
                waiting, held = {}, 0
        yield from (shard for shard in waiting.values() if shard.blocks)
        self._check()

    def _append(self, shard: Shard, block: Documents) -> None:
        group, rows = shard.group, np.flatnonzero(block.sizes)
        first = self._places.get(group, 0)
        self._places[group] = first + len(block)
        shard.size += len(block.data)
        if len(rows):
            numbers = first + rows if self.parallel else self._filled[group] + np.arange(len(rows))
            self._filled[group] += len(rows)
            self._last_filled[group] = first + int(rows[-1]) + 1
            shard.append(block.take(rows), numbers, first + rows)

    def _blocks(self, label: str) -> Iterator[tuple[Block, int]]:
        source = self._sources[label]
        if not _is_files(source):
            yield from ((block, 0) for block in group_records(_records_of(source, label)))
            return
        for path in map(Path, source):
            with (
                blame("standard input" if path == STDIN else path),
                nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as raw,
            ):
                done = 0
                for block in read_file(path, raw, self.reading):
                    if self.reading.group_field and block[0] is None:
                        raise TokwrightError("--group-field needs JSONL, CSV or Parquet")
                    position = raw.tell() if not raw.closed and raw.seekable() else done
                    yield block, position - done
                    done = position

    def _check(self) -> None:
        if not self.groups:
            names = list(map(str, self.files))
            raise TokwrightError(
                f"{', '.join((names or list(self._sources))[:3])}: there is no text"
            )
        if not self.parallel:
            return
        counts = {g: self._last_filled.get(g, 0) for g in self._places if g not in self.probes}
        longest = max(counts, key=counts.__getitem__)
        for group, count in counts.items():
            if self._places[group] < counts[longest] or not count:
                raise TokwrightError(
                    f"--parallel needs equal counts, but {longest} has {counts[longest]:,} "
                    f"documents and {group} has {count:,}"
                )


def _is_files(source: Iterable[Any]) -> bool:
    return isinstance(source, list) and bool(source) and isinstance(source[0], os.PathLike)


def _size(source: Iterable[Any]) -> int:
    files = filter(Path.is_file, source) if _is_files(source) else ()
    return sum(path.stat().st_size for path in files)


def _records_of(texts: Iterable[Any], label: str) -> Iterator[Record]:
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise TokwrightError(f"{label}: document {number} is {type(text).__name__}, not str")
        yield text, None
