"""A split pattern as a tree, if it is of the kind that a table can run.

That kind is made of character classes, alternatives, repeats, and looking ahead by one character.
"""

from dataclasses import dataclass
from typing import Literal

import regex

# tokenizer.json has Oniguruma's dialect, and tiktoken has fancy-regex's.
Dialect = Literal["oniguruma", "fancy"]

_MOST_REPEATS = 64
_LEXEME = regex.compile(
    r"""(?P<chars> (?P<set>\[\^?(?:\\.|[^\]\[\\]|(?&set))+\]) | \\[pP]\{[\w=]+\} | \\x\{\w+\}
                 | \\x[0-7]\w | \\u\w{4} | \\[sSdDwWrntfv] | \\[^\w<>] | [^\\\[()|?*+{^$] )
      | (?P<repeat>[?*+] | \{\d+(?:,\d*)?\})
      | (?P<other>\((?:\?(?:i?:|[=!]))? | \\z | .)""",
    regex.VERBOSE | regex.DOTALL,
)
# Ignoring case, Oniguruma also matches these with one character, such as ß or ﬁ.
_LIGATURES = regex.compile(r"(?i)ss|st|f[fil]|[^\0-\x7f]")


class Unsupported(Exception):
    """No kernel covers this, so the library does the work."""


@dataclass(frozen=True)
class Chars:
    """One character of a class, which is written for the `regex` module."""

    source: str


@dataclass(frozen=True)
class Ahead:
    """Matches nothing, but only before a character that is in the class, or that is not."""

    chars: Chars
    wanted: bool


@dataclass(frozen=True)
class Series:
    parts: tuple["Node", ...] = ()


@dataclass(frozen=True)
class Choice:
    """The first option that leads to a match wins."""

    options: tuple["Node", ...]


@dataclass(frozen=True)
class Loop:
    """Any number of repeats, with as many as possible preferred unless it is lazy."""

    body: "Node"
    lazy: bool


Node = Chars | Ahead | Series | Choice | Loop


def parse(pattern: str, dialect: Dialect) -> Node:
    parser = _Parser(pattern, dialect)
    tree = parser.choice(ignore_case=False)
    if parser.lexemes or can_be_empty(tree):
        raise Unsupported
    return tree


def can_be_empty(node: Node) -> bool:
    match node:
        case Series(parts):
            return all(map(can_be_empty, parts))
        case Choice(options):
            return any(map(can_be_empty, options))
    return not isinstance(node, Chars)


class _Parser:
    def __init__(self, pattern: str, dialect: Dialect) -> None:
        self._dialect = dialect
        # They are reversed, so that the next one can be popped.
        self.lexemes = [(m.lastgroup, m[0]) for m in _LEXEME.finditer(pattern)][::-1]

    def choice(self, ignore_case: bool) -> Node:
        options = [self._series(ignore_case)]
        while self._takes("|"):
            options.append(self._series(ignore_case))
        return Choice(tuple(options)) if options[1:] else options[0]

    def _series(self, ignore_case: bool) -> Node:
        parts, written = [], ""
        while self.lexemes and self.lexemes[-1][1] not in ("|", ")"):
            written += self.lexemes[-1][1]
            parts.append(self._repeated(self._item(ignore_case)))
        if ignore_case and _LIGATURES.search(written):
            raise Unsupported
        return parts[0] if len(parts) == 1 else Series(tuple(parts))

    def _item(self, ignore_case: bool) -> Node:
        kind, text = self.lexemes.pop()
        if kind == "chars":
            return _chars(text, ignore_case)
        if text == r"\z" or (text == "$" and self._dialect == "fancy"):
            return Ahead(Chars(r"[\s\S]"), wanted=False)
        if text == "$":
            return Ahead(Chars(r"[^\n]"), wanted=False)
        if not text.startswith("("):
            raise Unsupported
        inner = self.choice(ignore_case or text == "(?i:")
        if not self._takes(")"):
            raise Unsupported
        if text not in ("(?=", "(?!"):
            return inner
        if not isinstance(inner, Chars):
            raise Unsupported
        return Ahead(inner, wanted=text == "(?=")

    def _repeated(self, body: Node) -> Node:
        if not self.lexemes or self.lexemes[-1][0] != "repeat":
            return body
        text = self.lexemes.pop()[1]
        least, most = _bounds(text)
        if can_be_empty(body) or max(least, most or 0) > _MOST_REPEATS:
            raise Unsupported
        # After braces, Oniguruma reads `+` as a second repeat, and so too the `?` of `{2}?`.
        plain_braces = text.startswith("{") and self._dialect == "oniguruma"
        lazy = not (plain_braces and "," not in text) and self._takes("?")
        possessive = not lazy and not plain_braces and self._takes("+")
        leave: Node = Series()
        if possessive:
            if not isinstance(body, Chars):
                raise Unsupported
            leave = Ahead(body, wanted=False)
        rest: Node = Series((Loop(body, lazy), leave)) if most is None else Series()
        for _ in range((most or least) - least):
            more = Series((body, rest))
            rest = Choice((leave, more) if lazy else (more, leave))
        repeated = Series((*[body] * least, rest))
        return self._repeated(repeated) if plain_braces else repeated

    def _takes(self, text: str) -> bool:
        if found := bool(self.lexemes) and self.lexemes[-1][1] == text:
            self.lexemes.pop()
        return found


def _bounds(repeat: str) -> tuple[int, int | None]:
    if repeat in "?*+":
        return int(repeat == "+"), 1 if repeat == "?" else None
    least, comma, most = repeat[1:-1].partition(",")
    if most and int(most) < int(least):
        raise Unsupported
    return int(least), int(most) if most else None if comma else int(least)


def _chars(text: str, ignore_case: bool) -> Chars:
    source = regex.sub(r"\\x\{(\w+)\}|\\.", _respelled_escape, text)
    # Only the module's second syntax has nested sets. It would fold case in another way.
    nested = "[" in regex.sub(r"\\.", "", source)[1:] or "&&" in source
    flags = ("V1" if nested else "") + ("i" if ignore_case else "")
    source = f"(?{flags}:{source})"
    try:
        regex.compile(source)
    except regex.error:
        raise Unsupported from None
    if nested and ignore_case:
        raise Unsupported
    return Chars(source)


def _respelled_escape(escape: regex.Match[str]) -> str:
    return rf"\U{escape[1]:0>8}" if escape[1] else escape[0]
