import sys
from typing import Annotated

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def report(
    *tokenizers: options.Tokenizers,
    output: Annotated[str, Parameter(alias="-o")],
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    parallel: options.Parallel = False,
    reference: str | None = None,
    unit: options.UnitName = "words",
    unit_pattern: options.UnitPattern = None,
    specials: options.Specials = "text",
    pattern: options.Pattern = None,
    gold: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    word: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    skip_speed: bool = False,
    seed: int = 0,
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> None:
    """All the measurements on one page.

    The page opens offline. Without --corpus, a small built-in sample serves.

    Args:
        output: The page to write: FILE.html, or FILE.md for Markdown.
        reference: The group that premiums are measured against. Default: English, else the first.
        gold: A file of morpheme boundaries to score against, as for morphology. Repeatable.
        word: A word whose splits to show. Repeatable.
        skip_speed: Leave out the timings, so that the same inputs give the same page.
        seed: The seed of the bootstrap.
    """
    from tokwright.render.view import printable

    with work.keywords("Measuring") as running:
        result = tokwright.report(
            tokenizers,
            output=output,
            parallel=parallel,
            reference=reference,
            unit=unit,
            unit_pattern=unit_pattern,
            specials=specials,
            pattern=pattern,
            gold=gold,
            words=word,
            speed=not skip_speed,
            seed=seed,
            **source.keywords(),
            **running,
        )
    emit(result, format)
    print(f"Wrote {printable(output)}", file=sys.stderr)
