"""The further sections that measure text: domains, loss, distribution, Indic languages."""

from collections import Counter
from statistics import median

from tokwright.commands.audit.view import spelled_out
from tokwright.commands.compare.view import CAUSES, METRICS, PER_UNIT
from tokwright.commands.report import charts
from tokwright.commands.report.axes import Axis
from tokwright.commands.report.blocks import Block, Chart, Folded, Section, Sheet, Splits, folded
from tokwright.commands.report.cost_sections import premium_charts
from tokwright.commands.report.figures import MOST_DOTS, by_label, points_of, ranked, sound
from tokwright.commands.report.grids import grid, main_rows, metric, names_in
from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, by, number, percent

_LONGEST = 20
_LENGTH_AXIS = f"length in bytes ({_LONGEST}: that or more)"
SPLITS_KEY = Text(
    "A raised number counts the tokens that share that text, cut inside a character. "
    "Text in a dashed box became the unknown token.",
    "dim",
)


def domains(data: Row) -> Section:
    names, axis = names_in(data), "bytes per token"
    sets = {"Built-in probes": data["domains"]}
    if not data["signature"]["parallel"]:
        sets = {"Your groups": main_rows(data)} | sets
    blocks: list[Block] = [
        "How many bytes one token covers. The probes are short, model-written texts: prose, code, "
        "numbers, Hinglish, speech and edge cases. Bytes do not compare across scripts."
    ]
    for title, rows in sets.items():
        points = points_of(ranked(rows, "bytes_per_token"), "bytes_per_token")
        blocks += by_label(title, points, names, axis, best="highest", wide=len(sets) == 1)
    every = [row for rows in sets.values() for row in rows]
    blocks.append(folded(metric("bytes_per_token", every, "highest")))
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
                        *_example(example, cause, data["quoted"]),
                    ]
                )
    whole = [name for name in by_tokenizer if all(line[0] != name for line in lines)]
    if not lines:
        return Section("loss", "Loss", ["No tokenizer loses a character of this corpus."])
    lead = "Characters that do not come back. A tokenizer that loses text looks cheaper than it is."
    if whole:
        lead += f" Nothing is lost by {', '.join(whole)}."
    shown = "text" if data["quoted"] else "character"
    header = ["tokenizer", "cause", "characters", "worst share", "in", shown, "comes back as"]
    key = [] if data["quoted"] else ["For the text around each character, run again with --quote."]
    shares_lost = grid(
        "Share of characters lost",
        main_rows(data),
        lambda row: percent(row["lost_chars"] / row["chars"], 2),
    )
    table = Sheet("", header, lines, "llrrlll", key)
    return Section("loss", "Loss", [lead, table, folded(shares_lost)])


def _example(example: Row, cause: str, quoted: bool) -> list[Cell]:
    text, decoded = example["text"], example["decoded"]
    back = spelled_out(decoded) or Text("nothing", "dim")
    if quoted:
        return [spelled_out(text), back]
    # Alone, a character may not show the fault, as when a space is put beside it.
    if cause == "spacing" and decoded:
        back = Text("spaced differently", "dim")
    elif decoded == text:
        back = Text("whole, if alone", "dim")
    shown, code = spelled_out(text), f"U+{ord(text):04X}"
    is_escape = shown.startswith((r"\u", r"\U", r"\x"))
    return [code if is_escape else f"{shown} ({code})", back]


def length_chart(title: str, points: list[Row], share: str) -> Chart:
    """Curves for a few tokenizers. More would tangle, so each then gets a histogram."""
    if len(by("tokenizer", points)) <= MOST_DOTS:
        return Chart(title, charts.curves(points, _LENGTH_AXIS, share))
    bins = [point | {"low": point["x"] - 0.5, "high": point["x"] + 0.5} for point in points]
    plot = charts.histograms(bins, Axis(_LENGTH_AXIS, 0.5, _LONGEST + 0.5), {})
    return Chart(title, plot, f"A bar is a {share}, and each line has its own scale.")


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
        length_chart("Length of the tokens used", lengths, "share of tokens"),
    ]
    if efficiency := sound(points_of(rows, "renyi_efficiency", 3)):
        plot = charts.strips(efficiency, "over the whole vocabulary")
        blocks.append(Chart("Rényi efficiency", plot, "A tick for each group whose text is kept."))
    blocks += [
        Table("The median group; parts of characters are of the whole corpus", header, lines),
        folded(metric("renyi_efficiency", rows)),
        folded(metric("distinct_tokens", rows)),
    ]
    if data["quoted"]:
        title, cell = METRICS["top_tokens"]
        tops = [[group, *map(cell, members)] for group, members in by("group", rows).items()]
        blocks.append(folded(Table(title, ["group", *names], tops, "l" * (len(names) + 1))))
    return Section("distribution", "Token distribution", blocks)


def indic(data: Row) -> Section:
    names, signature = names_in(data), data["signature"]
    rows = [row for row in main_rows(data) if row["indic"] and signature["parallel"]]
    source, reference, unit = "this corpus", signature["reference"], signature["unit"]
    if not rows:
        rows, source, reference, unit = data["indic"], "the built-in sample", "English", "words"
    rows, few = ranked(rows, "premium"), len(names) <= MOST_DOTS
    drawn = premium_charts(rows, names, reference)
    if few:
        axis = f"tokens per {PER_UNIT[unit]}"
        drawn += by_label("Fertility", points_of(rows, "fertility"), names, axis)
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
        *drawn,
        *(folded(metric(name, rows, "lowest")) for name in ("premium", "fertility")),
        folded(grid("Characters split over several tokens", rows, broken)),
        f"A model-written sentence as each tokenizer cuts it: “{english.rows[0]['word']}”",
        *sentences[:shown],
        Folded("The other languages, and English", [*sentences[shown:], english]),
        SPLITS_KEY,
    ]
    return Section("indic", "Indic languages", blocks)
