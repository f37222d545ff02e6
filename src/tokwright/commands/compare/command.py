"""`tokwright.compare`."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, Unpack

from tokwright.commands.compare import measure
from tokwright.commands.compare import view as present
from tokwright.commands.result import Result
from tokwright.corpus.corpus import Corpus, CorpusOptions
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def compare(
    tokenizers: Any,
    corpus: Any = None,
    *,
    reference: str | None = None,
    unit: str = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    pattern: str | None = None,
    per_document: bool = False,
    metrics: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """What each tokenizer costs each group of the corpus, how fair it is, and what it loses.

    `tokenizers` is anything that `load` takes, a list of those, or `{label: tokenizer}`.
    `corpus` is a path, a list of paths, or `{label: iterable of str}`; None is the built-in sample.
    The other arguments are the options of `tokwright compare`.
    """
    view = partial(present.view, metrics=present.choose_metrics(metrics))
    text, counted = Corpus(corpus, **options), Unit.of(unit, unit_pattern)
    workers = Workers(jobs, executor, progress)
    warm_up()
    data = measure.compare(
        load_all(tokenizers, pattern),
        text,
        counted,
        workers,
        specials=specials,
        reference=reference,
        seed=seed,
        per_document=per_document,
    )
    return Result.of(data, view)
