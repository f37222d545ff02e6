"""From a file's bytes to text: in pieces, as lines, or whole."""

import codecs
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np

from tokwright.core.errors import TokwrightError, describe
from tokwright.core.unicode import well_formed
from tokwright.corpus import readers
from tokwright.corpus.documents import MAX_DOCUMENT_BYTES, TOO_LONG, Documents
from tokwright.corpus.readers import Block
from tokwright.corpus.readers.refusals import HEAD_BYTES, refuse_non_text

# UTF-8 is decoded only to check it, which is quickest in parts that fit the processor's cache.
_CHECKED_BYTES = 32 << 10


class Piece(NamedTuple):
    """The next part of a file, less its BOM. It may end anywhere."""

    line: int
    """The number of the line in which it starts."""
    data: bytes
    """As UTF-8. Its last character may end in the next piece."""


def raw_pieces(file: IO[bytes]) -> Iterator[bytes]:
    data = file.read(max(readers.BLOCK_BYTES, HEAD_BYTES))
    refuse_non_text(data)
    while data:
        yield data
        data = file.read(readers.BLOCK_BYTES)


def decoded_pieces(file: IO[bytes], encoding: str) -> Iterator[Piece]:
    name = codecs.lookup(encoding).name
    decoder = codecs.getincrementaldecoder(name)()
    line, data, checked = 1, b"", 0
    try:
        for number, data in enumerate(raw_pieces(file)):
            if name == "utf-8":
                for checked in range(0, len(data), _CHECKED_BYTES):
                    decoder.decode(data[checked : checked + _CHECKED_BYTES])
                checked = 0
            else:
                data = well_formed(decoder.decode(data)).encode()
            yield Piece(line, data if number else data.removeprefix(codecs.BOM_UTF8))
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        decoder.decode(b"", final=True)
    except TokwrightError:
        raise
    except UnicodeDecodeError as error:
        line += data[:checked].count(b"\n") + error.object[: error.start].count(b"\n")
        problem = f"byte 0x{error.object[error.start]:02X} is not valid {name}"
        raise TokwrightError(f"line {line}: {problem}; name its encoding with --encoding") from None
    except Exception as error:
        raise TokwrightError(
            f"damaged or cut short after line {line - 1}: {describe(error)}"
        ) from error


def line_blocks(pieces: Iterable[Piece]) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines as valid UTF-8, each with the number of its first line."""
    first_line, partial, held = 1, list[bytes](), 0
    for line, data in pieces:
        first_line, end = line, data.rfind(b"\n") + 1
        if held + (data.find(b"\n") if end else len(data)) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(f"line {line}: {TOO_LONG}")
        if end:
            yield line, b"".join([*partial, memoryview(data)[:end]])
            partial, held = [], 0
        partial.append(data[end:])
        held += len(data) - end
    if held:
        yield first_line + data.count(b"\n"), b"".join(partial)


def read_lines(pieces: Iterable[Piece]) -> Iterator[Block]:
    for first_line, block in line_blocks(pieces):
        if first_line == 1 and b"\n" not in block and b"\r" in block[:-1]:
            raise TokwrightError(
                "it has carriage returns but no line feed: save it with LF or CRLF line ends, "
                "or pass --documents file if it is one document"
            )
        yield Block(Documents.of_lines(block))


def read_whole(pieces: Iterable[Piece]) -> Iterator[Block]:
    content = bytearray()
    for piece in pieces:
        content += piece.data
        if len(content) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(TOO_LONG)
    yield Block(Documents.of_utf8([bytes(content)]))
