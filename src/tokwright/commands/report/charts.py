"""The report's charts: Altair, drawn to SVG here so that the page needs no chart library.

Users' text enters a chart only as data values, which Vega escapes; never as a field or a formula.
"""

from collections.abc import Sequence
from typing import Any

import altair as alt
import vl_convert

from tokwright.commands.report.palette import GRID, HEAT, INK, MUTED, PAPER, colour
from tokwright.core.data import Row
from tokwright.render.view import printable

WIDE, HALF = 1000, 480
_WHOLE_NAME = 18
_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_AXIS = {
    "domain": False,
    "ticks": False,
    "gridColor": GRID,
    "labelColor": INK,
    "labelFontSize": 12,
    "labelPadding": 8,
    "labelLimit": 160,
    "titleColor": MUTED,
    "titleFontSize": 12,
    "titleFontWeight": "normal",
    "aria": False,
}


def to_svg(chart: alt.Chart, wide: bool) -> str:
    spec = chart.to_dict(validate=False) | {
        "width": WIDE if wide else HALF,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "background": None,
        "config": {"font": _FONT, "view": {"stroke": None}, "axis": _AXIS},
    }
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Paths less the folders and the file name that they all share, which an axis would cut."""
    parts = [name.split("/") for name in names]
    while all(part[1:] for part in parts) and len({part[0] for part in parts}) == 1:
        parts = [part[1:] for part in parts]
    while all(part[1:] for part in parts) and len({part[-1] for part in parts}) == 1:
        parts = [part[:-1] for part in parts]
    return {name: printable("/".join(part)) for name, part in zip(names, parts, strict=True)}


def _axis_names(names: Sequence[str]) -> dict[str, str]:
    """Names that an axis may cut off begin with the number that the rest of the page gives them."""
    short = short_names(names)
    if max(map(len, short.values())) <= _WHOLE_NAME and len(set(short.values())) == len(names):
        return short
    return {name: f"{i} · {short[name]}" for i, name in enumerate(names, 1)}


def _base(points: Sequence[Row], names: Sequence[str]) -> alt.Chart:
    """Each point has `tokenizer`, `x` and a `tip`, and may have `label`, `low`, `high`, `floor`."""
    short = _axis_names(names)
    values = [
        point
        | {
            "tokenizer": short[point["tokenizer"]],
            "index": names.index(point["tokenizer"]),
            "number": names.index(point["tokenizer"]) + 1,
            "colour": colour(names.index(point["tokenizer"])),
            "label": printable(point.get("label", "")),
            "tip": printable(point["tip"]),
        }
        for point in points
    ]
    # A plain dict, since Altair would check every value of its own Data class against the schema.
    return alt.Chart({"values": values})


def _labels(points: Sequence[Row]) -> alt.Y:
    order = list(dict.fromkeys(printable(point["label"]) for point in points))
    return alt.Y("label:N", title=None, scale=alt.Scale(type="band", domain=order, padding=0))


def _tokenizers(names: Sequence[str]) -> dict[str, Any]:
    return {"title": None, "scale": alt.Scale(domain=list(_axis_names(names).values()))}


_COLOUR = alt.Color("colour:N", scale=None)
_TIP = {"description": "tip:N"}


def dots(points: Sequence[Row], names: Sequence[str], axis: str, parity: bool, log: bool) -> Any:
    """A line per label, with a dot per tokenizer, its interval and its floor."""
    lines = len({point["label"] for point in points})
    # With this few dots, there is room to print the value beside each.
    roomy = lines * len(names) <= 24
    most = max(point.get("high") or point["x"] or 0 for point in points)
    if log:
        scale = alt.Scale(type="log", domain=[1, most * 10], nice=False)
        ticks = alt.Axis(values=[10**n for n in range(8)], format="~s", orient="top")
    else:
        scale = alt.Scale(domain=[0, most * (1.15 if roomy else 1.03)], nice=False)
        ticks = alt.Axis(tickCount=6, orient="top")
    offset = alt.YOffset("index:O", scale=alt.Scale(type="point", padding=0.9 if roomy else 1.4))
    base = _base(points, names).encode(
        x=alt.X("x:Q", title=axis, scale=scale, axis=ticks),
        y=_labels(points),
        yOffset=offset,
        color=_COLOUR,
    )
    stem = base.mark_rule(strokeWidth=4, opacity=0.2, aria=False).encode(x2=alt.value(0))
    layers = [stem, base.mark_circle(size=56, opacity=1).encode(**_TIP)]
    if any(point.get("low") for point in points):
        layers.append(base.mark_rule(strokeWidth=2, aria=False).encode(x="low:Q", x2="high:Q"))
    if any(point.get("floor") for point in points):
        tick = base.mark_point(shape="stroke", angle=90, size=70, opacity=1, aria=False)
        layers.append(tick.encode(x="floor:Q"))
    if roomy:
        value = base.mark_text(align="left", dx=8, aria=False).encode(x="end:Q", text="text:N")
        layers.append(value.transform_calculate(end="datum.high || datum.x"))
    if parity:
        one = alt.Chart({"values": [{"x": 1}]}).encode(x="x:Q")
        layers.append(one.mark_rule(color=MUTED, strokeDash=[3, 3], aria=False))
    line_height = 10 + 11 * len(names) if roomy else 9 + 6 * len(names)
    return alt.layer(*layers).properties(height=lines * line_height)


def heatmap(points: Sequence[Row], names: Sequence[str]) -> Any:
    """For more tokenizers than dots can hold. Each point also has the `text` of its cell."""
    top = alt.Axis(orient="top", labelAngle=-25, labelAlign="left", labelLimit=120)
    x = alt.X("tokenizer:N", axis=top, **_tokenizers(names))
    base = _base(points, names).encode(x=x, y=_labels(points))
    shade = alt.Opacity("x:Q", legend=None, scale=alt.Scale(type="log", range=[0.03, 0.7]))
    cells = base.mark_rect(color=HEAT).encode(opacity=shade, **_TIP)
    text = base.mark_text(color=INK, fontSize=11.5, aria=False).encode(text="text:N")
    return (cells + text).properties(height=21 * len({point["label"] for point in points}))


def strips(points: Sequence[Row], names: Sequence[str], axis: str, log: bool = False) -> Any:
    """A line per tokenizer, with a tick per group."""
    scale = alt.Scale(type="log", base=2, nice=False, padding=8) if log else alt.Scale(zero=False)
    ticks = _base(points, names).mark_tick(thickness=2, size=18, opacity=0.6)
    x = alt.X("x:Q", title=axis, scale=scale, axis=alt.Axis(tickCount=6, format="~g"))
    y = alt.Y("tokenizer:N", **_tokenizers(names))
    return ticks.encode(x=x, y=y, color=_COLOUR, **_TIP).properties(height=_height(names))


def bars(points: Sequence[Row], names: Sequence[str], axis: str) -> Any:
    """A bar per tokenizer, with its `text` at the end."""
    most = 1.15 * max(point["x"] for point in points)
    x = alt.X("x:Q", title=axis, scale=alt.Scale(domainMax=most), axis=alt.Axis(tickCount=5))
    base = _base(points, names).encode(x=x, y=alt.Y("tokenizer:N", **_tokenizers(names)))
    bar = base.mark_bar(height=18, cornerRadiusEnd=3).encode(color=_COLOUR, **_TIP)
    text = base.mark_text(align="left", dx=6, color=INK, aria=False).encode(text="text:N")
    return (bar + text).properties(height=30 * len(names))


def curves(
    points: Sequence[Row], names: Sequence[str], axis: str, y_axis: str, height: int = 0
) -> Any:
    """A curve per tokenizer through points with `x` and a share `y`."""
    x = alt.X(
        "x:Q",
        title=axis,
        axis=alt.Axis(tickMinStep=1, grid=False),
        scale=alt.Scale(zero=False, nice=False),
    )
    y = alt.Y("y:Q", title=y_axis, axis=alt.Axis(format="%", tickCount=5))
    base = _base(points, names).encode(x=x, y=y, color=_COLOUR, detail="index:N")
    line = base.mark_line(strokeWidth=2, aria=False)
    return (line + base.mark_circle(size=26, opacity=1).encode(**_TIP)).properties(
        height=height or _height(names)
    )


def scatter(points: Sequence[Row], names: Sequence[str], axis: str, y_axis: str) -> Any:
    """A numbered dot per tokenizer, with the interval of `y` from `low` to `high`."""
    scale = alt.Scale(zero=False, padding=36, nice=False)
    x = alt.X("x:Q", title=axis, scale=scale, axis=alt.Axis(tickCount=5))
    y = alt.Y("y:Q", title=y_axis, scale=scale, axis=alt.Axis(tickCount=5))
    base = _base(points, names).encode(x=x)
    layers = [
        base.mark_circle(size=280, opacity=1).encode(y=y, color=_COLOUR, **_TIP),
        base.mark_text(color=PAPER, fontWeight="bold", aria=False).encode(y=y, text="number:N"),
    ]
    if any(point["low"] is not None for point in points):
        rule = base.mark_rule(strokeWidth=2, opacity=0.55, aria=False)
        layers.insert(0, rule.encode(y="low:Q", y2="high:Q", color=_COLOUR))
    return alt.layer(*layers).properties(height=_height(names))


def _height(names: Sequence[str]) -> int:
    return max(26 * len(names), 220)
