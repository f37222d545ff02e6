"""The parts of the output that `equalize` and `trim` print alike."""

import math

from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, percent

TITLES = {"corpus": "on the corpus (in-sample)", "held_out": "on the held-out text"}
CHANGED = "Documents changed"
_SAMPLE_COLUMNS = 2


def change_in_tokens(row: Row) -> Cell:
    if not (change := row["change"]):
        return "0.0%"
    if change < 0:
        return Text(f"{change:+.1%}", "good")
    return Text(f"{change:+.1%}", "bad" if change > 0.01 else "")


def changed_documents(row: Row) -> str:
    """Only a text in which nothing changed reads as none."""
    if not row["changed_documents"]:
        return "none"
    return "<0.1%" if row["changed_share"] < 0.001 else percent(row["changed_share"])


def sample_blocks(rows: list[Row]) -> list[Table | Cell]:
    """The sample's changed groups in columns, which read downwards from the largest rise."""
    changed = sorted((r for r in rows if r["changed_documents"]), key=lambda r: -(r["change"] or 0))
    if not changed:
        return ["Every document of the built-in sample keeps its pieces."]
    cells = [[row["group"], change_in_tokens(row), changed_documents(row)] for row in changed]
    columns = min(_SAMPLE_COLUMNS, len(cells))
    height = math.ceil(len(cells) / columns)
    cells += [["", "", ""]] * (height * columns - len(cells))
    table = Table(
        "Change in tokens, and documents changed, on the built-in sample",
        ["Group", "Change", "Documents"] * columns,
        [[cell for group in cells[line::height] for cell in group] for line in range(height)],
        "lrr" * columns,
    )
    if len(changed) == len(rows):
        return [table]
    return [table, f"No document changed in {len(rows) - len(changed)} of its {len(rows)} groups."]
