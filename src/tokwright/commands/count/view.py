"""The table and the histograms of `count`."""

from collections.abc import Iterator
from typing import Any

from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, View, by, counted, number, percent

HISTOGRAM_BINS = 12
_BAR_WIDTH = 30


def view(data: dict[str, Any]) -> View:
    rows = by("tokenizer", data["rows"])
    blocks: list[Table | Cell] = []
    for entry in data["summary"]:
        blocks += [*_tables(entry, rows[entry["tokenizer"]]), *_histogram(entry)]
    if data["notes"]:
        blocks += [*(Text(note, "dim") for note in data["notes"]), ""]
    return View([*blocks, *map(_conclusion, data["summary"])], data["rows"])


def _tables(entry: Row, rows: list[Row]) -> Iterator[Table]:
    """For one group the closing line has the context and the price, so they need no table."""
    lines = rows if len(rows) == 1 else [*rows, entry | {"group": Text("all", "good")}]

    def table(title: str, headers: dict[str, str]) -> Table:
        cells = [[row["group"], *(_figure(row, key) for key in headers)] for row in lines]
        return Table(title, ["group", *headers.values()], cells)

    lengths = ("documents", "tokens", "mean", "p50", "p90", "p99", "max")
    title = f"{entry['tokenizer']}: tokens per document{_what_counts(entry)}"
    yield table(title, {key: key for key in lengths})
    limits = {}
    if entry["context"]:
        limits = {"over_context": f"over {entry['context']:,}", "truncated_tokens": "tokens cut"}
    if entry["price"] is not None:
        limits["price"] = "price"
    if limits and len(rows) > 1:
        yield table("", limits)


def _figure(row: Row, key: str) -> str:
    return _money(row[key]) if key == "price" else number(row[key], 1)


def _what_counts(entry: Row) -> str:
    parts = []
    if entry["wrapping"] and entry["documents"] > entry["chats"]:
        parts.append(f"with {counted(entry['wrapping'], 'special token')} added to each text")
    if entry["chats_as"] == "template":
        parts.append("with the chat template")
    elif entry["chats_as"] == "text":
        parts.append("with only the text of a chat's messages")
    return "".join(f", {part}" for part in parts)


def _histogram(entry: Row) -> Iterator[Table]:
    tops, counts = entry["histogram"]["tops"], entry["histogram"]["counts"]
    if len(tops) < 2:
        return
    lines: list[list[Cell]] = []
    for before, top, documents in zip([None, *tops], tops, counts, strict=False):
        span = f"up to {top:,}" if before is None else f"{before + 1:,}–{top:,}"
        # A bin that holds any document shows, as the long tail is what people look for.
        bar = "█" * round(_BAR_WIDTH * documents / max(counts)) or ("▏" if documents else "")
        is_over = entry["context"] and before is not None and before >= entry["context"]
        label = number(top) if before == top - 1 else span
        lines.append([label, number(documents), Text(bar, "bad" if is_over else "")])
    yield Table("", ["tokens", "documents", ""], lines, "rrl")


def _conclusion(entry: Row) -> str:
    documents, tokens = counted(entry["documents"], "document"), counted(entry["tokens"], "token")
    line = f"{entry['tokenizer']}: {tokens} in {documents}"
    if entry["price"] is not None:
        line += f", costing {_money(entry['price'])} at {entry['price_per_million']:g} a million"
    if not entry["context"]:
        return f"{line}. It states no context: give one with --context."
    if not entry["over_context"]:
        return f"{line}. None is over {entry['context']:,}."
    over, cut = entry["over_context"], entry["truncated_tokens"]
    return (
        f"{line}. Over {entry['context']:,}: {over:,} ({percent(over / entry['documents'])}). "
        f"Truncation would cut {counted(cut, 'token')} ({percent(cut / entry['tokens'])})."
    )


def _money(amount: float) -> str:
    """To the cent, but a small amount keeps two figures."""
    digits = 2
    while 0 < amount < 10 ** (1 - digits):
        digits += 1
    return number(amount, digits)
