"""JSON lines: a record a line."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from tokwright.core.errors import TokwrightError, describe
from tokwright.corpus.chats import Chats, parse_json
from tokwright.corpus.documents import Documents
from tokwright.corpus.readers import Block
from tokwright.corpus.readers.fields import Record, listed
from tokwright.corpus.readers.lines import Piece, line_blocks
from tokwright.corpus.readers.records import Records


def read_jsonl(pieces: Iterable[Piece], records: Records, first: Record) -> Iterator[Block]:
    """`first` is the file's first record.

    Most blocks are read by a decoder that builds only the wanted fields. Any block that it
    cannot take is read again line by line, which finds nested text or names a bad line.
    """
    records.choose_fields(first)
    group = records.reading.group_field
    chats = records.holds_chats([first.get(records.paths[0])])
    if chats:
        decoder = _decoder({records.paths[0]: list[msgspec.Raw] | None})
    else:
        groups = {group: str | int} if group else {}
        decoder = _decoder(dict.fromkeys(records.paths, str | None) | groups)
    for line, data in line_blocks(pieces):
        blocks = None
        with suppress(msgspec.MsgspecError, RecursionError):
            if not chats:
                blocks = _texts(decoder.decode_lines(data), records)
            elif not group:
                blocks = _chats(decoder.decode_lines(data), records, line, data)
        yield from blocks or records.of_values(_values(data, line, first), "line")


def _decoder(types: dict[str, Any]) -> msgspec.json.Decoder[Any]:
    """It makes objects whose attributes f0, f1, ... are these fields."""
    names = {f"f{i}": name for i, name in enumerate(types)}
    fields = list(zip(names, types.values(), strict=True))
    return msgspec.json.Decoder(msgspec.defstruct("Record", fields, rename=names, gc=False))


def _texts(found: list[Any], records: Records) -> Iterable[Block] | None:
    def column(index: int) -> list[Any]:
        return list(map(attrgetter(f"f{index}"), found))

    columns, group = list(map(column, range(len(records.paths)))), records.reading.group_field
    if records.holds_chats(columns[0]) or group in records.paths:
        return None
    return records.of_columns(columns, list(map(str, column(len(columns)))) if group else None)


def _chats(found: list[Any], records: Records, line: int, data: bytes) -> list[Block] | None:
    """The lines themselves are the chats' JSON, so nothing is built."""
    lines = Documents.of_lines(data)
    rows = np.flatnonzero(lines.sizes)
    if len(rows) != len(found):
        return None
    spans = lines.take(rows)
    has_messages = np.array([bool(record.f0) for record in found], np.bool_)
    spans = replace(spans, stops=np.where(has_messages, spans.stops, spans.starts))
    chats = Chats.of_records(spans, records.paths[0], f"{records.name}: line", line + rows)
    return [records.of_documents(chats)]


def _values(data: bytes, first_line: int, first: Record) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(data.split(b"\n"), first_line):
        # Files that were joined with `cat` have a BOM wherever one of them starts.
        if line := line.removeprefix(codecs.BOM_UTF8).rstrip():
            try:
                value = parse_json(line)
            except (ValueError, RecursionError) as error:
                raise TokwrightError(
                    f"line {number} is not valid JSON: {describe(error)}; "
                    f"the fields found before it are {listed(first)}"
                ) from None
            yield number, value
