"""The sections on what the corpus costs: by group, tokenizer against tokenizer, and fairness."""

from collections.abc import Sequence

from tokwright.commands.compare.verdict import is_flawed
from tokwright.commands.report import charts
from tokwright.commands.report.blocks import Block, Chart, HeatMap, Section, Sheet, folded
from tokwright.commands.report.figures import by_label, points_of, ranked, sound
from tokwright.commands.report.grids import (
    cost_unit,
    flagged,
    flaws_in,
    grid,
    key_to,
    main_rows,
    metric,
    names_in,
)
from tokwright.core.data import Row
from tokwright.render.view import Cell, Text, by, number, percent


def premium_charts(rows: Sequence[Row], names: list[str], reference: str) -> list[Chart | HeatMap]:
    points, axis = points_of(rows, "premium", 2, "×"), f"times the tokens of {reference}"
    return by_label("Premium", points, names, axis, parity=True)


def cost(data: Row) -> Section:
    rows, names, unit = ranked(main_rows(data), "cost"), names_in(data), cost_unit(data)
    reference, metrics = data["signature"]["reference"], ["cost", "tokens"]
    points = points_of(rows, "cost", 1 if reference else 2)
    drawn = by_label("Cost", points, names, unit, wide=not reference)
    if reference:
        lead = (
            "The same content in every language. A language's premium is its tokens over those "
            f"of {reference}."
        )
        drawn = premium_charts(rows, names, reference) + drawn
        metrics.insert(0, "premium")
    else:
        lead = (
            f"The groups hold different content, so cost is in {unit}: compare tokenizers within "
            "a group, not one group with another."
        )
    blocks: list[Block] = [
        f"{lead} A floor is the cost with one token per pre-token: no merge can go below it.",
        *drawn,
    ]
    if names[1:]:
        title = f"Tokens against {names[0]} (95% interval)"
        blocks += [_leads(rows), folded(grid(title, rows, _change, ("lowest", "ratio")))]
    blocks += [folded(metric(name, rows, "lowest")) for name in metrics]
    blocks.append(folded(metric("floor_cost", rows)))
    return Section("cost", "Cost by language" if reference else "Cost by group", blocks)


def _change(row: Row) -> str:
    """How many more or fewer tokens than the first tokenizer, as in −25.0% (−26.1 to −23.9)."""
    if row["ratio"] is None:
        return "–"
    if row["ratio"] == 1 and row["ratio_low"] == row["ratio_high"]:
        return "0%"
    if row["ratio_low"] is None:
        return f"{_signed(row['ratio'])}%"
    return f"{_signed(row['ratio'])}% ({_signed(row['ratio_low'])} to {_signed(row['ratio_high'])})"


def _signed(ratio: float) -> str:
    return f"{100 * (ratio - 1):+,.1f}".replace("-", "−")


def _leads(rows: Sequence[Row]) -> Sheet:
    """In each group, the cheapest tokenizer that keeps the text, and its lead over the next."""
    lines: list[list[Cell]] = []
    for group, members in by("group", rows).items():
        kept = sorted((row for row in members if not is_flawed(row)), key=lambda row: row["tokens"])
        if not kept:
            lines.append([group, Text("none keeps the text", "dim"), "–", "–"])
        elif not kept[1:]:
            lines.append([group, kept[0]["tokenizer"], "–", Text("no other keeps the text", "dim")])
        else:
            best, second = kept[:2]
            saving = _saving(best, second, first=members[0])
            lines.append([group, best["tokenizer"], saving, second["tokenizer"]])
    key = "Only tokenizers that keep a group's text are ranked in it."
    if any(row["ratio_low"] for row in rows):
        key += " In brackets is the 95% interval"
        names = list(by("tokenizer", rows))
        key += f", for the pairs that have {names[0]} in them." if names[2:] else "."
    header = ["group", "cheapest", "fewer tokens", "than the next"]
    return Sheet("Which is cheapest, and by how much", header, lines, "llrl", [key])


def _saving(best: Row, second: Row, first: Row) -> str:
    """`compare` resamples each tokenizer against the first, so only those pairs have intervals."""
    if best["tokens"] == second["tokens"]:
        return "0% (a tie)"
    saving = percent(1 - best["tokens"] / second["tokens"])
    if second is first and best["ratio_low"]:
        low, high = best["ratio_low"], best["ratio_high"]
    elif best is first and second["ratio_low"]:
        low, high = 1 / second["ratio_high"], 1 / second["ratio_low"]
    else:
        return saving
    return f"{saving} ({100 * (1 - high):.1f} to {100 * (1 - low):.1f})".replace("-", "−")


def fairness(data: Row) -> Section:
    names, unit, reference = names_in(data), cost_unit(data), data["signature"]["reference"]
    title, rows, flaws = "Fairness against cost", main_rows(data), flaws_in(data)
    if sum(row["cost"] is not None for row in rows) < 2 * len(names):
        return Section("fairness", title, ["Fairness needs two or more groups that have a cost."])
    lead = "Gini is 0 when every group costs the same. "
    if reference:
        lead += "It also falls when the cheapest language gets dearer, so read it beside the cost."
    else:
        lead += "Words differ between languages, so on text that is not parallel it is no verdict."
    points = [
        {"tokenizer": s["tokenizer"], "x": s["mean_cost"], "y": s["gini"]}
        | {"low": s["gini_low"], "high": s["gini_high"]}
        | {"tip": f"{s['tokenizer']}: Gini {number(s['gini'], 3)}, {number(s['mean_cost'])} {unit}"}
        for s in data["summary"]
        if s["gini"] is not None and not flaws[s["tokenizer"]]
    ]
    blocks: list[Block] = [lead]
    is_whole = not any(flaws.values())
    if points:
        caption = "Lower left is better."
        if not is_whole:
            caption += " Tokenizers that lose or alter text are left out."
        plot = charts.scatter(points, names, f"mean {unit}", "Gini")
        blocks.append(Chart("Gini and mean cost", plot, caption))
    if ticks := sound(points_of(rows, "premium" if reference else "cost")):
        axis = f"premium over {reference}" if reference else unit
        caption = "A tick for each group" + ("." if is_whole else " whose text is kept.")
        plot = charts.strips(ticks, f"{axis} (log scale)", log=True)
        blocks.append(Chart("Every group", plot, f"{caption} Point at one for its name."))
    header = ["tokenizer", "mean cost", "spread", "Gini (95% interval)", "highest cost", "in"]
    lines = [_fairness_line(entry, flaws[entry["tokenizer"]]) for entry in data["summary"]]
    table = Sheet(f"Costs in {unit}", header, lines, "lrrrrl", key_to(flaws.values()))
    return Section("fairness", title, [*blocks, table])


def _fairness_line(entry: Row, flaw: str) -> list[Cell]:
    gini, low, high = (number(entry[key], 3) for key in ("gini", "gini_low", "gini_high"))
    figures = [number(entry["mean_cost"]), number(entry["spread"])]
    figures += [gini if entry["gini_low"] is None else f"{gini} ({low}–{high})"]
    figures += [number(entry["worst_cost"])]
    cells = [flagged(figure, flaw) for figure in figures]
    return [entry["tokenizer"], *cells, entry["worst_group"] or "–"]
