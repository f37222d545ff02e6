"""What the report is made of. As in a `View`, all text is raw, not markup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tokwright.core.data import Row
from tokwright.render.view import Cell, Table


@dataclass(frozen=True)
class Chart:
    title: str
    draw: Callable[[], Any]
    """Makes the Altair chart. It is called only for HTML, since Markdown has no charts."""
    caption: str = ""
    wide: bool = False
    legend: bool = False


@dataclass(frozen=True)
class Splits:
    """One text, and for each tokenizer its segments as `morphology` gives them."""

    title: str
    rows: Sequence[Row]
    wide: bool = False


@dataclass(frozen=True)
class Folded:
    """Detail that stays closed until the reader wants it."""

    title: str
    blocks: Sequence[Table | Splits]


Block = Table | Chart | Splits | Folded | Cell


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


def folded(table: Table) -> Folded:
    return Folded(table.title, [Table("", table.header, table.rows, table.align)])
