from typing import Annotated

from cyclopts import Parameter

import tokwright
from tokwright.cli import options


def serve(
    *tokenizers: options.Tokenizers,
    port: int | None = None,
    no_open: Annotated[bool, Parameter(show_default=False)] = False,
    pattern: options.Pattern = None,
) -> None:
    """The live playground: type, and see any number of tokenizers side by side.

    Without TOK, it starts with GPT-2 and XLM-R. Ctrl-C stops it.

    Args:
        port: The port on 127.0.0.1; 0 is any free one. Default: 8642 if it is free.
        no_open: Print the address without opening a browser.
    """
    tokwright.serve(tokenizers, port=port, open_browser=not no_open, pattern=pattern)
