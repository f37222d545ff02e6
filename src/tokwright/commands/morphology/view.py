"""The tables of `morphology`."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from tokwright.core.data import Row
from tokwright.render.view import Cell, Table, Text, View, number, percent, visible

_SCORES = {"precision": "precision", "recall": "recall", "f1": "F1", "morphscore": "MorphScore"}


def view(data: dict[str, Any]) -> View:
    rows, words = data["rows"], data["words"]
    blocks: list[Table | Cell] = [
        _scores(list(members)) for _, members in groupby(rows, itemgetter("gold"))
    ]
    if words:
        blocks.append(_splits(words))
    blocks += [Text(note, "dim") for note in notes(data)]
    return View(blocks, rows or [word | {"segments": split_text(word)} for word in words])


def split_text(word: Row) -> str:
    """One entry of `words` as a line, such as `un·believ·ably`."""

    def segment(part: Row) -> str:
        text = visible(part["text"]) or "␣"
        text = f"<{text}?>" if part["unknown"] else text
        return text if part["tokens"] == 1 else f"{text}({part['tokens']})"

    return "·".join(map(segment, word["segments"]))


def _scores(rows: list[Row]) -> Table:
    best = max(row["f1"] or 0 for row in rows) if len(rows) > 1 else None
    lines: list[list[Cell]] = [
        [
            row["tokenizer"],
            *(
                Text(number(row[key], 3), "good" if key == "f1" and row[key] == best else "")
                for key in _SCORES
            ),
            number(row["tokens"] / row["words"]),
            percent(row["uncut_words"] / row["words"]),
        ]
        for row in rows
    ]
    title = f"{rows[0]['gold']}: morpheme boundaries in {number(rows[0]['words'])} words"
    return Table(title, ["tokenizer", *_SCORES.values(), "tokens/word", "uncut"], lines)


def _splits(words: list[Row]) -> Table:
    lines = [
        ["" if i else word, row["tokenizer"], number(row["tokens"]), split_text(row)]
        for word, members in groupby(words, itemgetter("word"))
        for i, row in enumerate(members)
    ]
    return Table("How words are split", ["word", "tokenizer", "tokens", "split"], lines, "llrl")


def notes(data: dict[str, Any]) -> list[str]:
    found = list(data["notes"])
    found += [
        f"{row['tokenizer']} has an unknown token in {number(row['unknown_words'])} of the "
        f"{number(row['words'])} words of {row['gold']}."
        for row in data["rows"]
        if row["unknown_words"]
    ]
    segments = [segment for word in data["words"] for segment in word["segments"]]
    if any(segment["tokens"] > 1 for segment in segments):
        found.append("(2) marks text that 2 tokens share, cut inside a character.")
    if any(segment["unknown"] for segment in segments):
        found.append("<text?> marks text that became the unknown token.")
    if data["signature"]["built_in_words"]:
        found.append("These are built-in, model-written words. For scores, give --gold FILE.")
    return found
