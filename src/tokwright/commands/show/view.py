"""The tables of `show`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from tokwright.commands.show.result import piece_records
from tokwright.core.data import Row
from tokwright.render.view import (
    Cell,
    Style,
    Table,
    Text,
    View,
    counted,
    listing,
    number,
    shorten,
    visible,
)

_LOSSES = {
    "unknown": "Unknown",
    "dropped": "Dropped",
    "normalized": "Normalized",
    "spacing": "Spacing changed",
}


def view(data: Row) -> View:
    blocks: list[Table | Cell] = []
    for _, group in groupby(data["rows"], lambda row: row["document"]):
        rows = list(group)
        if len(rows) > 1:
            cells = [[row["tokenizer"], number(row["tokens"]), _split(row)] for row in rows]
            blocks.append(Table(_quoted(rows[0]), ["Tokenizer", "Tokens", "Pieces"], cells, "lrl"))
        for row in rows:
            blocks += [_table(row, with_text=len(rows) == 1), *_losses(row)]
    blocks += [Text(note, "dim") for note in data["notes"]]
    return View(blocks, piece_records(data["rows"]))


def spaced(pieces: Sequence[str]) -> str:
    """Pieces on one line, with blanks between them. A space inside a piece is shown as ␣."""
    return " ".join(map(_alone, pieces))


def _alone(piece: str) -> str:
    """One piece made readable: an invisible one is escaped, and a leading mark sits on ◌."""
    if regex.fullmatch(r"\p{Default_Ignorable_Code_Point}+", piece):
        return piece.encode("unicode_escape").decode()
    return regex.sub(r"^(?=\p{M})", "◌", visible(piece)) or "∅"


def _split(row: Row) -> str:
    return spaced([piece["piece"] for piece in row["pieces"]])


def _quoted(row: Row) -> str:
    return f"“{visible(shorten(row['text'], 60))}”"


def _table(row: Row, with_text: bool) -> Table | str:
    # The source text gets a column only if some token differs from the text that it came from.
    changed = any(piece["piece"] != piece["text"] for piece in row["pieces"])
    cells: list[list[Cell]] = [
        [
            str(index),
            str(piece["id"]),
            Text(_alone(piece["piece"]), _style(piece)),
            bytes.fromhex(piece["bytes"]).hex(" ").upper(),
            f"{piece['start']}–{piece['end']}",
            *([visible(piece["text"])] if changed else []),
        ]
        for index, piece in enumerate(row["pieces"])
    ]
    title = f"{row['tokenizer']}: {counted(row['tokens'], 'token')}"
    header = ["#", "Id", "Piece", "Bytes", "Span", *(["Text"] if changed else [])]
    if with_text:
        title += f" for {_quoted(row)}"
    return Table(title, header, cells, "rrllrl") if cells else title


def _style(piece: Row) -> Style:
    if piece["unknown"]:
        return "bad"
    return "good" if piece["special"] else ""


def _losses(row: Row) -> Iterator[Text]:
    for cause, places in row["losses"].items():
        named = [f"{visible(row['text'][at])} at {at}" for at in dict.fromkeys(places)]
        yield Text(f"{_LOSSES[cause]}: {listing(named)}.", "dim" if cause == "spacing" else "bad")
