"""`tokwright.train`."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Literal, Unpack

from tokwright.commands.result import Result
from tokwright.commands.train import training as edit
from tokwright.commands.train import view as present
from tokwright.corpus.corpus import Corpus, CorpusOptions
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials


def train(
    corpus: Any = None,
    *,
    output: str | os.PathLike[str],
    vocab_size: int,
    objective: Literal["compression", "fair"] | None = None,
    dev: Any = None,
    pattern: str = "o200k",
    special: str | Sequence[str] = (),
    unit: str = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """Train a byte-level BPE and write it to the folder `output`.

    `corpus` and `dev` are a path, a list of paths, or `{label: iterable of str}`.
    The other arguments are the options of `tokwright train`.
    """
    tokens = (special,) if isinstance(special, str) else tuple(special)
    parallel: CorpusOptions = options | {"parallel": True}
    warm_up()
    data = edit.train(
        Corpus(corpus, **options),
        None if dev is None else Corpus(dev, **parallel),
        Path(output).expanduser(),
        edit.Recipe(vocab_size, objective, pattern, tokens, specials),
        Unit.of(unit, unit_pattern),
        Workers(jobs, executor, progress),
    )
    return Result.of(data, present.view)
