"""The tables and the verdict of `compare`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tokwright.commands.compare.advice import PER_UNIT as PER_UNIT
from tokwright.commands.compare.advice import verdict as verdict
from tokwright.commands.compare.grid import grid, too_low
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError
from tokwright.render.view import (
    Cell,
    Table,
    Text,
    View,
    by,
    listing,
    number,
    percent,
    shorten,
    visible,
)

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
    rows = data["rows"]
    main, probes = [r for r in rows if not r["probe"]], [r for r in rows if r["probe"]]
    blocks: list[Table | Cell] = [_costs(main, data)]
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
