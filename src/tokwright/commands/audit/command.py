"""`tokwright.audit`."""

from concurrent.futures import Executor
from typing import Any, Unpack

from tokwright.commands.audit import measure
from tokwright.commands.audit import view as present
from tokwright.commands.result import Result
from tokwright.corpus.corpus import Corpus, CorpusOptions
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.loading import load_all


def audit(
    tokenizers: Any,
    corpus: Any = None,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """What is in each vocabulary, and what is wrong with it. `.passed` is what `--strict` checks.

    `tokenizers` and `corpus` are as for `compare`. Round trips are tried on the corpus.
    """
    text, workers = Corpus(corpus, **options), Workers(jobs, executor, progress)
    warm_up()
    return Result.of(measure.audit(load_all(tokenizers, pattern), text, workers), present.view)
