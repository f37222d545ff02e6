"""The sections that measure text: cost, fairness, domains, loss, distribution, Indic languages."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from tokwright.commands.audit.view import spelled_out
from tokwright.commands.compare.grid import grid, too_low
from tokwright.commands.compare.view import CAUSES, METRICS, PER_UNIT
from tokwright.commands.report.blocks import (
    Block,
    Chart,
    Folded,
    Row,
    Section,
    Splits,
    folded,
)
from tokwright.commands.report.figures import MOST_DOTS, by_label, drawing, points_of, ranked
from tokwright.render.view import Cell, Table, Text, by, number, percent

_LOSSY = "! marks a count that is too low, as over 1% of the text is lost. Charts leave it out."
_LONGEST = 20
LENGTH_AXIS = f"length in bytes ({_LONGEST}: that or more)"
SPLITS_KEY = Text(
    "A raised number counts the tokens that share that text, cut inside a character. "
    "Text in a dashed box became the unknown token.",
    "dim",
)


def names_in(data: Row) -> list[str]:
    return [entry["tokenizer"] for entry in data["summary"]]


def main_rows(data: Row) -> list[Row]:
    return [row for row in data["rows"] if not row["probe"]]


def cost_unit(data: Row) -> str:
    return f"tokens per {PER_UNIT[data['summary'][0]['cost_unit']]}"


def _metric(name: str, rows: Sequence[Row], *, rank: bool = False, left: bool = False) -> Table:
    title, cell = METRICS[name]
    return grid(title, rows, cell, rank=rank, left=left)


def _lossy_note(rows: Sequence[Row]) -> list[Block]:
    return [Text(_LOSSY, "dim")] if any(row["lossy"] for row in rows) else []


def _premium_charts(rows: Sequence[Row], names: list[str], reference: str) -> list[Chart]:
    points, axis = points_of(rows, "premium", 2, "×"), f"times the tokens of {reference}"
    return by_label("Premium", points, names, axis, parity=True)


def cost(data: Row) -> Section:
    rows, names, unit = ranked(main_rows(data), "cost"), names_in(data), cost_unit(data)
    reference, metrics = data["signature"]["reference"], ["cost", "tokens"]
    points = points_of(rows, "cost", 1 if reference else 2)
    charts = by_label("Cost", points, names, unit, wide=not reference)
    if reference:
        lead = (
            "The same content in every language. A language's premium is its tokens over those "
            f"of {reference}."
        )
        if len(names) > MOST_DOTS:
            # A heat map of the costs would look just like that of the premiums.
            charts = []
        charts = _premium_charts(rows, names, reference) + charts
        metrics.insert(0, "premium")
    else:
        lead = (
            f"The groups hold different content, so cost is in {unit}: compare tokenizers within "
            "a group, not one group with another."
        )
    blocks: list[Block] = [
        f"{lead} A floor is the cost with one token per pre-token: no merge can go below it.",
        *charts,
        *(folded(_metric(name, rows, rank=True)) for name in metrics),
        folded(_metric("floor_cost", rows)),
        *_lossy_note(rows),
    ]
    return Section("cost", "Cost by language" if reference else "Cost by group", blocks)


def fairness(data: Row) -> Section:
    names, unit, reference = names_in(data), cost_unit(data), data["signature"]["reference"]
    title, rows = "Fairness against cost", main_rows(data)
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
        if s["gini"] is not None and not s["lossy_groups"]
    ]
    blocks: list[Block] = [lead]
    if points:
        caption = "Lower left is better."
        if len(points) < len(names):
            caption += " Tokenizers that lose text are left out."
        draw = drawing("scatter", points, names, f"mean {unit}", "Gini")
        blocks.append(Chart("Gini and mean cost", draw, caption, legend=True))
    if ticks := points_of(rows, "premium" if reference else "cost"):
        axis = f"premium over {reference}" if reference else unit
        draw = drawing("strips", ticks, names, f"{axis} (log scale)", log=True)
        blocks.append(
            Chart("Every group", draw, "A tick for each group. Point at one for its name.")
        )
    header = ["tokenizer", "mean cost", "spread", "Gini (95% interval)", "highest cost", "in"]
    table = Table(f"Costs in {unit}", header, list(map(_fairness_line, data["summary"])), "lrrrrl")
    return Section("fairness", title, [*blocks, table, *_lossy_note(rows)])


def _fairness_line(entry: Row) -> list[Cell]:
    gini, low, high = (number(entry[key], 3) for key in ("gini", "gini_low", "gini_high"))
    figures = [number(entry["mean_cost"]), number(entry["spread"])]
    figures += [gini if entry["gini_low"] is None else f"{gini} ({low}–{high})"]
    figures += [number(entry["worst_cost"])]
    cells = [too_low(figure) if entry["lossy_groups"] else figure for figure in figures]
    return [entry["tokenizer"], *cells, entry["worst_group"] or "–"]


def domains(data: Row) -> Section:
    names, axis = names_in(data), "bytes per token; more is better"
    sets = {"Built-in probes": data["domains"]}
    if not data["signature"]["parallel"]:
        sets = {"Your groups": main_rows(data)} | sets
    blocks: list[Block] = [
        "How many bytes one token covers. The probes are short, model-written texts: prose, code, "
        "numbers, Hinglish, speech and edge cases. Bytes do not compare across scripts."
    ]
    for title, rows in sets.items():
        points = points_of(ranked(rows, "bytes_per_token"), "bytes_per_token")
        blocks += by_label(title, points, names, axis, wide=len(sets) == 1)
    every = [row for rows in sets.values() for row in rows]
    blocks += [folded(_metric("bytes_per_token", every, rank=True)), *_lossy_note(every)]
    return Section("domains", "Compression by domain", blocks)


def loss(data: Row) -> Section:
    lines: list[list[Cell]] = []
    by_tokenizer = by("tokenizer", main_rows(data))
    for name, own in by_tokenizer.items():
        for cause, label in CAUSES.items():
            shares = [(row[f"{cause}_chars"] / row["chars"], i) for i, row in enumerate(own)]
            share, worst = max(shares)
            if example := own[worst]["loss_examples"].get(cause):
                lines.append(
                    [
                        name,
                        Text(label, "bad" if cause in ("unknown", "dropped") else ""),
                        number(sum(row[f"{cause}_chars"] for row in own)),
                        percent(share, 2) if share >= 1e-4 else "<0.01%",
                        f"{own[worst]['group']}, document {example['document']:,}",
                        spelled_out(example["text"]),
                        spelled_out(example["decoded"]) or Text("nothing", "dim"),
                    ]
                )
    whole = [name for name in by_tokenizer if all(line[0] != name for line in lines)]
    if not lines:
        return Section("loss", "Loss", ["No tokenizer loses a character of this corpus."])
    lead = "Characters that do not come back. A tokenizer that loses text looks cheaper than it is."
    if whole:
        lead += f" Nothing is lost by {', '.join(whole)}."
    header = ["tokenizer", "cause", "characters", "worst share", "in", "text", "comes back as"]
    shares_lost = grid(
        "Share of characters lost",
        main_rows(data),
        lambda row: percent(row["lost_chars"] / row["chars"], 2),
    )
    return Section("loss", "Loss", [lead, Table("", header, lines, "llrrlll"), folded(shares_lost)])


def length_points(name: str, lengths: dict[str, int]) -> list[Row]:
    """The share of tokens of each length in bytes, the longest together."""
    counts: Counter[int] = Counter()
    for size, count in lengths.items():
        counts[min(int(size), _LONGEST)] += count
    shares = {size: counts[size] / max(counts.total(), 1) for size in range(1, _LONGEST + 1)}
    return [
        {"tokenizer": name, "x": size, "y": share, "tip": f"{name}, {size} bytes: {percent(share)}"}
        for size, share in shares.items()
    ]


def distribution(data: Row) -> Section:
    rows, names = main_rows(data), names_in(data)
    lengths, lines = [], []
    for name, own in by("tokenizer", rows).items():
        total = sum((Counter(row["token_lengths"]) for row in own), Counter[str]())
        lengths += length_points(name, total)
        middle = [
            median([row[key] for row in own if row[key] is not None] or [0.0])
            for key in ("entropy", "renyi_efficiency", "vocabulary_use")
        ]
        partial = sum(row["partial_tokens"] for row in own) / max(total.total(), 1)
        lines.append(
            [name, number(middle[0]), number(middle[1], 3), percent(middle[2]), percent(partial)]
        )
    header = [
        "tokenizer",
        "entropy in bits",
        "Rényi efficiency",
        "vocabulary used",
        "tokens with part of a character",
    ]
    blocks: list[Block] = [
        "How the corpus uses each vocabulary. Rényi efficiency (α = 2.5) is higher when use is "
        "more even. It depends on the amount of text, so compare it only on this corpus.",
        Chart(
            "Length of the tokens used",
            drawing("curves", lengths, names, LENGTH_AXIS, "share of tokens"),
            legend=True,
        ),
    ]
    if efficiency := points_of(rows, "renyi_efficiency", 3):
        draw = drawing("strips", efficiency, names, "over the whole vocabulary")
        blocks.append(Chart("Rényi efficiency", draw, "A tick for each group."))
    blocks += [
        Table("The median group; the last column is of the whole corpus", header, lines),
        folded(_metric("renyi_efficiency", rows)),
        folded(_metric("distinct_tokens", rows)),
        folded(_metric("top_tokens", rows, left=True)),
    ]
    return Section("distribution", "Token distribution", blocks)


def indic(data: Row) -> Section:
    names, signature = names_in(data), data["signature"]
    rows = [row for row in main_rows(data) if row["indic"] and signature["parallel"]]
    source, reference, unit = "this corpus", signature["reference"], signature["unit"]
    if not rows:
        rows, source, reference, unit = data["indic"], "the built-in sample", "English", "words"
    rows, few = ranked(rows, "premium"), len(names) <= MOST_DOTS
    charts = _premium_charts(rows, names, reference)
    if few:
        axis = f"tokens per {PER_UNIT[unit]}"
        charts += by_label("Fertility", points_of(rows, "fertility"), names, axis)
    english, *sentences = (
        Splits(group, members, wide=True)
        for group, members in by("group", data["sentences"]).items()
    )
    shown = 3 if few else 1

    def broken(row: Row) -> str:
        return percent(row["broken_chars"] / max(row["multibyte_chars"], 1))

    blocks: list[Block] = [
        "Indic letters take three bytes each, and vowel signs are combining marks, so a vocabulary "
        f"without them cuts inside words and even inside characters. Figures: {source}.",
        *charts,
        *(folded(_metric(name, rows, rank=True)) for name in ("premium", "fertility")),
        folded(grid("Characters split over several tokens", rows, broken)),
        f"A model-written sentence as each tokenizer cuts it: “{english.rows[0]['word']}”",
        *sentences[:shown],
        Folded("The other languages, and English", [*sentences[shown:], english]),
        SPLITS_KEY,
    ]
    return Section("indic", "Indic languages", blocks)
