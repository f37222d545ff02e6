"""One pass over a corpus's sources, as runs of one group's documents."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

import numpy as np

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Array
from tokwright.corpus.chats import Chats
from tokwright.corpus.documents import Documents
from tokwright.corpus.kinds import RECORDS, File
from tokwright.corpus.readers import Block, Reading
from tokwright.corpus.readers.choose import read_file
from tokwright.corpus.readers.fields import NoSuchField
from tokwright.corpus.readers.objects import read_object
from tokwright.corpus.sources import Sources


class Run(NamedTuple):
    group: str
    documents: Documents
    """With the empty ones, which hold their places."""
    positions: Array
    """Their places among all that was read for their label."""
    file_bytes: int


class Stream:
    def __init__(self, sources: Sources, reading: Reading, keeps_chats: bool = False) -> None:
        self.sources, self._reading, self._keeps_chats = sources, reading, keeps_chats
        self.plain: dict[str, None] = {}
        """The sources that `--text-field` does not apply to."""
        self.fieldless: dict[Path, None] = {}
        """The tables in a source tree that turned out to hold no text."""
        self._groups: dict[str, dict[str, None]] = {}
        self._met_fields = False

    @property
    def groups(self) -> list[str]:
        """All that have been met, even with no text, in the order given."""
        found = (self._groups.get(label, ()) for label in self.sources.labels)
        return list(dict.fromkeys(chain.from_iterable(found)))

    @cached_property
    def sizes(self) -> dict[str, int | None]:
        """Each label's bytes on disk, if it is all regular files."""
        sizes: dict[str, int | None] = dict.fromkeys(self.sources.labels)
        for label, files in self.sources.files.items():
            with suppress(OSError):  # Reading the file reports it.
                found = [file.path.stat() for file in files if not file.is_stdin]
                if len(found) == len(files) and all(S_ISREG(x.st_mode) for x in found):
                    sizes[label] = sum(x.st_size for x in found)
        return sizes

    def runs(self) -> Iterator[Run | None]:
        """None comes where all the groups so far are complete."""
        labels, by_field = self.sources.labels, self._reading.group_field is not None
        if not by_field:
            # Largest first, so that the cores finish together. Groups from a field keep file order.
            labels = sorted(labels, key=lambda label: -(self.sizes[label] or 0))
        for label in labels:
            met = self._groups[label] = {}
            for run in self._runs_of(label):
                met[run.group] = None
                yield run
            if not by_field:
                if not met and not self._is_all_skipped(label):
                    met[label] = None
                yield None
        if self.plain and not self._met_fields:
            raise self._has_no_fields(next(iter(self.plain)))

    def _is_all_skipped(self, label: str) -> bool:
        files = self.sources.files.get(label)
        return files is not None and all(file.path in self.fieldless for file in files)

    def _runs_of(self, label: str) -> Iterator[Run]:
        parts = [(label, self._blocks_of_object(label))]
        if label in self.sources.files:
            parts = [(file.name, self._blocks_of_file(file)) for file in self.sources.files[label]]
        end = 0
        for name, blocks in parts:
            start = end
            for block, file_bytes in blocks:
                documents = block.documents
                if not (count := len(documents)):
                    continue
                self._check_fields(name, block)
                if isinstance(documents, Chats) and not self._keeps_chats:
                    documents = documents.message_texts()
                rows = np.arange(end, end + count) if block.rows is None else block.rows + start
                end = max(end, int(rows[-1]) + 1)
                yield Run(self._group_of(block, label), documents, rows, file_bytes)

    def _group_of(self, block: Block, label: str) -> str:
        if block.group is None:
            return label
        # A label keeps the languages of one translation memory apart from another's.
        is_labelled = label in self.sources.given_labels and not self._reading.group_field
        return f"{label}/{block.group}" if is_labelled else block.group

    def _blocks_of_object(self, label: str) -> Iterator[tuple[Block, int]]:
        try:
            for block in read_object(self.sources.objects[label], self._reading, label):
                yield block, 0
        except TokwrightError:
            # Any other error is from the user's own iterator, and is theirs to catch.
            with blame(label):
                raise

    def _blocks_of_file(self, file: File) -> Iterator[tuple[Block, int]]:
        with (
            blame(file.name),
            nullcontext(sys.stdin.buffer) if file.is_stdin else file.path.open("rb") as raw,
        ):
            done, started = 0, False
            try:
                for block in read_file(file, raw, self._reading):
                    position = raw.tell() if not raw.closed and raw.seekable() else done
                    yield block, max(position - done, 0)
                    done, started = max(position, done), True
            except NoSuchField:
                if started or not file.in_source_tree or self._reading.field_option:
                    raise
                self.fieldless[file.path] = None

    def _check_fields(self, name: str, block: Block) -> None:
        """An option that names a field must have an effect, and the notes say where it has none."""
        self._met_fields |= block.from_fields
        if block.from_fields or not self._reading.field_option or not block.documents.sizes.any():
            return
        if self._reading.group_field or not self._may_have_fields:
            raise self._has_no_fields(name)
        self.plain[name] = None

    @cached_property
    def _may_have_fields(self) -> bool:
        files = list(chain.from_iterable(self.sources.files.values()))
        others = len(self.sources.labels) > 1 and (
            bool(self.sources.objects) or any(file.is_stdin for file in files)
        )
        return others or any(file.suffix in RECORDS for file in files)

    def _has_no_fields(self, name: str) -> TokwrightError:
        return TokwrightError(
            f"{name}: it has no fields, and {self._reading.field_option} needs records",
            "leave it out, or name a JSON, JSONL, CSV, TSV, Parquet or Arrow file",
        )
