"""`tokwright.report`."""

from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Unpack

from tokwright.commands.bench.measure import bench
from tokwright.commands.compare.measure import compare
from tokwright.commands.corpus_options import CorpusOptions, CorpusSpec, UnitName, open_corpus
from tokwright.commands.morphology.command import GoldSpec
from tokwright.commands.morphology.measure import LONG_WORDS, morphology
from tokwright.commands.options import Strings, StrPath, Tokenizers, list_strings
from tokwright.commands.report import page
from tokwright.commands.report.measure import beyond_compare
from tokwright.commands.report.result import WRITERS, Report, page_path
from tokwright.core.files import spare
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def report(
    tokenizers: Tokenizers,
    corpus: CorpusSpec | None = None,
    *,
    output: StrPath | None = None,
    reference: str | None = None,
    unit: UnitName = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    pattern: str | None = None,
    gold: GoldSpec | None = (),
    words: Strings = (),
    speed: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Report:
    """All the measurements on one page.

    The page opens offline. Without `corpus`, a small built-in sample serves.

    Args:
        output: The page to write: FILE.html, or FILE.md for Markdown.
        gold: A file of morpheme boundaries to score against, as for morphology.
        words: A word whose splits to show.
        speed: Time the tokenizers too. Without that, the same inputs give the same page.
        seed: The seed of the bootstrap.

    Returns:
        The page, which a notebook shows and `save` writes.

    Examples:
        >>> page = tokwright.report("gpt2", {"en": ["Hello world"]}, speed=False, output="gpt2.md")
        >>> page.rows[0]["tokens"]
        2
    """
    target = None if output is None else page_path(output)
    text, counted = open_corpus(corpus, options), Unit.of(unit, unit_pattern)
    spare(filter(None, [target]), text.files)
    workers = Workers(jobs, executor, progress)
    warm_up()
    painter = ThreadPoolExecutor(1)
    if target and WRITERS[target.suffix.lower()] is page.to_html:
        painter.submit(page.warm_up)
    loaded = load_all(tokenizers, pattern)
    # First, so that a bad gold file is refused before the long pass over the corpus.
    segmented = morphology(loaded, gold, list_strings("word", words) or LONG_WORDS)
    data = compare(
        loaded, text, counted, workers, specials=specials, reference=reference, seed=seed
    )
    data |= beyond_compare(loaded, data, workers)
    painter.shutdown()  # nothing may run beside the timings
    timed = bench(loaded, quick=True, pattern=pattern, seed=seed) if speed else None
    result = Report.of(data | {"morphology": segmented, "bench": timed}, page.view)
    if target:
        result.save(target)
    return result
