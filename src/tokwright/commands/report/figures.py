"""Choosing a chart that stays readable, whatever the number of tokenizers and groups."""

import math
from collections.abc import Sequence

from tokwright.commands.report import charts
from tokwright.commands.report.blocks import Chart, HeatMap
from tokwright.commands.report.grids import ALTERS, LOSES, Best, flagged, flaw_of, key_to
from tokwright.core.data import Row
from tokwright.render.view import Cell, by, number

MOST_DOTS = 4
MOST_LINES = 48
_FIRST, _LAST = 28, 12
_EXTRAS = {"low": "A solid line through a dot is its 95% interval.", "floor": "Ticks are floors."}
_FLAWED_DOTS = {
    ALTERS: "A hollow dot: the tokenizer rewrites letters or layout.",
    LOSES: "No dot: it loses over 1% of that text.",
}
# No gap smaller than this factor gets the strongest shade.
_LEAST_RANGE = 2


def points_of(rows: Sequence[Row], key: str, digits: int = 2, suffix: str = "") -> list[Row]:
    """A point for each row of `compare` that has the figure."""
    return [
        {
            "tokenizer": row["tokenizer"],
            "label": row["group"],
            "x": row[key],
            "low": row.get(f"{key}_low"),
            "high": row.get(f"{key}_high"),
            "floor": row.get(f"floor_{key}"),
            "flaw": flaw_of(row),
            "text": (text := number(row[key], digits, suffix)),
            "cell": number(row[key], _digits_in_a_cell(row[key])),
            "tip": f"{row['group']}, {row['tokenizer']}: {text}",
        }
        for row in rows
        if row[key]
    ]


def _digits_in_a_cell(value: float) -> int:
    """Three figures, so that eight columns fit on a phone."""
    if value >= 99.95:
        return 0
    return 1 if value >= 9.995 else 2


def sound(points: Sequence[Row]) -> list[Row]:
    return [point for point in points if not point.get("flaw")]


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
    best: Best = "lowest",
    wide: bool = False,
    parity: bool = False,
    log: bool = False,
    heading: str = "group",
) -> list[Chart | HeatMap]:
    """Dots for a few tokenizers, or a heat map for many. With `parity`, 1 is the value to meet."""
    if len(names) > MOST_DOTS:
        return (
            [_heat_map(f"{title}: {axis}", heading, points, names, best, parity)] if points else []
        )
    flaws = {point.get("flaw") for point in points}
    points = [point for point in points if point.get("flaw") != LOSES]
    if not (labels := list(by("label", points))):
        return []
    notes = [f"{'Less' if best == 'lowest' else 'More'} is better."]
    notes += [note for key, note in _EXTRAS.items() if any(point.get(key) for point in points)]
    notes += [note for flaw, note in _FLAWED_DOTS.items() if flaw in flaws]
    if len(labels) > MOST_LINES:
        notes.append(f"The tables have all {len(labels)}.")
        points = _ends(points, labels)
    return [Chart(title, charts.dots(points, names, axis, parity, log), " ".join(notes), wide)]


def _ends(points: Sequence[Row], labels: list[str]) -> list[Row]:
    """The first and the last labels, with an empty line that stands for those between."""
    first, last = labels[:_FIRST], labels[-_LAST:]
    gap = {"label": f"⋯ {len(labels) - _FIRST - _LAST} more ⋯", "x": None}
    head, tail = ([point for point in points if point["label"] in end] for end in (first, last))
    return [*head, gap, *tail]


def _heat_map(
    title: str, heading: str, points: Sequence[Row], names: Sequence[str], best: Best, parity: bool
) -> HeatMap:
    """In every heat map, the shade says how far a cell falls behind."""
    lines: list[list[Cell]] = []
    behind: dict[tuple[int, int], float] = {}
    for line, (label, members) in enumerate(by("label", points).items()):
        cells = {p["tokenizer"]: flagged(p["cell"], p.get("flaw", "")) for p in members}
        lines.append([label, *(cells.get(name, "–") for name in names)])
        values = {names.index(p["tokenizer"]) + 1: p["x"] for p in sound(members)}
        goal = 1 if parity else (min if best == "lowest" else max)(values.values(), default=1)
        for column, value in values.items():
            gap = math.log(value / goal) if value else -math.inf
            behind[line, column] = max(gap if best == "lowest" else -gap, 0)
    worst = max([math.log(_LEAST_RANGE), *filter(math.isfinite, behind.values())])
    shades = {cell: round(min(gap / worst, 1), 2) for cell, gap in behind.items()}
    side = "above" if best == "lowest" else "below"
    goal_name = "1" if parity else "the best in its row"
    key = [f"A stronger colour is worse: further {side} {goal_name}."]
    key += key_to(point.get("flaw", "") for point in points)
    return HeatMap(title, [heading, *names], lines, key=key, shades=shades)
