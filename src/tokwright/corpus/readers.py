"""Streaming the documents of one file: lines, whole files, JSONL, CSV and Parquet."""

import codecs
import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import regex
from xopen import xopen

from tokwright.core.errors import TokwrightError, blame, describe, one_of
from tokwright.core.files import plain_name
from tokwright.core.unicode import well_formed
from tokwright.corpus.chats import CHAT_FIELDS, Chats
from tokwright.corpus.documents import MAX_DOCUMENT_BYTES, TOO_LONG, Documents
from tokwright.corpus.sources import SOURCE_CODE

BLOCK_BYTES = 2 << 20
_ABOVE_THE_HEADER = regex.compile(r"(sep=)?[,;\s]*")

# A block of documents, with the group that `--group-field` gives it.
Block = tuple[str | None, Documents]
Record = tuple[str, str | None]


@dataclass(frozen=True)
class Reading:
    documents: str = "auto"
    text_field: str = "text"
    group_field: str | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        one_of("--documents", self.documents, ("auto", "line", "file"))
        with blame("--encoding"):
            "".encode(codecs.lookup(self.encoding).name)

    @property
    def fields(self) -> list[str]:
        return [self.text_field, *filter(None, [self.group_field])]


def read_file(path: Path, raw: IO[bytes], reading: Reading) -> Iterator[Block]:
    suffix = plain_name(path).suffix.lower()
    whole = reading.documents == "file"
    if suffix == ".parquet" and not whole:
        yield from group_records(_parquet_records(raw, reading))
        return
    with xopen(raw, "rb", threads=0) as file:
        blocks = _line_blocks(file, reading.encoding)
        if whole or (suffix in SOURCE_CODE - {".json"} and reading.documents == "auto"):
            yield None, _whole(blocks)
        elif suffix in (".csv", ".tsv"):
            yield from group_records(_csv_records(blocks, reading))
        elif suffix in (".jsonl", ".ndjson"):
            yield from _jsonl(path, blocks, reading)
        elif suffix == ".json" or path.name == "-":
            yield from _read_by_content(blocks, reading, whole=suffix == ".json")
        else:
            yield from _lines(blocks)


def group_records(records: Iterable[Record]) -> Iterator[Block]:
    texts: dict[str | None, list[str]] = defaultdict(list)
    size = 0
    for text, group in records:
        texts[group].append(text)
        size += len(text) + 16
        if size > BLOCK_BYTES:
            yield from ((group, Documents.of(members)) for group, members in texts.items())
            texts, size = defaultdict(list), 0
    yield from ((group, Documents.of(members)) for group, members in texts.items())


def _line_blocks(file: IO[bytes], encoding: str) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines as valid UTF-8, each with the number of its first line."""
    name = codecs.lookup(encoding).name
    decoder = codecs.getincrementaldecoder(name)()
    line, partial = 1, list[bytes]()

    def join(*last: bytes) -> bytes:
        block = b"".join([*partial, *last])
        return block.removeprefix(codecs.BOM_UTF8) if line == 1 else block

    while True:
        try:
            data = file.read(BLOCK_BYTES)
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].count(b"\n")
            problem = f"byte 0x{error.object[error.start]:02X} is not valid {name}"
            raise TokwrightError(
                f"line {line}: {problem}; name its encoding with --encoding"
            ) from None
        except Exception as error:
            raise TokwrightError(
                f"damaged or cut short after line {line - 1}: {describe(error)}"
            ) from error
        if not data:
            break
        data = data if name == "utf-8" else well_formed(text).encode()
        end = data.rfind(b"\n") + 1
        if sum(map(len, partial)) + (data.find(b"\n") if end else len(data)) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(f"line {line}: {TOO_LONG}")
        if end:
            yield line, join(data[:end])
            line, partial = line + data.count(b"\n"), []
        partial.append(data[end:])
    if rest := join():
        yield line, rest


def _lines(blocks: Iterable[tuple[int, bytes]]) -> Iterator[Block]:
    for first_line, block in blocks:
        if first_line == 1 and b"\n" not in block and b"\r" in block[:-1]:
            raise TokwrightError(
                "it has carriage returns but no line feed: save it with LF or CRLF line ends, "
                "or pass --documents file if it is one document"
            )
        yield None, Documents.of_lines(block)


def _all_of(blocks: Iterable[tuple[int, bytes]]) -> bytes:
    content = bytearray()
    for _, block in blocks:
        content += block
        if len(content) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(TOO_LONG)
    return bytes(content)


def _whole(blocks: Iterable[tuple[int, bytes]]) -> Documents:
    return Documents.of([_all_of(blocks).decode()])


def _read_by_content(
    blocks: Iterator[tuple[int, bytes]], reading: Reading, whole: bool
) -> Iterator[Block]:
    """Standard input and `.json` files hold records if they start with one."""
    first = next(blocks, (1, b""))
    blocks = chain([first], blocks)

    def holds_text(value: Any) -> bool:
        return isinstance(value, dict) and (
            reading.text_field in value or reading.fields != ["text"]
        )

    line, _, rest = first[1].strip().partition(b"\n")
    value = _json_or_none(line)
    if reading.documents == "auto" and (holds_text(value) or (rest and isinstance(value, dict))):
        yield from group_records(_jsonl_records(blocks, reading))
    elif whole and reading.documents == "auto":
        listed = _json_or_none(content := _all_of(blocks))
        if isinstance(listed, list) and listed and holds_text(listed[0]):
            records = (_record(x, reading, f"record {i}") for i, x in enumerate(listed, 1))
            yield from group_records(records)
        else:
            yield None, Documents.of([content.decode()])
    else:
        yield from _lines(blocks)


def _json_or_none(data: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(data.decode())


def _jsonl(path: Path, blocks: Iterator[tuple[int, bytes]], reading: Reading) -> Iterator[Block]:
    first = next(blocks, (1, b""))
    record, blocks = _json_or_none(first[1].strip().partition(b"\n")[0]), chain([first], blocks)
    names = [name for name in ("text", *CHAT_FIELDS) if isinstance(record, dict) and name in record]
    if reading.fields != ["text"] or not names or names[0] == "text":
        yield from group_records(_jsonl_records(blocks, reading))
        return
    for line, block in blocks:
        spans = Documents.of_lines(block)
        numbers = line + np.arange(len(spans))
        yield None, Chats.of_records(spans, names[0], f"{path}: line", numbers)


def _jsonl_records(blocks: Iterable[tuple[int, bytes]], reading: Reading) -> Iterator[Record]:
    names = dict(zip(("text", "group"), reading.fields, strict=False))
    shape = msgspec.defstruct("Record", [(name, str) for name in names], rename=names, gc=False)
    decoder = msgspec.json.Decoder(shape)
    for first_line, block in blocks:
        try:
            records: list[Any] = decoder.decode_lines(block)
        except (msgspec.MsgspecError, RecursionError):
            # The standard parser accepts lone surrogates and NaN, and lets us name a bad line.
            for number, line in enumerate(block.split(b"\n"), first_line):
                if line.strip():
                    with blame(f"line {number} is not valid JSON"):
                        value = json.loads(line)
                    yield _record(value, reading, f"line {number}")
        else:
            yield from [(x.text, x.group if reading.group_field else None) for x in records]


def _record(value: Any, reading: Reading, place: str) -> Record:
    if not isinstance(value, dict):
        raise TokwrightError(f"{place} is not a JSON object")
    with blame(place):
        _require(reading, list(value))
    return _checked(value[reading.text_field], value.get(reading.group_field), reading, place)


def _checked(text: Any, group: Any, reading: Reading, place: str) -> Record:
    if not isinstance(text, str | None):
        raise TokwrightError(f"{place}: the field {reading.text_field!r} is not text")
    if reading.group_field and not isinstance(group, str | int):
        raise TokwrightError(f"{place}: the field {reading.group_field!r} does not name a group")
    return text or "", well_formed(str(group)) if reading.group_field else None


def _require(reading: Reading, present: list[str]) -> None:
    for option, name in zip(("--text-field", "--group-field"), reading.fields, strict=False):
        if present.count(name) > 1:
            raise TokwrightError(f"two fields are named {name!r}")
        if name not in present:
            found = ", ".join(map(repr, present[:12]))[:200] or "none"
            raise TokwrightError(f"no field {name!r} (found {found}); choose one with {option}")


def _csv_records(blocks: Iterable[tuple[int, bytes]], reading: Reading) -> Iterator[Record]:
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    lines = chain.from_iterable(io.StringIO(block.decode(), newline="") for _, block in blocks)
    above = 0
    while (top := next(lines, None)) is not None and _ABOVE_THE_HEADER.fullmatch(top):
        above += 1
    if top is None:
        return
    # Spreadsheets save with commas, semicolons or tabs: the header shows which.
    headers = {d: _header(top, d, reading) for d in ",;\t"}
    delimiter = next((d for d in headers if reading.text_field in headers[d]), ",")
    header = headers[delimiter]
    with blame(f"line {above + 1}"):
        _require(reading, header)
    text_at, group_at = header.index(reading.fields[0]), header.index(reading.fields[-1])
    rows = csv.reader(
        lines, delimiter=delimiter, strict=True, skipinitialspace=f"{delimiter} " in top
    )
    try:
        for row in rows:
            if not any(row) or (len(row) < len(header) and "".join(row).isspace()):
                yield from [] if reading.group_field else [("", None)]
            elif len(row) <= max(text_at, group_at) or any(row[len(header) :]):
                raise csv.Error(f"{len(row)} fields, but the header has {len(header)}")
            else:
                yield row[text_at], row[group_at].strip() if reading.group_field else None
    except csv.Error as error:
        raise TokwrightError(f"line {above + 1 + rows.line_num}: bad CSV: {error}") from None


def _header(line: str, delimiter: str, reading: Reading) -> list[str]:
    """The column names. One that differs from a wanted field only in case becomes that field."""
    names = [
        name.strip()
        for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]
    wanted = {field.casefold(): field for field in reading.fields if field not in names}
    return [wanted.get(name.casefold(), name) for name in names]


def _parquet_records(raw: IO[bytes], reading: Reading) -> Iterator[Record]:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(raw, buffer_size=BLOCK_BYTES, pre_buffer=False)
    _require(reading, file.schema_arrow.names)
    number = 0
    for batch in file.iter_batches(batch_size=1024, columns=reading.fields, use_threads=False):
        columns = [batch[name].to_pylist() for name in reading.fields]
        for text, group in zip(columns[0], columns[-1], strict=True):
            number += 1
            if type(text) is str and not reading.group_field:
                yield text, None
            else:
                yield _checked(text, group, reading, f"row {number}")
