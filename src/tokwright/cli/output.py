"""Printing a result, on streams that deliver all of it or raise an error."""

import io
import os
import sys
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from tokwright.commands.result import Result


def emit(result: "Result", format: str) -> None:
    """Print the result. Where a program will read it, also tell the user its notes."""
    from tokwright.render.view import printable

    if format in ("csv", "json"):
        for note in getattr(result, "notes", ()):
            print(printable(note), file=sys.stderr)
    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    sys.stdout.writelines(result._printed(format, color))
    sys.stdout.flush()


def open_standard_streams() -> None:
    """Replace this process's standard output and error, for whatever prints to them."""
    # Python gives None for a stream that was closed, as by `>&-`. Writing to a file opened for
    # reading fails, as a result with nowhere to go should. Messages may simply be unwanted.
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    sys.stdout = _reopened(sys.stdout, "utf-8", "strict")
    sys.stderr = _reopened(sys.stderr, sys.stderr.encoding, "backslashreplace")


def _reopened(stream: TextIO, encoding: str, errors: str) -> TextIO:
    if isinstance(stream, io.TextIOWrapper) and stream.isatty():
        stream.reconfigure(encoding=encoding, errors=errors)
        return stream
    # When a disk fills up, a write takes only part of its data. A buffered writer then tries the
    # rest and meets the error. Under PYTHONUNBUFFERED, Python has none and drops the rest unseen.
    buffer = io.BufferedWriter(_Outlet(os.dup(stream.fileno()), "w"))
    return io.TextIOWrapper(buffer, encoding, errors, line_buffering=True)


class _Outlet(io.FileIO):
    """A file or pipe whose reader may leave early, as `head` does, without changing the status."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)
        except OSError as error:
            error.filename = "output"
            raise
