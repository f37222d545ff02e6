"""The sections about the tokenizers themselves: census, inputs, words, findings, speed."""

from collections.abc import Sequence
from dataclasses import replace

from tokwright.commands.audit import view as audit
from tokwright.commands.audit.finding import SEVERITIES
from tokwright.commands.bench import view as bench
from tokwright.commands.morphology import view as morphology
from tokwright.commands.report import charts
from tokwright.commands.report.axes import compact
from tokwright.commands.report.blocks import Block, Chart, Folded, Section, Sheet, Splits, folded
from tokwright.commands.report.corpus_sections import SPLITS_KEY, length_chart, length_points
from tokwright.commands.report.figures import MOST_DOTS, by_label
from tokwright.commands.report.grids import names_in, unranked
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, by, number

_SCRIPTS = 12


def census(data: Row) -> Section:
    entries, names = data["audit"]["census"], names_in(data)
    top = audit.top_scripts(entries)[:_SCRIPTS]
    scripts = [_script_point(script, entry) for script in top for entry in entries]
    lengths = [p for c in entries for p in length_points(c["tokenizer"], c["token_lengths"])]
    lines = [[c["tokenizer"], *(cell(c) for cell in audit.CENSUS.values())] for c in entries]
    by_length = length_chart("Token length", lengths, "share of the vocabulary")
    blocks: list[Block] = [
        "What each vocabulary holds, by the bytes that its tokens stand for. "
        "A token counts for every script in it.",
        *by_label(
            "By script", scripts, names, "tokens", best="highest", log=True, heading="script"
        ),
        replace(by_length, wide=len(names) > MOST_DOTS),
        Table("", ["tokenizer", *audit.CENSUS], lines, "ll"),
        folded(audit.scripts(data["audit"])),
    ]
    return Section("vocabulary", "Vocabulary", blocks)


def _script_point(script: str, entry: Row) -> Row:
    name, count = entry["tokenizer"], entry["scripts"].get(script, 0)
    tip = f"{script}, {name}: {count:,} of {entry['ordinary_tokens']:,}"
    labels = {"text": number(count), "cell": compact(count), "tip": tip}
    return {"tokenizer": name, "label": script, "x": count, **labels}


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
    scored = morphology.view(measured | {"words": []}).blocks
    scores = [unranked(block) if isinstance(block, Table) else block for block in scored]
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
        header = ["tokenizer", *table.header]
        blocks += [lead, Sheet("", header, lines, "llll", orders={"severity": SEVERITIES})]
    return Section("audit", "Audit findings", blocks)


def speed(data: Row) -> Section:
    timed = data["bench"]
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
        return Chart(title, charts.bars(points, axis))

    machine, *notes = bench.notes(timed)
    *latencies, throughput = (unranked(x) for x in bench.view(timed).blocks if isinstance(x, Table))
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
