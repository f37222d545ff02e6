"""The report's charts, as marks that chart.html writes in SVG.

Every place is a percentage and every name is HTML, so one drawing fits any screen: the plot
narrows and the names wrap, while the text keeps its size.

A point is a dict with `tokenizer`, `x` and a `tip`. Some charts read further keys.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tokwright.commands.report.axes import Axis, around, compact
from tokwright.core.data import Row
from tokwright.render.view import by

# With this few dots, there is room to print the value beside each.
_MOST_LABELLED = 24
_PLANE_HEIGHT = 240


@dataclass(frozen=True)
class Mark:
    """Places run from the top left of the lane, in percent."""

    shape: Literal["line", "dot", "box", "text"]
    style: str
    tokenizer: str | None
    x: float
    y: float
    x2: float = 0
    y2: float = 0
    text: str = ""
    """What a text says, or the tooltip of any other shape."""


@dataclass(frozen=True)
class Lane:
    """A strip of a chart, for one group or one tokenizer."""

    label: str
    height: int
    marks: Sequence[Mark]


@dataclass(frozen=True)
class Plot:
    kind: Literal["groups", "tokenizers", "plane"]
    """What each lane stands for. A plane is one lane, with a second axis."""
    x: Axis
    lanes: Sequence[Lane]
    y: Axis | None = None

    @property
    def tokenizers(self) -> set[str | None]:
        return {mark.tokenizer for lane in self.lanes for mark in lane.marks}


def dots(points: Sequence[Row], names: Sequence[str], title: str, parity: bool, log: bool) -> Plot:
    """A lane per `label`, with a dot per tokenizer, its interval and its floor."""
    lanes = by("label", points)
    labelled = len(lanes) * len(names) <= _MOST_LABELLED
    most = max(point.get("high") or point["x"] or 0 for point in points)
    axis = Axis(title, 0, most * (1.25 if labelled else 1.03))
    if log:
        axis = Axis(f"{title} (log scale)", 1, most * (20 if labelled else 2), 10, compact)

    def marks(members: list[Row]) -> Iterator[Mark]:
        if parity:
            yield _upright("limit", None, axis.place(1), 0, 100)
        for point in (point for point in members if point["x"]):
            name = point["tokenizer"]
            x, y = axis.place(point["x"]), round(100 * (names.index(name) + 1) / (len(names) + 1))
            end = axis.place(point.get("high") or point["x"])
            yield Mark("line", "stem", name, 0, y, x, y)
            if point.get("low"):
                yield Mark("line", "interval", name, axis.place(point["low"]), y, end, y)
            if point.get("floor"):
                reach = 50 // (len(names) + 1)
                yield _upright("floor", name, axis.place(point["floor"]), y - reach, y + reach)
            yield Mark("dot", "hollow" if point.get("flaw") else "", name, x, y, text=point["tip"])
            if labelled:
                yield Mark("text", "value", name, end, y, text=point["text"])

    height = max((13 if labelled else 7) * (len(names) + 1), 20)
    return Plot("groups", axis, [Lane(k, height, list(marks(v))) for k, v in lanes.items()])


def strips(points: Sequence[Row], title: str, *, log: bool = False) -> Plot:
    """A lane per tokenizer, with a tick per group."""
    axis = around(title, (point["x"] for point in points), 0.05, log=log)
    by_tokenizer, lanes = by("tokenizer", points), []
    height = min(max(_PLANE_HEIGHT // len(by_tokenizer), 24), 60)
    for name, own in by_tokenizer.items():
        ticks = [_upright("tick", name, axis.place(p["x"]), 20, 80, p["tip"]) for p in own]
        lanes.append(Lane(name, height, ticks))
    return Plot("tokenizers", axis, lanes)


def bars(points: Sequence[Row], title: str) -> Plot:
    """A bar per tokenizer, with its `text` at the end."""
    axis, lanes = Axis(title, 0, 1.25 * max(point["x"] for point in points)), []
    for point in points:
        name, end = point["tokenizer"], axis.place(point["x"])
        bar = Mark("box", "", name, 0, 15, end, 85, point["tip"])
        value = Mark("text", "value", None, end, 50, text=point["text"])
        lanes.append(Lane(name, 24, [bar, value]))
    return Plot("tokenizers", axis, lanes)


def histograms(bins: Sequence[Row], axis: Axis, limits: dict[str, int]) -> Plot:
    """A lane per tokenizer, with a bar of height `y` from `low` to `high`, and its limit."""
    lanes = []
    for name, own in by("tokenizer", bins).items():
        tallest, marks = max(b["y"] for b in own), []
        for b in (b for b in own if b["y"]):
            # A lone long document is what a reader looks for, so no bar is too low to see.
            top = round(100 - max(90 * b["y"] / tallest, 5))
            left, right = axis.place(b["low"]), axis.place(b["high"])
            marks.append(Mark("box", "", name, left, top, right, 100, b["tip"]))
        if name in limits:
            tip = f"{name}: a context of {limits[name]:,} tokens"
            marks.append(_upright("limit", None, axis.place(limits[name]), 0, 100, tip))
        lanes.append(Lane(name, 44, marks))
    return Plot("tokenizers", axis, lanes)


def curves(points: Sequence[Row], title: str, y_title: str) -> Plot:
    """A curve per tokenizer through points with `x` and a share `y`."""
    x = around(title, (point["x"] for point in points), 0.02)
    most = max(point["y"] for point in points) or 1
    y = Axis(y_title, 0, 1.05 * most, label=lambda share: f"{100 * share:g}%")
    marks = []
    for name, own in by("tokenizer", points).items():
        places = [(x.place(point["x"]), _down(y, point["y"])) for point in own]
        marks += [Mark("line", "curve", name, *start, *end) for start, end in pairwise(places)]
        marks += [
            Mark("dot", "small", name, *place, text=point["tip"])
            for place, point in zip(places, own, strict=True)
        ]
    return Plot("plane", x, [Lane("", _PLANE_HEIGHT, marks)], y)


def scatter(points: Sequence[Row], names: Sequence[str], title: str, y_title: str) -> Plot:
    """A numbered dot per tokenizer, with the interval of `y` from `low` to `high`."""
    x = around(title, (point["x"] for point in points), 0.12)
    heights = (point[key] for point in points for key in ("y", "low", "high"))
    y = around(y_title, (height for height in heights if height is not None), 0.12)
    marks = []
    for point in points:
        name, across, down = point["tokenizer"], x.place(point["x"]), _down(y, point["y"])
        if point["low"] is not None:
            ends = _down(y, point["low"]), _down(y, point["high"])
            marks.append(_upright("interval", name, across, *ends))
        marks.append(Mark("dot", "large", name, across, down, text=point["tip"]))
        marks.append(Mark("text", "number", None, across, down, text=str(names.index(name) + 1)))
    return Plot("plane", x, [Lane("", _PLANE_HEIGHT, marks)], y)


def _upright(style: str, name: str | None, x: float, y: float, y2: float, tip: str = "") -> Mark:
    return Mark("line", style, name, x, y, x, y2, tip)


def _down(axis: Axis, value: float) -> float:
    return round(100 - axis.place(value), 2)
