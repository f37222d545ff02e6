"""A view in the terminal.

rich measures the cells, but its `Table` does not lay them out, for two reasons. It cannot continue
a wide table below itself: it shortens 12,345,678 to "12,…", folds it over three lines, or crops the
last columns. And it is 15 to 20 times slower: 1.6 s of CPU against 0.1 s for 5,000 rows (rich 15).
"""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from tokwright.render.view import Table, Text, View, printable, styled

_GAP = "  "
_ANSI = {"good": "1;32", "bad": "1;31", "dim": "2", "title": "1"}
# A column of text wraps, down to this width, before its table is continued below.
_NARROWEST_TEXT = 16
# The header of a column of numbers wraps down to this width. The numbers never wrap.
_NARROWEST_HEADER = 9


def render(view: View, color: bool = False) -> str:
    width = shutil.get_terminal_size((80, 24)).columns

    def paint(text: str, style: str) -> str:
        return f"\x1b[{_ANSI[style]}m{text}\x1b[0m" if color and style and text else text

    lines: list[str] = []
    after_table = False
    for block in view.blocks:
        is_table = isinstance(block, Table)
        if lines and (is_table or after_table):
            lines.append("")
        if isinstance(block, Table):
            lines += [paint(line, "title") for line in _wrap(printable(block.title), width)]
            lines += [
                _GAP.join(paint(*cell) for cell in row).rstrip() for row in _table(block, width)
            ]
        else:
            text, style = styled(block)
            lines += [paint(line, style) for line in _wrap(text, width) or [""]]
        after_table = is_table
    return "".join(line + "\n" for line in lines)


def _wrap(text: str, width: int) -> list[str]:
    if cell_len(text) <= width:
        return [text] if text else []
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return [part for line in lines for part in chop_cells(line, width)]


def _table(table: Table, width: int) -> Iterator[list[Text]]:
    """The table's lines. One that is too wide continues below, with its first column again."""
    header = [printable(name) for name in table.header]
    rows = [[styled(cell) for cell in row] for row in table.rows]
    needed = [max([1, *(cell_len(row[c].text) for row in rows)]) for c in range(len(header))]
    wanted = [max(need, cell_len(name)) for need, name in zip(needed, header, strict=True)]
    least = [
        min(wanted[c], _NARROWEST_TEXT)
        if table.is_left(c)
        else max(need, min(wanted[c], _NARROWEST_HEADER))
        for c, need in enumerate(needed)
    ]
    for page, columns in enumerate(_pages(least, width)):
        widths = {c: wanted[c] for c in columns}
        while sum(widths.values()) + len(_GAP) * (len(columns) - 1) > width:
            # Narrow first a column that is wide only for its header, then the one with most room.
            slack = max(
                columns, key=lambda c: (widths[c] > max(needed[c], least[c]), widths[c] - least[c])
            )
            if widths[slack] <= least[slack]:
                break
            widths[slack] -= 1
        if page > 0:
            yield []
        yield from _row(table, [Text(name) for name in header], widths)
        yield [Text("─" * size, "dim") for size in widths.values()]
        for row in rows:
            yield from _row(table, row, widths)


def _pages(least: list[int], width: int) -> list[list[int]]:
    """The columns of each part of a table, given the least width of each column."""
    pages, used = [[0]], least[0]
    for column, size in enumerate(least[1:], 1):
        if used + len(_GAP) + size > width and len(pages[-1]) > 1:
            pages.append([0])
            used = least[0]
        pages[-1].append(column)
        used += len(_GAP) + size
    return pages


def _row(table: Table, cells: Sequence[Text], widths: dict[int, int]) -> Iterator[list[Text]]:
    for parts in zip_longest(
        *(_wrap(cells[c].text, size) for c, size in widths.items()), fillvalue=""
    ):
        line = []
        for (c, size), part in zip(widths.items(), parts, strict=True):
            padding = " " * (size - cell_len(part))
            line.append(
                Text(part + padding if table.is_left(c) else padding + part, cells[c].style)
            )
        yield line
