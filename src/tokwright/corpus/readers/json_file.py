"""JSON in the shapes that datasets have, whichever of them the file's name promises."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from tokwright.core.errors import TokwrightError
from tokwright.corpus.chats import is_chat, parse_json
from tokwright.corpus.readers import Block, Reading
from tokwright.corpus.readers.fields import NoSuchField, Record, listed, paths_in
from tokwright.corpus.readers.json_stream import JsonStream
from tokwright.corpus.readers.jsonl import read_jsonl
from tokwright.corpus.readers.lines import Piece
from tokwright.corpus.readers.records import Records, has_text, text_paths

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STARTS_AS_DATA = re.compile(
    rf"\s*(?:(?:\[\s*){{0,2}}\{{\s*{_STRING}\s*:|\[\s*{_STRING}\s*(?:,\s*{_STRING}|\]\s*\Z))"
)
_FIRST_OF_SEVERAL_LINES = re.compile(r"\s*+(\{[^\n]*+)\n\s*+\S")
_BEFORE_THE_FIRST_RECORD = re.compile(r"\s*+(\[\s*+)?(?=\{)")


def json_head(pieces: Iterator[Piece]) -> tuple[str, Iterator[Piece]]:
    """The text that the file starts with, if that opens an array or an object, and all pieces."""
    first = next(pieces, Piece(1, b""))
    opens = first.data.lstrip().startswith((b"[", b"{"))
    return first.data.decode(errors="ignore") if opens else "", chain([first], pieces)


def looks_like_json(head: str) -> bool:
    """Whether the text starts as records or as a list of strings do. Prose never does."""
    return _STARTS_AS_DATA.match(head) is not None


def starts_with_records(head: str, reading: Reading) -> bool:
    """Whether the text starts as an array or as lines of records that have the wanted fields."""
    if before := _BEFORE_THE_FIRST_RECORD.match(head):
        with suppress(ValueError, RecursionError):
            record, end = json.JSONDecoder().raw_decode(head, before.end())
            follows = head[end : end + 100].lstrip().startswith("{")
            return has_text(reading, record) and bool(before[1] or follows)
    return False


def read_json(pieces: Iterator[Piece], records: Records, by_line: bool = False) -> Iterator[Block]:
    """`by_line` says that the file's name promises JSON lines."""
    head, pieces = json_head(pieces)
    if (first := _first_of_lines(head)) is not None:
        yield from read_jsonl(pieces, records, first)
        return
    stream = JsonStream(pieces)
    if stream.next_char() == "[":
        yield from records.of_values(enumerate(_array_items(stream, records), 1), "record")
        return
    values = _values(stream)
    start = list(islice(values, 2))
    if len(start) == 1 and isinstance(whole := start[0][1], dict):
        inside = _records_inside(whole, records.reading, by_line)
        if inside is not None:
            yield from records.of_values(enumerate(inside, 1), "record")
            return
    yield from records.of_values(chain(start, values), "line")


def _first_of_lines(head: str) -> Record | None:
    with suppress(ValueError, RecursionError):
        if lines := _FIRST_OF_SEVERAL_LINES.match(head):
            record: Record = parse_json(lines[1])
            return record
    return None


def _values(stream: JsonStream) -> Iterator[tuple[int, Any]]:
    """Values one after another, as `jq` prints them, each with its line."""
    while stream.next_char():
        yield stream.line, stream.value()


def _array_items(stream: JsonStream, records: Records) -> Iterator[Any]:
    """The items of one array or of several. An array of messages is itself one chat."""
    while char := stream.next_char():
        items = stream.items() if char == "[" else iter([stream.value()])
        start = list(islice(items, 1))
        if (
            is_chat(start)
            and not records.reading.field_option
            and not has_text(records.reading, start[0])
        ):
            yield [*start, *items]
        else:
            yield from chain(start, items)


def _records_inside(whole: Record, reading: Reading, by_line: bool) -> Iterable[Any] | None:
    """The records of a file that is one object. None if that object is itself the record."""
    if has_text(reading, whole):
        return None if by_line else _rows_of_columns(whole, reading)
    if whole and all(has_text(reading, value) for value in whole.values()):
        return whole.values()
    lists = {key: value for key, value in whole.items() if value and isinstance(value, list)}
    wrapping = [key for key, x in lists.items() if has_text(reading, x[0]) or is_chat(x[0])]
    if not (wrapping or reading.text_field) and len(whole) == 1:
        wrapping = [key for key, value in lists.items() if isinstance(value[0], str)]
    if len(wrapping) == 1:
        return lists[wrapping[0]]
    if wrapping:
        first = lists[wrapping[0]][0]
        path = text_paths(reading, first if isinstance(first, dict) else ())[0]
        raise TokwrightError(
            f"there are records under {listed(wrapping)}",
            f"choose one, as in --text-field {wrapping[0]}.{path}",
        )
    raise NoSuchField.of(
        next(x for x in text_paths(reading, whole) if x not in whole), paths_in(whole)
    )


def _rows_of_columns(whole: Record, reading: Reading) -> Iterable[Record] | None:
    """The rows of a table that was saved by column, as pandas does unless told otherwise."""
    names = [*text_paths(reading, whole), *filter(None, [reading.group_field])]
    columns = []
    for column in map(whole.get, names):
        if isinstance(column, dict) and column and all(map(str.isdecimal, column)):
            columns.append(list(column.values()))
        elif isinstance(column, list) and not any(isinstance(item, dict) for item in column):
            columns.append(column)
    if len(columns) < len(names) or len(set(map(len, columns))) > 1:
        return None
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
