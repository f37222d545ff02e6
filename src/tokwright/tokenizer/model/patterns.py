"""Split patterns: the well-known ones, and what any pattern does at a space."""

from typing import Literal

import regex

from tokwright.core.errors import TokwrightError

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"

_LLAMA3 = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
_O200K = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}"
)

# In tiktoken's dialect (fancy-regex), as their makers publish them.
PATTERNS = {
    "gpt2": rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{_SYMBOLS}|\s+(?!\S)|\s+",
    "cl100k": (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
        r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
    "o200k": _O200K,
    "llama3": _LLAMA3,
    "llama4": _O200K,
    "qwen": _LLAMA3.replace("{1,3}", ""),
    "qwen35": (
        rf"{_CONTRACTION}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}"
        rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}"
    ),
}
PASS_A_PATTERN = f"pass --pattern with a regex or one of {', '.join(PATTERNS)}"
# Takes a whole text as one pre-token.
UNSPLIT = r"[\s\S]+"
_ALIASES = {"r50k": "gpt2", "p50k": "gpt2", "gpt4": "cl100k", "qwen2": "qwen", "qwen3": "qwen"}

_LEXEME = regex.compile(
    r"""(?P<atom>\[\^?(?:\\.|[^\]\[\\])+\] | \\[pP]\{[^}]+\} | \\[sSdDwWrnt\W] | [^\\\[()|?*+{^$])
      | (?P<repeat>(?:[?*+] | \{\d+(?:,\d*)?\})\+?)
      | (?P<group>\((?:\?i?:)?(?!\?) | \) | \|)
      | (?P<other>\(\?!\\S\) | \\.? | .)""",
    regex.VERBOSE | regex.DOTALL,
)
_WHITESPACE_RULE = regex.compile(r"(?:(?:\\s|\[(?:\\?[rn\r\n])+\])[*+]*)+(?:\(\?!\\S\)|\$|\\z)?")


def resolve(pattern: str) -> str:
    """The regex for `--pattern`, which is a regex or a name."""
    if not regex.fullmatch(r"\w[\w./ -]*", pattern):
        return pattern
    name = pattern.lower().removesuffix("_base").replace("-", "")
    if (name := _ALIASES.get(name, name)) not in PATTERNS:
        raise TokwrightError(
            f"the pattern {pattern} is not a regex or one of {', '.join(PATTERNS)}"
        )
    return PATTERNS[name]


def lexemes(pattern: str) -> list[tuple[str, str]]:
    """The pattern as (kind, text) pairs; the kinds are atom, repeat, group and other."""
    return [(match.lastgroup or "", match[0]) for match in _LEXEME.finditer(pattern)]


def to_oniguruma(pattern: str) -> str:
    """Respell for tokenizer.json, where `{1,3}+` is a repeat and `$` ends any line."""
    respelled = {"$": r"\z", "^": r"\A"}
    if pattern.startswith("(?s)"):  # the two lines of `tokenizers` share no dot-all flag
        pattern, respelled["."] = pattern.removeprefix("(?s)"), r"[\s\S]"
    return "".join(
        text.removesuffix("+") if kind == "repeat" and text[0] == "{" else respelled.get(text, text)
        for kind, text in lexemes(pattern)
    )


def at_a_space(pattern: str) -> Literal["splits", "ignores"] | None:
    """What the pattern does where a space follows a visible character.

    "splits": a match always starts there. "ignores": no match holds any space.
    None: a match might cross that place or look across it.
    """
    rules = _alternatives(pattern)
    spelled = ["".join(text for _, text in rule) for rule in rules]
    takes_spaces = False
    for rule, text in zip(rules, spelled, strict=True):
        if _WHITESPACE_RULE.fullmatch(text):
            takes_spaces = True
            rule = []
        if any(kind == "other" for kind, _ in rule) or "&&" in text:
            return None
        try:
            if regex.fullmatch(text, ""):
                return None
            spaces = [
                i for i, (kind, x) in enumerate(rule) if kind == "atom" and regex.match(x, " ")
            ]
        except regex.error:
            return None
        if spaces and (spaces != [0] or rule[1:2] not in ([("repeat", "?")], [("repeat", "?+")])):
            return None
        takes_spaces |= bool(spaces)
    if {r"\s", r"\s+", r"\s++"} & set(spelled):
        return "splits"
    return None if takes_spaces else "ignores"


def _alternatives(pattern: str) -> list[list[tuple[str, str]]]:
    rules: list[list[tuple[str, str]]] = [[]]
    depth = 0
    for kind, text in lexemes(pattern):
        if text == "|" and depth == 0:
            rules.append([])
            continue
        if kind == "group":
            depth += text.startswith("(") - (text == ")")
        rules[-1].append((kind, text))
    return rules
