"""The tables and the verdict of `audit`."""

from collections.abc import Callable
from typing import Any

import regex

from tokwright.core.data import Row
from tokwright.render.view import (
    Cell,
    Style,
    Table,
    Text,
    View,
    by,
    listing,
    number,
    percent,
    shorten,
    visible,
)

_STYLES: dict[str, Style] = {"serious": "bad", "warning": "", "note": "dim"}
CENSUS: dict[str, Callable[[Row], str]] = {
    "model": lambda c: c["model"],
    "size": lambda c: number(c["size"]),
    "without added tokens": lambda c: number(c["model_size"]),
    "special tokens": lambda c: number(c["special_tokens"]),
    "byte tokens": lambda c: number(c["byte_tokens"]),
    "with part of a character": lambda c: number(c["partial_tokens"]),
    "mean length in bytes": lambda c: number(c["mean_bytes"]),
    "longest, in bytes": lambda c: number(c["max_bytes"]),
}
_LENGTH_BINS = {"1": 1, "2–3": 3, "4–7": 7, "8–15": 15, "16 or more": float("inf")}


def view(data: dict[str, Any]) -> View:
    blocks: list[Table | Cell] = [census(data), scripts(data, 12), unusual(data)]
    for entry in data["summary"]:
        own = [row for row in data["rows"] if row["tokenizer"] == entry["tokenizer"]]
        if own:
            blocks.append(findings(f"Findings for {entry['tokenizer']}", own))
    for name, rows in by("tokenizer", data["suspects"]).items():
        cells = [[str(r["id"]), spelled_out(r["token"]), f"{r['score']:.4f}"] for r in rows]
        title = f"Suspects of under-training in {name}"
        blocks.append(Table(title, ["id", "token", "score"], cells, "rl"))
    blocks += [Text(note, "dim") for note in data["notes"]]
    return View([*blocks, *verdict(data)], data["rows"])


def census(data: dict[str, Any]) -> Table:
    entries = data["census"]
    rows = [[label, *map(cell, entries)] for label, cell in CENSUS.items()]
    shares = [_length_shares(entry["token_lengths"]) for entry in entries]
    rows += [[f"length {size}", *(percent(of[size]) for of in shares)] for size in _LENGTH_BINS]
    return Table("Vocabulary", ["", *_names(data)], rows)


def _length_shares(token_lengths: dict[str, int]) -> dict[str, float]:
    """The share of tokens in each of _LENGTH_BINS."""
    shares, total = dict.fromkeys(_LENGTH_BINS, 0.0), sum(token_lengths.values())
    for size, count in token_lengths.items():
        shares[next(name for name, most in _LENGTH_BINS.items() if int(size) <= most)] += (
            count / total
        )
    return shares


def top_scripts(entries: list[Row]) -> list[str]:
    """Every script, by its largest share of any vocabulary."""
    shares = [
        (count / entry["ordinary_tokens"], name)
        for entry in entries
        for name, count in entry["scripts"].items()
    ]
    return list(dict.fromkeys(name for _, name in sorted(shares, reverse=True)))


def scripts(data: dict[str, Any], most: int | None = None) -> Table:
    entries = data["census"]
    names = top_scripts(entries)
    rows = [[name, *(number(c["scripts"].get(name, 0)) for c in entries)] for name in names[:most]]
    rows.append(["no script", *(number(c["scriptless_tokens"]) for c in entries)])
    part = f" (top {most} of {len(names)})" if most and len(names) > most else ""
    return Table(f"Tokens that hold each script{part}", ["script", *_names(data)], rows)


def unusual(data: dict[str, Any]) -> Table:
    lines: dict[str, list[Cell]] = {}
    for row in data["unusual"]:
        cause = row["causes"][0] if row["causes"] else ""
        count = "" if row["tokens"] is None else number(row["tokens"])
        style: Style = "bad" if cause in ("unknown", "dropped", "error") else ""
        lines.setdefault(row["input"], [row["input"]]).append(
            Text(f"{cause} {count}".strip(), style)
        )
    title = "Unusual inputs: tokens, and the cause if the round trip fails"
    return Table(title, ["input", *_names(data)], list(lines.values()))


def findings(title: str, rows: list[Row]) -> Table:
    cells: list[list[Cell]] = [
        [Text(row["severity"], _STYLES[row["severity"]]), row["message"], example(row)]
        for row in rows
    ]
    return Table(title, ["severity", "finding", "input"], cells, "lll")


def example(row: Row) -> str:
    """A finding's input, and what it decodes to where that is the fault."""
    if row["text"] is None:
        return "–"
    shown = spelled_out(row["text"])
    if row["repeat"] > 1:
        shown += f" × {row['repeat']:,}"
    if row["decoded"] is None:
        return shown
    return f"{shown} → {spelled_out(row['decoded']) or 'nothing'}"


def spelled_out(text: str) -> str:
    """The text with escapes for what a font would hide, such as joiners and loose accents."""
    hidden = r"[\p{Inherited}\p{Co}\p{Cn}]"
    return shorten(regex.sub(hidden, lambda match: ascii(match[0])[1:-1], visible(text)), 48)


def verdict(data: dict[str, Any]) -> list[Cell]:
    failed = [f"{s['tokenizer']} ({s['serious']})" for s in data["summary"] if s["serious"]]
    if failed:
        return [Text(f"Serious findings: {listing(failed, 12)}.", "bad")]
    return [Text("No serious findings.", "good")]


def _names(data: dict[str, Any]) -> list[str]:
    return [entry["tokenizer"] for entry in data["summary"]]
