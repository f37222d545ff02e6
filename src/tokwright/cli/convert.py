from typing import Annotated, Literal

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def convert(
    tokenizer: options.Tokenizers,
    /,
    *,
    to: Literal["hf", "tiktoken"],
    output: Annotated[str, Parameter(name=("--output", "-o"))],
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    pattern: options.Pattern = None,
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> None:
    """The same tokenizer in another format, verified.

    It is diffed against its source, and on any --corpus, before it is written.

    Args:
        to: hf is a tokenizer.json. tiktoken is ranks, with a .config.json beside them.
        output: The file to write, or a folder to write it in.
    """
    with work.keywords("Verifying") as running:
        result = tokwright.convert(
            tokenizer, to, output, pattern=pattern, **source.keywords(), **running
        )
    emit(result, format)
