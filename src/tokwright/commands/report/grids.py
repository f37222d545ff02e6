"""The rows of `compare` as tables, with a line for each group and a column for each tokenizer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

from tokwright.commands.compare.verdict import is_flawed
from tokwright.commands.compare.view import METRICS, PER_UNIT
from tokwright.commands.report.blocks import Sheet
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, by

LOSES, ALTERS = "!", "†"
FLAWS = {
    LOSES: "! The tokenizer loses over 1% of the text, so its count is too low and is not ranked.",
    ALTERS: "† The tokenizer rewrites letters or layout, so its count is of another text.",
}
# Markdown has no green.
BEST = "In bold"
Best = Literal["lowest", "highest"]


def names_in(data: Row) -> list[str]:
    return [entry["tokenizer"] for entry in data["summary"]]


def main_rows(data: Row) -> list[Row]:
    return [row for row in data["rows"] if not row["probe"]]


def cost_unit(data: Row) -> str:
    return f"tokens per {PER_UNIT[data['summary'][0]['cost_unit']]}"


def flaw_of(*rows: Row) -> str:
    """The sign for a figure that rests on these rows, if any loses or alters its text."""
    if any(row["lossy"] for row in rows):
        return LOSES
    return ALTERS if any(map(is_flawed, rows)) else ""


def flaws_in(data: Row) -> dict[str, str]:
    """The sign for each tokenizer's figures over the whole corpus."""
    return {name: flaw_of(*own) for name, own in by("tokenizer", main_rows(data)).items()}


def flagged(figure: str, flaw: str) -> Text:
    """The sign comes first, so that digits line up."""
    if not flaw or figure == "–":
        return Text(figure)
    return Text(flaw + figure, "bad" if flaw == LOSES else "dim")


def key_to(flaws: Iterable[str]) -> list[str]:
    used = set(flaws)
    return [meaning for flaw, meaning in FLAWS.items() if flaw in used]


def metric(name: str, rows: Sequence[Row], best: Best | None = None) -> Sheet:
    """One of the metrics of `compare`."""
    title, figure = METRICS[name]
    return grid(title, rows, figure, (best, name) if best else None)


def grid(
    title: str,
    rows: Sequence[Row],
    figure: Callable[[Row], str],
    best: tuple[Best, str] | None = None,
) -> Sheet:
    """With `best`, such as the lowest "premium", that cell of each line stands out."""
    lines: list[list[Cell]] = []
    key = key_to(map(flaw_of, rows))
    any_wins = False
    for group, members in by("group", rows).items():
        winners = _winners(members, *best) if best else set()
        any_wins |= bool(winners)
        cells = [
            Text(figure(row), "good")
            if row["tokenizer"] in winners
            else flagged(figure(row), flaw_of(row))
            for row in members
        ]
        lines.append([group, *cells])
    if best and any_wins:
        among = " that keeps the text" if key else ""
        key.insert(0, f"{BEST}: the {best[0]} in its row{among}.")
    return Sheet(title, ["group", *by("tokenizer", rows)], lines, key=key)


def unranked(table: Table) -> Table:
    """Another command's table without its marks for the best, which take no account of loss."""

    def plain(cell: Cell) -> Cell:
        return cell.text if isinstance(cell, Text) and cell.style == "good" else cell

    return replace(table, rows=[list(map(plain, row)) for row in table.rows])


def _winners(members: Sequence[Row], best: Best, key: str) -> set[str]:
    """The best of those that keep the text, or none if the whole line ties."""
    values = {
        row["tokenizer"]: row[key] for row in members if row[key] is not None and not is_flawed(row)
    }
    winning = (min if best == "lowest" else max)(values.values(), default=None)
    winners = {name for name, value in values.items() if value == winning}
    return winners if len(winners) < len(members) else set()
