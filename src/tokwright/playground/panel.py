"""One tokenizer's answers to the page, which counts places in UTF-16 units as JavaScript does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged, offsets_of
from tokwright.core.unicode import code_points, token_text
from tokwright.render.view import shorten, visible
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.spans.align import CAUSES
from tokwright.tokenizer.spans.explain import Explainer, Explanation

MAX_EXPLAINED_TOKENS = 64
_CLUSTER = regex.compile(r"\X")
# Long enough that every kernel runs compiled, and odd enough that every one is needed.
_WARM_UP = "Warm  up\tthe cafe\u0301, \u0928\u092e\u0938\u094d\u0924\u0947 \U0001f642\n" * 1000


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The part of a text that the page shows. `start` and `stop` are in code points."""

    text: str
    start: int
    stop: int
    units: Array
    """For each place from `start` to `stop`, the same place in UTF-16 units."""
    between_clusters: Array
    """For each such place, whether a reader would see one character end there."""

    @classmethod
    def of(cls, text: str, start_unit: int, stop_unit: int) -> "Excerpt":
        units = offsets_of(1 + (code_points(text) > 0xFFFF))
        start, stop = np.searchsorted(units, np.clip([start_unit, stop_unit], 0, units[-1]))
        between = np.zeros(stop - start + 1, np.bool_)
        lengths = np.fromiter(map(len, _CLUSTER.findall(text[start:stop])), np.int64)
        between[offsets_of(lengths)] = True
        return cls(text, int(start), int(stop), units[start : stop + 1], between)


@dataclass(frozen=True, eq=False)
class _Reading:
    text: str
    specials: Specials
    ids: Array
    starts: Array
    ends: Array
    losses: list[tuple[Array, Array]]
    """For each of CAUSES, the places and the number of characters at each."""


class Panel:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._last: _Reading | None = None

    def warm_up(self) -> None:
        self._read(_WARM_UP, "text")

    def pieces(self, excerpt: Excerpt, specials: Specials, wrap: bool) -> Json:
        """Totals for the whole text, and the excerpt as cells: whole characters, whole tokens."""
        text, start, stop = excerpt.text, excerpt.start, excerpt.stop
        reading = self._read(text, specials)
        first = int(np.searchsorted(np.maximum(reading.ends, reading.starts + 1), start, "right"))
        last = int(np.searchsorted(reading.starts, stop + (stop == len(text))))
        starts, ends = (
            np.clip(places[first:last], start, stop) - start
            for places in (reading.starts, reading.ends)
        )
        edges, firsts = cells_of(starts, ends, excerpt.between_clusters)
        causes = np.full(len(edges) - 1, -1)
        for cause, (places, _) in reversed(list(enumerate(reading.losses))):  # the gravest wins
            inside = places[(start <= places) & (places < stop)] - start
            causes[np.searchsorted(edges, inside, "right") - 1] = cause
        ids = reading.ids[first:last]
        spelled = self.tokenizer.vocabulary.packed.take(ids)
        before, after = self.tokenizer.wrapping if wrap else ([], [])
        lost = {c: int(sizes.sum()) for c, (_, sizes) in zip(CAUSES, reading.losses, strict=True)}
        return {
            "tokens": len(before) + len(reading.ids) + len(after),
            "lost": lost,
            "before": list(map(self._token, before if start == 0 else [])),
            "after": list(map(self._token, after if stop == len(text) else [])),
            "first": first,
            "ids": ids.tolist(),
            "hex": spelled.values.tobytes().hex(),
            "byte_edges": spelled.offsets.tolist(),
            "edges": excerpt.units[edges].tolist(),
            "token_edges": firsts.tolist(),
            "causes": causes.tolist(),
        }

    def explain(self, text: str, specials: Specials, first: int, stop: int) -> Json:
        """How the tokens from `first` to `stop` came about."""
        reading = self._read(text, specials)
        if not 0 <= first < stop <= len(reading.ids):
            raise TokwrightError("the text has no such tokens")
        stop = min(stop, first + MAX_EXPLAINED_TOKENS)
        explanations = self._explainer.explain(text, reading.ids, first, stop, specials)
        start, end = int(reading.starts[first]), int(reading.ends[stop - 1])
        normalized = self._explainer.normalized(text, start, end, specials)
        pipeline = self.tokenizer.pipeline
        return {
            "normalizers": [step["type"] for step in pipeline.normalizers],
            "splits": bool(pipeline.splitters),
            "normalized": [shorten(visible(part), 200) for part in normalized],
            "pretokens": [self._described(each, reading.ids) for each in explanations],
        }

    def export(self, text: str, specials: Specials, wrap: bool, whole: bool) -> Json | list[int]:
        """The ids of all of the text; if `whole`, with each token's bytes and span."""
        before, after = self.tokenizer.wrapping if wrap else ([], [])
        ids = before + self._read(text, specials).ids.tolist() + after
        if not whole:
            return ids
        return {
            "tokenizer": self.tokenizer.signature(),
            "text": text,
            "specials": specials,
            "ids": ids,
            "before": before,
            "after": after,
            "pieces": [
                piece._asdict() | {"bytes": piece.bytes.hex()}
                for piece in self.tokenizer.pieces(text, specials)
            ],
        }

    def _read(self, text: str, specials: Specials) -> _Reading:
        """The last reading is kept, so that turning a long text's pages encodes nothing."""
        if (last := self._last) and (last.text, last.specials) == (text, specials):
            return last
        chunks = Chunks.of([text])
        ids = Ragged.of_ints([self.tokenizer.encode(text, specials)])
        starts, ends = self.tokenizer.aligner.spans(chunks, ids)
        loss = self.tokenizer.aligner.loss(chunks, ids)
        starts = np.minimum.accumulate(np.minimum(starts, ends)[::-1])[::-1]  # marks get reordered
        losses = [loss.events(cause) for cause in range(len(CAUSES))]
        self._last = reading = _Reading(text, specials, ids.values, starts, ends, losses)
        return reading

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.tokenizer.engine)

    def _token(self, token_id: int) -> Json:
        data = b"".join(self.tokenizer.vocabulary.tokens[token_id : token_id + 1])
        return {"id": token_id, "label": _label(data), "hex": data[:200].hex()}

    def _described(self, explanation: Explanation, ids: Array) -> Json:
        return {
            "pretoken": None if explanation.pretoken is None else _label(explanation.pretoken),
            "origin": explanation.origin,
            "first": explanation.first,
            "tokens": list(map(self._token, ids[explanation.first : explanation.stop].tolist())),
            "symbols": list(map(_label, explanation.symbols)),
            "merges": [
                {"rank": merge.rank, "at": merge.at, "label": _label(merge.parts[merge.at])}
                for merge in explanation.merges
            ],
        }


def cells_of(starts: Array, ends: Array, between_clusters: Array) -> tuple[Array, Array]:
    """Cut a text wherever a token starts or ends, unless a character or another token runs on.

    Returns the cells' edges in the text and in the tokens. Text that no token covers is a cell
    without tokens, and a token that covers no text is a cell without text.
    """
    size = len(between_clusters)
    covers = starts < ends
    opened = np.bincount(starts[covers] + 1, minlength=size + 1)[:size]
    inside = np.cumsum(opened - np.bincount(ends[covers], minlength=size)) > 0
    is_edge = np.zeros(size, np.bool_)
    is_edge[starts] = is_edge[ends] = is_edge[[0, -1]] = True
    is_edge &= between_clusters & ~inside
    edges = np.flatnonzero(is_edge)
    # Slot 2k is the place of edge k, and slot 2k + 1 is the text after it.
    slots = 2 * (np.searchsorted(edges, starts, "right") - 1) + (covers | ~is_edge[starts])
    slots = np.maximum.accumulate(slots)
    used = np.union1d(slots, np.arange(1, 2 * len(edges) - 1, 2))
    return (
        np.append(edges[used // 2], edges[-1]),
        np.append(np.searchsorted(slots, used), len(slots)),
    )


def _label(data: bytes) -> str:
    return shorten(visible(token_text(data[:1000])), 200)
