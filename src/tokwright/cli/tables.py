from typing import Annotated

from cyclopts import Parameter

import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def tables(
    *tokenizers: options.Tokenizers,
    dictionary: Annotated[str | None, Parameter(name="--dict")] = None,
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    manifest: str | None = None,
    baseline: str | None = None,
    morphemes: str | None = None,
    exact_spelling: bool = False,
    output: Annotated[str | None, Parameter(name=("--output", "-o"))] = None,
    pattern: options.Pattern = None,
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> None:
    """Three characterisation tables for a family of tokenizers.

    The types come from --dict, or from --corpus as the baseline's pre-tokens.

    Args:
        dictionary: Lines of a pre-token, in GPT-2's byte alphabet, and its count.
        manifest: A TOML file that lists the tokenizers, instead of TOK.
        baseline: The tokenizer that table C compares with. Default: the first.
        morphemes: A file with one morpheme a line.
        exact_spelling: A morpheme must be listed as the vocabulary spells it.
        output: The folder for a.csv, b.csv and c.csv, and the same as .json, .md and .tex.
    """
    with work.keywords("Segmenting") as running:
        result = tokwright.tables(
            tokenizers,
            dictionary=dictionary,
            manifest=manifest,
            baseline=baseline,
            morphemes=morphemes,
            exact_spelling=exact_spelling,
            output=output,
            pattern=pattern,
            **source.keywords(),
            **running,
        )
    emit(result, format)
