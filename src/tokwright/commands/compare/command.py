"""`tokwright.compare`."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Unpack

from tokwright.commands.compare import bootstrap
from tokwright.commands.compare import view as present
from tokwright.commands.compare.result import Comparison
from tokwright.commands.compare.rows import group_row, groups_with_draws, reference_group
from tokwright.commands.compare.verdict import pair_ratios, special_strings, summary_row, verdict
from tokwright.commands.corpus_options import CorpusOptions, CorpusSpec, UnitName, open_corpus
from tokwright.commands.counting import CounterName, load_for_counting, with_counter
from tokwright.commands.lengths import lengths_of
from tokwright.commands.options import Tokenizers
from tokwright.commands.per_document import DocumentList
from tokwright.commands.signature import signature
from tokwright.commands.special_strings import special_notes
from tokwright.core.errors import TokwrightError
from tokwright.corpus.distribution import Distribution
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.metrics import LOSSY_SHARE, RENYI_ALPHA
from tokwright.corpus.tally import BLOCKS, tally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials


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
    counter: CounterName = "auto",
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
    corpus, counted = open_corpus(corpus, options), Unit.of(unit, unit_pattern)
    workers = with_counter(Workers(jobs, executor, progress), counter, corpus)
    if reference is not None and not corpus.parallel:
        raise TokwrightError("--reference needs --parallel: premiums compare the same content")
    if seed < 0:
        raise TokwrightError("--seed must not be negative")

    warm_up()
    loaded = load_for_counting(tokenizers, pattern, workers)
    names = [tokenizer.name for tokenizer in loaded]
    listed = DocumentList(names) if per_document else None
    tallies = tally(loaded, corpus, counted, specials, workers, listed.add if listed else None)
    groups = groups_with_draws(tallies, corpus, counted, seed)
    main = [group for group in groups if not group.probe]
    base = reference_group(main, reference) if corpus.parallel else None
    rows = [
        [group_row(tokenizer, t, g, base) for g in groups] for t, tokenizer in enumerate(loaded)
    ]
    cost_unit = "documents" if corpus.parallel else counted.name
    main_rows = [of_tokenizer[: len(main)] for of_tokenizer in rows]
    totals = bootstrap.totals([(g.tally, g.draws) for g in main], seed, corpus.parallel)
    summary = [
        summary_row(tokenizer, t, main, main_rows[t], cost_unit, totals)
        for t, tokenizer in enumerate(loaded)
    ]
    ratios = pair_ratios(summary, main, totals)
    decided = verdict(summary, main_rows, ratios, corpus.parallel and len(main) > 1)
    alignment = corpus.alignment
    decided["shared_documents"] = alignment.shared if alignment else None
    decided["total_documents"] = alignment.total if alignment else None
    every = range(len(loaded))
    lengths = [sum((g.tally.tokenizers[t].lengths for g in main), Distribution()) for t in every]
    strings = [special_strings(main, t) for t in every]

    data = {
        "signature": signature(
            loaded,
            **corpus.conventions(),
            **corpus.size(),
            specials=specials,
            unit=counted.name,
            unit_pattern=counted.pattern,
            reference=base and base.tally.group,
            renyi_alpha=RENYI_ALPHA,
            lossy_share=LOSSY_SHARE,
            seed=seed,
            resamples=bootstrap.RESAMPLES,
            blocks=BLOCKS,
            confidence=bootstrap.CONFIDENCE,
        ),
        "rows": [row for of_tokenizer in rows for row in of_tokenizer],
        "summary": summary,
        "ratios": ratios,
        "verdict": decided,
        "lengths": lengths_of(names, lengths),
        "notes": [*corpus.notes(), *special_notes(loaded, strings)],
    }
    return Comparison.of(data, view)._listing(listed, corpus.groups)
