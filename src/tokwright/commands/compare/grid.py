"""The rows of `compare` as a grid, with a line for each group and a column for each tokenizer."""

from collections.abc import Callable, Sequence

from tokwright.commands.compare.verdict import is_flawed
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, by


def too_low(figure: str) -> Text:
    """The figure of a tokenizer that loses the text. The mark comes first, so digits line up."""
    return Text(f"!{figure}", "bad")


def grid(
    title: str,
    rows: Sequence[Row],
    figure: Callable[[Row], str],
    *,
    rank: bool = False,
    left: bool = False,
) -> Table:
    """With `rank`, the fewest tokens of each group stand out. With `left`, cells align as text."""
    lines: list[list[Cell]] = []
    for group, members in by("group", rows).items():
        fewest = _winning_count(members) if rank else None
        line: list[Cell] = [group]
        for row in members:
            text = figure(row)
            if row["lossy"]:
                line.append(too_low(text))
            elif row["tokens"] == fewest and not is_flawed(row) and text != "–":
                line.append(Text(text, "good"))
            else:
                line.append(text)
        lines.append(line)
    header = ["group", *by("tokenizer", rows)]
    return Table(title, header, lines, "l" * len(header) if left else "l")


def _winning_count(members: Sequence[Row]) -> int | None:
    """The fewest tokens among those that keep the text, or None if they all tie."""
    counts = [row["tokens"] for row in members if not is_flawed(row)]
    fewest = min(counts, default=None)
    return None if counts.count(fewest) == len(members) else fewest
