"""From what a pass over the inputs counted to the differences that are listed, and the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from tokwright.commands.diff.pair import NO_DIFFERENCE, RENUMBERED, Outcome, Pair
from tokwright.commands.diff.shrink import shrink
from tokwright.commands.diff.stage import stage_of
from tokwright.commands.diff.tally import COUNTS, DiffTally, Document, Kinds
from tokwright.core.data import Row
from tokwright.core.unicode import token_text
from tokwright.tokenizer.engines.chunks import Chunks

IDENTICAL, SAME_PIECES, DIFFERENT = "identical ids", "same pieces", "different pieces"
DIFFERENT_IDS, DIFFERENT_SETTINGS = "different ids", "different settings"
_PREVIEW = 24
_MOST_LISTED = 64
_LOOK_FURTHER = 3


class Pass(NamedTuple):
    pair: Pair
    tally: DiffTally


def verdict(pair: Pair, counts: Row, checks_fail: bool) -> str:
    if pair.ports and counts["ids_differ"]:
        return DIFFERENT_IDS
    if counts["pieces_differ"] and (counts["ids_differ"] or pair.by == "pieces"):
        return DIFFERENT
    if counts["ids_differ"]:
        return SAME_PIECES
    return DIFFERENT_SETTINGS if checks_fail else IDENTICAL


def shares(counts: list[int], by: str) -> Row:
    row = dict(zip(COUNTS, counts, strict=True))
    differing = row[f"{by}_differ"]
    return row | {"differing": differing, "share": differing / row["documents"]}


def tally_texts(pair: Pair, group: str, texts: Sequence[str]) -> DiffTally:
    """Each text on its own, empty or not, straight from the engines."""
    counts, differing, kinds = np.zeros(len(COUNTS), np.int64), [], []
    for number, text in enumerate(texts):
        outcome = pair.on_text(text)
        differs = (outcome.ids.first[0] >= 0, outcome.pieces.first[0] >= 0)
        counts += (1, *differs, len(outcome.a.values), len(outcome.b.values))
        if outcome.kinds[0] != NO_DIFFERENCE:
            differing.append(Document(number, group, text))
            kinds.append((outcome.kinds[0], 1, number - len(texts)))
    examples = np.array([document.text for document in differing], object)
    found = Kinds(*np.array(kinds, np.int64).reshape(-1, 3).T, examples)  # type: ignore[call-arg]
    return DiffTally({group: counts}, differing, [found])


def first_difference(pair: Pair, document: Document) -> Row:
    """Where one text first differs."""
    pair = replace(pair, pieces_first=pair.by == "pieces")
    text, outcome = document.text, pair.on_text(document.text)
    index = int(outcome.first[0])
    if index < 0 and pair.ports:
        raise pair.ports[-1].failure(text, "gave other ids when asked again")
    place = _place(pair, text, outcome, index)
    first, stop = max(place - _PREVIEW, 0), place + _PREVIEW
    row = {"group": document.group, "document": document.number + 1}
    row |= {"specials": pair.specials, "index": index, "offset": place}
    for name, side, ids in zip("ab", pair.sides, (outcome.a[0], outcome.b[0]), strict=True):
        token_id = int(ids[index]) if index < len(ids) else None
        token = None if token_id is None else pair.token(side, token_id)
        row |= {
            f"tokens_{name}": len(ids),
            f"id_{name}": token_id,
            f"piece_{name}": None if token is None else token_text(token),
            f"bytes_{name}": None if token is None else token.hex(),
        }
    before = ("…" if first > 0 else "") + text[first:place]
    shrunk = _difference(pair, text)
    return row | {
        "preview": before + text[place:stop] + ("…" if stop < len(text) else ""),
        "preview_offset": len(before),
        "same_pieces": bool(outcome.pieces.first[0] < 0),
        "stage": shrunk["stage"],
        "shrunk": shrunk["text"],
    }


def _difference(pair: Pair, text: str) -> Row:
    """The text's difference, shrunk and named."""
    outcome = pair.on_text(text)
    kind, place = outcome.kinds[0], _place(pair, text, outcome, outcome.first[0])
    short = shrink(text, place, lambda shorter: pair.kind(shorter) == kind)
    row: Row = {"text": short, "stage": stage_of(pair, short)}
    row |= {"specials": pair.specials, "same_pieces": bool(kind & RENUMBERED)}
    outcome = pair.on_text(short)
    first = outcome.first[0] if max(len(outcome.a[0]), len(outcome.b[0])) > _MOST_LISTED else 0
    row["first_listed"] = int(first)
    for name, side, ids in zip("ab", pair.sides, (outcome.a[0], outcome.b[0]), strict=True):
        row[f"ids_{name}"] = listed = ids[first : first + _MOST_LISTED].tolist()
        row[f"pieces_{name}"] = [_piece(pair.token(side, i), i) for i in listed]
    return row


def _piece(token: bytes | None, token_id: int) -> str:
    return f"#{token_id}" if token is None else token_text(token)


def _place(pair: Pair, text: str, outcome: Outcome, index: int) -> int:
    """Where in the text the token at `index` starts, on the side where it starts first."""
    chunks, sides = Chunks.of([text]), pair.located(outcome)
    starts = (
        int(side.aligner.spans(chunks, ids, pair.specials)[0][index])
        for side, ids in sides
        if index < len(ids[0])
    )
    return min(starts, default=len(text) if sides else 0)


def commonest_differences(passes: list[Pass], top: int) -> list[Row]:
    """Those with different pieces come first, as they decide the verdict."""
    found: dict[tuple[str, str], Row] = {}
    for pair, counted in passes:
        shown = list(islice(_reproduced(pair, counted.kinds(), top), _LOOK_FURTHER * top))
        # A chunk may differ only after other words, and then its document is the evidence.
        for text, count in shown or [(first.text, 1) for first in counted.firsts[:1]]:
            row = _difference(pair, text)
            found.setdefault((pair.specials, row["text"]), row | {"count": 0})["count"] += count
    rows = sorted(found.values(), key=lambda row: (row["same_pieces"], -row["count"]))
    # One stage's many variants must not crowd out another stage.
    leaders = {(row["same_pieces"], row["stage"]): i for i, row in reversed(list(enumerate(rows)))}
    chosen = list(dict.fromkeys([*sorted(leaders.values()), *range(len(rows))]))[:top]
    return [rows[i] for i in sorted(chosen)]


def _reproduced(pair: Pair, kinds: Kinds, top: int) -> Iterator[tuple[str, int]]:
    """For the commonest kinds, a text that shows each by itself, and its count."""
    order = np.lexsort((kinds.ranks, -kinds.counts, kinds.kinds & RENUMBERED))
    for i in order[: _LOOK_FURTHER**3 * top].tolist():
        chunk = kinds.examples[i]
        # A chunk from inside a document may need to lose its space, or to follow a word.
        for text in (chunk, chunk.removeprefix(" "), "a" + chunk):
            if pair.kind(text) == kinds.kinds[i]:
                yield text, int(kinds.counts[i])
                break
