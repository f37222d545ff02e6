"""One tokenizer's answers to the page."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array
from tokwright.core.unicode import token_text
from tokwright.playground.cells import Cells
from tokwright.playground.prompt import in_chat, plain
from tokwright.render.view import shorten, visible
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.chat.template import ChatTemplate
from tokwright.tokenizer.spans.align import CAUSES
from tokwright.tokenizer.spans.explain import Explainer, Explanation

MAX_EXPLAINED_TOKENS = 64
# A cell that an excerpt's end falls in is shown whole, unless it runs on further than this.
_OVERHANG = 200
_MAX_TEMPLATE_SHOWN = 20_000
# Long enough that every kernel runs compiled, and odd enough that every one is needed.
_WARM_UP = "Warm  up\tthe cafe\u0301, \u0928\u092e\u0938\u094d\u0924\u0947 \U0001f642\n" * 1000


@dataclass(frozen=True)
class Typed:
    """The text in the box, and the switches."""

    text: str
    specials: Specials = "text"
    wrap: bool = False
    chat: bool = False


class Panel:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._template = ChatTemplate.of(tokenizer.config)
        self._last: tuple[Typed, Cells] | None = None

    def warm_up(self) -> None:
        self.cells(Typed(_WARM_UP))

    def cells(self, typed: Typed) -> Cells:
        """The last answer is kept, so that moving about in a long text encodes nothing."""
        if (last := self._last) and last[0] == typed:
            return last[1]
        prompt, specials = plain(typed.text), typed.specials
        if typed.chat and self._template:
            prompt, specials = in_chat(typed.text, self._template), "parse"
        cells = Cells.of(prompt, self.tokenizer.read(prompt.text, specials))
        self._last = typed, cells
        return cells

    def pieces(self, typed: Typed, cells: Cells, start: int, stop: int) -> Json:
        """Totals for the whole text, and the cells from `start` to `stop`."""
        before, after = self._wrapping(typed)
        # The first and the last excerpt also show what is put around the text.
        opens, closes = start == 0, 2 * stop >= len(typed.text.encode("utf-16-le"))
        start, stop = start - opens * _MAX_TEMPLATE_SHOWN, stop + closes * _MAX_TEMPLATE_SHOWN
        return {
            "tokens": len(before) + len(cells.reading.ids) + len(after),
            "template": self._template_tokens(typed, cells),
            "rewritten": cells.prompt.rewritten,
            "lost": {cause: len(lost) for cause, lost in cells.losses.items()},
            "before": list(map(self._token, before if opens else [])),
            "after": list(map(self._token, after if closes else [])),
        } | _excerpt(cells, start, stop)

    def explain(self, typed: Typed, first: int, stop: int) -> Json:
        """How the tokens from `first` to `stop` came about."""
        cells = self.cells(typed)
        text, ids, specials = cells.reading.text, cells.reading.ids, cells.reading.specials
        if not 0 <= first < stop <= len(ids):
            raise TokwrightError("the text has no such tokens")
        stop = min(stop, first + MAX_EXPLAINED_TOKENS)
        explanations = self._explainer.explain(text, ids, first, stop, specials)
        start, end = int(cells.starts[first]), int(cells.ends[stop - 1])
        normalized = self._explainer.normalized(text, start, end, specials)
        pipeline = self.tokenizer.pipeline
        return {
            "normalizers": [step["type"] for step in pipeline.normalizers],
            "splits": bool(pipeline.splitters),
            "normalized": [shorten(visible(part), 200) for part in normalized],
            "pretokens": [self._described(each, ids) for each in explanations],
        }

    def export(self, typed: Typed, whole: bool) -> Json | list[int]:
        """The ids of all that the model is fed; if `whole`, with each token's bytes and span."""
        reading, (before, after) = self.cells(typed).reading, self._wrapping(typed)
        ids = before + reading.ids.tolist() + after
        if not whole:
            return ids
        return {
            "tokenizer": self.tokenizer.signature(),
            "text": reading.text,
            "specials": reading.specials,
            "ids": ids,
            "before": before,
            "after": after,
            "pieces": [
                piece._asdict() | {"bytes": piece.bytes.hex()} for piece in reading.pieces()
            ],
        }

    def _wrapping(self, typed: Typed) -> tuple[list[int], list[int]]:
        """A template writes its own BOS and EOS."""
        templated = typed.chat and self._template
        return self.tokenizer.wrapping if typed.wrap and not templated else ([], [])

    def _template_tokens(self, typed: Typed, cells: Cells) -> int | None:
        if not (typed.chat and self._template):
            return None
        first, stop = cells.token_edges[[cells.message.start, cells.message.stop]]
        return len(cells.reading.ids) - int(stop - first)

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


def _excerpt(cells: Cells, start: int, stop: int) -> Json:
    """The cells that overlap a span. Indexes count from the first of them."""
    shown = cells.within(start, stop)
    points = np.searchsorted(cells.places, cells.edges[shown.start : shown.stop + 1])
    low, high = np.searchsorted(cells.places[:-1], [start - _OVERHANG, stop + _OVERHANG])
    points = np.clip(points, low, high)
    token_edges = np.clip(
        cells.token_edges[shown.start : shown.stop + 1],
        np.searchsorted(cells.ends, low),
        np.searchsorted(cells.starts, high, "right"),
    )
    causes = np.full(len(cells), -1)
    for number, cause in reversed(list(enumerate(CAUSES))):  # The gravest wins.
        causes[cells.losses[cause]] = number
    ids = cells.reading.ids[token_edges[0] : token_edges[-1]]
    spelled = cells.reading.vocabulary.packed.take(ids)
    return {
        "text": cells.prompt.text[points[0] : points[-1]],
        "edges": cells.places[points].tolist(),
        "message": [int(cells.message.start - shown.start), int(cells.message.stop - shown.start)],
        "first": int(token_edges[0]),
        "token_edges": (token_edges - token_edges[0]).tolist(),
        "ids": ids.tolist(),
        "hex": spelled.values.tobytes().hex(),
        "byte_edges": spelled.offsets.tolist(),
        "causes": causes[shown.start : shown.stop].tolist(),
    }


def _label(data: bytes) -> str:
    return shorten(visible(token_text(data[:1000])), 200)
