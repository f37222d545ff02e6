"""JSON text as a stream of values, so that an array of any length takes little memory."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from tokwright.core.errors import TokwrightError
from tokwright.core.files import MAX_FILE_BYTES
from tokwright.corpus.readers.fields import listed
from tokwright.corpus.readers.lines import Piece

MAX_VALUE_CHARS = MAX_FILE_BYTES
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_TO_THE_NEXT_ITEM = re.compile(r'[ \t\r\n]*+,[ \t\r\n]*+(?=[{["])')
_KEY = re.compile(r'[{,]\s*"([^"\\\n]{1,60})"\s*:')
# The parser reports a cut in `false` or in an escape at its start, a few characters from the end.
_NEAR_THE_END = 16
_decode = json.JSONDecoder().raw_decode


class JsonStream:
    def __init__(self, pieces: Iterator[Piece]) -> None:
        self._texts = codecs.iterdecode((piece.data for piece in pieces), "utf-8")
        self._text, self._at = "", 0
        self._line, self._counted = 1, 0
        self._read(1)
        self._start = self._text[:20_000]

    @property
    def line(self) -> int:
        """The number of the line that has been reached."""
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def next_char(self) -> str:
        """Skip spaces, and look at what follows. At the end it is empty."""
        while True:
            if spaces := _SPACE.match(self._text, self._at):
                self._at = spaces.end()
            if self._at < len(self._text) or not self._read(1):
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        """The value that starts here, which `next_char` has reached."""
        while True:
            try:
                value, self._at = _decode(self._text, self._at)
                return value
            except RecursionError:
                raise self._fault("it is nested too deeply") from None
            except json.JSONDecodeError as error:
                cause, at = error.msg, error.pos
            open_string = cause.startswith("Unterminated string")
            held = len(self._text) - self._at
            if not open_string and at < len(self._text) - _NEAR_THE_END:
                break
            if held > MAX_VALUE_CHARS:
                raise TokwrightError(
                    f"line {self.line}: one JSON value is over the limit of "
                    f"{MAX_VALUE_CHARS >> 20} MiB",
                    "save its records as JSON lines or as one array, which may have any size",
                )
            # Each try has several times the text of the last, so a long value costs few tries.
            if not self._read(min(3 * held, MAX_VALUE_CHARS + 1 - held)):
                if open_string or not self._text[at:].strip():
                    cause = "it is cut short"
                break
        self._at = at
        if self._text[at : at + 1] in ("]", "}") and self._text[:at].rstrip().endswith(","):
            cause = "a trailing comma"
        elif cause == "Expecting value":
            met = self._text[at : at + 20].partition("\n")[0]
            raise self._fault(f"{met!r} is no JSON value")
        raise self._fault(cause.removesuffix(" at").lower())

    def items(self) -> Iterator[Any]:
        """The values in the array that starts here."""
        self._at += 1
        if self.next_char() != "]":
            yield self.value()
            while self._pass_a_comma():
                yield self.value()
            if (char := self.next_char()) != "]":
                raise self._fault("a comma is missing" if char else "it is cut short")
        self._at += 1

    def _pass_a_comma(self) -> bool:
        if comma := _TO_THE_NEXT_ITEM.match(self._text, self._at):
            self._at = comma.end()
            return True
        if self.next_char() != ",":
            return False
        self._at += 1
        if self.next_char() == "]":
            raise self._fault("a trailing comma")
        return True

    def _read(self, chars: int) -> bool:
        """Drop the text that is done with, and add at least this much, if there is any more."""
        more, size = [], 0
        while size < chars and (text := next(self._texts, None)):
            more.append(text)
            size += len(text)
        if size:
            self._line = self.line
            self._text = "".join([self._text[self._at :], *more])
            self._at = self._counted = 0
        return size > 0

    def _fault(self, cause: str) -> TokwrightError:
        keys = dict.fromkeys(_KEY.findall(self._start))
        found = f"; the fields found are {listed(keys)}" if keys else ""
        return TokwrightError(f"line {self.line} is not valid JSON: {cause}{found}")
