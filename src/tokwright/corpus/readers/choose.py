"""Which reader a file gets: by its name, or by how it starts where the name says nothing."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import IO

from xopen import xopen

from tokwright.core.errors import TokwrightError
from tokwright.core.files import COMPRESSED
from tokwright.corpus.kinds import ARROW, JSON_LINES, TEXT, File
from tokwright.corpus.readers import Block, Reading
from tokwright.corpus.readers.conllu import read_conllu
from tokwright.corpus.readers.delimited import header_delimiter, read_delimited
from tokwright.corpus.readers.json_file import (
    json_head,
    looks_like_json,
    read_json,
    starts_with_records,
)
from tokwright.corpus.readers.lines import (
    Piece,
    decoded_pieces,
    raw_pieces,
    read_lines,
    read_whole,
)
from tokwright.corpus.readers.records import Records
from tokwright.corpus.readers.refusals import checked_head
from tokwright.corpus.readers.tmx import read_tmx


def read_file(file: File, raw: IO[bytes], reading: Reading) -> Iterator[Block]:
    records, suffix = Records(reading, file.name), file.suffix
    if suffix in {".parquet", *ARROW} and reading.documents != "file":
        from tokwright.corpus.readers.arrow import read_arrow, read_parquet

        yield from (read_arrow if suffix in ARROW else read_parquet)(raw, records)
        return
    if file.path.suffix.lower() in COMPRESSED and raw.seekable():
        checked_head(raw)
    with xopen(raw, "rb", threads=0) as opened:
        pieces = decoded_pieces(opened, reading.encoding)
        if reading.documents == "file":
            yield from read_whole(pieces)
        elif suffix == ".tmx" and codecs.lookup(reading.encoding).name == "utf-8":
            yield from read_tmx(raw_pieces(opened), None)
        elif suffix == ".tmx":
            yield from read_tmx((piece.data for piece in pieces), "utf-8")
        elif suffix == ".conllu":
            yield from read_conllu(pieces)
        elif suffix in (".csv", ".tsv"):
            yield from read_delimited(pieces, records, tabs=suffix == ".tsv")
        elif suffix in JSON_LINES or (suffix == ".json" and not file.is_source):
            yield from read_json(pieces, records, by_line=suffix in JSON_LINES)
        elif reading.documents == "line":
            yield from read_lines(pieces)
        else:
            yield from _read_by_content(file, pieces, records)


def _read_by_content(file: File, pieces: Iterator[Piece], records: Records) -> Iterator[Block]:
    reading, first = records.reading, next(pieces, Piece(1, b""))
    head, pieces = json_head(chain([first], pieces))
    # Excel gives its tab-delimited export the suffix .txt.
    may_be_a_table = not file.is_source and file.suffix != ".log"
    if may_be_a_table and (delimiter := header_delimiter(first.data, reading)):
        yield from _or_as_text(read_delimited(pieces, records, tabs=delimiter == "\t"), file)
        return
    if not head:
        is_json = False
    elif file.is_source:
        is_json = file.suffix == ".json" and starts_with_records(head, reading)
    elif file.suffix in TEXT and not reading.field_option:
        is_json = file.suffix != ".log" and starts_with_records(head, reading)
    else:
        is_json = looks_like_json(head)
    if is_json:
        yield from _or_as_text(read_json(pieces, records), file)
    else:
        yield from read_whole(pieces) if file.is_source else read_lines(pieces)


def _or_as_text(blocks: Iterator[Block], file: File) -> Iterator[Block]:
    """The format was told from how the file starts, so an error says how to overrule that."""
    try:
        yield from blocks
    except TokwrightError as error:
        as_text = f"pass --documents {'file' if file.is_source else 'line'} if it is plain text"
        advice = f"{error.advice}, or {as_text}" if error.advice else as_text
        raise type(error)(error.fault, advice) from None
