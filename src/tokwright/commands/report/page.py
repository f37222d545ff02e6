"""The report's opening, and the whole as HTML or Markdown."""

import base64
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from tokwright.commands.audit import view as audit
from tokwright.commands.compare import view as compare
from tokwright.commands.compare.grid import too_low
from tokwright.commands.morphology.view import split_text
from tokwright.commands.report import corpus_sections, palette, tokenizer_sections
from tokwright.commands.report.blocks import Block, Chart, Folded, Section, Splits
from tokwright.commands.report.corpus_sections import cost_unit, main_rows, names_in
from tokwright.commands.report.languages import renamed
from tokwright.core.data import Row
from tokwright.core.hashing import sha256_bytes
from tokwright.render import formats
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
    printable,
    styled,
)

_SECTIONS = (
    corpus_sections.cost,
    corpus_sections.fairness,
    corpus_sections.domains,
    corpus_sections.loss,
    tokenizer_sections.census,
    corpus_sections.distribution,
    corpus_sections.indic,
    tokenizer_sections.unusual,
    tokenizer_sections.words,
    tokenizer_sections.findings,
    tokenizer_sections.speed,
    tokenizer_sections.signature,
)
_DOUBT = "; not a clear lead"
# Timings from a quick run on a busy machine can differ by this factor.
_CLEAR_SPEED_LEAD = 1.3


class Card(NamedTuple):
    title: str
    anchor: str
    tokenizer: str
    detail: str


def view(data: Row) -> View:
    """The opening alone, for the terminal."""
    named = renamed(data)
    return View([_scoreboard(named), *_notes(named), *_verdict(named)], data["rows"])


def warm_up() -> None:
    """Import Altair and start Vega. That takes about a second, so run it beside other work."""
    from tokwright.commands.report import charts

    point = {"tokenizer": "a", "x": 1, "text": "", "tip": ""}
    charts.to_svg(charts.bars([point], ["a"], ""), wide=False)


def to_html(data: Row) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from tokwright.commands.report import charts

    data = renamed(data)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "styled": styled,
        "printable": printable,
        "kind": lambda block: type(block).__name__,
        "svg": lambda chart: charts.to_svg(chart.draw(), chart.wide),
    }
    names, script = names_in(data), (files(__package__) / "page.js").read_text("utf-8")
    return environment.get_template("page.html").render(
        title=_title(list(charts.short_names(names).values())),
        about=_about(data),
        verdict=_verdict(data),
        cards=list(_cards(data)),
        opening=[_scoreboard(data), *_notes(data)],
        sections=[section(data) for section in _SECTIONS],
        names=names,
        palette=palette,
        script=script,
        script_hash=base64.b64encode(sha256_bytes(script.encode())).decode(),
    )


def to_markdown(data: Row) -> str:
    def markdown(*blocks: Block) -> str:
        return formats.to_markdown(View(list(_flat(blocks)), []))

    data = renamed(data)
    opening = Section("", "Verdict", [*_verdict(data), _scoreboard(data), *_notes(data)])
    sections = [opening, *(section(data) for section in _SECTIONS)]
    parts = [f"# {markdown(_title(names_in(data)))}", markdown(_about(data))]
    return "\n".join(parts + [f"## {s.title}\n\n{markdown(*s.blocks)}" for s in sections])


def _flat(blocks: Sequence[Block]) -> Iterator[Table | Cell]:
    for block in blocks:
        if isinstance(block, Folded):
            yield Text(block.title, "good")
            yield from _flat(block.blocks)
        elif isinstance(block, Splits):
            rows = [
                [row["tokenizer"], number(row["tokens"]), split_text(row)] for row in block.rows
            ]
            yield Table(block.title, ["tokenizer", "tokens", "split"], rows, "lrl")
        elif not isinstance(block, Chart):
            yield block


def _title(names: list[str]) -> str:
    return " against ".join(names) if len(names) <= 2 else listing(names, 4)


def _about(data: Row) -> str:
    groups = [members[0] for members in by("group", main_rows(data)).values()]
    signature, size = data["signature"], sum(row["bytes"] for row in groups)
    facts = [
        "Built-in sample" if signature["built_in_sample"] else "",
        counted(len(groups), "parallel group" if signature["parallel"] else "group"),
        counted(sum(row["documents"] for row in groups), "document"),
        f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.1f} kB",
    ]
    return " · ".join(filter(None, facts))


def _verdict(data: Row) -> list[Cell]:
    """The advice first, then its grounds."""
    grounds, (headline, *rest) = compare.verdict(data)
    lines: list[Cell] = [headline, *grounds, *rest]
    if not data["audit"]["passed"]:
        lines += audit.verdict(data["audit"])
    return lines


def _notes(data: Row) -> list[Cell]:
    return [Text(note, "dim") for note in compare.notes(data)]


def _cards(data: Row) -> Iterator[Card]:
    decided, summary = data["verdict"], {s["tokenizer"]: s for s in data["summary"]}
    for key, anchor in (("cheapest", "cost"), ("fairest", "fairness")):
        if (name := decided[key]) and (second := decided[f"{key}_runner_up"]):
            best, other = summary[name], summary[second]
            detail = f"Gini {number(best['gini'], 3)}, against {number(other['gini'], 3)}"
            if key == "cheapest":
                saving = 1 - best["tokens"] / max(other["tokens"], 1)
                detail = f"{percent(saving)} fewer tokens than the next"
            doubt = "" if decided[f"{key}_is_clear"] else _DOUBT
            yield Card(key.capitalize(), anchor, name, detail + doubt)
    timed = data["bench"]["summary"] if data["bench"] else []
    rates = [(t["bytes_per_second"] / 1e6, t["tokenizer"]) for t in timed]
    rates = sorted((rate for rate in rates if rate[1] not in decided["excluded"]), reverse=True)
    if len(rates) > 1:
        (first, name), (second, _) = rates[:2]
        doubt = "" if first > _CLEAR_SPEED_LEAD * second else _DOUBT
        yield Card("Fastest", "speed", name, f"{first:.1f} MB/s, against {second:.1f}{doubt}")


def _scoreboard(data: Row) -> Table:
    sound = [
        s["tokens"] for s in data["summary"] if s["tokenizer"] not in data["verdict"]["excluded"]
    ]
    lines: list[list[Cell]] = [
        [
            s["tokenizer"],
            number(s["vocab_size"]),
            too_low(number(s["tokens"]))
            if s["lossy_groups"]
            else Text(
                number(s["tokens"]), "good" if sound[1:] and s["tokens"] == min(sound) else ""
            ),
            number(s["mean_cost"]),
            number(s["gini"], 3),
            number(s["lost_chars"]),
            Text(number(checked["serious"]), "bad" if checked["serious"] else ""),
        ]
        for s, checked in zip(data["summary"], data["audit"]["summary"], strict=True)
    ]
    header = ["tokenizer", "vocabulary", "tokens", cost_unit(data), "Gini"]
    return Table("", [*header, "characters lost", "serious findings"], lines)
