"""The sections about the tokenizers themselves: census, inputs, words, findings, speed."""

from collections.abc import Sequence

from tokwright.commands.audit import view as audit
from tokwright.commands.audit.finding import SEVERITIES
from tokwright.commands.bench import view as bench
from tokwright.commands.morphology import view as morphology
from tokwright.commands.report.blocks import Block, Chart, Folded, Section, Splits, folded
from tokwright.commands.report.corpus_sections import (
    LENGTH_AXIS,
    SPLITS_KEY,
    length_points,
    names_in,
)
from tokwright.commands.report.figures import MOST_DOTS, by_label, drawing
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, by, number

_SCRIPTS = 12


def census(data: Row) -> Section:
    entries, names = data["audit"]["census"], names_in(data)
    scripts = [
        {"tokenizer": entry["tokenizer"], "label": script, "x": count, "text": number(count)}
        | {"tip": f"{script}, {entry['tokenizer']}: {count:,} of {entry['ordinary_tokens']:,}"}
        for script in audit.top_scripts(entries)[:_SCRIPTS]
        for entry in entries
        if (count := entry["scripts"].get(script))
    ]
    lengths = [p for c in entries for p in length_points(c["tokenizer"], c["token_lengths"])]
    lines = [[c["tokenizer"], *(cell(c) for cell in audit.CENSUS.values())] for c in entries]
    curves = drawing("curves", lengths, names, LENGTH_AXIS, "share of the vocabulary", 340)
    blocks: list[Block] = [
        "What each vocabulary holds, by the bytes that its tokens stand for. "
        "A token counts for every script in it.",
        *by_label("Tokens by script", scripts, names, "tokens", log=True, blank="Blank: none."),
        Chart("Token length", curves, wide=len(names) > MOST_DOTS, legend=True),
        Table("", ["tokenizer", *audit.CENSUS], lines, "ll"),
        folded(audit.scripts(data["audit"])),
    ]
    return Section("vocabulary", "Vocabulary", blocks)


def unusual(data: Row) -> Section:
    table = audit.unusual(data["audit"])
    texts = [members[0] for members in by("input", data["audit"]["unusual"]).values()]
    lines: list[Sequence[Cell]] = [
        [name, *cells, Text(audit.example(text | {"decoded": None}), "dim")]
        for (name, *cells), text in zip(table.rows, texts, strict=True)
    ]
    align = "l" + "r" * len(names_in(data)) + "l"
    lead = "The tokens that each input takes, and the cause wherever it does not come back exactly."
    blocks: list[Block] = [lead, Table("", [*table.header, "text"], lines, align)]
    return Section("unusual", "Unusual inputs", blocks)


def words(data: Row) -> Section:
    measured = data["morphology"]
    scores = morphology.view(measured | {"words": []}).blocks
    lead = "Each word is encoded alone."
    if not measured["rows"]:
        lead += " For scores against gold morphemes, give --gold FILE."
    splits = [Splits(word, rows) for word, rows in by("word", measured["words"]).items()]
    # With many tokenizers each word takes many lines, so only a few, evenly spread, start open.
    step = max(len(splits) // 4, 1) if len(names_in(data)) > MOST_DOTS else 1
    rest = [split for i, split in enumerate(splits) if i % step]
    blocks: list[Block] = [lead, *scores, *splits[::step]]
    if rest:
        blocks.append(Folded("More words", rest))
    return Section("words", "Word segmentation", [*blocks, SPLITS_KEY])


def findings(data: Row) -> Section:
    rows = sorted(data["audit"]["rows"], key=lambda row: SEVERITIES.index(row["severity"]))
    table = audit.findings("", rows)
    lines = [[row["tokenizer"], *cells] for row, cells in zip(rows, table.rows, strict=True)]
    lead = (
        "Serious: text is lost, ids are wrong or unstable, or the engine fails. "
        "A warning is a price of the design, and a note is harmless."
    )
    blocks: list[Block] = [*audit.verdict(data["audit"])]
    if rows:
        blocks += [lead, Table("", ["tokenizer", *table.header], lines, "llll")]
    return Section("audit", "Audit findings", blocks)


def speed(data: Row) -> Section:
    timed, names = data["bench"], names_in(data)
    if timed is None:
        return Section("speed", "Speed", ["Not measured."])

    def bars(title: str, key: str, scale: float, axis: str) -> Chart:
        points = [
            {
                "tokenizer": s["tokenizer"],
                "x": (x := s[key] * scale),
                "text": number(x, 1 if x < 100 else 0),
            }
            | {"tip": f"{s['tokenizer']}, {s['engine']}"}
            for s in timed["summary"]
        ]
        return Chart(title, drawing("bars", points, names, axis))

    machine, *notes = bench.notes(timed)
    *latencies, throughput = (x for x in bench.view(timed).blocks if isinstance(x, Table))
    blocks: list[Block] = [
        f"A quick run of each tokenizer's own library, on generated text. {machine}",
        bars("Batch encoding", "bytes_per_second", 1e-6, "MB a second"),
        bars("Loading", "load_seconds", 1e3, "milliseconds"),
        throughput,
        *map(folded, latencies),
        *(Text(note, "dim") for note in notes if note.startswith("*")),
    ]
    return Section("speed", "Speed", blocks)


def signature(data: Row) -> Section:
    conventions = dict(data["conventions"])
    described, version = conventions.pop("tokenizers"), conventions.pop("version")
    files = [[t["name"], t["format"], t["engine"], t["sha256"]] for t in described]
    settings = [[key, "–" if value is None else str(value)] for key, value in conventions.items()]
    settings += [[f"pattern of {t['name']}", t["pattern"]] for t in described if "pattern" in t]
    blocks: list[Block] = [
        f"Made by tokwright {version}. The same files and conventions give the same counts.",
        Table("", ["tokenizer", "format", "engine", "SHA-256"], files, "llll"),
        folded(Table("Conventions", ["convention", "value"], settings, "ll")),
    ]
    return Section("signature", "Signature", blocks)
