"""`tokwright.report`."""

import html
import os
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Unpack

from tokwright.commands.bench.measure import bench
from tokwright.commands.compare.measure import compare
from tokwright.commands.morphology.command import GoldSpec
from tokwright.commands.morphology.measure import LONG_WORDS, morphology
from tokwright.commands.options import (
    CorpusOptions,
    CorpusSpec,
    Strings,
    StrPath,
    Tokenizers,
    UnitName,
    list_strings,
    open_corpus,
)
from tokwright.commands.report import page
from tokwright.commands.report.measure import beyond_compare
from tokwright.commands.result import Result
from tokwright.core.errors import TokwrightError
from tokwright.core.files import spare, write_files
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all

_WRITERS = {".html": page.to_html, ".htm": page.to_html, ".md": page.to_markdown}


class Report(Result):
    """A result that is also a page. In a notebook it shows as that page."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page: HTML, or Markdown if the name ends in `.md`."""
        target = _checked(path)
        write_files({target: _WRITERS[target.suffix.lower()](self.to_dict()).encode()})

    def _repr_html_(self) -> str:
        source = html.escape(page.to_html(self.to_dict()))
        style = "width:100%;height:80vh;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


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
    target = None if output is None else _checked(output)
    text, counted = open_corpus(corpus, options), Unit.of(unit, unit_pattern)
    spare(filter(None, [target]), text.files)
    workers = Workers(jobs, executor, progress)
    warm_up()
    painter = ThreadPoolExecutor(1)
    if target and _WRITERS[target.suffix.lower()] is page.to_html:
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


def _checked(output: str | os.PathLike[str]) -> Path:
    path = Path(output).expanduser()
    if path.suffix.lower() not in _WRITERS:
        raise TokwrightError(f"{path}: a report's name must end in .html or .md")
    if path.is_dir():
        raise TokwrightError(f"{path}: it is a folder")
    return path
