"""`tokwright.equalize`."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Unpack

from tokwright.build.costs import Rereadable
from tokwright.commands.equalize import equalizing as edit
from tokwright.commands.equalize import view as present
from tokwright.commands.result import Result
from tokwright.corpus.corpus import CorpusOptions
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def equalize(
    tokenizer: Any,
    corpus: Any = None,
    *,
    output: str | os.PathLike[str],
    max_vocab: int | None = None,
    max_delete: int | None = None,
    keep: str | Sequence[str] = (),
    exact: bool = False,
    keep_marks: bool = False,
    held_out: Any = None,
    unit: str = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """Lower the worst group's cost by editing a BPE's merges; write it to the folder `output`.

    `tokenizer` is anything that `load` takes. `corpus` and `held_out` are a path, a list of paths,
    or `{label: iterable of str}`. The other arguments are the options of `tokwright equalize`.
    """
    kept = (keep,) if isinstance(keep, str) else tuple(keep)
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
    return Result.of(data, present.view)
