"""A byte-level BPE as tiktoken's ranks, where they can give the same ids."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import regex

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.unicode import token_text
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.formats import ranks
from tokwright.tokenizer.model.alphabet import ALPHABET, unspell
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, Model, RankedBPE
from tokwright.tokenizer.model.patterns import PATTERNS, UNSPLIT, lexemes, to_oniguruma
from tokwright.tokenizer.model.pipeline import Pipeline
from tokwright.tokenizer.model.vocabulary import UTF8_BYTES

_ANCHORS = {"$": r"(?=\n|\z)", "^": r"(?<![^\n])"}


def to_ranks(tokenizer: Tokenizer) -> Definition:
    if isinstance(tokenizer.model, RankedBPE):
        return tokenizer.definition
    with blame(f"{tokenizer.name} cannot be tiktoken ranks"):
        pipeline, added = tokenizer.pipeline, tokenizer.vocabulary.added
        model = _byte_level_bpe(tokenizer.model, pipeline)
        vocab = {token: i for token, i in model.spellings.items() if i not in added}
        _check_bytes(vocab)
        _check_merges(model, vocab)
        _check_stages(pipeline)
        return ranks.define(
            dict(zip(unspell(vocab), vocab.values(), strict=True)),
            _pattern(pipeline.pre_tokenizers),
            {text: token_id for token_id, text in added.items()},
            pipeline.has("NFC"),
            [text for i, text in added.items() if i not in tokenizer.vocabulary.special],
        )


def _byte_level_bpe(model: Model, pipeline: Pipeline) -> BPE:
    if not isinstance(model, BPE):
        raise TokwrightError(f"it is a {model.kind} model, and tiktoken runs only BPE")
    if not pipeline.has("ByteLevel"):
        raise TokwrightError("it merges characters, and tiktoken merges bytes")
    if model.prefix or model.suffix:
        raise TokwrightError("its tokens mark their place in a word, and tiktoken's cannot")
    return model


def _check_bytes(vocab: dict[str, int]) -> None:
    if missing := [byte for byte in UTF8_BYTES if ALPHABET[byte] not in vocab]:
        raise TokwrightError(
            f"it has no token for {len(missing)} of the bytes that text can hold, such as "
            f"0x{missing[0]:02X}, and tiktoken needs them all"
        )
    if foreign := set("".join(vocab)).difference(ALPHABET):
        token = next(token for token in vocab if foreign.intersection(token))
        raise TokwrightError(f"its token {token[:40]!r} is not spelled in the byte alphabet")


def _check_merges(model: BPE, vocab: dict[str, int]) -> None:
    """tiktoken merges any two parts that make a token, lowest id first.

    Parts that lie side by side in a text are what their own bytes have merged to so far. So the
    two agree on every text if the ids follow the merges, and no token alone stops at two parts.
    """
    made = [left + right for left, right in model.merges]
    ids = np.array([model.spellings[token] for token in made], np.int64)
    if len(falls := np.flatnonzero(np.diff(ids) < 0)):
        at = falls[0]
        earlier, later = map(token_text, unspell(made[at : at + 2]))
        raise TokwrightError(
            f"tiktoken merges in the order of the ids, but here {earlier!r} (id {ids[at]}) "
            f"is merged before {later!r} (id {ids[at + 1]})"
        )
    merging = Definition(Pipeline(), replace(model, ignore_merges=False))
    tokens = list(vocab)
    merged = tokenizer_of(merging, "its merges").engine.segment(Chunks.of(tokens).texts)
    if len(halved := np.flatnonzero(merged.lengths == 2)):
        token = token_text(unspell([tokens[halved[0]]])[0])
        raise TokwrightError(f"its merges leave {token!r} in two parts, which tiktoken would join")


def _check_stages(pipeline: Pipeline) -> None:
    if others := [step["type"] for step in pipeline.normalizers if step["type"] != "NFC"]:
        raise TokwrightError(f"it has a normalizer ({others[0]}), and tiktoken has none")
    for token in pipeline.added_tokens:
        if flags := [flag for flag in ("lstrip", "rstrip", "single_word") if getattr(token, flag)]:
            raise TokwrightError(f"its token {token.content!r} has {flags[0]} set")
    for short, long in pairwise(sorted(token.content for token in pipeline.added_tokens)):
        if short != long and long.startswith(short):
            raise TokwrightError(
                f"its added token {long!r} starts with {short!r}, and tiktoken may match either"
            )


def _pattern(steps: Sequence[Json]) -> str:
    if any(step.get("add_prefix_space") for step in steps):
        raise TokwrightError("it puts a space before the text, and tiktoken cannot")
    splits = [s for s in steps if s["type"] != "ByteLevel" or s.get("use_regex") is not False]
    match splits:
        case []:
            return UNSPLIT
        case [{"type": "ByteLevel"}]:
            return PATTERNS["gpt2"]
        case [{"type": "Split", "pattern": {"Regex": source}} as split] if split is steps[0]:
            if (split["behavior"], split["invert"]) == ("Removed", True):
                return _from_oniguruma(source)
            if split["behavior"] == "Isolated":
                return _keeping_gaps(_from_oniguruma(source))
    names = ", then ".join(step["type"] for step in splits)
    raise TokwrightError(f"its pre-tokenizer ({names}) is not one regex, as tiktoken's is")


def _from_oniguruma(source: str) -> str:
    """Respell for tiktoken, where `{1,3}+` is possessive and `$` ends only the whole text."""
    if known := next((p for p in PATTERNS.values() if to_oniguruma(p) == source), None):
        return known
    parts: list[str] = []
    groups: list[int] = []
    start = 0  # of what a repeat would repeat
    for kind, text in lexemes(source):
        if kind == "repeat" and text.endswith("}+"):
            parts[start:] = ["(?:", *parts[start:], text[:-1], ")+"]
            continue
        if text[0] == "(" and text[-1] != ")":
            groups.append(len(parts))
        start = groups.pop() if text == ")" and groups else len(parts)
        parts.append(_ANCHORS.get(text, text))
    return "".join(parts)


def _keeping_gaps(pattern: str) -> str:
    """tokenizer.json keeps the text between two matches as a pre-token; tiktoken drops it."""
    if pattern in PATTERNS.values():
        return pattern
    of_each_category = {unicodedata.category(char): char for char in map(chr, range(0xD800))}
    samples = [*map(chr, range(256)), *of_each_category.values()]
    try:
        if all(regex.match(pattern, char + after) for char in samples for after in ("", "a")):
            return pattern
    except regex.error:
        pass  # a syntax that only the engines know, and the longer pattern is right either way
    return rf"{pattern}|(?:(?!{pattern})[\s\S])+"
