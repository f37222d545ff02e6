"""Running every check, and listing the findings."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tokwright.commands.audit import (
    added_checks,
    chat_checks,
    file_checks,
    reach_checks,
    text_checks,
)
from tokwright.commands.audit.census import census
from tokwright.commands.audit.finding import SEVERITIES, Finding
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError, blame
from tokwright.corpus import metrics
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.tally import tally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers, cores
from tokwright.tokenizer.base import Tokenizer

# A finding lists at most this many ids; its count is exact.
MOST_IDS = 10_000
_CHECKS: tuple[Callable[[Tokenizer], Iterator[Finding]], ...] = (
    file_checks.missing_bytes,
    file_checks.stored_settings,
    file_checks.file_version,
    file_checks.duplicates,
    file_checks.id_gaps,
    reach_checks.unreachable_tokens,
    added_checks.added_tokens,
    chat_checks.chat_template,
    text_checks.words_split_at_marks,
    text_checks.tiktoken_overflow,
)


def corpus_losses(tokenizers: list[Tokenizer], corpus: Corpus, workers: Workers) -> list[Row]:
    return [
        {"tokenizer": tokenizer.name} | metrics.losses(tokenizer, counted, group.text.chars)
        for group in tally(tokenizers, corpus, Unit.of("bytes", None), "text", workers)
        for tokenizer, counted in zip(tokenizers, group.tokenizers, strict=True)
    ]


def run_checks(
    tokenizers: list[Tokenizer],
    losses: list[Row],
    workers: Workers,
    unusual: list[list[Row]] | None = None,
    further: dict[str, list[Finding]] | None = None,
) -> dict[str, Any]:
    """The audit, given rows of loss on a corpus such as those of `compare`."""
    unusual = unusual or for_each(text_checks.try_unusual, tokenizers, workers)
    rows, summary = [], []
    checked = for_each(_findings_of, tokenizers, workers)
    for tokenizer, findings, tried in zip(tokenizers, checked, unusual, strict=True):
        own = [row for row in losses if row["tokenizer"] == tokenizer.name]
        findings += [
            *text_checks.engine_errors(tried),
            *text_checks.round_trip_failures(tried, own),
        ]
        findings += (further or {}).get(tokenizer.name, [])
        findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
        rows += [_row(tokenizer, finding) for finding in findings]
        counts = {name: sum(f.severity == name for f in findings) for name in SEVERITIES}
        summary.append({"tokenizer": tokenizer.name, **counts})
    return {
        "rows": rows,
        "summary": summary,
        "census": for_each(census, tokenizers, workers),
        "unusual": [row for tried in unusual for row in tried],
        "passed": not any(entry["serious"] for entry in summary),
    }


def for_each(
    function: Callable[[Tokenizer], Any], tokenizers: list[Tokenizer], workers: Workers
) -> list[Any]:
    with ThreadPoolExecutor(min(workers.jobs or cores(), cores())) as pool:
        return list(pool.map(function, tokenizers))


def _findings_of(tokenizer: Tokenizer) -> list[Finding]:
    findings: list[Finding] = []
    for check in _CHECKS:
        try:
            with blame(f"The engine fails in the check of {check.__name__.replace('_', ' ')}"):
                findings.extend(check(tokenizer))
        except TokwrightError as error:
            findings.append(Finding("serious", "engine_error", f"{error}."))
    return findings


def _row(tokenizer: Tokenizer, finding: Finding) -> Row:
    decoded = finding.decoded
    if finding.text is not None and finding.check.startswith(("round_trip", "missing_bytes")):
        decode, text = text_checks.decoder_of(tokenizer), finding.text * finding.repeat
        decoded = text_checks.round_trip(tokenizer, decode, text)["decoded"]
    return (
        {"tokenizer": tokenizer.name}
        | vars(finding)
        | {"ids": list(finding.ids[:MOST_IDS]), "decoded": decoded}
    )
