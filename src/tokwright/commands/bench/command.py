"""`tokwright.bench`."""

from typing import Any, Unpack

from tokwright.commands.bench import measure
from tokwright.commands.bench import view as present
from tokwright.commands.result import Result
from tokwright.corpus.corpus import Corpus, CorpusOptions
from tokwright.corpus.workers import Progress
from tokwright.tokenizer.loading import load_all


def bench(
    tokenizers: Any,
    corpus: Any = None,
    *,
    quick: bool = False,
    samples: int | None = None,
    pattern: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """How fast each tokenizer loads, encodes and decodes.

    With a `corpus`, batch throughput is measured on it instead of on generated text.
    """
    text = None if corpus is None else Corpus(corpus, **options)
    data = measure.bench(
        load_all(tokenizers, pattern),
        quick=quick,
        samples=samples,
        corpus=text,
        pattern=pattern,
        seed=seed,
        progress=progress,
    )
    return Result.of(data, present.view)
