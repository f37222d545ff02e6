"""Printing a result."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokwright.commands.result import Result


def emit(result: "Result", format: str) -> None:
    """Print the result. Where a program will read it, also tell the user its notes."""
    from tokwright.render.view import printable

    if format in ("csv", "json"):
        for note in getattr(result, "notes", ()):
            print(printable(note), file=sys.stderr)
    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    sys.stdout.write(result.render(format, color))
    sys.stdout.flush()
