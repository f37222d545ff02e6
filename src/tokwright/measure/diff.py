"""Do two tokenizers agree, and where first not?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import shared_cuts
from tokwright.corpus.workers import Workers
from tokwright.errors import TokwrightError, one_of
from tokwright.measure.diff_inputs import in_context, provoking
from tokwright.measure.diff_pair import NO_DIFFERENCE, RENUMBERED, Outcome, Pair, special_tokens
from tokwright.measure.diff_shrink import shrink
from tokwright.measure.diff_stage import Stages
from tokwright.measure.diff_tally import COUNTS, DiffTally, Document, Kinds, tally
from tokwright.measure.show import piece_text
from tokwright.measure.signature import signature
from tokwright.tokenizer.base import SPECIALS, Tokenizer
from tokwright.tokenizer.chunks import Chunks
from tokwright.unicode import well_formed

Row = dict[str, Any]

IDENTICAL, SAME_PIECES, DIFFERENT = "identical ids", "same pieces", "different pieces"
TEXTS = "--text"
_PREVIEW = 24
_MOST_LISTED = 64


class _Pass(NamedTuple):
    pair: Pair
    tally: DiffTally


def diff(
    a: Tokenizer,
    b: Tokenizer,
    *,
    texts: Sequence[str] = (),
    corpus: Corpus | None = None,
    by: str = "ids",
    specials: str | None = None,
    workers: Workers | None = None,
    top: int = 10,
) -> Row:
    """With no texts and no corpus, use the built-in sample and inputs made to provoke.

    `specials=None` reads special tokens as text, but also parses them in those made inputs.
    """
    one_of("--by", by, ("ids", "pieces"))
    one_of("--specials", specials or "text", SPECIALS)
    if top < 1:
        raise TokwrightError("--top must be at least 1")
    pair = Pair.of(a, b, by, "parse" if specials == "parse" else "text")
    workers, overlap = workers or Workers(), pair.overlap()
    built_in = not texts and corpus is None
    main = _Pass(pair, DiffTally())
    passes, notes = [main], []
    if texts:
        main.tally.add(_tally_texts(pair, texts), len(texts))
    if corpus is not None:
        cuts = shared_cuts([side.cut(pair.specials) for side in pair.sides])
        cut = None if None in cuts else next(iter(cuts))
        main.tally.add(tally(pair, corpus, cut, workers, top), len(texts) + top)
        notes += corpus.notes()
    if built_in:
        for inputs in (Corpus(), Corpus(provoking(a, b))):
            main.tally.add(tally(pair, inputs, None, workers, top), top)
        if specials is None and (tokens := _specials_to_parse(pair, overlap, notes)):
            parsing = replace(pair, specials="parse")
            inputs = Corpus({"provoke:specials-parsed": in_context(tokens)})
            passes.append(_Pass(parsing, tally(parsing, inputs, None, workers, top)))
    groups = [
        {"group": group, "specials": p.pair.specials} | _shares(counts.tolist(), by)
        for p in passes
        for group, counts in p.tally.groups.items()
    ]
    total = _shares([sum(group[key] for group in groups) for key in COUNTS], by)
    explainer = _Explainer(Stages(a, b))
    conventions = corpus.conventions() if corpus else {"built_in_sample": built_in}
    return {
        "signature": signature(
            pair.sides,
            **conventions,
            by=by,
            specials=specials or ("text and parse" if built_in else "text"),
        ),
        "same": not total["differing"],
        "verdict": verdict(total, by),
        "summary": total,
        "rows": [explainer.row(p.pair, first) for p in passes for first in p.tally.firsts],
        "differences": _commonest(explainer, passes, top) if total["differing"] else [],
        "groups": groups,
        "vocabulary": overlap,
        "notes": notes,
    }


def verdict(counts: Row, by: str) -> str:
    if counts["pieces_differ"] and (counts["ids_differ"] or by == "pieces"):
        return DIFFERENT
    return SAME_PIECES if counts["ids_differ"] else IDENTICAL


def _shares(counts: list[int], by: str) -> Row:
    row = dict(zip(COUNTS, counts, strict=True))
    differing = row[f"{by}_differ"]
    return row | {"differing": differing, "share": differing / row["documents"]}


def _specials_to_parse(pair: Pair, overlap: Row, notes: list[str]) -> set[str]:
    """A port must have all its source's special tokens; another model has its own."""
    of_a, of_b = map(special_tokens, pair.sides)
    if of_a == of_b or overlap["same_id"] == overlap["shared"]:
        return of_a | of_b
    notes.append(
        "Special tokens that only one side has were read as text: --specials parse counts them."
    )
    return of_a & of_b


def _tally_texts(pair: Pair, texts: Sequence[str]) -> DiffTally:
    """Each text on its own, empty or not, straight from the engines."""
    counts, differing, kinds = np.zeros(len(COUNTS), np.int64), [], []
    for number, text in enumerate(map(well_formed, texts)):
        outcome = pair.on_text(text)
        differs = (outcome.ids.index[0] >= 0, outcome.pieces.index[0] >= 0)
        counts += (1, *differs, len(outcome.a.values), len(outcome.b.values))
        if outcome.kinds[0] != NO_DIFFERENCE:
            differing.append(Document(number, TEXTS, text))
            kinds.append((outcome.kinds[0], 1, number - len(texts)))
    examples = np.array([document.text for document in differing], object)
    found = Kinds(*np.array(kinds, np.int64).reshape(-1, 3).T, examples)  # type: ignore[call-arg]
    return DiffTally({TEXTS: counts}, differing, [found])


@dataclass
class _Explainer:
    stages: Stages
    _known: dict[tuple[str, str], Row] = field(default_factory=dict)

    def row(self, pair: Pair, document: Document) -> Row:
        """Where one text first differs."""
        text, outcome = document.text, pair.on_text(document.text)
        index = int((outcome.ids if pair.by == "ids" else outcome.pieces).index[0])
        place = _place(pair, text, outcome, index)
        first, stop = max(place - _PREVIEW, 0), place + _PREVIEW
        row = {"group": document.group, "document": document.number + 1}
        row |= {"specials": pair.specials, "index": index, "offset": place}
        for name, side, ids in zip("ab", pair.sides, (outcome.a[0], outcome.b[0]), strict=True):
            token_id = int(ids[index]) if index < len(ids) else None
            token = None if token_id is None else side.vocabulary.tokens[token_id]
            row |= {
                f"tokens_{name}": len(ids),
                f"id_{name}": token_id,
                f"piece_{name}": None if token is None else piece_text(token),
                f"bytes_{name}": None if token is None else token.hex(),
            }
        before = "…" * (first > 0) + text[first:place]
        shrunk = self.difference(pair, text)
        return row | {
            "preview": before + text[place:stop] + "…" * (stop < len(text)),
            "preview_offset": len(before),
            "same_pieces": bool(outcome.pieces.index[0] < 0),
            "stage": shrunk["stage"],
            "shrunk": shrunk["text"],
        }

    def difference(self, pair: Pair, text: str) -> Row:
        """The text's difference, shrunk and named."""
        if (pair.specials, text) in self._known:
            return self._known[pair.specials, text]
        outcome = pair.on_text(text)
        kind, place = outcome.kinds[0], _place(pair, text, outcome, outcome.index[0])
        short = shrink(text, place, lambda shorter: pair.kind(shorter) == kind)
        row = {"text": short, "stage": self.stages.name(pair, short), "specials": pair.specials}
        row["same_pieces"] = bool(kind & RENUMBERED)
        outcome = pair.on_text(short)
        first = outcome.index[0] if max(len(outcome.a[0]), len(outcome.b[0])) > _MOST_LISTED else 0
        row["first_listed"] = int(first)
        for name, side, ids in zip("ab", pair.sides, (outcome.a[0], outcome.b[0]), strict=True):
            row[f"ids_{name}"] = listed = ids[first : first + _MOST_LISTED].tolist()
            row[f"pieces_{name}"] = [piece_text(side.vocabulary.tokens[i]) for i in listed]
        return self._known.setdefault((pair.specials, text), row)


def _place(pair: Pair, text: str, outcome: Outcome, index: int) -> int:
    """Where in the text the token at `index` starts, on the side where it starts first."""
    sides = zip(pair.sides, (outcome.a, outcome.b), strict=True)
    chunks = Chunks.of([text])
    return min(
        int(side.fidelity.spans(chunks, ids)[0][index])
        for side, ids in sides
        if index < len(ids[0])
    )


def _commonest(explainer: _Explainer, passes: list[_Pass], top: int) -> list[Row]:
    found: dict[str, Row] = {}
    for pair, counted in passes:
        kinds = counted.kinds()
        for i in _leading(kinds, top):
            text = _standing_alone(pair, kinds.examples[i], kinds.kinds[i])
            if text is not None:
                row = explainer.difference(pair, text)
                key = f"{pair.specials} {row['text']}"
                found.setdefault(key, row | {"count": 0})["count"] += int(kinds.counts[i])
    # A chunk may differ only after other words, and then its document is the evidence.
    rows = list(found.values()) or [
        explainer.difference(p.pair, p.tally.firsts[0].text) | {"count": 1}
        for p in passes
        if p.tally.firsts
    ]
    return sorted(rows, key=lambda row: (row["same_pieces"], -row["count"]))[:top]


def _leading(kinds: Kinds, top: int) -> Iterator[int]:
    """The commonest kinds, those with different pieces first: they decide the verdict."""
    order = np.lexsort((kinds.ranks, -kinds.counts, kinds.kinds & RENUMBERED))
    yield from order[:top].tolist()


def _standing_alone(pair: Pair, chunk: str, kind: int) -> str | None:
    """A text that shows a chunk's difference, which may need a word before it, or no space."""
    texts = {text: pair.kind(text) for text in (chunk, chunk.removeprefix(" "), "a" + chunk)}
    differing = [text for text, shown in texts.items() if shown != NO_DIFFERENCE]
    return min(differing, key=lambda text: texts[text] != kind, default=None)
