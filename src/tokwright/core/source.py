"""Telling one state of tokwright's code from another, which the version number alone cannot."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


@cache
def source_digest() -> str:
    """The same for every copy of this code, wherever it is and however its lines end."""
    files = sorted(PACKAGE.rglob("*.py"), key=Path.as_posix)
    sources = (path.read_bytes().replace(b"\r\n", b"\n") for path in files)
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
