"""What `convert` wrote, and what it checked."""

from typing import Any

from tokwright.commands.diff.view import differing_checks
from tokwright.render.view import Cell, Table, Text, View, number, shorten, visible


def view(data: dict[str, Any]) -> View:
    source = data["signature"]["tokenizers"][0]
    files = [[row["file"], number(row["bytes"])] for row in data["rows"]]
    title = f"Converted {source['name']} ({source['format']})"
    blocks: list[Table | Cell] = [Table(title, ["file", "bytes"], files)]
    if data["pre"]:
        blocks.append(f"tokenizer.ggml.pre is {data['pre']}.")
    blocks.append(_verdict(data))
    if data["differences"]:
        blocks.append(_examples(data["differences"]))
    if different := [check for check in data["checks"] if check["status"] == "different"]:
        blocks.append(differing_checks(different))
    checked = {key: data[key] for key in ("same", "texts", "differing")}
    return View([*blocks, *data["notes"]], [row | checked for row in data["rows"]])


def _verdict(data: dict[str, Any]) -> Text:
    if data["same"]:
        return Text(f"Identical ids on all {data['texts']:,} texts checked.", "good")
    if not data["differing"]:
        return Text(f"Not identical: only the ids of the {data['texts']:,} texts agree.", "bad")
    return Text(
        f"Not identical: the ids differ on {data['differing']:,} of {data['texts']:,} texts "
        "checked, where the new format cannot follow the source.",
        "bad",
    )


def _examples(differences: list[dict[str, Any]]) -> Table:
    """The shortest text for each cause."""
    shortest: dict[str, list[str]] = {}
    for row in sorted(differences, key=lambda row: len(row["text"])):
        ids = [
            shorten(" ".join(map(str, row[f"{side}_ids"])), 24) for side in ("source", "converted")
        ]
        shortest.setdefault(row["cause"], [row["cause"], shorten(visible(row["text"]), 24), *ids])
    header = ["cause", "text", "source", "converted"]
    return Table("Where they differ", header, list(shortest.values()), "llll")
