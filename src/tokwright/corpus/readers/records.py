"""From the records of any format to blocks of texts or of chats."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.unicode import well_formed
from tokwright.corpus import readers
from tokwright.corpus.chats import BESIDE_A_CHAT, CHAT_FIELDS, Chats, is_chat, without_nulls
from tokwright.corpus.documents import Documents
from tokwright.corpus.readers import Block, Reading
from tokwright.corpus.readers.fields import NoSuchField, Record, first_step, innermost, strings_at

Column = Sequence[str | None]


class _Document(NamedTuple):
    content: list[str] | bytes
    """Its strings, or a chat's JSON."""
    group: str | None
    number: int


def text_paths(reading: Reading, names: Collection[str]) -> tuple[str, ...]:
    """Where the text is in records that have these fields."""
    usual = next((name for name in ("text", *CHAT_FIELDS) if name in names), "text")
    return reading.text_field or (usual,)


def has_text(reading: Reading, record: object) -> bool:
    """Whether this is a record in which every path to the text starts."""
    if not isinstance(record, dict):
        return False
    return all(first_step(record, path) for path in text_paths(reading, record))


class Records:
    """Reads one source's records in order. The first of them shows where the text is."""

    def __init__(self, reading: Reading, name: str) -> None:
        self.reading, self.name = reading, name
        self.paths = reading.text_field
        self.from_table = False
        """Whether a null in a chat may be a field that only other messages have."""
        self._plain_field: str | None = None
        self._documents = 0

    def skip(self, documents: int) -> None:
        """Count documents that were read some other way, so that later ones get their places."""
        self._documents += documents

    def choose_fields(self, names: Collection[str]) -> None:
        self.paths = self.paths or text_paths(self.reading, names)
        if len(self.paths) == 1 and not self.reading.group_field and not self.holds_chats([]):
            self._plain_field = self.paths[0]

    def columns_among(self, names: list[str], paths: Iterable[str] | None = None) -> list[str]:
        """The columns of a table that must be read: the text's, then the group's.

        An error lists `paths`, if the table has nested fields to offer.
        """
        self.choose_fields(names)
        wanted = [(path, "--text-field") for path in self.paths]
        if self.reading.group_field:
            wanted.append((self.reading.group_field, "--group-field"))
        columns = []
        for path, option in wanted:
            if not (step := first_step(names, path)):
                raise NoSuchField.of(path, paths or names, option)
            if names.count(step[0]) > 1:
                raise TokwrightError(f"two fields are named {step[0]!r}")
            columns.append(step[0])
        return columns

    def holds_chats(self, values: Iterable[Any]) -> bool:
        """Whether these values of the text's field are chats, by the first that is not empty."""
        if len(self.paths) > 1:
            return False
        if not self.reading.text_field and self.paths != ("text",):
            return True
        first = next(filter(None, values), None)
        # What is called `text` is text, even if it quotes a chat.
        return is_chat(first) and not (self.paths == ("text",) and isinstance(first, str))

    def of_documents(self, documents: Documents) -> Block:
        """For a reader that has found the documents itself, with no group."""
        self._documents += len(documents)
        return Block(documents, from_fields=True)

    def of_columns(
        self, columns: Sequence[Column], groups: Sequence[str | None] | None = None
    ) -> Iterator[Block]:
        """The quick way, for fields that hold plain strings. A row with no group is left out."""
        if groups is None:
            yield self.of_documents(_documents_of(columns))
            return
        for group, rows in _rows_by_group(groups).items():
            documents = _documents_of([[column[row] for row in rows] for column in columns])
            yield Block(documents, group, self._documents + np.array(rows), True)
        self._documents += len(groups)

    def of_values(self, values: Iterable[tuple[int, Any]], unit: str) -> Iterator[Block]:
        """From records, strings or lists of messages, each with its number as a `unit`."""
        batch, size = list[_Document](), 0
        for number, value in values:
            try:
                for document in self._plain(value, number) or self._documents_in(value, number):
                    batch.append(document)
                    content = document.content
                    size += 64 + (len(content) if type(content) is bytes else _length(content))
                    if size > readers.BLOCK_BYTES:
                        yield from self._blocks(batch, unit)
                        batch, size = [], 0
            except (TokwrightError, RecursionError):
                with blame(f"{unit} {number}"):
                    raise
        yield from self._blocks(batch, unit)

    def _plain(self, value: Any, number: int) -> list[_Document] | None:
        """The commonest record, with one string in one field, needs no search."""
        if self._plain_field is None or type(value) is not dict:
            return None
        text = value.get(self._plain_field)
        if type(text) is not str or text.startswith("["):
            return None
        return [_Document([text], None, number)]

    def _documents_in(self, value: Any, number: int) -> Iterator[_Document]:
        if value is None:
            yield _Document([], None, number)
        elif isinstance(value, str) and not self.reading.field_option:
            yield _Document([value], None, number)
        elif isinstance(value, dict) or (is_chat(value) and self.reading.field_option):
            self.choose_fields(value if isinstance(value, dict) else ())
            for record, paths, group, above in innermost(
                value, self.paths, self.reading.group_field
            ):
                if record is None:
                    yield _Document([], None if group is None else self._group(group), number)
                else:
                    yield _Document(self._content(record, paths, above), self._group(group), number)
        elif is_chat(value):
            yield _Document(_as_json({"messages": value}), None, number)
        elif isinstance(value, str):
            raise TokwrightError(
                "it is a string, which has no fields", f"leave out {self.reading.field_option}"
            )
        else:
            raise TokwrightError(f"it is {type(value).__name__}, not a text, a record or a chat")

    def _content(self, record: Record, paths: Sequence[str], above: str) -> list[str] | bytes:
        value = record.get(paths[0])
        if value is not None and self.holds_chats([value] if isinstance(value, str | list) else []):
            return self._chat(value, record) if value else []
        if isinstance(value, list) and all(path in record for path in paths):
            # A prompt and its completion are one conversation.
            parts = [record[path] for path in paths if record[path]]
            if parts and all(isinstance(part, list) and is_chat(part) for part in parts):
                return self._chat(list(chain.from_iterable(parts)), record)
        return [text for path in paths for text in strings_at(record, path, above)]

    def _chat(self, messages: Any, record: Record) -> bytes:
        chat = {"messages": messages} | {key: record[key] for key in BESIDE_A_CHAT if key in record}
        return _as_json(without_nulls(chat) if self.from_table else chat)

    def _group(self, value: Any) -> str | None:
        if self.reading.group_field is None:
            return None
        if not isinstance(value, str | int):
            raise TokwrightError(f"the field {self.reading.group_field!r} does not name a group")
        return well_formed(str(value))

    def _blocks(self, batch: list[_Document], unit: str) -> Iterator[Block]:
        by_group: Iterable[tuple[str | None, list[int]]] = [(None, list(range(len(batch))))]
        if self.reading.group_field:
            by_group = _rows_by_group([document.group for document in batch]).items()
        for group, members in by_group:
            for are_chats, rows in _runs_of_one_kind(batch, members):
                contents: list[Any] = [batch[row].content for row in rows]
                if are_chats:
                    spans = Documents.of_utf8([content or b"" for content in contents])
                    numbers = np.array([batch[row].number for row in rows])
                    documents: Documents = Chats.of_records(
                        spans, "messages", f"{self.name}: {unit}", numbers
                    )
                else:
                    documents = Documents.of_several(contents)
                yield Block(documents, group, self._documents + np.array(rows), True)
        self._documents += len(batch)


def _runs_of_one_kind(batch: list[_Document], rows: list[int]) -> Iterator[tuple[bool, list[int]]]:
    """Chats and texts go in blocks of their own. An empty document goes with its neighbours."""
    are_chats = False

    def kind(row: int) -> bool:
        nonlocal are_chats
        if content := batch[row].content:
            are_chats = isinstance(content, bytes)
        return are_chats

    return ((chats, list(run)) for chats, run in groupby(rows, kind))


def _rows_by_group(groups: Sequence[str | None]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        if group is not None:
            rows[group].append(row)
    return rows


def _documents_of(columns: Sequence[Column]) -> Documents:
    strings = columns[0] if len(columns) == 1 else chain.from_iterable(zip(*columns, strict=True))
    flat = Documents.of([text or "" for text in strings])
    if len(columns) == 1:
        return flat
    return flat.grouped(np.arange(0, len(flat) + 1, len(columns)))


def _length(strings: Any) -> int:
    return sum(map(len, strings))


def _as_json(record: Record) -> bytes:
    try:
        return msgspec.json.encode(record, enc_hook=str)
    except UnicodeError:
        # Escapes can hold a lone surrogate, which UTF-8 cannot.
        return json.dumps(record, default=str).encode()
