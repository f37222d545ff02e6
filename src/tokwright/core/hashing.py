"""Fingerprints of content, for signatures and for recognising well-known files."""

import hashlib

_SHORT_DIGITS = 16


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def short_hash(data: bytes) -> str:
    """The start of the SHA-256, which is enough to look a file up in a table."""
    return sha256(data)[:_SHORT_DIGITS]
