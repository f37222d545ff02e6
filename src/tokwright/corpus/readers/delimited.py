"""CSV and TSV: finding the header, then the rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from tokwright.core.errors import TokwrightError, blame
from tokwright.corpus import readers
from tokwright.corpus.chats import CHAT_FIELDS
from tokwright.corpus.documents import MAX_DOCUMENT_BYTES
from tokwright.corpus.readers import Block, Reading
from tokwright.corpus.readers.lines import Piece, line_blocks
from tokwright.corpus.readers.records import Records, has_text
from tokwright.corpus.readers.tsv_quotes import as_quoted

MAX_ROWS_ABOVE = 100
_MOST_ROWS = 512
_COMMENT = ("#", "//", "%")

# Short names with no space after a delimiter, which a sentence would have.
_NAME = r'"?(?:[\w#][\w .#-]{0,40}+)?+"?'
_ROW_OF_NAMES = re.compile(rf"{_NAME}([\t,;]){_NAME}(?:\1{_NAME})*+\r?")
_START_BYTES = 4096


class _Header(NamedTuple):
    row: int
    delimiter: str
    names: list[str]

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


def header_delimiter(start: bytes, reading: Reading) -> str | None:
    """If a text starts with a table's header that has the wanted fields, what separates them."""
    start = start[:_START_BYTES]
    # Only a spreadsheet's export has titles above its header, and that has tabs.
    top = start.split(b"\n", 8 if b"\t" in start else 1)[:-1]
    lines = [line.decode(errors="ignore") for line in top]
    names = next(filter(None, map(_ROW_OF_NAMES.fullmatch, lines)), None)
    if names is None:
        return None
    with suppress(csv.Error):  # Some line above is no row.
        header = _find_header(lines, reading, names[1])
        if header and header.width > 1 and has_text(reading, dict.fromkeys(header.names)):
            return header.delimiter if _ROW_OF_NAMES.fullmatch(lines[header.row]) else None
    return None


def read_delimited(pieces: Iterable[Piece], records: Records, tabs: bool) -> Iterator[Block]:
    """`tabs` says that the file's name promises them. The header shows what it really has."""
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    texts, top = (block.decode() for _, block in line_blocks(pieces)), list[str]()
    rest = io.StringIO()
    while len(top) <= MAX_ROWS_ABOVE and (text := next(texts, None)) is not None:
        rest = io.StringIO(text, newline="")
        top += islice(rest, MAX_ROWS_ABOVE + 1 - len(top))
    header = _find_header(top, records.reading, "\t,;" if tabs else ",;\t")
    if header is None:
        return
    with blame(f"line {header.row + 1}"):
        wanted = [header.names.index(name) for name in records.columns_among(header.names)]

    line = top[header.row]
    body: Iterator[str] = chain(["".join(top[header.row + 1 :]) + rest.read()], texts)
    if header.delimiter == "\t" and not line.lstrip("\t").startswith('"'):
        body = as_quoted(body, len(header.names), named_csv=not tabs)
    rows = csv.reader(
        chain.from_iterable(io.StringIO(text, newline="") for text in body),
        delimiter=header.delimiter,
        strict=True,
        skipinitialspace=f"{header.delimiter} " in line,
    )
    width, first, last = len(header.names), wanted[0], max(wanted)
    batch, numbers, size = list[list[str] | None](), list[int](), 0
    try:
        for row in rows:
            if not any(row) or (len(row) < width and "".join(row).isspace()):
                batch.append(None)
            elif len(row) <= last or any(row[width:]):
                raise csv.Error(f"{len(row)} fields, but the header has {width}")
            else:
                batch.append(row)
                size += len(row[first])
            numbers.append(header.row + 1 + rows.line_num)
            if size > readers.BLOCK_BYTES or len(batch) == _MOST_ROWS:
                yield from _blocks(batch, numbers, header.names, wanted, records)
                batch, numbers, size = [], [], 0
    except csv.Error as error:
        kind = "TSV" if header.delimiter == "\t" else "CSV"
        raise TokwrightError(
            f"line {header.row + 1 + rows.line_num}: bad {kind}: {error}"
        ) from None
    yield from _blocks(batch, numbers, header.names, wanted, records)


def _blocks(
    rows: list[list[str] | None],
    lines: list[int],
    names: list[str],
    wanted: list[int],
    records: Records,
) -> Iterator[Block]:
    columns = [[row[at] if row else None for row in rows] for at in wanted]
    if records.holds_chats(columns[0]) or not set(records.paths) <= set(names):
        values = (dict(zip(names, row, strict=False)) if row else None for row in rows)
        return records.of_values(zip(lines, values, strict=True), "line")
    if records.reading.group_field:
        return records.of_columns(columns[:-1], [group and group.strip() for group in columns[-1]])
    return records.of_columns(columns)


def _find_header(lines: list[str], reading: Reading, delimiters: str) -> _Header | None:
    """The first row that names the wanted fields, if only titles and comments are above it.

    Failing that, it is the row that looks most like a header, so that the error can list it.
    """
    readings = [
        [_Header(row, d, _names(line, d, reading)) for row, line in enumerate(lines)]
        for d in delimiters
    ]
    comments = {row for row, line in enumerate(lines) if line.lstrip('" ').startswith(_COMMENT)}
    blanks = {row for row, x in enumerate(lines) if not x.removeprefix("sep=").strip(',;"\t\r\n ')}
    fitting = [
        header
        for rows in readings
        for header in rows
        if has_text(reading, dict.fromkeys(header.names))
        and _has_only_titles_above(header, rows, comments | blanks)
    ]
    if fitting:
        # A comment may list the columns, but a header may also start with a column named #.
        fitting = [header for header in fitting if header.row not in comments] or fitting
        # A title may be the one word "Text".
        near = [x for x in fitting if x.row <= min(header.row for header in fitting) + 2]
        return min(near, key=lambda header: (header.width == 1, header.row))
    others = [x for rows in readings for x in rows if x.row not in blanks]
    others = [x for x in others if x.row not in comments] or others
    first_rows = sorted({header.row for header in others})[:4]
    near_the_top = [header for header in others if header.row in first_rows]
    return max(near_the_top, key=lambda x: (x.width > 1, -x.row, x.width), default=None)


def _has_only_titles_above(header: _Header, rows: list[_Header], asides: set[int]) -> bool:
    """Otherwise it is a row of data in which some cell happens to say `text`."""
    above = [row for row in rows[: header.row] if row.row not in asides]
    if all(row.width < header.width for row in above):
        return True
    set_apart = header.row - 1 in asides and len(above) <= 5
    return set_apart or (header.width == 1 and len(above) == 1 and above[0].width == 1)


def _names(line: str, delimiter: str, reading: Reading) -> list[str]:
    """The column names. One that differs from a wanted field only in case becomes that field."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    names = [name.strip() for name in cells]
    fields = [*(reading.text_field or ("text", *CHAT_FIELDS)), reading.group_field]
    wanted = {field.casefold(): field for field in fields if field and field not in names}
    return [wanted.get(name.casefold(), name) for name in names]
