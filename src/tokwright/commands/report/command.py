"""`tokwright.report`."""

import html
import os
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Unpack

from tokwright.commands.bench.measure import bench
from tokwright.commands.compare.measure import compare
from tokwright.commands.morphology.measure import LONG_WORDS, morphology
from tokwright.commands.report import page
from tokwright.commands.report.measure import beyond_compare
from tokwright.commands.result import Result
from tokwright.core.errors import TokwrightError
from tokwright.core.files import spare, write_files
from tokwright.corpus.corpus import Corpus, CorpusOptions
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
    tokenizers: Any,
    corpus: Any = None,
    *,
    output: str | os.PathLike[str] | None = None,
    reference: str | None = None,
    unit: str = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    pattern: str | None = None,
    gold: Any = (),
    words: Sequence[str] = (),
    speed: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Report:
    """All the measurements on one page, which is written to `output` if that is given.

    `gold` and `words` are as for `morphology`, and the other arguments as for `compare`.
    Without `speed`, the same inputs always give the same page.
    """
    target = None if output is None else _checked(output)
    text, counted = Corpus(corpus, **options), Unit.of(unit, unit_pattern)
    spare(filter(None, [target]), text.files)
    workers = Workers(jobs, executor, progress)
    warm_up()
    painter = ThreadPoolExecutor(1)
    if target and _WRITERS[target.suffix.lower()] is page.to_html:
        painter.submit(page.warm_up)
    loaded = load_all(tokenizers, pattern)
    # First, so that a bad gold file is refused before the long pass over the corpus.
    segmented = morphology(loaded, gold, [words] if isinstance(words, str) else words or LONG_WORDS)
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
