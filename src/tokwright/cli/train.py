from typing import Annotated, Literal

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def train(
    *,
    output: Annotated[str, Parameter(name=("--output", "-o"))],
    vocab_size: int,
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    parallel: options.Parallel = False,
    objective: Literal["compression", "fair"] | None = None,
    dev: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    pattern: str = "o200k",
    special: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    unit: options.UnitName = "words",
    unit_pattern: options.UnitPattern = None,
    specials: options.Specials = "text",
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> None:
    """A new byte-level BPE, compact or fair.

    Args:
        output: The folder for tokenizer.json and its config.
        vocab_size: The number of ids, with the 256 bytes and the special tokens.
        objective: compression is classic BPE; fair always serves the costliest group. Default:
            fair if there are several groups.
        dev: Parallel text that fair judges the groups on, labelled like --corpus. Repeatable.
        pattern: The split pattern: a regex, or a name such as gpt2. The default keeps marks.
        special: A special token. Repeatable.
    """
    with work.keywords("Training") as running:
        result = tokwright.train(
            output=output,
            vocab_size=vocab_size,
            parallel=parallel,
            objective=objective,
            dev=dev or None,
            pattern=pattern,
            special=special,
            unit=unit,
            unit_pattern=unit_pattern,
            specials=specials,
            **source.keywords(),
            **running,
        )
    emit(result, format)
