"""`tokwright.audit`."""

from concurrent.futures import Executor
from typing import Unpack

from tokwright.build.weights.embeddings import open_embeddings
from tokwright.commands.audit import reach_checks, text_checks
from tokwright.commands.audit import view as present
from tokwright.commands.audit.checks import corpus_losses, for_each, run_checks
from tokwright.commands.audit.finding import Finding
from tokwright.commands.audit.result import Audit
from tokwright.commands.audit.under_trained import UnderTrained, under_trained
from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, open_corpus
from tokwright.commands.counting import CounterName, load_for_counting, with_counter
from tokwright.commands.options import Tokenizers
from tokwright.commands.signature import signature
from tokwright.core.data import Row
from tokwright.core.errors import EngineFailed
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Tokenizer


def audit(
    tokenizers: Tokenizers,
    corpus: CorpusSpec | None = None,
    *,
    weights: bool = False,
    pattern: str | None = None,
    counter: CounterName = "auto",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Audit:
    """What is in this vocabulary, and what is wrong with it?

    Round trips are tried on unusual inputs, and on `corpus` or else the built-in sample.

    Args:
        weights: Also read the model's embeddings, and list tokens that may be under-trained.

    Returns:
        The findings. `passed` is false if one of them is serious.

    Examples:
        >>> tokwright.audit("gpt2", {"en": ["Hello world"]}).passed
        True
    """
    corpus = open_corpus(corpus, options)
    workers = with_counter(Workers(jobs, executor, progress), counter, corpus)
    warm_up()
    loaded = load_for_counting(tokenizers, pattern, workers)
    trained = _under_trained(loaded) if weights else {}
    unusual = for_each(text_checks.try_unusual, loaded, workers)
    broken = [t for t, rows in zip(loaded, unusual, strict=True) if text_checks.is_broken(rows)]
    sound = [tokenizer for tokenizer in loaded if tokenizer not in broken]
    notes = [f"{t.name} was not run on the corpus: its engine fails." for t in broken]
    losses: list[Row] = []
    further = {name: [found.finding] for name, found in trained.items()}
    try:
        if sound:
            losses = corpus_losses(sound, corpus, workers)
            notes += corpus.notes()
    except EngineFailed as error:
        failure = Finding("serious", "engine_error", f"On the corpus, {error}.")
        further.setdefault(error.tokenizer, []).append(failure)
        notes.append(f"The round trips on the corpus stopped when {error.tokenizer} failed.")

    data = {
        "signature": signature(
            loaded,
            **corpus.conventions(),
            specials="text",
            broken_share=reach_checks.BROKEN_SHARE,
        ),
        **run_checks(loaded, losses, workers, unusual, further),
        "embeddings": [found.summary for found in trained.values()],
        "suspects": [row for found in trained.values() for row in found.suspects],
        "notes": notes,
    }
    return Audit.of(data, present.view)


def _under_trained(tokenizers: list[Tokenizer]) -> dict[str, UnderTrained]:
    """One model at a time, so that memory holds one table."""
    opened = [(tokenizer, open_embeddings(tokenizer)) for tokenizer in tokenizers]
    return {tokenizer.name: under_trained(tokenizer, found) for tokenizer, found in opened}
