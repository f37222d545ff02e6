"""`tokwright.tables`."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, check_corpus_options
from tokwright.commands.counting import CounterName, with_counter
from tokwright.commands.options import StrPath, Tokenizers
from tokwright.commands.result import Result
from tokwright.commands.tables import view as present
from tokwright.commands.tables.dictionary import read_dictionary, read_morphemes
from tokwright.commands.tables.manifest import list_members, read_manifest
from tokwright.commands.tables.profile import Morphemes
from tokwright.commands.tables.result import Tables
from tokwright.commands.tables.study import COLUMNS, run_study
from tokwright.core.errors import TokwrightError
from tokwright.core.files import refuse_overwriting, write_files
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.workers import Progress, Workers

_SUFFIXES = {"csv": "csv", "json": "json", "md": "md", "latex": "tex"}


def tables(
    tokenizers: Tokenizers = (),
    corpus: CorpusSpec | None = None,
    *,
    dictionary: StrPath | None = None,
    manifest: StrPath | None = None,
    baseline: str | None = None,
    morphemes: StrPath | Iterable[str] | None = None,
    exact_spelling: bool = False,
    output: StrPath | None = None,
    pattern: str | None = None,
    counter: CounterName = "auto",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Tables:
    """Three characterisation tables for a family of tokenizers.

    The types come from `dictionary`, or from `corpus` as the baseline's pre-tokens.

    Args:
        dictionary: Lines of a pre-token, in GPT-2's byte alphabet, and its count.
        manifest: A TOML file that lists the tokenizers, instead of `tokenizers`.
        baseline: The tokenizer that table C compares with. Default: the first.
        morphemes: A file with one morpheme a line.
        exact_spelling: A morpheme must be listed as the vocabulary spells it.
        output: The folder for a.csv, b.csv and c.csv, and the same as .json, .md and .tex.

    Returns:
        The tables, as `a`, `b` and `c`.

    Examples:
        `morphemes` may also be the morphemes themselves.

        >>> result = tokwright.tables("gpt2", {"en": ["a tokenizer"]}, morphemes=["izer"])
        >>> result.a[0]["fertility"], result.b[0]["morph_share_weighted"]
        (1.5, 33.33)
    """
    check_corpus_options(options, corpus)
    if manifest is not None and tokenizers:
        raise TokwrightError("give the tokenizers or --manifest, not both")
    if dictionary is not None and corpus is not None:
        raise TokwrightError("give --dict or --corpus, not both")
    if dictionary is not None and pattern is not None:
        raise TokwrightError("--pattern is of no use with --dict, whose types are already split")
    if output is not None and os.path.exists(_path(output)) and not _path(output).is_dir():
        raise TokwrightError(f"{output}: it is not a folder")
    if manifest is None:
        members = list_members(tokenizers, baseline)
    else:
        members = read_manifest(_path(manifest), baseline)
    named = [dictionary, manifest, morphemes, *(member.path for member in members)]
    inputs = [_path(x) for x in named if isinstance(x, str | os.PathLike)]
    if isinstance(morphemes, str | os.PathLike):
        morphemes = read_morphemes(_path(morphemes))
    listed = None if morphemes is None else Morphemes(set(morphemes) - {""}, exact_spelling)
    source = Corpus(corpus, **options) if dictionary is None else read_dictionary(_path(dictionary))
    text = source if isinstance(source, Corpus) else len(source.types.values)
    workers = with_counter(Workers(jobs, executor, progress), counter, text)
    data = run_study(members, source, listed, workers, pattern)
    if output is not None:
        files = {_path(output) / name: text.encode() for name, text in _files(data).items()}
        refuse_overwriting(files, inputs + (source.files if isinstance(source, Corpus) else []))
        write_files(files)
    return Tables.of(data, present.view)


def _path(path: StrPath) -> Path:
    return Path(path).expanduser()


def _files(data: dict[str, Any]) -> dict[str, str]:
    files: dict[str, str] = {}
    for key, columns in COLUMNS.items():
        own = {"signature": data["signature"], "rows": data[key], "notes": data["notes"]}
        table = Result.of(own, partial(present.table_view, key=key))
        files |= {f"{key}.{suffix}": table.render(format) for format, suffix in _SUFFIXES.items()}
        if not data[key]:
            files[f"{key}.csv"] = ",".join(columns) + "\n"
    return files
