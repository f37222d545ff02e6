"""What the report is made of. As in a `View`, all text is raw, not markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text


@dataclass(frozen=True)
class Chart:
    title: str
    draw: Callable[[], Any]
    """Makes the Altair chart. Markdown has no charts, and so never pays for one."""
    caption: str = ""
    wide: bool = False
    legend: bool = False


@dataclass(frozen=True)
class Splits:
    """One text, and for each tokenizer its segments as `morphology` gives them."""

    title: str
    rows: Sequence[Row]
    wide: bool = False


@dataclass(frozen=True)
class Folded:
    """Detail that stays closed until the reader wants it."""

    title: str
    blocks: Sequence[Table | Splits]


Block = Table | Chart | Splits | Folded | Cell


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


def by(key: str, rows: Sequence[Row]) -> dict[str, list[Row]]:
    members: dict[str, list[Row]] = {}
    for row in rows:
        members.setdefault(row[key], []).append(row)
    return members


def too_low(figure: str) -> Text:
    """The figure of a tokenizer that loses the text."""
    return Text(f"{figure} !", "bad")


def grid(title: str, rows: Sequence[Row], cell: Callable[[Row], str], rank: bool = False) -> Table:
    """A line per group and a column per tokenizer. With `rank`, the fewest tokens stand out."""
    lines: list[list[Cell]] = []
    for group, members in by("group", rows).items():
        counts = [row["tokens"] for row in members if not row["lossy"]]
        best = min(counts) if rank and len(set(counts)) > 1 else None
        cells = [
            too_low(cell(row))
            if row["lossy"]
            else Text(cell(row), "good" if row["tokens"] == best and cell(row) != "–" else "")
            for row in members
        ]
        lines.append([group, *cells])
    return Table(title, ["", *by("tokenizer", rows)], lines)


def folded(table: Table) -> Folded:
    return Folded(table.title, [Table("", table.header, table.rows, table.align)])
