import sys
from typing import Annotated

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit
from tokwright.core.errors import TokwrightError, blame

Texts = Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True, show_default=False)]

# A row for every token of more than this is no longer something to look at.
MAX_STDIN_BYTES = 1 << 20


def show(
    *tokenizers: options.Tokenizers,
    text: Texts = (),
    specials: options.Specials = "text",
    pattern: options.Pattern = None,
    format: options.Format = "table",
) -> None:
    """How is this text split?

    Args:
        text: A text to split. Repeatable. Default: standard input, less its last line end.
    """
    if not tokenizers:
        raise TokwrightError("name at least one tokenizer")
    result = tokwright.show(tokenizers, text or _read_stdin(), specials=specials, pattern=pattern)
    emit(result, format)


def _read_stdin() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise TokwrightError("give a text with --text, or on standard input")
    with blame("standard input"):
        data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
        if len(data) > MAX_STDIN_BYTES:
            limit = MAX_STDIN_BYTES >> 20
            raise TokwrightError(f"it is over the limit of {limit} MiB: `compare` counts a corpus")
        if not data:
            raise TokwrightError("it is empty: pipe a text in, or use --text")
        text = data.decode("utf-8-sig")
    return text.removesuffix("\r\n" if text.endswith("\r\n") else "\n")
