"""Choosing a chart that stays readable, whatever the number of tokenizers and groups."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from tokwright.commands.report.blocks import Chart
from tokwright.core.data import Row
from tokwright.render.view import by, number

MOST_DOTS = 4
MOST_LINES = 48
_FIRST, _LAST = 28, 12
_EXTRAS = {"low": "A solid line through a dot is its 95% interval.", "floor": "Ticks are floors."}


def drawing(kind: str, *arguments: Any, **keywords: Any) -> Callable[[], Any]:
    """A call to a function of `charts`, put off so that Altair is imported only for HTML."""
    return lambda: getattr(import_module("tokwright.commands.report.charts"), kind)(
        *arguments, **keywords
    )


def points_of(rows: Sequence[Row], key: str, digits: int = 2, suffix: str = "") -> list[Row]:
    """A point for each row of `compare` that has the figure, unless the row loses text."""
    return [
        {
            "tokenizer": row["tokenizer"],
            "label": row["group"],
            "x": row[key],
            "low": row.get(f"{key}_low"),
            "high": row.get(f"{key}_high"),
            "floor": row.get(f"floor_{key}"),
            "text": (text := number(row[key], digits, suffix)),
            "tip": f"{row['group']}, {row['tokenizer']}: {text}",
        }
        for row in rows
        if row[key] and not row["lossy"]
    ]


def ranked(rows: Sequence[Row], key: str) -> list[Row]:
    """The rows, with the groups in falling order of their mean over the tokenizers."""

    def mean(members: list[Row]) -> float:
        values = [row[key] for row in members if row[key] and not row["lossy"]]
        return sum(values) / len(values) if values else 0.0

    return [
        row
        for members in sorted(by("group", rows).values(), key=mean, reverse=True)
        for row in members
    ]


def by_label(
    title: str,
    points: Sequence[Row],
    names: Sequence[str],
    axis: str,
    *,
    wide: bool = False,
    parity: bool = False,
    log: bool = False,
    blank: str = "Blank: the tokenizer loses over 1% of that text.",
) -> list[Chart]:
    """Dots for a few tokenizers, or a heat map for many. A long list shows only its two ends."""
    labels, notes = list(by("label", points)), []
    if not labels:
        return []
    if len(names) > MOST_DOTS:
        notes.append(f"{axis[0].upper()}{axis[1:]}.")
        if len(points) < len(labels) * len(names):
            notes.append(blank)
    else:
        drawn = {key for point in points for key in _EXTRAS if point.get(key)}
        notes += [note for key, note in _EXTRAS.items() if key in drawn]
    if len(labels) > MOST_LINES:
        notes.append(f"The tables have all {len(labels)}.")
        points = _ends(points, labels)
    if len(names) > MOST_DOTS:
        return [Chart(title, drawing("heatmap", points, names), " ".join(notes), wide=True)]
    draw = drawing("dots", points, names, f"{axis} (log scale)" if log else axis, parity, log)
    return [Chart(title, draw, " ".join(notes), wide, legend=True)]


def _ends(points: Sequence[Row], labels: list[str]) -> list[Row]:
    """The first and the last labels, with an empty line that stands for those between."""
    first, last = labels[:_FIRST], labels[-_LAST:]
    more = f"⋯ {len(labels) - _FIRST - _LAST} more ⋯"
    gap = {"tokenizer": points[0]["tokenizer"], "label": more, "x": None, "text": "", "tip": ""}
    head, tail = ([point for point in points if point["label"] in end] for end in (first, last))
    return [*head, gap, *tail]
