"""`tokwright.equalize`."""

from concurrent.futures import Executor
from pathlib import Path
from typing import Unpack

from tokwright.build.costs import Rereadable
from tokwright.commands.corpus_options import (
    CorpusOptions,
    CorpusSpec,
    UnitName,
    check_corpus_options,
)
from tokwright.commands.equalize import equalizing as edit
from tokwright.commands.equalize import view as present
from tokwright.commands.equalize.result import Equalization
from tokwright.commands.options import Strings, StrPath, TokenizerSpec, list_strings
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def equalize(
    tokenizer: TokenizerSpec,
    corpus: CorpusSpec | None = None,
    *,
    output: StrPath,
    max_vocab: int | None = None,
    max_delete: int | None = None,
    keep: Strings = (),
    exact: bool = False,
    keep_marks: bool = False,
    held_out: CorpusSpec | None = None,
    unit: UnitName = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Equalization:
    """This BPE, made fair by editing its merges.

    The merges that are worth least give way to those that help the costliest group most.

    Args:
        output: The folder for tokenizer.json, its configs and changes.json.
        max_vocab: The most ids to use. Default: the present size.
        max_delete: The most tokens to trade away. Default: 12% of the vocabulary, or any number if
            the corpus uses nearly all of it.
        keep: Hold this group's token count within 0.5%.
        exact: Then close the spread as far as whole numbers allow, raising groups where it must.
        keep_marks: Change a split pattern that cuts words at combining marks.
        held_out: Unseen text to measure on, labelled like `corpus`.

    Examples:
        >>> texts = {"en": ["Good morning"] * 9, "de": ["Guten Morgen"] * 9}
        >>> result = tokwright.equalize("gpt2", texts, parallel=True, output="fair")
        >>> [len(tokwright.load(name).encode("Guten Morgen")) for name in ("gpt2", "fair")]
        [4, 2]
    """
    check_corpus_options(options, corpus, held_out)
    kept = tuple(list_strings("kept group", keep))
    text = Rereadable(corpus, **options)
    alike: CorpusOptions = options | {"parallel": text.parallel}
    data = edit.equalize(
        load_all([tokenizer], pattern)[0],
        text,
        None if held_out is None else Rereadable(held_out, **alike),
        Path(output).expanduser(),
        edit.Request(max_vocab, max_delete, kept, exact, keep_marks, specials),
        Unit.of(unit, unit_pattern),
        Workers(jobs, executor, progress),
    )
    return Equalization.of(data, present.view)
