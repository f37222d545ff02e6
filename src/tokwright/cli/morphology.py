from typing import Annotated

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def morphology(
    *tokenizers: options.Tokenizers,
    gold: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    word: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    leading_space: bool = False,
    pattern: options.Pattern = None,
    format: options.Format = "table",
) -> None:
    """Do the cuts follow morphemes?

    With neither --gold nor --word, shows a built-in list of long English and Hindi words.

    Args:
        gold: A SIGMORPHON, MorphyNet or MorphScore file, or LABEL=FILE. Repeatable.
        word: A word to show side by side. Repeatable.
        leading_space: Encode each word after a space, as in running text, instead of bare.
    """
    result = tokwright.morphology(
        tokenizers, gold, words=word, leading_space=leading_space, pattern=pattern
    )
    emit(result, format)
