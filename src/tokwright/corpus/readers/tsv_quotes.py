"""Whether the quotes in a tab-separated file are text, as TSV has it, or a spreadsheet's."""

import re
from collections.abc import Iterator
from itertools import chain

from tokwright.core.errors import TokwrightError

_OPENING_QUOTE = r'"(?<![^\t\r\n]")'
_STARTS_WITH_A_QUOTE = re.compile(rf"{_OPENING_QUOTE}[^\t\r\n]*")
_INSIDE = r'((?:[^"]++|"")*+)'
_QUOTED_CELL = re.compile(rf'{_OPENING_QUOTE}{_INSIDE}"(?![^\t\r\n])')
_UNFINISHED_CELL = re.compile(rf"{_OPENING_QUOTE}{_INSIDE}\Z")


def as_quoted(texts: Iterator[str], width: int, named_csv: bool) -> Iterator[str]:
    """Runs of rows as a CSV parser must see them: quotes that are text are themselves quoted.

    Both ways read alike until a cell starts with a quote. The rows around that cell decide.
    """
    has_stray_quotes = False
    for text in texts:
        if _STARTS_WITH_A_QUOTE.search(text):
            following = next(texts, "")
            rest = chain([text, following], texts)
            sample = text + following
            if following:
                # The sample may end inside a cell.
                sample = _without_an_unfinished_row(sample)
            if _is_quoted(sample, width, has_stray_quotes, named_csv):
                yield from rest
            else:
                yield from (_STARTS_WITH_A_QUOTE.sub(_quote, rows) for rows in rest)
            return
        has_stray_quotes |= '"' in text
        yield text


def _without_an_unfinished_row(sample: str) -> str:
    done = max((cell.end() for cell in _QUOTED_CELL.finditer(sample)), default=0)
    if done and (unfinished := _UNFINISHED_CELL.search(sample, done)):
        return sample[: max(done, sample.rfind("\n", 0, unfinished.start()))]
    return sample


def _is_quoted(sample: str, width: int, has_stray_quotes: bool, named_csv: bool) -> bool:
    """A program that quotes does so for every cell that has a quote, and doubles those inside."""
    cells, unquoted = _QUOTED_CELL.findall(sample), _QUOTED_CELL.sub("x", sample)
    spanning = any("\t" in cell or "\n" in cell for cell in cells)
    needs_quoting = spanning and not _is_even(sample, width) and _is_even(unquoted, width)
    if has_stray_quotes or '"' in unquoted:
        if needs_quoting:
            raise TokwrightError(
                "quotes hold some cells' tabs or line breaks, but elsewhere they are text",
                "save it as CSV or JSON lines",
            )
        return False
    if needs_quoting or any(not cell or '""' in cell for cell in cells):
        return True
    if spanning:
        return not _is_even(sample, width)
    if not named_csv and "," not in unquoted and all("," in cell for cell in cells):
        # Excel quotes exactly these cells, but so might an author.
        raise TokwrightError(
            "just the cells with commas are in quotes, which may be text or a spreadsheet's",
            "if they are a spreadsheet's, end the file's name in .csv; "
            "if they are text, save it as JSON lines",
        )
    return named_csv


def _is_even(rows: str, width: int) -> bool:
    return all(row.count("\t") == width - 1 for row in rows.split("\n") if row.strip())


def _quote(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'
