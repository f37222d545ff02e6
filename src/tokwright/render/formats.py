"""A view as CSV, Markdown, LaTeX or an HTML fragment. Users' text stays text in each."""

import csv
import html
import io
import json
from collections.abc import Callable, Sequence
from typing import Any

import regex

from tokwright.render.view import Cell, Table, View, printable, styled

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "×": r"$\times$",
    "→": r"$\rightarrow$",
    "␣": r"\textvisiblespace{}",
    "–": "--",
}
_CSS = {"good": "font-weight:bold", "bad": "color:#d33", "dim": "opacity:.7", "": ""}


def to_csv(records: Sequence[dict[str, Any]]) -> str:
    out = io.StringIO()
    names = list(dict.fromkeys(name for record in records for name in record))
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_csv_cell, names))
    writer.writerows([_csv_cell(record.get(name)) for name in names] for record in records)
    return out.getvalue() if names else ""


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A spreadsheet would run such a cell as a formula.
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def to_markdown(view: View) -> str:
    def cell(content: Cell) -> str:
        text, style = styled(content)
        escaped = regex.sub(
            r"[\\`*\[\]|~$#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])", r"\\\g<0>", text
        )
        escaped = html.escape(escaped, quote=False)
        return f"**{escaped.strip()}**" if style == "good" and escaped.strip() else escaped

    def table(block: Table) -> str:
        rule = [":--" if block.is_left(c) else "--:" for c in range(len(block.header))]
        rows = [map(cell, block.header), rule, *(map(cell, row) for row in block.rows)]
        title = f"**{cell(block.title)}**\n\n" if block.title else ""
        return title + "\n".join(f"| {' | '.join(row)} |" for row in rows)

    return _join(view, table, cell)


def to_latex(view: View) -> str:
    def cell(content: Cell) -> str:
        text, style = styled(content)
        escaped = "".join(_LATEX.get(char, char) for char in text)
        return rf"\textbf{{{escaped}}}" if style == "good" else escaped

    def table(block: Table) -> str:
        columns = "".join("l" if block.is_left(c) else "r" for c in range(len(block.header)))
        head, *body = (" & ".join(map(cell, row)) + r" \\" for row in [block.header, *block.rows])
        lines = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{cell(block.title)}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table}"])

    return _join(view, table, cell)


def to_html(view: View) -> str:
    def cell(content: Cell, tag: str = "p", left: bool = True) -> str:
        text, style = styled(content)
        css = f"text-align:{'left' if left else 'right'};{_CSS[style]}"
        return f'<{tag} style="{css}">{html.escape(text)}</{tag}>'

    def table(block: Table) -> str:
        def row(cells: Sequence[Cell], tag: str) -> str:
            return (
                f"<tr>{''.join(cell(x, tag, block.is_left(c)) for c, x in enumerate(cells))}</tr>"
            )

        body = "".join(row(cells, "td") for cells in block.rows)
        return f"<table>{cell(block.title, 'caption')}{row(block.header, 'th')}{body}</table>"

    # The class stops a notebook from reading `$…$` in the text as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{_join(view, table, cell)}</div>'


def _join(view: View, table: Callable[[Table], str], paragraph: Callable[[Cell], str]) -> str:
    parts = (table(x) if isinstance(x, Table) else paragraph(x) for x in view.blocks)
    return "\n\n".join(filter(None, parts)) + "\n"
