"""What `train` prints."""

from collections.abc import Iterator
from typing import Any

from tokwright.present.compare import PER_UNIT
from tokwright.present.view import Cell, Table, Text, View, number

_TITLES = {"corpus": "On the training text", "dev": "On the dev set"}


def view(data: dict[str, Any]) -> View:
    made = f"{data['vocab_size']:,} tokens, objective {data['signature']['objective']}"
    blocks: list[Table | Cell] = [*_tables(data["rows"]), f"Wrote {data['files'][0]}: {made}."]
    return View(blocks + [Text(note, "dim") for note in data["notes"]], data["rows"])


def _tables(rows: list[dict[str, Any]]) -> Iterator[Table]:
    for split, unit in dict.fromkeys((row["split"], row["cost_unit"]) for row in rows):
        yield Table(
            _TITLES[split],
            ["Group", "Tokens", f"Per {PER_UNIT[unit]}", "Bytes per token"],
            [
                [
                    r["group"],
                    number(r["tokens"]),
                    number(r["cost"], 3),
                    number(r["bytes_per_token"]),
                ]
                for r in rows
                if (r["split"], r["cost_unit"]) == (split, unit)
            ],
        )
