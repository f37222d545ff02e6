"""Hashes: of content, for signatures and well-known files; and of numbers, for hash tables."""

import hashlib
from pathlib import Path

import numpy as np

from tokwright.core.jit import helper

_SHORT_DIGITS = 16


def sha256_bytes(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def sha256(data: bytes) -> str:
    return sha256_bytes(data).hex()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(data: bytes) -> str:
    """The start of the SHA-256, which is enough to look a file up in a table."""
    return sha256(data)[:_SHORT_DIGITS]


@helper
def scrambled(number: int) -> int:
    """44 bits that depend on all of the number. The product is unsigned, since the compiler takes
    it that a signed one never overflows."""
    return np.int64(np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(20))  # type: ignore[return-value]
