"""The tables and the verdict of `compare`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tokwright.commands.compare.grid import grid, too_low
from tokwright.commands.compare.result import document_records
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError
from tokwright.render.view import (
    Cell,
    Table,
    Text,
    View,
    by,
    counted,
    listing,
    number,
    percent,
    shorten,
    visible,
)

PER_UNIT = {
    "documents": "document",
    "words": "word",
    "whitespace": "whitespace word",
    "icu": "ICU word",
    "chars": "character",
    "bytes": "byte",
    "pattern": "pattern match",
}
CAUSES = {
    "unknown": "unknown token",
    "dropped": "dropped",
    "normalized": "normalized",
    "spacing": "spacing only",
}


def _plain(key: str, digits: int = 2) -> Callable[[Row], str]:
    return lambda row: number(row[key], digits)


def _share(key: str) -> Callable[[Row], str]:
    return lambda row: percent(row[key])


def _with_interval(key: str, digits: int) -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        value, low, high = (number(row[key + end], digits) for end in ("", "_low", "_high"))
        return value if row[key + "_low"] is None else f"{value} ({low}–{high})"

    return cell


def _lengths(row: Row) -> str:
    lengths = [(int(size), count) for size, count in row["token_lengths"].items()]
    bins = (
        sum(n for size, n in lengths if a <= size <= b)
        for a, b in ((0, 1), (2, 3), (4, 7), (8, 1e9))
    )
    return "/".join(f"{100 * n / max(row['tokens'], 1):.0f}" for n in bins)


METRICS: dict[str, tuple[str, Callable[[Row], str]]] = {
    "tokens": ("Tokens", _plain("tokens")),
    "cost": ("Cost (95% interval)", _with_interval("cost", 2)),
    "premium": ("Premium (95% interval)", _with_interval("premium", 2)),
    "ratio": ("Tokens relative to the first tokenizer (95% interval)", _with_interval("ratio", 3)),
    "fertility": ("Fertility", _plain("fertility", 3)),
    "word_fertility": ("Tokens per word encoded alone", _plain("word_fertility", 3)),
    "continued_share": ("Words of two or more tokens", _share("continued_share")),
    "bytes_per_token": ("Bytes per token", _plain("bytes_per_token")),
    "chars_per_token": ("Characters per token", _plain("chars_per_token")),
    "floor": ("Pre-tokens: the fewest tokens that merges can reach", _plain("floor")),
    "floor_cost": ("Cost at the floor", _plain("floor_cost")),
    "entropy": ("Entropy in bits", _plain("entropy")),
    "renyi_efficiency": ("Rényi efficiency over the vocabulary", _plain("renyi_efficiency", 3)),
    "renyi_efficiency_seen": (
        "Rényi efficiency over the tokens seen",
        _plain("renyi_efficiency_seen", 3),
    ),
    "distinct_tokens": ("Distinct tokens", _plain("distinct_tokens")),
    "vocabulary_use": ("Vocabulary used", _share("vocabulary_use")),
    "type_token_ratio": ("Type-token ratio", _plain("type_token_ratio", 4)),
    "mean_token_rank": ("Mean token rank", _plain("mean_token_rank", 1)),
    "top_tokens": (
        "Most frequent tokens",
        lambda row: " ".join(shorten(visible(top["token"]), 12) for top in row["top_tokens"][:5]),
    ),
    "token_lengths": ("Percent of tokens with 1 / 2–3 / 4–7 / 8 or more bytes", _lengths),
    "partial_share": ("Tokens that hold part of a character", _share("partial_share")),
    "broken_chars": ("Characters split over several tokens", _plain("broken_chars")),
    "unknown_tokens": ("Unknown tokens", _plain("unknown_tokens")),
    "lost_chars": ("Characters lost", _plain("lost_chars")),
    **{
        f"{cause}_chars": (f"Characters: {label}", _plain(f"{cause}_chars"))
        for cause, label in CAUSES.items()
    },
}


def choose_metrics(wanted: str | Sequence[str]) -> list[str]:
    parts = [wanted] if isinstance(wanted, str) else wanted
    names = [name.strip().replace("-", "_") for part in parts for name in part.split(",") if name]
    if unknown := [name for name in names if name not in (*METRICS, "all")]:
        raise TokwrightError(
            f"--metrics has no {unknown[0]!r}: choose from all, {', '.join(METRICS)}"
        )
    return list(METRICS) if "all" in names else names


def view(data: dict[str, Any], metrics: Sequence[str] = ()) -> View:
    rows, names = data["rows"], [entry["tokenizer"] for entry in data["summary"]]
    main, probes = [r for r in rows if not r["probe"]], [r for r in rows if r["probe"]]
    blocks: list[Table | Cell] = []
    if documents := data.get("documents"):
        cells = [
            [
                f"{d['group']} {d['document']}",
                shorten(d["text"], 32),
                *map(number, d["tokens"].values()),
            ]
            for d in documents
        ]
        blocks.append(Table("Tokens in each document", ["document", "text", *names], cells, "ll"))
        rows = document_records(documents)
    blocks.append(_costs(main, data))
    if probes:
        title = "Probes: tokens (not in the figures below)"
        blocks.append(grid(title, probes, _plain("tokens"), rank=True))
    for name in metrics:
        title, cell = METRICS[name]
        blocks.append(grid(title, data["rows"], cell, left=name == "top_tokens"))
    blocks += [_summary(data), *_loss(main)]
    if remarks := notes(data):
        blocks += [*(Text(note, "dim") for note in remarks), ""]
    grounds, advice = verdict(data)
    return View([*blocks, *grounds, " ".join(advice)], rows)


def _costs(rows: list[Row], data: dict[str, Any]) -> Table:
    per = PER_UNIT[data["summary"][0]["cost_unit"]]
    if reference := data["signature"]["reference"]:
        title = f"Tokens per {per}, and premium over {reference}"
        return grid(
            title,
            rows,
            lambda r: f"{number(r['cost'], 1)} {number(r['premium'], 2, '×')}",
            rank=True,
        )
    title = f"Tokens per {per} (bytes per token)"
    return grid(
        title, rows, lambda r: f"{number(r['cost'])} ({number(r['bytes_per_token'], 1)})", rank=True
    )


def _summary(data: dict[str, Any]) -> Table:
    rows: list[list[Cell]] = [
        [
            too_low(s["tokenizer"]) if s["lossy_groups"] else s["tokenizer"],
            number(s["tokens"]),
            number(s["mean_cost"]),
            s["worst_group"] or "–",
            *(number(s["worst_cost"]), number(s["spread"]), number(s["gini"], 3)),
        ]
        for s in data["summary"]
    ]
    title = f"Summary; costs in tokens per {PER_UNIT[data['summary'][0]['cost_unit']]}"
    return Table(
        title,
        ["tokenizer", "tokens", "mean", "worst group", "worst", "spread", "Gini"],
        rows,
        "lrrl",
    )


def _loss(rows: list[Row]) -> Iterator[Table]:
    lines = []
    for name, own in by("tokenizer", rows).items():
        for cause, label in CAUSES.items():
            key = f"{cause}_chars"
            if total := sum(row[key] for row in own):
                worst = max(own, key=lambda row: row[key] / row["chars"])
                example = worst["loss_examples"][cause]
                change = f"{visible(example['text'])} → {visible(example['decoded']) or 'nothing'}"
                share = f"{worst['group']} {percent(worst[key] / worst['chars'])}"
                lines.append([name, label, number(total), share, change])
    if lines:
        yield Table(
            "Characters lost", ["tokenizer", "cause", "chars", "most in", "example"], lines, "llrll"
        )


def notes(data: dict[str, Any]) -> list[str]:
    found = list(data["notes"])
    if any(row["lossy"] for row in data["rows"]):
        found.append("! Over 1% of the characters are unknown or dropped, so the count is too low.")
    if left_out := data["summary"][0]["left_out"]:
        spaced = any(row["units"] and row["fertility"] is None for row in data["rows"])
        why = "written mostly without spaces; try --unit icu" if spaced else "no units found"
        found.append(
            f"No fertility, and left out of spread and Gini: {listing(left_out, 12)} ({why})."
        )
    return found


def verdict(data: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The conclusion in sentences: the grounds, then the advice and any remark on it."""
    decided, summary = data["verdict"], {s["tokenizer"]: s for s in data["summary"]}
    per = PER_UNIT[data["summary"][0]["cost_unit"]]
    lines = [
        f"Not ranked: {name} loses over 1% of {listing(summary[name]['lossy_groups'], 4)}."
        for name in decided["excluded"]
    ]
    cheapest, fairest = decided["cheapest"], decided["fairest"]
    if cheapest is None:
        return lines, ["Verdict: no winner. Choose a tokenizer that keeps this text."]
    if decided["cheapest_runner_up"]:
        lines.append(_cheapest(data, summary))
    if fairest and (second := decided["fairest_runner_up"]):
        best = summary[fairest]
        doubt = ""
        if best["gini"] == summary[second]["gini"]:
            doubt = f", level with {second}"
        elif decided["fairest_is_clear"] is False:
            doubt = f", but within noise of {second}"
        lines.append(
            f"Fairest: {fairest}, with Gini {number(best['gini'], 3)} "
            f"at {number(best['mean_cost'], 1)} tokens per {per}{doubt}."
        )
    best = summary[cheapest]
    if not decided["cheapest_runner_up"]:
        advice = f"{cheapest} needs {counted(best['tokens'], 'token')}"
        if decided["excluded"]:
            advice += " and is the only one that keeps the text"
    elif not decided["cheapest_is_clear"]:
        advice = (
            f"this text does not separate {cheapest} from {decided['cheapest_runner_up']} on cost"
        )
    elif fairest not in (None, cheapest) and decided["fairest_is_clear"]:
        extra = percent(summary[fairest]["tokens"] / best["tokens"] - 1)
        advice = f"choose {cheapest} for cost, or {fairest} for fairness at {extra} more tokens"
    else:
        advice = f"choose {cheapest}"
    remarks = []
    if best["worst_premium"] and fairest and best["worst_group"] != data["signature"]["reference"]:
        premium = f"{number(best['worst_premium'], 2, '×')} {data['signature']['reference']}"
        remarks = [f"The costliest group of {cheapest} is {best['worst_group']}, at {premium}."]
    elif not data["signature"]["parallel"] and len(data["rows"]) > len(summary):
        remarks = ["Judging fairness needs --parallel text."]
    return lines, [f"Verdict: {advice}.", *_respacing(data, cheapest), *remarks]


def _respacing(data: dict[str, Any], winner: str) -> Iterator[str]:
    """A warning if the winner changes whitespace, which saves tokens but is not counted as loss."""
    respaced: dict[str, list[str]] = {}
    for row in data["rows"]:
        if (
            not row["probe"]
            and row["spacing_chars"] > data["signature"]["lossy_share"] * row["chars"]
        ):
            respaced.setdefault(row["tokenizer"], []).append(row["group"])
    if winner in respaced:
        yield f"But {winner} changes the whitespace of {listing(respaced[winner], 4)}."
        faithful = [
            s for s in data["summary"] if not s["lossy_groups"] and s["tokenizer"] not in respaced
        ]
        if faithful:
            name = min(faithful, key=lambda entry: entry["tokens"])["tokenizer"]
            yield f"If that matters, as it does for code, choose {name}."


def _cheapest(data: dict[str, Any], summary: dict[str, Row]) -> str:
    best, second = data["verdict"]["cheapest"], data["verdict"]["cheapest_runner_up"]
    if summary[best]["tokens"] == summary[second]["tokens"]:
        return f"Cheapest: {best} and {second} tie, at {number(summary[best]['tokens'])} tokens."
    pair = next(r for r in data["ratios"] if {r["tokenizer"], r["against"]} == {best, second})
    saving = percent(1 - summary[best]["tokens"] / summary[second]["tokens"])
    line = f"Cheapest: {best}, with {saving} fewer tokens than {second}"
    if not pair["ratio_low"]:
        return f"{line} (too few documents for an interval)."
    ends = (pair["ratio_low"], pair["ratio_high"])
    low, high = sorted(1 - (end if pair["tokenizer"] == best else 1 / end) for end in ends)
    return f"{line} (95% interval {percent(low)} to {percent(high)})."
