"""`tokwright.report`."""

from concurrent.futures import Executor
from typing import Unpack

from tokwright.commands.audit.checks import run_checks
from tokwright.commands.bench.command import bench
from tokwright.commands.compare.command import compare
from tokwright.commands.corpus_options import CorpusOptions, CorpusSpec, UnitName, open_corpus
from tokwright.commands.counting import CounterName, load_for_counting, with_counter
from tokwright.commands.morphology.command import GoldSpec, morphology
from tokwright.commands.morphology.scores import LONG_WORDS
from tokwright.commands.options import Strings, StrPath, Tokenizers, list_strings
from tokwright.commands.report import page
from tokwright.commands.report.quotes import without_quotes
from tokwright.commands.report.result import Report, page_path
from tokwright.commands.report.sample import sample_sections
from tokwright.commands.result import Result
from tokwright.core.data import Row
from tokwright.core.files import refuse_overwriting
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials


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
    quote: bool = False,
    speed: bool = True,
    seed: int = 0,
    counter: CounterName = "auto",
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
        quote: Show the corpus's text around each loss, and its most frequent tokens.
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
    corpus = open_corpus(corpus, options)
    workers = with_counter(Workers(jobs, executor, progress), counter, corpus)
    refuse_overwriting(filter(None, [target]), corpus.files)
    warm_up()

    loaded = load_for_counting(tokenizers, pattern, workers)
    # This comes first, so that a bad gold file is refused before the long pass over the corpus.
    segmented = morphology(loaded, gold, words=list_strings("word", words) or LONG_WORDS)
    compared = compare(
        loaded,
        corpus,
        reference=reference,
        unit=unit,
        unit_pattern=unit_pattern,
        specials=specials,
        seed=seed,
        counter=counter,
        jobs=jobs,
        executor=executor,
        progress=progress,
    )
    data = _data_of(compared) | sample_sections(loaded, compared, jobs)
    data |= {"audit": run_checks(loaded, data["rows"], workers), "morphology": _data_of(segmented)}
    data["lengths"] = [
        entry | {"context": tokenizer.config.context_length}
        for tokenizer, entry in zip(loaded, data["lengths"], strict=True)
    ]
    data["quoted"] = quote or corpus.built_in
    if not data["quoted"]:
        data = without_quotes(data, loaded)
    data["bench"] = _data_of(bench(loaded, quick=True, seed=seed)) if speed else None
    result = Report.of(data, page.view)
    if target:
        result.save(target)
    return result


def _data_of(part: Result) -> Row:
    """The report has one citation, which is its own."""
    return {key: value for key, value in part.to_dict().items() if key != "citation"}
