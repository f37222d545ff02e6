"""The three tables of `tables`, on screen and as files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tokwright.commands.tables.study import COLUMNS
from tokwright.core.data import Row
from tokwright.render.view import Table, Text, View

TITLES = {
    "a": "Table A: fertility, and the percentage of types and tokens by pieces per type",
    "b": "Table B: morphemes in the vocabulary and in use, in percent",
    "c": "Table C: differences from the baseline, in percent",
}
_NAMES = ("tokenizer", "alignment", "baseline")


def view(data: dict[str, Any]) -> View:
    """The three tables. Columns and tables that would be empty are left out."""
    listed = data["signature"]["morphemes"] is not None
    shown = [
        _table(key, data[key], [c for c in columns if any(r[c] is not None for r in data[key])])
        for key, columns in COLUMNS.items()
        if data[key] and (listed or key != "b")
    ]
    # Underscores become spaces so that a long header can wrap between its words.
    shown = [replace(table, header=[c.replace("_", " ") for c in table.header]) for table in shown]
    records = list(map(_formatted, data["rows"]))
    return View([*shown, *(Text(note, "dim") for note in _notes(data))], records)


def table_view(data: dict[str, Any], key: str) -> View:
    """One table, with every column, from its `rows`."""
    return View([_table(key, data["rows"], COLUMNS[key])], list(map(_formatted, data["rows"])))


def _formatted(row: Row) -> Row:
    """The row with its figures as text, so that they keep their trailing zeros."""
    return {
        column: f"{value:.{4 if column == 'fertility' else 2}f}"
        if isinstance(value, float) and column not in _NAMES
        else value
        for column, value in row.items()
    }


def _table(key: str, rows: list[Row], columns: Sequence[str]) -> Table:
    cells = [
        ["" if row[column] is None else str(row[column]) for column in columns]
        for row in map(_formatted, rows)
    ]
    align = "".join("l" if column in _NAMES else "r" for column in columns)
    return Table(TITLES[key], columns, cells, align)


def _notes(data: dict[str, Any]) -> Iterator[str]:
    yield from data["notes"]
    if data["signature"]["morphemes"] is None:
        yield "Table B and the last two columns of C need --morphemes."
