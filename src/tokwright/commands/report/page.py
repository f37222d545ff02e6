"""The report's opening, and the whole as HTML or Markdown."""

import base64
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from tokwright.commands.audit import view as audit
from tokwright.commands.compare import view as compare
from tokwright.commands.morphology.view import split_text
from tokwright.commands.report import (
    corpus_sections,
    cost_sections,
    length_section,
    tokenizer_sections,
)
from tokwright.commands.report.blocks import Block, Chart, Folded, HeatMap, Section, Sheet, Splits
from tokwright.commands.report.grids import (
    ALTERS,
    BEST,
    FLAWS,
    cost_unit,
    flagged,
    flaws_in,
    main_rows,
    names_in,
)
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
    number,
    percent,
    printable,
    styled,
)

_SECTIONS = (
    cost_sections.cost,
    cost_sections.fairness,
    length_section.lengths,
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
# A colour for each tokenizer: (light, dark). The first four differ under colour blindness too.
_COLOURS = (
    ("#2563d9", "#6ea8ff"),
    ("#d9600f", "#ffa057"),
    ("#0d9276", "#3fd0ae"),
    ("#b83f9b", "#f08bd8"),
    ("#9a7b00", "#e3c94b"),
    ("#7352d6", "#b39dff"),
    ("#d12f3f", "#ff7d88"),
    ("#0b8fb3", "#5fd3f3"),
    ("#5c8f12", "#a6d95a"),
    ("#8f5a3c", "#d1a283"),
    ("#64748b", "#aab6c8"),
    ("#23396b", "#d5e0ff"),
)
_MOST_IN_A_TITLE = 4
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


def to_html(data: Row) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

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
    }
    names, script = names_in(data), (files(__package__) / "page.js").read_text("utf-8")
    environment.globals["series"] = {name: f"s{i % len(_COLOURS)}" for i, name in enumerate(names)}
    return environment.get_template("page.html").render(
        title=_title(short_names(names)),
        about=_about(data),
        verdict=_verdict(data),
        cards=list(_cards(data)),
        opening=[_scoreboard(data), *_notes(data)],
        sections=[section(data) for section in _SECTIONS],
        names=names,
        other_names=data["other_names"],
        colours=_COLOURS,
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
        elif not isinstance(block, Chart | HeatMap):
            yield block
            if isinstance(block, Sheet):
                yield from block.key


def short_names(names: Sequence[str]) -> list[str]:
    """Paths less the folders and the file name that they all share."""
    parts = [name.split("/") for name in names]
    while all(part[1:] for part in parts) and len({part[0] for part in parts}) == 1:
        parts = [part[1:] for part in parts]
    while all(part[1:] for part in parts) and len({part[-1] for part in parts}) == 1:
        parts = [part[:-1] for part in parts]
    return [printable("/".join(part)) for part in parts]


def _title(names: list[str]) -> str:
    if len(names) > _MOST_IN_A_TITLE:
        return f"{len(names)} tokenizers compared"
    return (" against " if len(names) == 2 else ", ").join(names)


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
    notes = compare.notes(data)
    if ALTERS in flaws_in(data).values():
        notes.append(FLAWS[ALTERS])
    return [Text(note, "dim") for note in notes]


def _cards(data: Row) -> Iterator[Card]:
    """No card goes to a tokenizer that loses or alters the text, even if all of them do."""
    flaws = flaws_in(data)
    decided, summary = data["verdict"], {s["tokenizer"]: s for s in data["summary"]}
    for key, anchor in (("cheapest", "cost"), ("fairest", "fairness")):
        if (name := decided[key]) and not flaws[name] and (second := decided[f"{key}_runner_up"]):
            best, other = summary[name], summary[second]
            detail = f"Gini {number(best['gini'], 3)}, against {number(other['gini'], 3)}"
            if key == "cheapest":
                saving = 1 - best["tokens"] / max(other["tokens"], 1)
                detail = f"{percent(saving)} fewer tokens than the next"
            doubt = "" if decided[f"{key}_is_clear"] else _DOUBT
            yield Card(key.capitalize(), anchor, name, detail + doubt)
    timed = data["bench"]["summary"] if data["bench"] else []
    rates = [(t["bytes_per_second"] / 1e6, t["tokenizer"]) for t in timed]
    rates = sorted((rate for rate in rates if not flaws[rate[1]]), reverse=True)
    if len(rates) > 1:
        (first, name), (second, _) = rates[:2]
        doubt = "" if first > _CLEAR_SPEED_LEAD * second else _DOUBT
        yield Card("Fastest", "speed", name, f"{first:.1f} MB/s, against {second:.1f}{doubt}")


def _scoreboard(data: Row) -> Table:
    flaws = flaws_in(data)
    sound = [entry["tokens"] for entry in data["summary"] if not flaws[entry["tokenizer"]]]
    fewest = min(sound) if len(set(sound)) > 1 else None
    lines: list[list[Cell]] = []
    for entry, checked in zip(data["summary"], data["audit"]["summary"], strict=True):
        flaw = flaws[entry["tokenizer"]]
        tokens = flagged(number(entry["tokens"]), flaw)
        if entry["tokens"] == fewest and not flaw:
            tokens = Text(tokens.text, "good")
        lines.append(
            [
                entry["tokenizer"],
                number(entry["vocab_size"]),
                tokens,
                flagged(number(entry["mean_cost"]), flaw),
                flagged(number(entry["gini"], 3), flaw),
                number(entry["lost_chars"]),
                Text(number(checked["serious"]), "bad" if checked["serious"] else ""),
            ]
        )
    header = ["tokenizer", "vocabulary", "tokens", cost_unit(data), "Gini"]
    key = [] if fewest is None else [f"{BEST}: the fewest tokens of those that keep the text."]
    return Sheet("", [*header, "characters lost", "serious findings"], lines, key=key)
