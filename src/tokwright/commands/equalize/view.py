"""What `equalize` prints."""

import math
from typing import Any

from tokwright.commands.compare.view import PER_UNIT
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, View, number

_TITLES = {"corpus": "on the corpus (in-sample)", "held_out": "on the held-out text"}
_SAMPLE_COLUMNS = 3


def view(data: dict[str, Any]) -> View:
    blocks: list[Table | Cell] = []
    for summary in data["summary"]:
        rows = [row for row in data["rows"] if row["split"] == summary["split"]]
        title = f"Tokens per {PER_UNIT[data['cost_unit']]} {_TITLES[summary['split']]}"
        header = ["Group", "Before", "After", "Change", "Floor"]
        blocks += [Table(title, header, list(map(_cells, rows))), _verdict(summary)]
    wrote = (
        "Wrote {file}: {vocab_size:,} tokens, {removed:,} removed, {added:,} added, {moved:,} "
        "moved. A model needs further training to use it."
    )
    blocks += [_sample(data["sample"]), wrote.format(file=data["files"][0], **data["vocabulary"])]
    blocks += [Text(note, "dim") for note in data["notes"]]
    return View(blocks, data["rows"] + data["sample"])


def _change(row: Row) -> Cell:
    if not (change := row["change"]):
        return "0.0%"
    if change < 0:
        return Text(f"{change:+.1%}", "good")
    return Text(f"{change:+.1%}", "bad" if change > 0.01 else "")


def _cells(row: Row) -> list[Cell]:
    before, after, floor = (number(row[key], 3) for key in ("cost_before", "cost", "floor_cost"))
    group = f"{row['group']} (kept)" if row["kept"] else row["group"]
    return [group, before, after, _change(row), floor]


def _verdict(summary: Row) -> str:
    worst = " → ".join(number(summary[key], 3) for key in ("worst_cost_before", "worst_cost"))
    spread = " → ".join(f"{summary[key]:.3g}" for key in ("spread_before", "spread"))
    score = "∞" if summary["score"] is None else f"{summary['score']:,.0f}"
    return f"Worst cost {worst}. Spread {spread}. Score (1000/spread) {score}."


def _sample(rows: list[Row]) -> Table:
    """The sample's groups in several columns, which read downwards from the largest rise."""
    cells = [[r["group"], _change(r)] for r in sorted(rows, key=lambda r: -(r["change"] or 0))]
    height = math.ceil(len(cells) / _SAMPLE_COLUMNS)
    cells += [["", ""]] * (height * _SAMPLE_COLUMNS - len(cells))
    return Table(
        "Change in tokens on the built-in sample",
        ["Group", "Change"] * _SAMPLE_COLUMNS,
        [[cell for pair in cells[line::height] for cell in pair] for line in range(height)],
        "lr" * _SAMPLE_COLUMNS,
    )
