"""`tokwright.audit`."""

from concurrent.futures import Executor
from typing import Unpack

from tokwright.commands.audit import measure
from tokwright.commands.audit import view as present
from tokwright.commands.audit.result import Audit
from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, open_corpus
from tokwright.commands.options import Tokenizers
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.loading import load_all


def audit(
    tokenizers: Tokenizers,
    corpus: CorpusSpec | None = None,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Audit:
    """What is in this vocabulary, and what is wrong with it?

    Round trips are tried on unusual inputs, and on `corpus` or else the built-in sample.

    Returns:
        The findings. `passed` is false if one of them is serious.

    Examples:
        >>> tokwright.audit("gpt2", {"en": ["Hello world"]}).passed
        True
    """
    text, workers = open_corpus(corpus, options), Workers(jobs, executor, progress)
    warm_up()
    return Audit.of(measure.audit(load_all(tokenizers, pattern), text, workers), present.view)
