"""SentencePiece's normalisation rules as steps that `tokenizers` applies in the same way.

SentencePiece takes the longest rule that matches at each place. `tokenizers` takes a letter with
its marks: if they are short it replaces them all by the shortest match, which drops marks, and
if not it goes character by character, which composes nothing.

So we part every mark from its letter while the rules run, and compose afterwards with NFC. But NFC
also reorders marks and joins some that the rules leave apart, so a barrier stands before each mark
with which no rule goes on.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

import regex
from sentencepiece import SentencePieceNormalizer

from tokwright.core.data import Json
from tokwright.tokenizer.model.pipeline import insert_step, replace_step

# A control character, which joins no letter; and a noncharacter, which no rule touches.
_PARTING, _BARRIER = "\x01", "\ufdd0"
# Beside marks, these belong to the letter before them: joiners, skin tones and tags.
_EXTENDERS = "\u200c\u200d\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f"


def exact_steps(precompiled: Json, file: bytes) -> tuple[Json, ...]:
    """The steps that replace a `.model` file's Precompiled step."""
    rules = dict(SentencePieceNormalizer(model_proto=file).Decompile())
    if not _includes_nfc(rules):
        return (precompiled,)
    starts = {key[:end] for key in rules for end in range(2, len(key) + 1)}
    later = {start[-1] for start in starts}
    later |= {old for old, new in rules.items() if len(old) == 1 and _is_mark(new[:1], set())}
    continuing = _ranges(later)
    mark = rf"[\p{{M}}{continuing}]"
    goes_on = "|".join(
        f"(?={last})(?<={''.join(before)})" for *before, last in sorted(_factored(starts))
    )
    # A barrier is found again by the mark after it, so none goes before a mark that will vanish.
    vanishing = {
        old
        for old, new in rules.items()
        if len(old) == 1 and _is_mark(old, later) and not _is_mark(new[:1], later)
    }
    barrier = f"(?={mark})(?!(?=[{continuing}])(?:{goes_on}))"
    if vanishing:
        barrier += f"(?![{_ranges(vanishing)}])"
    attached = rf"(?=[\p{{M}}{continuing}{_EXTENDERS}])"
    parted: tuple[Json, ...]
    if rules.get(_PARTING) == "":
        # Such rules also turn CR into a space, and LF would be dropped with it.
        parted = (insert_step(rf"(?:{attached}|(?<=\r)(?=\n))", _PARTING), precompiled)
    else:
        results = _ranges({rules[old][:1] for old in vanishing} - {""})
        rejoin = replace_step(
            rf"{_PARTING}(?=[\p{{M}}{continuing}{_EXTENDERS}{results}])", "", "Regex"
        )
        parted = (insert_step(attached, _PARTING), precompiled, rejoin)
    return (
        insert_step(barrier, _BARRIER),
        *parted,
        {"type": "NFC"},
        replace_step(f"{_BARRIER}(?={mark})", "", "Regex"),
    )


def is_guard(step: Json) -> bool:
    """Whether it is one of the Replace steps above. None of them looks across a space."""
    if step["type"] != "Replace" or not (pattern := step["pattern"].get("Regex")):
        return False
    inserts = step["content"] in (_PARTING, _BARRIER) and r"(?=[\p{M}" in pattern[:12]
    removes = pattern.startswith((rf"{_PARTING}(?=[\p{{M}}", rf"{_BARRIER}(?=[\p{{M}}"))
    return inserts or (removes and not step["content"])


def _includes_nfc(rules: dict[str, str]) -> bool:
    """Whether they are like SentencePiece's own sets, in which each long rule only composes."""
    if not all(key in rules for key in ("e\u0301", "\u212b", "\u0958")):
        return False
    return not any(key[1:].isascii() for key in rules if len(key) > 1)


def _is_mark(character: str, continuing: set[str]) -> bool:
    return character in continuing or bool(regex.match(r"\p{M}", character))


def _factored(strings: Collection[str]) -> Iterator[tuple[str, ...]]:
    """Sequences of character classes that between them match exactly these strings."""
    rests = defaultdict(set)
    for string in strings:
        rests[string[:1]].add(string[1:])
    if rests.pop("", None):
        yield ()
    firsts = defaultdict(list)
    for first, rest in rests.items():
        firsts[frozenset(rest)].append(first)
    for shared, characters in firsts.items():
        head = f"[{_ranges(characters)}]"
        yield from ((head, *tail) for tail in _factored(shared))


def _ranges(characters: Iterable[str]) -> str:
    """The inside of a character class."""
    points = sorted(map(ord, characters))
    runs = ([p for _, p in run] for _, run in groupby(enumerate(points), lambda x: x[1] - x[0]))
    return "".join(
        "-".join(_escaped(point) for point in dict.fromkeys((run[0], run[-1]))) for run in runs
    )


def _escaped(point: int) -> str:
    return "\\" + chr(point) if chr(point) in "\\[]^-&" else chr(point)
