"""What the report is made of. As in a `View`, all text is raw, not markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tokwright.commands.report.charts import Plot
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table


@dataclass(frozen=True)
class Sheet(Table):
    """A table that says how to read it."""

    key: Sequence[str] = ()
    """What its colours and signs mean."""
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By heading, the values of a column that does not sort by the alphabet."""


@dataclass(frozen=True)
class HeatMap(Sheet):
    """It stands for a chart, so Markdown leaves it out."""

    shades: Mapping[tuple[int, int], float] = field(default_factory=dict)
    """By row and column, from 0 for the best to 1 for the worst."""


@dataclass(frozen=True)
class Chart:
    title: str
    plot: Plot
    caption: str = ""
    wide: bool = False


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
    return Folded(table.title, [replace(table, title="")])
