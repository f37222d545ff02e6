"""The split patterns of a new tokenizer: for words, for numbers and for superwords."""

import regex

from tokwright.core.errors import TokwrightError

MAX_WORDS = 4
_NUMBER_RULES = {1: r"\p{N}", 3: r"\p{N}{1,3}"}
# A whole alternative of a pattern that takes digits and nothing else but a space before them.
_NUMBER_RULE = regex.compile(
    r"(?<=^|[^\\]\|)(?: \?)?(?:\\p\{Nd?\}|\\d|\[0-9\])(?P<repeat>\+|\{(?:1,)?\d+\})?\+?(?=\||$)"
)


def with_digits(pattern: str, digits: int) -> str:
    """The pattern, with numbers split into runs of at most so many digits."""
    changed, rules = _NUMBER_RULE.subn(lambda _: _NUMBER_RULES[digits], pattern)
    if not rules:
        raise TokwrightError(
            r"it has no alternative for digits alone, such as \p{N}+, that --digits could replace"
        )
    return changed


def superword_pattern(word_pattern: str) -> str:
    """A pattern that splits only at numbers and line ends.

    Numbers split as in the word pattern, or in threes if that lets them be of any length.
    """
    found = _NUMBER_RULE.search(word_pattern)
    repeat = "{1,3}" if found is None or found["repeat"] == "+" else found["repeat"] or ""
    repeat = regex.sub(r"\{(\d+)\}", r"{1,\1}", repeat)
    return rf"\p{{N}}{repeat}|[\r\n]+|[^\p{{N}}\r\n]+[\r\n]*"
