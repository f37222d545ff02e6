"""`tokwright.diff`."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any, Literal, Unpack

from tokwright.commands.diff import measure
from tokwright.commands.diff import view as present
from tokwright.commands.result import Result
from tokwright.commands.show.command import list_texts
from tokwright.corpus.corpus import Corpus, CorpusOptions
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def diff(
    a: Any,
    b: Any,
    corpus: Any = None,
    *,
    text: str | Iterable[str] | None = None,
    by: Literal["ids", "pieces"] = "ids",
    specials: Specials | None = None,
    pattern: str | None = None,
    top: int = 10,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """Whether two tokenizers agree, and where first not. `.same` answers for `by`.

    `a` and `b` are anything that `load` takes. `corpus` is a path, a list of paths, or
    `{label: iterable of str}`. With neither that nor `text`, the inputs are the built-in sample
    and texts made to provoke a difference.
    """
    texts = [] if text is None else list_texts(text)
    documents, workers = Corpus(corpus, **options), Workers(jobs, executor, progress)
    if corpus is not None or not texts:
        warm_up()
    first, second = load_all([a, b], pattern, distinct=False)
    data = measure.diff(
        first,
        second,
        texts=texts,
        corpus=None if corpus is None else documents,
        by=by,
        specials=specials,
        workers=workers,
        top=top,
    )
    return Result.of(data, present.view)
