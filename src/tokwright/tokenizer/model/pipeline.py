"""The stages around the model. Each step is described as tokenizer.json version 1.0 does it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import regex

from tokwright.core.data import Json
from tokwright.tokenizer.model.patterns import at_a_space, to_oniguruma

MARKER = "▁"
BYTE_LEVEL: Json = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": False,
}
TRIM: Json = {"type": "Replace", "pattern": {"Regex": r"\A +| +\z"}, "content": ""}
WORDPIECE_DECODER: Json = {"type": "WordPiece", "prefix": "##", "cleanup": True}
# `tokenizers` 1.x lets a file leave these out.
_DEFAULTS: dict[str, Json] = {
    "Split": {"behavior": "Isolated", "invert": False},
    "Punctuation": {"behavior": "Isolated"},
}
_MEMBERS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


@dataclass(frozen=True, kw_only=True)
class AddedToken:
    """A token that is looked for in the text before the model runs."""

    id: int
    """The id that the file states. `Vocabulary.added` has the id that the token really gets."""
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = False
    """A special token is looked for only when the user asks to parse special tokens."""


@dataclass(frozen=True)
class Pipeline:
    normalizers: tuple[Json, ...] = ()
    pre_tokenizers: tuple[Json, ...] = ()
    added_tokens: tuple[AddedToken, ...] = ()
    decoder: Json | None = None
    post_processor: Json | None = None
    pattern: str | None = None
    """The split pattern in tiktoken's dialect, if the format states it so."""

    def has(self, *types: str) -> bool:
        return any(step["type"] in types for step in self.normalizers + self.pre_tokenizers)

    @property
    def marks_every_start(self) -> bool:
        """Whether a text gets a word marker even if it begins with a space."""
        return self.has("Prepend") or any(doubles_leading(step, " ") for step in self.normalizers)

    def matched_tokens(self, specials: str) -> list[AddedToken]:
        """The added tokens that are looked for in a text."""
        return [token for token in self.added_tokens if specials == "parse" or not token.special]

    @property
    def wrapping(self) -> tuple[list[int], list[int]]:
        """The ids that the post-processor puts before and after a text."""
        before: list[int] = []
        after: list[int] = []
        for step in flattened("post_processor", self.post_processor):
            first, last = _wrapping_of(step)
            before, after = first + before, after + last
        return before, after

    @property
    def decoders(self) -> tuple[Json, ...]:
        return flattened("decoder", self.decoder)

    @property
    def space(self) -> str:
        """What the normalizer makes of a space."""
        replaced = (s["content"] for s in self.normalizers if s.get("pattern") == {"String": " "})
        return next(replaced, " ")

    @property
    def marker(self) -> str | None:
        """The character that stands for a space in the vocabulary."""
        for step in self.pre_tokenizers + self.decoders:
            if step["type"] == "Metaspace":
                return step["replacement"]
            if step["type"] == "Replace" and step["content"] == " ":
                return step["pattern"].get("String")
        return self.space.strip() or None

    @property
    def splitters(self) -> list[Json]:
        """The pre-tokenizer steps that can split a text. Gemma's only step never matches."""
        return [step for step in self.pre_tokenizers if not self._never_splits(step)]

    def _never_splits(self, step: Json) -> bool:
        if step["type"] == "Split":
            return step["pattern"] == {"String": " "} and " " not in self.space
        if step["type"] == "ByteLevel":
            return step.get("use_regex") is False
        return step["type"] == "Metaspace" and step.get("split") is False


def flattened(stage: str, step: Json | None) -> tuple[Json, ...]:
    """A stage of a tokenizer.json as its steps, with every Sequence unpacked."""
    if step is None:
        return ()
    if step["type"] != "Sequence":
        return (step | {k: v for k, v in _DEFAULTS.get(step["type"], {}).items() if k not in step},)
    return tuple(inner for member in step[_MEMBERS[stage]] for inner in flattened(stage, member))


def sequence(stage: str, steps: tuple[Json, ...]) -> Json | None:
    """The steps as one stage of a tokenizer.json."""
    if len(steps) < 2:
        return steps[0] if steps else None
    return {"type": "Sequence", _MEMBERS[stage]: list(steps)}


def split_step(pattern: str) -> Json:
    """The pre-tokenizer step for a pattern in tiktoken's dialect."""
    stated = {"Regex": to_oniguruma(pattern)}
    return {"type": "Split", "pattern": stated, "behavior": "Isolated", "invert": False}


def matching_step(pattern: str) -> Json:
    """As `split_step`, but text that the pattern does not match is dropped, as tiktoken does."""
    if at_a_space(pattern) == "splits":
        return split_step(pattern)
    return split_step(pattern) | {"behavior": "Removed", "invert": True}


def replace_step(old: str, new: str, kind: str = "String") -> Json:
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def insert_step(place: str, text: str) -> Json:
    """Insert wherever the regex looks around a place, but at the start: there 0.23 would panic."""
    return replace_step(rf"{place}(?<=[\s\S])", text, "Regex")


def leading_space_steps(added_tokens: Iterable[str]) -> tuple[Json, ...]:
    """SentencePiece marks a text that begins with a space too, and Metaspace does not. These steps
    double that space or marker, unless it is the start of an added token."""
    spaced = sorted(token for token in added_tokens if token.startswith((" ", MARKER)))
    start = rf"\A(?!{'|'.join(map(regex.escape, spaced))})" if spaced else r"\A"
    return tuple(replace_step(start + space, space * 2, "Regex") for space in (" ", MARKER))


def doubles_leading(step: Json, space: str) -> bool:
    """Whether this is the one of `leading_space_steps` for that space or marker."""
    pattern = step.get("pattern", {}).get("Regex", "")
    return step.get("content") == space * 2 and pattern.startswith(r"\A") and pattern[-1] == space


def marker_decoder(dummy_prefix: bool) -> Json:
    """The decoder for SentencePiece's spellings."""
    decoders = [replace_step(MARKER, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    if dummy_prefix:
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {"type": "Sequence", "decoders": decoders}


def wrapping_step(before: Sequence[tuple[str, int]], after: Sequence[tuple[str, int]]) -> Json:
    """The post-processor that puts these tokens, each with its id, around every text."""

    def template(text: str, type_id: int) -> list[Json]:
        first, last = (
            [{"SpecialToken": {"id": token, "type_id": type_id}} for token, _ in tokens]
            for tokens in (before, after)
        )
        return [*first, {"Sequence": {"id": text, "type_id": type_id}}, *last]

    return {
        "type": "TemplateProcessing",
        "single": template("A", 0),
        "pair": template("A", 0) + template("B", 1),
        "special_tokens": {
            token: {"id": token, "ids": [token_id], "tokens": [token]}
            for token, token_id in [*before, *after]
        },
    }


def _wrapping_of(step: Json) -> tuple[list[int], list[int]]:
    if "cls" in step:
        return [step["cls"][1]], [step["sep"][1]]
    before: list[int] = []
    after: list[int] = []
    side = before
    for part in step.get("single", ()):
        if "Sequence" in part:
            side = after
        else:
            side.extend(step["special_tokens"][part["SpecialToken"]["id"]]["ids"])
    return before, after
