"""TMX translation memories: a language is a group, and a unit is a document in each."""

from collections.abc import Iterable, Iterator
from xml.parsers import expat

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.corpus.documents import MAX_DOCUMENT_BYTES, TOO_LONG, Documents
from tokwright.corpus.readers import Block

# These hold the formatting codes of the file that was translated, such as `<b>`.
_CODES = {"bpt", "ept", "it", "ph", "ut"}


def read_tmx(pieces: Iterable[bytes], encoding: str | None) -> Iterator[Block]:
    """XML states its own encoding, unless `encoding` overrides it."""
    memory, parser = _Memory(), expat.ParserCreate(encoding)
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = memory.start, memory.end
    parser.CharacterDataHandler = memory.characters
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entities
    try:
        for data in pieces:
            parser.Parse(data)
            yield from memory.blocks()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise TokwrightError(f"line {error.lineno} is not valid XML: {cause}") from None
    except TokwrightError as error:
        if not parser.CurrentByteIndex > 0:
            raise
        raise TokwrightError(f"line {parser.CurrentLineNumber}: {error}") from None
    yield from memory.blocks()


def _refuse_entities(name: str, *_: object) -> None:
    raise TokwrightError(f"it has the entity {name!r}, and TMX allows only XML's own")


class _Memory:
    """Gathers the units as the parser meets them."""

    def __init__(self) -> None:
        self._spellings: dict[str, str] = {}
        self._given: dict[str, int] = {}
        """How many units each language has had in blocks."""
        self._units: list[dict[str, list[str]]] = []
        self._done = 0
        self._unit: dict[str, list[str]] = {}
        self._language: str | None = None
        self._segment: list[str] | None = None
        self._size = self._open_codes = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "tuv":
            tag = attributes.get("xml:lang") or attributes.get("lang")
            self._language = tag and self._spellings.setdefault(tag.lower(), tag)
        elif name == "seg":
            self._segment, self._size = [], 0
        elif name in _CODES:
            self._open_codes += 1

    def characters(self, text: str) -> None:
        if self._segment is not None and not self._open_codes:
            self._segment.append(text)
            self._size += len(text)
            if self._size > MAX_DOCUMENT_BYTES:
                raise TokwrightError(TOO_LONG)

    def end(self, name: str) -> None:
        if name == "seg":
            if not self._language:
                raise TokwrightError("a segment has no language: its <tuv> needs xml:lang")
            self._unit.setdefault(self._language, []).append("".join(self._segment or ()))
            self._segment = None
        elif name == "tu":
            self._units.append(self._unit)
            self._unit, self._language = {}, None
        elif name in _CODES:
            self._open_codes -= 1

    def blocks(self) -> Iterator[Block]:
        """The finished units. One that lacks a language holds its place there as an empty one."""
        units, self._units = self._units, []
        for language in self._spellings.values() if units else ():
            given = self._given.get(language, 0)
            texts: list[list[str]] = [[]] * (self._done - given)
            texts += [unit.get(language, []) for unit in units]
            self._given[language] = given + len(texts)
            yield Block(Documents.of_several(texts), language, given + np.arange(len(texts)))
        self._done += len(units)
