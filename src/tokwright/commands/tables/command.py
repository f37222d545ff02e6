"""`tokwright.tables`."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from tokwright.commands.result import Result
from tokwright.commands.tables import measure
from tokwright.commands.tables import view as present
from tokwright.commands.tables.dictionary import read_dictionary, read_morphemes
from tokwright.commands.tables.manifest import list_members, read_manifest
from tokwright.commands.tables.profile import Morphemes
from tokwright.core.errors import TokwrightError
from tokwright.core.files import spare, write_files
from tokwright.corpus.corpus import Corpus, CorpusOptions
from tokwright.corpus.workers import Progress, Workers

_SUFFIXES = {"csv": "csv", "json": "json", "md": "md", "latex": "tex"}


def tables(
    tokenizers: Any = (),
    corpus: Any = None,
    *,
    dictionary: str | os.PathLike[str] | None = None,
    manifest: str | os.PathLike[str] | None = None,
    baseline: str | None = None,
    morphemes: str | os.PathLike[str] | Iterable[str] | None = None,
    exact_spelling: bool = False,
    output: str | os.PathLike[str] | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """Three characterisation tables, as the result's `a`, `b` and `c`, and as files in `output`.

    `dictionary` is `--dict`, and `morphemes` is a path or the morphemes themselves. The other
    arguments are the options of `tokwright tables`.
    """
    if manifest is not None and tokenizers:
        raise TokwrightError("give the tokenizers or --manifest, not both")
    if dictionary is not None and corpus is not None:
        raise TokwrightError("give --dict or --corpus, not both")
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
    workers = Workers(jobs, executor, progress)
    source = Corpus(corpus, **options) if dictionary is None else read_dictionary(_path(dictionary))
    data = measure.tables(members, source, listed, workers, pattern)
    if output is not None:
        files = {_path(output) / name: text.encode() for name, text in _files(data).items()}
        spare(files, inputs + (source.files if isinstance(source, Corpus) else []))
        write_files(files)
    return Result.of(data, present.view)


def _path(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser()


def _files(data: dict[str, Any]) -> dict[str, str]:
    files: dict[str, str] = {}
    for key, columns in measure.COLUMNS.items():
        own = {"signature": data["signature"], "rows": data[key], "notes": data["notes"]}
        table = Result.of(own, partial(present.table_view, key=key))
        files |= {f"{key}.{suffix}": table.render(format) for format, suffix in _SUFFIXES.items()}
        if not data[key]:
            files[f"{key}.csv"] = ",".join(columns) + "\n"
    return files
