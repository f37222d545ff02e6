"""What `train` prints."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tokwright.commands.compare.view import PER_UNIT
from tokwright.commands.train.rows import FLAT
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, View, by, number, percent

_TITLES = {
    "corpus": "the training text",
    "sample": "the sample of the training text",
    "dev": "the dev set",
    "held_out": "the held-out text",
}

# A column's heading, the key without which it is left out, and how it shows a row.
Column = tuple[str, str, Callable[[Row], str]]
_SIZE: Column = ("Size", "vocab_size", lambda row: number(row["vocab_size"]))
_TOKENS: Column = ("Tokens", "tokens", lambda row: number(row["tokens"]))
_PLAIN: Column = ("Plain BPE", "plain_tokens", lambda row: number(row["plain_tokens"]))
_CHANGE: Column = (
    "Against plain",
    "plain_tokens",
    lambda row: f"{row['tokens'] / row['plain_tokens'] - 1:+.1%}",
)
_SAVING: Column = (
    "Saved per doubling",
    "saving_per_doubling",
    lambda row: percent(row["saving_per_doubling"]),
)


def view(data: dict[str, Any]) -> View:
    curve, signature = data["curve"], data["signature"]
    blocks: list[Table | Cell] = list(_group_tables(data))
    if curve[1:]:
        title = f"All groups of {_TITLES[curve[0]['split']]}"
        blocks += [_table(title, [_SIZE, _TOKENS, _PLAIN, _CHANGE, _SAVING], curve), _verdict(data)]
    kind = f"objective {signature['objective']}"
    if signature["superword"]:
        kind += ", with superwords"
    for point in curve:
        file = Path(point["folder"], "tokenizer.json")
        blocks.append(f"Wrote {file}: {point['ids']:,} tokens, {kind}.")
    return View(blocks + [Text(note, "dim") for note in data["notes"]], data["rows"])


def _group_tables(data: dict[str, Any]) -> Iterator[Table]:
    for split, rows in by("split", data["rows"]).items():
        unit = PER_UNIT[data["held_out_unit" if split == "held_out" else "cost_unit"]]
        columns: list[Column] = [("Group", "group", lambda row: row["group"])]
        if data["curve"][1:]:
            columns.append(_SIZE)
        columns += [
            _TOKENS,
            ("Bytes per token", "tokens", lambda row: number(row["bytes_per_token"])),
            (f"Tokens per {unit}", "cost", lambda row: number(row["cost"], 3)),
            ("Plain BPE's", "plain_cost", lambda row: number(row["plain_cost"], 3)),
            _CHANGE,
        ]
        if split == "held_out" and len(rows) > len(data["curve"]):
            columns.append(_SAVING)
        by_group = [row for of_group in by("group", rows).values() for row in of_group]
        yield _table(f"On {_TITLES[split]}", columns, by_group)


def _table(title: str, columns: list[Column], rows: list[Row]) -> Table:
    shown = [column for column in columns if any(row[column[1]] is not None for row in rows)]
    cells = [[show(row) for _, _, show in shown] for row in rows]
    return Table(title, [heading for heading, _, _ in shown], cells)


def _verdict(data: dict[str, Any]) -> str:
    if (size := data["flattens_at"]) is not None:
        return f"The curve flattens at {size:,}: beyond it, a doubling saves under {FLAT:.0%}."
    last = data["curve"][-1]
    return (
        f"The curve has not flattened by {last['vocab_size']:,}: "
        f"a doubling still saves {percent(last['saving_per_doubling'])}."
    )
