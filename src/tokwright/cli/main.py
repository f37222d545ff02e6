"""The process: run a command, and turn the way it ended into an exit status."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from tokwright.cli.output import open_standard_streams
from tokwright.core.errors import TokwrightError, describe
from tokwright.core.memory import map_large_arrays

ERROR = 2
INTERRUPTED = 130


def main() -> NoReturn:
    # Our matrix products are tiny, and OpenBLAS's threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Vocabularies are many objects with no cycles, so collecting often would find nothing.
    gc.set_threshold(500_000)
    map_large_arrays()
    status = ERROR
    try:
        open_standard_streams()
        status = run(sys.argv[1:])
    finally:
        # Freeing large tokenizers takes a while, and after Ctrl-C workers may still be busy.
        os._exit(status)


def run(arguments: list[str]) -> int:
    """0 is success, 1 is "they differ" or "check failed", 2 is any error, and 130 is Ctrl-C."""
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        sys.stderr.flush()
    except BaseException as error:  # A Rust panic and a library's sys.exit are no Exception.
        if _is_interrupt(error):
            return INTERRUPTED
        with suppress(OSError):  # Standard error may be on the disk that is full.
            _report(error)
        return ERROR
    return status


def _dispatch(arguments: list[str]) -> int:
    # These are imported here so that a broken install is an error like any other.
    from cyclopts import CycloptsError

    from tokwright.cli.app import dispatch

    try:
        return dispatch(arguments)
    except CycloptsError as error:
        raise TokwrightError(str(error)) from None


def _is_interrupt(error: BaseException) -> bool:
    if isinstance(error, SystemExit):  # Cyclopts turns Ctrl-C into this.
        return error.code == INTERRUPTED
    return isinstance(error, KeyboardInterrupt)


def _report(error: BaseException) -> None:
    if os.environ.get("TOKWRIGHT_TRACEBACK") and _is_unexpected(error):
        import traceback

        traceback.print_exception(error)
    print(f"error: {_escaper()(_message(error))}", file=sys.stderr, flush=True)


def _is_unexpected(error: BaseException) -> bool:
    return not isinstance(error, TokwrightError | MemoryError | OSError)


def _message(error: BaseException) -> str:
    if _is_unexpected(error):
        return (
            f"unexpected {type(error).__name__}: {describe(error)}"
            " (set TOKWRIGHT_TRACEBACK=1 to see where)"
        )
    if isinstance(error, MemoryError):
        return "out of memory: try fewer tokenizers at once, or --jobs 1"
    if isinstance(error, OSError):
        return f"{error.filename}: {describe(error)}" if error.filename else describe(error)
    return str(error)


def _escaper() -> Callable[[str], str]:
    try:
        from tokwright.render.view import printable
    except ImportError:  # The error to report may be this very one.
        return ascii
    return printable
