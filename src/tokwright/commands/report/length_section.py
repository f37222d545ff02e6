"""The section on how long the documents are."""

import math
from collections.abc import Iterator

from tokwright.commands.report import charts
from tokwright.commands.report.axes import around
from tokwright.commands.report.blocks import Block, Chart, Section, Sheet
from tokwright.commands.report.grids import flagged, flaws_in, key_to
from tokwright.core.data import Row
from tokwright.render.view import Cell, counted, number

_PERCENTILES = {
    "p50": "median",
    "p90": "90th percentile",
    "p99": "99th percentile",
    "max": "longest",
}
# A context further than this factor beyond the longest document would squeeze the bars.
_REACH = 4


def lengths(data: Row) -> Section:
    entries, flaws = data["lengths"], flaws_in(data)
    longest = max(entry["max"] for entry in entries)
    stated = {entry["tokenizer"]: entry["context"] for entry in entries if entry["context"]}
    near = {name: context for name, context in stated.items() if context <= _REACH * longest}
    caption = "A bar's area is its share of the documents."
    if near:
        caption += " A dashed line is the model's context."
    if len(near) < len(stated):
        caption += " A context far beyond the longest document is not drawn."
    bins = [bar for entry in entries for bar in _bins(entry)]
    ends = [*(bar[end] for bar in bins for end in ("low", "high")), *near.values()]
    axis = around("tokens in a document (log scale)", ends, 0.03, log=True)
    plot = charts.histograms(bins, axis, near)
    lines: list[list[Cell]] = [
        [
            entry["tokenizer"],
            *(flagged(number(entry[key]), flaws[entry["tokenizer"]]) for key in _PERCENTILES),
            number(entry["context"]),
            _over_context(entry),
        ]
        for entry in entries
    ]
    header = ["tokenizer", *_PERCENTILES.values(), "context", "documents over it"]
    blocks: list[Block] = [
        "The tokens of each document's text alone. BOS, EOS and a chat template add to them: "
        "for lengths as the model is fed, run tokwright count.",
        Chart("Documents by length", plot, caption, wide=True),
        Sheet("", header, lines, key=key_to(flaws.values())),
    ]
    return Section("lengths", "Document lengths", blocks)


def _ranges(entry: Row) -> Iterator[tuple[int, int, int]]:
    """The least and the greatest length of each bin that has documents, and how many it has."""
    tops = entry["tops"]
    # The first bin is taken to be as wide as the second, on the log scale.
    below = tops[0] ** 2 // tops[1] if tops[1:] else tops[0] - 1
    for before, top, count in zip([below, *tops], tops, entry["counts"], strict=False):
        if count:
            yield before + 1, top, count


def _bins(entry: Row) -> Iterator[Row]:
    name = entry["tokenizer"]
    for least, top, count in _ranges(entry):
        low, high = max(least - 0.5, 0.75), top + 0.5
        span = f"{least:,} to {top:,}" if least < top else f"{top:,}"
        if top == entry["tops"][0]:
            span = f"up to {top:,}"
        tip = f"{name}, {span} tokens: {counted(count, 'document')}"
        height = count / math.log(high / low)
        yield {"tokenizer": name, "low": low, "high": high, "y": height, "tip": tip}


def _over_context(entry: Row) -> str:
    """Exact where a bin ends at the context, as at a power of two. Otherwise it is a range."""
    if not (context := entry["context"]):
        return "–"
    if entry["max"] <= context:
        return "0"
    bins = list(zip([0, *entry["tops"]], entry["tops"], entry["counts"], strict=False))
    least = max(sum(count for before, _, count in bins if before >= context), 1)
    most = sum(count for _, top, count in bins if top > context)
    return f"{most:,}" if least == most else f"{least:,} to {most:,}"
