"""Keeping glibc from holding on to freed memory. Elsewhere, these do nothing."""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def return_freed_memory() -> None:
    """A large tokenizer or shard leaves hundreds of megabytes of it."""
    _call("malloc_trim", 0)


def map_large_arrays() -> None:
    """Give a large array back as soon as it is freed, and keep the small ones for the next batch.

    This holds for the whole process, so only the command line asks for it.
    """
    _call("mallopt", _MMAP_THRESHOLD, 4 << 20)
    _call("mallopt", _TRIM_THRESHOLD, 32 << 20)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
