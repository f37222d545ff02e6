"""The tables of `bench`."""

from typing import Any

from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, View, by, number


def view(data: dict[str, Any]) -> View:
    summary = {entry["tokenizer"]: entry for entry in data["summary"]}
    blocks: list[Table | Cell] = [
        _latency(data["rows"], list(summary), step) for step in ("encode", "decode")
    ]
    blocks += [_throughput(data["summary"]), *(Text(note, "dim") for note in notes(data))]
    return View(blocks, [row | summary[row["tokenizer"]] for row in data["rows"]])


def _latency(rows: list[Row], names: list[str], step: str) -> Table:
    def micros(value: float) -> str:
        return number(value, 1 if value < 100 else 0)

    lines: list[list[Cell]] = []
    for text, members in by("text", rows).items():
        times = [(row[f"{step}_median_us"], row[f"{step}_p95_us"]) for row in members]
        best = min(times) if len(times) > 1 else None
        cells = [
            Text(f"{micros(pair[0])} ({micros(pair[1])})", "good" if pair == best else "")
            for pair in times
        ]
        lines.append([text, number(members[0]["bytes"], 0), *cells])
    title = f"Microseconds to {step} one text: median (p95)"
    return Table(title, ["text", "bytes", *names], lines)


def _throughput(summary: list[Row]) -> Table:
    best = max(entry["bytes_per_second"] for entry in summary) if len(summary) > 1 else None
    lines: list[list[Cell]] = [
        [
            entry["tokenizer"],
            entry["engine"],
            number(entry["threads"]),
            _load_time(entry),
            Text(
                number(entry["bytes_per_second"] / 1e6, 1),
                "good" if entry["bytes_per_second"] == best else "",
            ),
            number(entry["tokens_per_second"] / 1e6),
        ]
        for entry in summary
    ]
    size, texts = number(summary[0]["batch_bytes"] / 1e6, 1), number(summary[0]["batch_texts"])
    header = ["tokenizer", "engine", "threads", "load ms", "MB/s", "M tokens/s"]
    return Table(f"Loading, and batch encoding of {texts} texts ({size} MB)", header, lines, "ll")


def _load_time(entry: Row) -> str:
    """Milliseconds, with a star that a note explains if no file was read."""
    milliseconds = number(1e3 * entry["load_seconds"], 0)
    return f"{milliseconds}*" if entry["load_from"] == "memory" else milliseconds


def notes(data: dict[str, Any]) -> list[str]:
    signature = data["signature"]
    found = [
        f"{signature['machine']}, {signature['cores']} cores; {signature['samples']} samples of "
        "each text. The tokenizers took turns, and none saw a text twice."
    ]
    if signature["batch_text"] == "generated":
        found.append("The text is generated. For throughput on your own, give --corpus.")
    if any(entry["load_from"] == "memory" for entry in data["summary"]):
        found.append("* Built from memory: there is no file to read.")
    return found + data["notes"]
