"""What a command line does differently from Python. Most commands and options need nothing here."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from tokwright.core.errors import TokwrightError, blame
from tokwright.render.view import printable

# The keywords whose flag is not simply their name with hyphens.
SPELLINGS = {
    "tokenizer": ("TOK",),
    "tokenizers": ("TOK",),
    "output": ("--output", "-o"),
    "dictionary": ("--dict",),
    "words": ("--word",),
    "speed": ("--skip-speed",),
    "open_browser": ("--no-open",),
}
# The keywords that are true unless their flag is given, each with the help of that flag.
OPPOSITES = {
    "speed": "Leave out the timings, so that the same inputs give the same page.",
    "open_browser": "Print the address without opening a browser.",
}
PROGRESS_LABELS = {
    "compare": "Comparing",
    "count": "Counting",
    "diff": "Diffing",
    "audit": "Auditing",
    "convert": "Verifying",
    "train": "Training",
    "equalize": "Equalizing",
    "trim": "Trimming",
    "tables": "Segmenting",
    "bench": "Timing",
    "report": "Measuring",
}
# A row for every token of more than this is no longer something to look at.
MAX_STDIN_BYTES = 1 << 20

# Calls the public function with the user's options and any others, and prints and returns
# its result.
Call = Callable[..., Any]


def _show(call: Call, *, text: Sequence[str] = ()) -> None:
    """Without `text`, it splits standard input, less its last line end."""
    call(text=text or _read_stdin())


def _count(call: Call, *, corpus: Sequence[str] = ()) -> None:
    """Without `corpus`, it reads standard input."""
    if not corpus and (sys.stdin is None or sys.stdin.isatty()):
        raise TokwrightError("give the documents with --corpus, or on standard input")
    call(corpus=corpus or "-")


def _diff(call: Call) -> int:
    """Exits 0 if they agree and 1 if not."""
    return 0 if call().same else 1


def _convert(call: Call) -> int:
    """Exits 0 if the new file is the same as its source, and 1 if it was written but differs."""
    return 0 if call().same else 1


def _audit(call: Call, *, strict: bool = False) -> int:
    """Exits 0 whatever it finds, unless `strict` is given.

    Args:
        strict: Exit with status 1 if there is a serious finding.
    """
    passed = call().passed
    return 1 if strict and not passed else 0


def _tables(call: Call, *, morphemes: str | None = None) -> None:
    # Python also takes the morphemes themselves, so a repeated flag would be misread.
    call(morphemes=morphemes)


def _report(call: Call, *, output: str) -> None:
    call(output=output)
    print(f"Wrote {printable(output)}", file=sys.stderr)


# A wrapper's keywords add to the function's options or replace them, its docstring adds to the
# help, and it returns the exit status.
WRAPPERS: dict[str, Callable[..., int | None]] = {
    "show": _show,
    "count": _count,
    "diff": _diff,
    "audit": _audit,
    "convert": _convert,
    "tables": _tables,
    "report": _report,
}


def _read_stdin() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise TokwrightError("give a text with --text, or on standard input")
    with blame("standard input"):
        data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
        if len(data) > MAX_STDIN_BYTES:
            limit = MAX_STDIN_BYTES >> 20
            raise TokwrightError(f"it is over the limit of {limit} MiB: `count` counts a corpus")
        if not data:
            raise TokwrightError("it is empty: pipe a text in, or use --text")
        text = data.decode("utf-8-sig")
    return text.removesuffix("\r\n" if text.endswith("\r\n") else "\n")
