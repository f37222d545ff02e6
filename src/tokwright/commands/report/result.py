"""What `report` returns: the data of several commands, which can be saved as a page."""

import html
import os
from pathlib import Path
from typing import TypedDict

from tokwright.commands.audit.result import AuditRow, AuditSummary, Census, UnusualInput
from tokwright.commands.bench.result import BenchSignature, Latency, Throughput
from tokwright.commands.compare.result import (
    ComparisonRow,
    ComparisonSignature,
    ComparisonSummary,
    PairRatio,
    Verdict,
)
from tokwright.commands.lengths import Lengths
from tokwright.commands.morphology.result import (
    GoldFile,
    MorphologyRow,
    MorphologySignature,
    WordSplit,
)
from tokwright.commands.report import page
from tokwright.commands.result import Result
from tokwright.core.errors import TokwrightError
from tokwright.core.files import write_files

WRITERS = {".html": page.to_html, ".htm": page.to_html, ".md": page.to_markdown}


class SentenceSplit(WordSplit):
    """A sentence of the built-in sample, which is under the key `word`."""

    group: str


class LengthsInContext(Lengths):
    context: int | None
    """The most tokens that the model takes, if it says."""


class AuditPart(TypedDict):
    rows: list[AuditRow]
    summary: list[AuditSummary]
    census: list[Census]
    unusual: list[UnusualInput]
    passed: bool


class MorphologyPart(TypedDict):
    signature: MorphologySignature
    rows: list[MorphologyRow]
    gold: list[GoldFile]
    words: list[WordSplit]
    notes: list[str]


class BenchPart(TypedDict):
    signature: BenchSignature
    rows: list[Latency]
    summary: list[Throughput]
    notes: list[str]


class Report(Result):
    """A result that is also a page. In a notebook it shows as that page.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.report("low", {"en": ["slow"]}, speed=False)
    >>> result.rows[0]["tokens"], result.audit["passed"], result.bench
    (2, True, None)
    """

    signature: ComparisonSignature
    rows: list[ComparisonRow]
    summary: list[ComparisonSummary]
    ratios: list[PairRatio]
    verdict: Verdict
    lengths: list[LengthsInContext]
    notes: list[str]
    domains: list[ComparisonRow]
    """The probes of the built-in sample."""
    indic: list[ComparisonRow]
    """The Indic languages of the built-in sample."""
    sentences: list[SentenceSplit]
    audit: AuditPart
    morphology: MorphologyPart
    quoted: bool
    """If false, an example of loss is its character alone, and `top_tokens` has only counts."""
    bench: BenchPart | None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page: HTML, or Markdown if the name ends in `.md`.

        >>> from pathlib import Path
        >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
        >>> tokwright.report("low", {"en": ["slow"]}, speed=False).save("low.md")
        >>> Path("low.md").read_text("utf-8").splitlines()[0]
        '# low'
        """
        target = page_path(path)
        write_files({target: WRITERS[target.suffix.lower()](self.to_dict()).encode()})

    def _repr_html_(self) -> str:
        source = html.escape(page.to_html(self.to_dict()))
        style = "width:100%;height:80vh;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def page_path(output: str | os.PathLike[str]) -> Path:
    """The path that a page will be written to, or an error if none can be written there."""
    path = Path(output).expanduser()
    if path.suffix.lower() not in WRITERS:
        raise TokwrightError(f"{path}: a report's name must end in .html or .md")
    if path.is_dir():
        raise TokwrightError(f"{path}: it is a folder")
    return path
