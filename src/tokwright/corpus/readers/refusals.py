"""Files that only hold or stand for a corpus, known by their first bytes."""

import re
from typing import IO

from tokwright.core.errors import TokwrightError

HEAD_BYTES = 512
_UNPACK = "unpack it, and name the folder"
_NOT_TEXT = [
    (
        rb"(?:\xef\xbb\xbf)?version https://git-lfs\.github\.com/spec/v1\r?\n",
        "a Git LFS pointer, not the data",
        "fetch the data with `git lfs pull`",
    ),
    (rb"(?s:.{257})ustar(?:\0|  \0)", "a tar archive", _UNPACK),
    (rb"PK\x03\x04(?s:.{26})(?:\[Content_Types\]|_rels/|docProps/|xl/|word/|mimetype)",
     "an office document", "export it as CSV or plain text"),
    (rb"PK(?:\x03\x04|\x05\x06)", "a zip archive", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07", "an archive", _UNPACK),
    (rb"%PDF-\d", "a PDF document", "export it as plain text"),
    (rb"SQLite format 3\0", "a database", "export a table as CSV or JSON lines"),
]  # fmt: skip
_TABLES = [
    (rb"PAR1\x15", "Parquet", ".parquet"),
    (rb"ARROW1\0\0|\xff\xff\xff\xff(?s:..)\0\0", "Arrow", ".arrow"),
]

# One quick look clears nearly every file.
_ANY = re.compile(b"|".join(pattern for pattern, _, _ in [*_NOT_TEXT, *_TABLES]))


def checked_head(raw: IO[bytes]) -> bytes:
    """The first bytes of a file that is about to be parsed or decompressed."""
    head = raw.read(HEAD_BYTES)
    _refuse_containers(head)
    raw.seek(0)
    return head


def _refuse_containers(head: bytes) -> None:
    for pattern, what, advice in _NOT_TEXT:
        if re.match(pattern, head):
            raise TokwrightError(f"it is {what}", advice)


def refuse_non_text(head: bytes) -> None:
    """For a file that is about to be decoded."""
    if not _ANY.match(head):
        return
    _refuse_containers(head)
    for pattern, what, suffix in _TABLES:
        if re.match(pattern, head):
            raise TokwrightError(
                f"it is {what}, not text",
                f"name an uncompressed file that ends in {suffix}, without --documents file",
            )
