"""What `train` prints."""

from collections.abc import Iterator
from typing import Any

from tokwright.commands.compare.view import PER_UNIT
from tokwright.render.view import Cell, Table, Text, View, number

_TITLES = {"corpus": "On the training text", "dev": "On the dev set"}


def view(data: dict[str, Any]) -> View:
    made = f"{data['vocab_size']:,} tokens, objective {data['signature']['objective']}"
    blocks: list[Table | Cell] = [*_tables(data), f"Wrote {data['files'][0]}: {made}."]
    return View(blocks + [Text(note, "dim") for note in data["notes"]], data["rows"])


def _tables(data: dict[str, Any]) -> Iterator[Table]:
    header = ["Group", "Tokens", "Bytes per token", f"Tokens per {PER_UNIT[data['cost_unit']]}"]
    for split, title in _TITLES.items():
        if rows := [row for row in data["rows"] if row["split"] == split]:
            columns = 4 if any(row["cost"] for row in rows) else 3
            cells = [
                [
                    r["group"],
                    number(r["tokens"]),
                    number(r["bytes_per_token"]),
                    number(r["cost"], 3),
                ]
                for r in rows
            ]
            yield Table(title, header[:columns], [line[:columns] for line in cells])
