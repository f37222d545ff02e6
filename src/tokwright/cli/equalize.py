from typing import Annotated

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def equalize(
    tokenizer: options.Tokenizers,
    /,
    *,
    output: Annotated[str, Parameter(name=("--output", "-o"))],
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    parallel: options.Parallel = False,
    max_vocab: int | None = None,
    max_delete: int | None = None,
    keep: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    exact: bool = False,
    keep_marks: bool = False,
    held_out: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    unit: options.UnitName = "words",
    unit_pattern: options.UnitPattern = None,
    specials: options.Specials = "text",
    pattern: options.Pattern = None,
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> None:
    """This BPE, made fair by editing its merges.

    The merges that are worth least give way to those that help the costliest group most.

    Args:
        output: The folder for tokenizer.json, its configs and changes.json.
        max_vocab: The most ids to use. Default: the present size.
        max_delete: The most tokens to trade away. Default: 12% of the vocabulary, or any number if
            the corpus uses nearly all of it.
        keep: Hold this group's token count within 0.5%. Repeatable.
        exact: Then close the spread as far as whole numbers allow, raising groups where it must.
        keep_marks: Change a split pattern that cuts words at combining marks.
        held_out: Unseen text to measure on, labelled like --corpus. Repeatable.
    """
    with work.keywords("Equalizing") as running:
        result = tokwright.equalize(
            tokenizer,
            output=output,
            parallel=parallel,
            max_vocab=max_vocab,
            max_delete=max_delete,
            keep=keep,
            exact=exact,
            keep_marks=keep_marks,
            held_out=held_out or None,
            unit=unit,
            unit_pattern=unit_pattern,
            specials=specials,
            pattern=pattern,
            **source.keywords(),
            **running,
        )
    emit(result, format)
