"""Telling one state of tokwright's code from another, which the version number alone cannot."""

from functools import cache
from pathlib import Path

from tokwright.core.hashing import sha256

PACKAGE = Path(__file__).parents[1]


@cache
def source_digest() -> str:
    """The same for every copy of this code, wherever it is and however its lines end."""
    files = sorted(PACKAGE.rglob("*.py"), key=Path.as_posix)
    sources = (path.read_bytes().replace(b"\r\n", b"\n") for path in files)
    return sha256(b"\0".join(sources))
