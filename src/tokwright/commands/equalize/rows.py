"""Each group's cost before and after, and what the user should know of it."""

from collections.abc import Iterator
from fractions import Fraction

from tokwright.build.costs import units_of
from tokwright.commands.equalize.balance import TOLERANCE
from tokwright.commands.equalize.marks import can_keep_marks
from tokwright.commands.equalize.request import Request
from tokwright.core.data import Row
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.metrics import ratio
from tokwright.corpus.tally import GroupTally
from tokwright.corpus.units import Unit
from tokwright.tokenizer.base import Tokenizer

_NEAR_FLOOR = 1.05
_NOTABLE_RISE = 0.02


def group_row(effect: Row, text: Corpus, unit: Unit, tallied: GroupTally, has_floor: bool) -> Row:
    """`tallied` is of a tokenizer that splits text as the saved one does."""
    units = units_of(text, tallied.group, tallied.text, unit)
    return effect | {
        "units": units,
        "cost_before": ratio(effect["tokens_before"], units),
        "cost": ratio(effect["tokens"], units),
        "floor_cost": ratio(tallied.tokenizers[0].pretokens if has_floor else None, units),
    }


def summary_row(split: str, rows: list[Row]) -> Row:
    summary: Row = {"split": split}
    for end in ("_before", ""):
        costs = {r["group"]: Fraction(r["tokens" + end], r["units"]) for r in rows if r["units"]}
        worst = max(costs, key=costs.__getitem__, default=None)
        spread = max(costs.values(), default=0) - min(costs.values(), default=0)
        summary |= {
            "worst_group" + end: worst,
            "worst_cost" + end: worst and float(costs[worst]),
            "spread" + end: float(spread),
        }
    score = float(1000 / spread) if spread else None
    return summary | {"spread_fraction": str(spread), "score": score}


def remarks(
    rows: list[Row], sample: list[Row], old: Tokenizer, saved: Tokenizer, request: Request
) -> Iterator[str]:
    lowest = min(row["cost"] for row in rows)
    blocked = [
        row["group"]
        for row in rows
        if not row["kept"]
        and row["cost"] <= _NEAR_FLOOR * (row["floor_cost"] or 0)
        and (row["cost"] > lowest or len(rows) == 1)
    ]
    if blocked:
        advice = "."
        if not request.keep_marks and saved.pretokenizer.word_split_at_marks():
            advice = ". The split cuts words at combining marks: try --keep-marks."
        yield f"At or near the floor, where merges can't help: {', '.join(blocked)}{advice}"
    if request.keep_marks and not old.pretokenizer.word_split_at_marks():
        yield "The split already keeps marks with their letters, so it is unchanged."
    elif request.keep_marks and not can_keep_marks(old.pipeline):
        yield "--keep-marks could not change this split: it doesn't name letters as \\p{L}."
    for row in rows:
        if (
            row["kept"]
            and abs(row["tokens"] - row["tokens_before"]) * TOLERANCE > row["tokens_before"]
        ):
            yield f"--keep could not hold {row['group']}: the new split alone changes its count."
    paying = sorted(
        (r for r in sample if (r["change"] or 0) > _NOTABLE_RISE), key=lambda r: -r["change"]
    )
    if paying:
        listed = ", ".join(f"{row['group']} {row['change']:+.1%}" for row in paying)
        yield f"Dearer on the built-in sample: {listed}. To protect one, add and --keep it."
