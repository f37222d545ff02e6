"""A corpus as a stream of shards, each a bounded run of one group's documents."""

import copy
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array
from tokwright.corpus.chats import Chats
from tokwright.corpus.documents import Documents
from tokwright.corpus.parallel import Alignment, is_filled
from tokwright.corpus.readers import Reading
from tokwright.corpus.sources import find_sources
from tokwright.corpus.stream import Run, Stream

SHARD_BYTES = 28 << 20
_LEAST_SHARD_BYTES = 1 << 20
_SMALL_BLOCK_BYTES, _MOST_SMALL_BLOCKS = 64 << 10, 32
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
    _small_blocks: int = 0

    @property
    def numbers(self) -> Array:
        """Each document's number in its group, from 0."""
        return np.concatenate(self.block_numbers)

    @property
    def positions(self) -> Array:
        """Each document's place among all the lines or records read, with the empty ones."""
        return np.concatenate(self.block_positions)

    def append(self, block: Documents, numbers: Array, positions: Array) -> None:
        is_small = len(block.data) < _SMALL_BLOCK_BYTES and not isinstance(block, Chats)
        if not is_small or self._small_blocks == _MOST_SMALL_BLOCKS:
            self.packed()
        self._small_blocks += is_small
        self.blocks.append(block)
        self.block_numbers.append(numbers)
        self.block_positions.append(positions)

    def packed(self) -> Self:
        """Join the small blocks at its end. Each costs a few calls, which adds up over files."""
        count, self._small_blocks = self._small_blocks, 0
        if count > 1:
            self.blocks[-count:] = [Documents.joined(self.blocks[-count:])]
            for arrays in (self.block_numbers, self.block_positions):
                arrays[-count:] = [np.concatenate(arrays[-count:])]
        return self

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


class Corpus:
    """`corpus` is a path, several, texts, `{label: texts or path}`, or None for the sample."""

    def __init__(self, corpus: Any = None, *, parallel: bool = False, **reading: Any) -> None:
        self.built_in = corpus is None
        self.parallel = parallel or self.built_in
        self.reading = Reading.of(**reading)
        self.probes: set[str] = set()
        """Groups that are neither parallel nor part of any fairness figure."""
        if self.built_in:
            probes = {f"probe:{path.stem}": path for path in sorted(SAMPLE.glob("probes/*.jsonl"))}
            corpus = {path.stem: path for path in sorted(SAMPLE.glob("parallel/*.txt"))} | probes
            self.reading, self.probes = Reading(), set(probes)
        sources = find_sources(corpus)
        if not sources.labels:
            raise TokwrightError("the corpus is empty")
        self._begun: Iterator[Shard] | None = None
        self.alignment: Alignment | None = None
        """Of parallel text: which documents every group has. Known once shards are read."""
        self._stream = Stream(sources, self.reading)
        self._counts: dict[str, int] = {}
        self._text_bytes, self._has_chats = 0, False

    def with_conversations(self) -> Self:
        """The same corpus, but its chats come as `Chats` and not as their messages' text."""
        corpus = copy.copy(self)
        corpus._stream = Stream(self._stream.sources, self.reading, keeps_chats=True)
        corpus.alignment = None
        return corpus

    @property
    def files(self) -> list[Path]:
        return [file.path for files in self._stream.sources.files.values() for file in files]

    @property
    def total_bytes(self) -> int | None:
        """None unless the corpus is all regular files, which can be read more than once."""
        sizes = self._stream.sizes.values()
        return None if None in sizes else sum(filter(None, sizes))

    @property
    def groups(self) -> list[str]:
        """The groups that have text, in the order given. Known once the shards are read."""
        return [group for group in self._stream.groups if self._counts.get(group)]

    def documents(self, group: str) -> int:
        """How many the shards hold. In parallel text that is the same for every group."""
        return self._counts[group]

    def notes(self) -> list[str]:
        """What was left out or is missing. Complete once the shards are read."""
        stream, notes = self._stream, [_ABOUT_THE_SAMPLE] if self.built_in else []
        if skipped := list(map(str, [*stream.sources.skipped, *stream.fieldless])):
            notes.append(
                f"Skipped, not corpus files: {_first_of(skipped)}. "
                "To include one, name it with a --corpus of its own."
            )
        if empty := [group for group in stream.groups if not self._counts.get(group)]:
            notes.append(f"Left out, no text: {_first_of(empty)}.")
        if stream.plain:
            notes.append(f"Read as plain text, as they have no fields: {_first_of(stream.plain)}.")
        if self.alignment and self.alignment.missing:
            notes.append(self.alignment.note())
        return notes

    def conventions(self) -> dict[str, Any]:
        paths = self.reading.text_field or ("text",)
        text_field = {"text_field": list(paths) if paths[1:] else paths[0]}
        reading = vars(self.reading) | text_field
        return {"built_in_sample": self.built_in, "parallel": self.parallel, **reading}

    def size(self) -> dict[str, int | None]:
        """What the shards held, whatever files it came in. A chat kept whole has no size."""
        text_bytes = None if self._has_chats else self._text_bytes
        return {"corpus_documents": sum(self._counts.values()), "corpus_bytes": text_bytes}

    def has_at_least(self, size: int, workers: int = 1) -> bool:
        """Whether there are this many bytes. A stream is read that far, and kept for `shards`."""
        if (total := self.total_bytes) is not None:
            return total >= size
        shards, read = self.shards(workers), list[Shard]()
        while sum(shard.size for shard in read) < size and (shard := next(shards, None)):
            read.append(shard)
        self._begun = chain(read, shards)
        return sum(shard.size for shard in read) >= size

    def shards(self, workers: int = 1) -> Iterator[Shard]:
        begun, self._begun = self._begun, None
        return self._read(workers) if begun is None else begun

    def _read(self, workers: int) -> Iterator[Shard]:
        """Large shards repeat the most, but a small corpus is split so that each worker has one."""
        share = (self.total_bytes or SHARD_BYTES * workers) // workers
        limit = min(SHARD_BYTES, max(share, _LEAST_SHARD_BYTES))
        self._counts, self._text_bytes = defaultdict(int), 0
        places: dict[str, int] = defaultdict(int)
        waiting: dict[str, Shard] = {}
        held = 0
        for run in self._aligned_runs() if self.parallel else self._stream.runs():
            if run is None:
                yield from (shard.packed() for shard in waiting.values() if shard.blocks)
                waiting, held = {}, 0
                continue
            shard = waiting.setdefault(run.group, Shard(run.group))
            self._append(shard, run, places[run.group])
            places[run.group] += len(run.documents)
            held += len(run.documents.data)
            if held >= limit:
                largest = waiting.pop(max(waiting, key=lambda x: waiting[x].size))
                held -= largest.size
                yield from [largest.packed()] if largest.blocks else []
        yield from (shard.packed() for shard in waiting.values() if shard.blocks)
        if not self.groups:
            names = list(map(str, self.files)) or self._stream.sources.labels
            raise TokwrightError(f"{', '.join(names[:3])}: there is no text")

    def _append(self, shard: Shard, run: Run, first_place: int) -> None:
        """Add the run's documents that count. In parallel text, their numbers are their places."""
        block, group, sizes = run.documents, run.group, run.documents.sizes
        if self.alignment and group not in self.probes:
            rows = np.flatnonzero(self.alignment.is_shared[first_place : first_place + len(block)])
        else:
            rows = (sizes > 0).nonzero()[0]
        shard.size += len(block.data)
        shard.file_bytes += run.file_bytes
        if len(rows):
            first = self._counts[group]
            numbers = first_place + rows if self.parallel else np.arange(first, first + len(rows))
            self._counts[group] += len(rows)
            positions = run.positions
            if len(rows) < len(block):
                block, positions, sizes = block.take(rows), positions[rows], sizes[rows]
            self._text_bytes += int(sizes.sum())
            self._has_chats |= isinstance(block, Chats)
            shard.append(block, numbers, positions)

    def _aligned_runs(self) -> Iterator[Run | None]:
        """No document can be given out until every group is known to have it, so this reads twice.

        A small corpus, or one that can be read only once, is kept for the second time.
        """
        size = self.total_bytes
        if self.alignment and size is not None:
            yield from self._stream.runs()
            return
        with ExitStack() as stack:
            kept = None
            if size is None or size < SHARD_BYTES:
                kept = stack.enter_context(SpooledTemporaryFile(2 * SHARD_BYTES))
            filled: dict[str, list[Array]] = defaultdict(list)
            for run in self._stream.runs():
                if run is not None:
                    filled[run.group].append(is_filled(run.documents))
                if kept is not None:
                    pickle.dump(run, kept, protocol=5)
            groups = [group for group in self._stream.groups if group not in self.probes]
            rows = {x: np.concatenate([np.empty(0, np.bool_), *filled[x]]) for x in groups}
            self.alignment = Alignment.of(rows) if rows else None
            yield from self._stream.runs() if kept is None else _unpickled(kept)


def _unpickled(file: IO[bytes]) -> Iterator[Run | None]:
    """What this process has just written to a file of its own."""
    file.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(file)


def _first_of(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if names[20:] else "")
