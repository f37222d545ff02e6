"""What `trim` prints."""

from typing import Any

from tokwright.commands.editing.view import CHANGED, TITLES, change_in_tokens, changed_documents
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, View, by, number, percent


def view(data: dict[str, Any]) -> View:
    header = ["Group", "Before", "After", "Change", CHANGED]
    blocks: list[Table | Cell] = [
        Table(f"Tokens {TITLES[split]}", header, list(map(_cells, rows)))
        for split, rows in by("split", data["rows"]).items()
    ]
    old, new = data["vocabulary"]["old_vocab_size"], data["vocabulary"]["vocab_size"]
    blocks += [
        f"Wrote {data['files'][0]}: {new:,} of {old:,} tokens ({percent(new / old)}).",
        data["guarantee"],
        *(Text(note, "dim") for note in data["notes"]),
    ]
    return View(blocks, data["rows"])


def _cells(row: Row) -> list[Cell]:
    before, after = number(row["tokens_before"]), number(row["tokens"])
    return [row["group"], before, after, change_in_tokens(row), changed_documents(row)]
