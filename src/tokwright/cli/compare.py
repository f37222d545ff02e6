from typing import Annotated

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def compare(
    *tokenizers: options.Tokenizers,
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    parallel: options.Parallel = False,
    reference: str | None = None,
    unit: options.UnitName = "words",
    unit_pattern: options.UnitPattern = None,
    specials: options.Specials = "text",
    pattern: options.Pattern = None,
    metrics: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    per_document: bool = False,
    seed: int = 0,
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> None:
    """What does each tokenizer cost each language, how fair is it, what does it lose?

    Without --corpus, a small built-in sample serves.

    Args:
        reference: The group that premiums are measured against. Default: English, else the first.
        metrics: More tables, by name and comma-separated (entropy,floor), or all.
        per_document: Also list each document's token counts.
        seed: The seed of the bootstrap.
    """
    with work.keywords("Comparing") as running:
        result = tokwright.compare(
            tokenizers,
            parallel=parallel,
            reference=reference,
            unit=unit,
            unit_pattern=unit_pattern,
            specials=specials,
            pattern=pattern,
            metrics=metrics,
            per_document=per_document,
            seed=seed,
            **source.keywords(),
            **running,
        )
    emit(result, format)
