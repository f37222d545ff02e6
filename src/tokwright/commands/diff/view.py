"""The verdict and the tables of `diff`."""

from collections.abc import Iterator

from tokwright.commands.diff.checks import CHAT, DECODING
from tokwright.commands.show.view import spaced
from tokwright.core.data import Row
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

_VERDICTS = {
    "identical ids": "Identical ids",
    "same pieces": "The same pieces under other ids",
    "different pieces": "Different pieces",
    "different ids": "Different ids",
    "different settings": "Not the same",
}
_MOST_GROUPS = 10


def view(data: Row) -> View:
    a, b = (tokenizer["name"] for tokenizer in data["signature"]["tokenizers"])
    blocks: list[Table | Cell] = [f"A is {a}", f"B is {b}"]
    if data["rows"]:
        blocks.append(_texts(data))
    if data["differences"]:
        blocks.append(_differences(data["differences"]))
    if len(data["groups"]) > 1 and data["summary"]["differing"]:
        blocks.append(_groups(data["groups"], has_pieces=data["vocabulary"] is not None))
    blocks += _checks(data["checks"])
    if data["vocabulary"]:
        blocks += _vocabulary(data["vocabulary"])
    blocks += [Text(note, "dim") for note in data["notes"]]
    return View([*blocks, _verdict(data)], data["rows"])


def _verdict(data: Row) -> Text:
    total = data["summary"]
    texts = counted(total["documents"], "text")

    def some(count: int) -> str:
        return f"{number(count)} of {texts} ({_share(count, total['documents'])})"

    match data["verdict"]:
        case "identical ids":
            detail = f" on {texts}"
        case "different settings":
            names = by("check", (x for x in data["checks"] if x["status"] == "different"))
            detail = f": the ids agree on {texts}, but not {', '.join(names)}"
        case "same pieces":
            detail = f": the ids differ on {some(total['ids_differ'])}"
        case _:
            detail = f" on {some(total['pieces_differ'])}"
            if total["ids_differ"] > total["pieces_differ"]:
                detail += f", and different ids on {number(total['ids_differ'])}"
    return Text(f"{_VERDICTS[data['verdict']]}{detail}.", "good" if data["same"] else "bad")


def _share(count: int, whole: int) -> str:
    return "<0.1%" if 0 < count < whole / 1000 else percent(count / whole)


def _texts(data: Row) -> Table:
    rows: list[list[str]] = []
    for row in data["rows"]:
        preview, at = row["preview"], row["preview_offset"]
        rows += [
            [
                f"{row['group']} {row['document']}",
                f"Token {number(row['index'])}, character {number(row['offset'])} ({row['stage']})",
            ],
            ["", f"{visible(preview[:at])}▸{visible(preview[at:])}"],
            *(["", _side(row, side)] for side in "ab"),
        ]
    listed, differing = len(data["rows"]), data["summary"]["differing"]
    some = f" ({listed} of {number(differing)})" if listed < differing else ""
    return Table(f"Texts that differ{some}", ["Text", "First difference, at ▸"], rows, "ll")


def _side(row: Row, side: str) -> str:
    tokens, token_id = row[f"tokens_{side}"], row[f"id_{side}"]
    if token_id is None:
        token = "ended"
    elif (piece := row[f"piece_{side}"]) is None:
        token = f"id {token_id}"
    else:
        token = f"{spaced([piece])} (id {token_id})"
    return f"{side.upper()}: {token}, {counted(tokens, 'token')} in all"


def _differences(differences: list[Row]) -> Table:
    def tokens(row: Row, side: str) -> str:
        shown = spaced(row[f"pieces_{side}"]) or "(no tokens)"
        if row["same_pieces"]:
            shown = " ".join(map(str, row[f"ids_{side}"]))
        shown = shorten(shown, 48)
        return f"… {shown}" if row["first_listed"] else shown

    rows = [
        [
            shorten(spaced([row["text"]]), 48),
            number(row["count"]),
            f"{row['stage']} (ids)" if row["same_pieces"] else row["stage"],
            tokens(row, "a"),
            tokens(row, "b"),
        ]
        for row in differences
    ]
    header = ["Input", "Count", "Stage", "A", "B"]
    return Table("Commonest differences, shrunk", header, rows, "lrlll")


def _groups(groups: list[Row], has_pieces: bool) -> Table:
    differing = [group for group in groups if group["differing"]]
    differing.sort(
        key=lambda group: (-group["pieces_differ"] / group["documents"], -group["share"])
    )
    rows = [
        [
            group["group"],
            number(group["documents"]),
            *(_share(group[key], group["documents"]) for key in ("ids_differ", "pieces_differ")),
            number(group["tokens_a"]),
            number(group["tokens_b"]),
        ]
        for group in differing[:_MOST_GROUPS]
    ]
    title = f"{len(differing)} of {len(groups)} groups differ"
    header = ["Group", "Texts", "Other ids", "Other pieces", "Tokens A", "Tokens B"]
    if not has_pieces:
        for row in (header, *rows):
            del row[3]
    if len(rows) < len(differing):
        title += f"; the top {len(rows)}"
    return Table(title, header, rows)


def _checks(checks: list[Row]) -> Iterator[Table | Cell]:
    statuses = by("status", checks)
    if different := statuses.get("different"):
        yield differing_checks(different)
    if same := statuses.get("same"):
        yield f"The same: {', '.join(check['check'] for check in same)}."
    for reason, skipped in by("reason", statuses.get("not compared", [])).items():
        yield Text(f"Not compared: {', '.join(x['check'] for x in skipped)} ({reason}).", "dim")


def differing_checks(checks: list[Row]) -> Table:
    rows = [row for check in checks for row in _differing_check(check)]
    return Table("Beside the ids", ["What differs", "Where and how"], rows, "ll")


def _differing_check(check: Row) -> list[list[str]]:
    def shown(key: str) -> str:
        """Spaces matter in decoded and rendered text, and not in our own words."""
        is_text = check["check"] == DECODING or (check["check"] == CHAT and key != "example")
        return shorten(visible(check[key]) if is_text else check[key], 80)

    return [[check["check"], shown("example")], ["", f"A: {shown('a')}"], ["", f"B: {shown('b')}"]]


def _vocabulary(overlap: Row) -> Iterator[str]:
    shared, same_id, only_a, only_b = (
        number(overlap[key]) for key in ("shared", "same_id", "only_a", "only_b")
    )
    yield (
        f"Vocabularies, by bytes: {shared} tokens shared ({percent(overlap['jaccard'])} of all; "
        f"{same_id} under the same id), {only_a} only in A, {only_b} only in B."
    )
    for side in "ab":
        if tokens := overlap[f"specials_only_{side}"]:
            yield f"Special tokens only in {side.upper()}: {listing(list(map(visible, tokens)))}."
