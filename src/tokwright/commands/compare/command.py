"""`tokwright.compare`."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Unpack

from tokwright.commands.compare import measure
from tokwright.commands.compare import view as present
from tokwright.commands.compare.result import Comparison
from tokwright.commands.corpus_options import CorpusOptions, CorpusSpec, UnitName, open_corpus
from tokwright.commands.options import Tokenizers
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def compare(
    tokenizers: Tokenizers,
    corpus: CorpusSpec | None = None,
    *,
    reference: str | None = None,
    unit: UnitName = "words",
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
) -> Comparison:
    """What does each tokenizer cost each language, how fair is it, what does it lose?

    Without `corpus`, a small built-in sample serves.

    Args:
        metrics: More tables, by name and comma-separated (entropy,floor), or all.
        per_document: Also list each document's token counts.
        seed: The seed of the bootstrap.

    Returns:
        `rows` for each tokenizer and group, a `summary` of each tokenizer, and a `verdict`.

    Examples:
        >>> texts = {"en": ["Good morning"], "de": ["Guten Morgen"]}
        >>> result = tokwright.compare("gpt2", texts, parallel=True)
        >>> [(row["group"], row["tokens"], row["premium"]) for row in result.rows]
        [('en', 2, 1.0), ('de', 4, 2.0)]
    """
    view = partial(present.view, metrics=present.choose_metrics(metrics))
    text, counted = open_corpus(corpus, options), Unit.of(unit, unit_pattern)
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
    return Comparison.of(data, view)
