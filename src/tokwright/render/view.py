"""What a result looks like, before any format is chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import regex

from tokwright.core.data import Row

Style = Literal["", "good", "bad", "dim"]

# Control characters could drive a terminal, and direction overrides could scramble a row.
_UNSAFE = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}\u200b\u2060\ufeff\xad]")
_NAMED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


class Text(NamedTuple):
    text: str
    style: Style = ""


Cell = str | Text


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    align: str = "l"
    """`l` or `r` for each column. Columns past its end are right-aligned."""

    def is_left(self, column: int) -> bool:
        return self.align[column : column + 1] == "l"


@dataclass(frozen=True)
class View:
    """Tables and paragraphs for people, and flat records for CSV. All text is raw, not markup."""

    blocks: Sequence[Table | Cell]
    records: Sequence[dict[str, Any]]


def styled(cell: Cell) -> Text:
    """The cell with its text made safe to print."""
    if isinstance(cell, str):
        return Text(printable(cell))
    return Text(printable(cell.text), cell.style)


def printable(text: str) -> str:
    """The text with an escape in place of each character that is unsafe to print."""

    def escape(match: regex.Match[str]) -> str:
        char = match[0]
        return _NAMED.get(char) or (
            rf"\x{ord(char):02x}" if char < "\x80" else rf"\u{ord(char):04x}"
        )

    return _UNSAFE.sub(escape, text)


def visible(text: str) -> str:
    """Printable text with its spaces shown, for a token or other text where they matter."""
    return regex.sub(
        r"\p{Zs}", lambda m: "␣" if m[0] == " " else rf"\u{ord(m[0]):04x}", printable(text)
    )


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def number(value: float | None, digits: int = 2, suffix: str = "") -> str:
    if value is None:
        return "–"
    return (f"{value:,}" if isinstance(value, int) else f"{value:,.{digits}f}") + suffix


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in "1 token" and "1,024 tokens"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float | None, digits: int = 1) -> str:
    return number(None if share is None else 100.0 * share, digits, "%")


def by(key: str, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The rows grouped by their value for `key`, in order of first appearance."""
    members: dict[str, list[Row]] = {}
    for row in rows:
        members.setdefault(row[key], []).append(row)
    return members


def listing(names: Sequence[str], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
