"""Every added token inside a sentence: whether text gives it, and whether the sentence returns."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from tokwright.commands.audit.file_checks import char_with
from tokwright.commands.audit.finding import Finding, Severity
from tokwright.render.view import counted
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.model.alphabet import unspell
from tokwright.tokenizer.model.vocabulary import UTF8_BYTES
from tokwright.tokenizer.spans.added import matched_texts

_BEFORE, _AFTER = "we saw", "in the house"
_SENTENCE = f"{_BEFORE} {{}} {_AFTER}"
# A token made of spaces is lost among a sentence's own, so it is also tried without them.
_SETTINGS = (_SENTENCE, f"{_BEFORE}{{}}{_AFTER}", "{}")
_WORD = regex.compile(r" ?[\p{L}\p{M}]+")
_MARKUP = regex.compile(r"<.+>|\[.+\]")


class _Case(NamedTuple):
    id: int
    text: str
    decoded: str | None = None


def added_tokens(tokenizer: Tokenizer) -> Iterator[Finding]:
    vocabulary = tokenizer.vocabulary
    skipped = {*vocabulary.byte_fallback, vocabulary.unknown}
    ids = sorted(vocabulary.added.keys() - skipped)
    special = {i: vocabulary.added[i] for i in ids if i in vocabulary.special}
    ordinary = {i: _ordinary_text(tokenizer, i) for i in ids if i not in special}
    plain = _sentences(tokenizer, ordinary, "text")
    parsed = _sentences(tokenizer, special, "parse")

    yield from _finding(
        "warning",
        "added_never_given",
        "No ordinary text gives {tokens}, such as id {id}: it is split into other tokens.",
        _never_given(tokenizer, ordinary, plain, "text")
        + _never_given(tokenizer, special, parsed, "parse"),
    )
    garbled, respaced = _round_trips(tokenizer, plain | parsed, ordinary | special)
    garbled |= _garbled_by_line_0(tokenizer, ids)
    yield from _finding(
        "serious",
        "garbled_added",
        "The decoder, as `transformers` runs it, garbles {tokens}, such as id {id}.",
        sorted(garbled.values()),
    )
    # Spaces around a control token matter little, and `lstrip` and `rstrip` ask for their loss.
    tokens = tokenizer.definition.added_tokens
    excused = {i for i in ids if i in special or tokens[i].lstrip or tokens[i].rstrip}
    unasked = [case for case in respaced if case.id not in excused]
    yield from _finding(
        "warning" if unasked else "note",
        "added_spacing",
        "A sentence comes back with other spaces around {tokens}, such as id {id}.",
        unasked or respaced,
    )
    yield from _specials_in_text(tokenizer, special)


def _finding(severity: Severity, check: str, message: str, cases: list[_Case]) -> Iterator[Finding]:
    if cases:
        first, ids = cases[0], sorted(case.id for case in cases)
        message = message.format(tokens=counted(len(ids), "added token"), id=first.id)
        yield Finding(severity, check, message, first.text, 1, len(ids), ids, first.decoded)


def _ordinary_text(tokenizer: Tokenizer, token_id: int) -> str:
    """What people would write. A token is often added as a vocabulary spells it: `Ġcat`, `▁cat`."""
    content, pipeline = tokenizer.vocabulary.added[token_id], tokenizer.pipeline
    if tokenizer.definition.library == "tiktoken":
        return content
    if pipeline.has("ByteLevel"):
        try:
            meant = unspell([content])[0].decode()
        except UnicodeDecodeError:
            return content
        # The letters of `đi` also spell bytes, but those of a control character.
        return meant if regex.sub(r"\s", "", meant).isprintable() else content
    if pipeline.marker:
        return content.replace(pipeline.marker, " ")
    return content.removeprefix(tokenizer.model.prefix) or content


def _in(setting: str, text: str) -> str:
    """A token that brings its own space stands in for the sentence's."""
    return setting.format(text.strip(" ") or text) if setting == _SENTENCE else setting.format(text)


def _sentences(
    tokenizer: Tokenizer, texts: dict[int, str], specials: Specials, setting: str = _SENTENCE
) -> dict[int, list[int]]:
    """The ids of the sentence around each token, for the tokens that their sentence gives."""
    if not texts:
        return {}
    encoded = tokenizer.encode_batch((_in(setting, text) for text in texts.values()), specials)
    return {i: ids for i, ids in zip(texts, encoded, strict=True) if i in ids}


def _never_given(
    tokenizer: Tokenizer, texts: dict[int, str], given: dict[int, list[int]], specials: Specials
) -> list[_Case]:
    for setting in _SETTINGS[1:]:
        texts = {i: text for i, text in texts.items() if i not in given}
        given = _sentences(tokenizer, texts, specials, setting)
    return [_Case(i, _in(_SENTENCE, text)) for i, text in texts.items() if i not in given]


def _round_trips(
    tokenizer: Tokenizer, sentences: dict[int, list[int]], texts: dict[int, str]
) -> tuple[dict[int, _Case], list[_Case]]:
    """The sentences that come back with another token, and those with only other spaces."""
    garbled: dict[int, _Case] = {}
    respaced: list[_Case] = []
    if not sentences:
        return garbled, respaced
    # What becomes of the other words, and of the spaces between any words, is not at issue here.
    before, after, both = (
        tokenizer.decode(tokenizer.encode(text))
        for text in (_BEFORE, _AFTER, f"{_BEFORE} {_AFTER}")
    )
    if both != f"{before} {after.lstrip()}":
        return garbled, respaced
    matched = matched_texts(tokenizer.definition)
    for token_id, ids in sentences.items():
        text, decoded = texts[token_id], tokenizer.decode(ids)
        normalized = matched[token_id].replace(tokenizer.pipeline.marker or " ", " ")
        right = [f"{before} {x.strip(' ') or x} {after.lstrip()}" for x in (text, normalized)]
        if decoded not in right:
            case = _Case(token_id, _in(_SENTENCE, text), decoded)
            if _unspaced(decoded) in map(_unspaced, right):
                respaced.append(case)
            else:
                garbled[token_id] = case
    return garbled, respaced


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _garbled_by_line_0(tokenizer: Tokenizer, ids: list[int]) -> dict[int, _Case]:
    """`transformers` runs on `tokenizers` 0.23. Its byte-level decoder takes an added token for a
    spelling whenever each of its letters spells a byte, as those of `đi` do."""
    decoders = [step["type"] for step in tokenizer.pipeline.decoders]
    if tokenizer.definition.library != "tokenizers" or "ByteLevel" not in decoders:
        return {}
    matched = matched_texts(tokenizer.definition)
    if not (texts := {i: matched[i] for i in ids if not matched[i].isascii()}):
        return {}
    decoded = (data.decode(errors="replace") for data in unspell(list(texts.values())))
    cases = (
        _Case(i, tokenizer.vocabulary.added[i], x) for i, x in zip(texts, decoded, strict=True)
    )
    return {case.id: case for case in cases if case.decoded != texts[case.id]}


def _specials_in_text(tokenizer: Tokenizer, special: dict[int, str]) -> Iterator[Finding]:
    """`decode` leaves special tokens out by default, and with them any text that they stand for."""
    vocabulary = tokenizer.vocabulary
    marked = vocabulary.byte_fallback & vocabulary.special
    values = {i: vocabulary.tokens[i][0] for i in sorted(marked)}
    texts = {i: char_with(byte) for i, byte in values.items() if byte in UTF8_BYTES}
    texts |= {i: _ordinary_text(tokenizer, i) for i in special if i <= vocabulary.model_ids[-1]}
    texts = {i: text for i, text in texts.items() if not _MARKUP.fullmatch(text)}
    deleted = []
    for token_id, ids in _sentences(tokenizer, texts, "text").items():
        kept = [i for i in ids if i not in vocabulary.special]
        deleted.append(_Case(token_id, _in(_SENTENCE, texts[token_id]), tokenizer.decode(kept)))
    if deleted:
        # A sentence of readable characters shows the fault best.
        deleted.sort(key=lambda case: not case.text.isprintable())
        ids = sorted({case.id for case in deleted} | marked)
        what = "byte token" if marked == set(ids) else "token"
        message = (
            f"Ordinary text gives {counted(len(ids), what)} marked special, such as id "
            f"{deleted[0].id}. Decoding skips special tokens by default, and so deletes that text."
        )
        _, text, decoded = deleted[0]
        yield Finding("serious", "special_in_text", message, text, 1, len(ids), ids, decoded)
    found = {case.id for case in deleted}
    yield from _finding(
        "warning",
        "special_word",
        "A plain word is marked special in {tokens}, such as id {id}. `transformers` finds it in "
        "any text, and `skip_special_tokens` then deletes it.",
        [
            _Case(i, _in(_SENTENCE, text))
            for i, text in special.items()
            if _WORD.fullmatch(text) and i not in found
        ],
    )
