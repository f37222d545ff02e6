"""What `equalize` prints."""

from typing import Any

from tokwright.commands.compare.view import PER_UNIT
from tokwright.commands.editing.view import (
    CHANGED,
    TITLES,
    change_in_tokens,
    changed_documents,
    sample_blocks,
)
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, View, number

_WROTE = (
    "Wrote {file}: {vocab_size:,} tokens, {removed:,} removed, {added:,} added, {moved:,} moved."
)


def view(data: dict[str, Any]) -> View:
    blocks: list[Table | Cell] = []
    for summary in data["summary"]:
        rows = [row for row in data["rows"] if row["split"] == summary["split"]]
        title = f"Tokens per {PER_UNIT[data['cost_unit']]} {TITLES[summary['split']]}"
        header = ["Group", "Before", "After", "Change", "Floor", CHANGED]
        blocks.append(Table(title, header, list(map(_cells, rows))))
        blocks.append(_verdict(summary, data["signature"]["exact"]))
    blocks += [
        *sample_blocks(data["sample"]),
        _WROTE.format(file=data["files"][0], **data["vocabulary"]),
        data["guarantee"]["statement"],
        *(Text(note, "dim") for note in data["notes"]),
    ]
    return View(blocks, data["rows"] + data["sample"])


def _cells(row: Row) -> list[Cell]:
    before, after, floor = (number(row[key], 3) for key in ("cost_before", "cost", "floor_cost"))
    group = f"{row['group']} (kept)" if row["kept"] else row["group"]
    return [group, before, after, change_in_tokens(row), floor, changed_documents(row)]


def _verdict(summary: Row, exact: bool) -> str:
    worst = " → ".join(number(summary[key], 3) for key in ("worst_cost_before", "worst_cost"))
    spread = " → ".join(f"{summary[key]:.3g}" for key in ("spread_before", "spread"))
    verdict = f"Worst cost {worst}. Spread (worst less best) {spread}."
    if not exact:
        return verdict
    score = "∞" if summary["score"] is None else f"{summary['score']:,.0f}"
    return f"{verdict} Score (1000/spread) {score}: the higher, the more even."
