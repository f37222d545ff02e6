"""The stages before the model, described as tokenizer.json version 1.0 describes them."""

from dataclasses import dataclass
from typing import Any, Self

from tokwright.tokenizer.model.patterns import to_oniguruma

Json = dict[str, Any]

MARKER = "▁"
BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": False,
}
TRIM = {"type": "Replace", "pattern": {"Regex": r"\A +| +\z"}, "content": ""}
# `tokenizers` 1.x lets a file leave these out.
_DEFAULTS: dict[str, Json] = {
    "Split": {"behavior": "Isolated", "invert": False},
    "Punctuation": {"behavior": "Isolated"},
}
_MEMBERS = {"normalizer": "normalizers", "pre_tokenizer": "pretokenizers", "decoder": "decoders"}


def steps(document: Json, stage: str) -> list[Json]:
    """A stage of a tokenizer.json as a flat list, with every Sequence unpacked."""
    step = document.get(stage)
    if step is None or step["type"] != "Sequence":
        return [_DEFAULTS.get(step["type"], {}) | step] if step else []
    return [inner for member in step[_MEMBERS[stage]] for inner in steps({stage: member}, stage)]


def sequence(stage: str, members: list[Json]) -> Json | None:
    if len(members) < 2:
        return members[0] if members else None
    return {"type": "Sequence", _MEMBERS[stage]: members}


def split_step(pattern: str) -> Json:
    """The pre-tokenizer step for a pattern in tiktoken's dialect."""
    regex = {"Regex": to_oniguruma(pattern)}
    return {"type": "Split", "pattern": regex, "behavior": "Isolated", "invert": False}


def replace_step(old: str, new: str, kind: str = "String") -> Json:
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def added_token(token_id: int, content: str, special: bool = True) -> Json:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token_id, "content": content, **flags, "special": special}


@dataclass(frozen=True)
class Pipeline:
    normalizers: list[Json]
    pre_tokenizers: list[Json]
    added_tokens: list[Json]

    @classmethod
    def of(cls, document: Json) -> Self:
        added = document.get("added_tokens") or []
        return cls(steps(document, "normalizer"), steps(document, "pre_tokenizer"), added)

    def document(self, model: Json, decoder: Json | None = None) -> Json:
        """A whole tokenizer.json with this pipeline."""
        return {
            "version": "1.0",
            "truncation": None,
            "padding": None,
            "added_tokens": self.added_tokens,
            "normalizer": sequence("normalizer", self.normalizers),
            "pre_tokenizer": sequence("pre_tokenizer", self.pre_tokenizers),
            "post_processor": None,
            "decoder": decoder,
            "model": model,
        }

    def has(self, *types: str) -> bool:
        return any(step["type"] in types for step in self.normalizers + self.pre_tokenizers)

    def matched_tokens(self, specials: str) -> list[Json]:
        """The added tokens that are looked for in a text."""
        return [token for token in self.added_tokens if specials == "parse" or not token["special"]]

    @property
    def space(self) -> str:
        """What the normalizer makes of a space."""
        replaced = (s["content"] for s in self.normalizers if s.get("pattern") == {"String": " "})
        return next(replaced, " ")

    @property
    def splitters(self) -> list[Json]:
        """The pre-tokenizer steps that can split a text. Gemma's only step never matches."""
        return [step for step in self.pre_tokenizers if not self._idle(step)]

    def _idle(self, step: Json) -> bool:
        if step["type"] == "Split":
            return step["pattern"] == {"String": " "} and " " not in self.space
        if step["type"] == "ByteLevel":
            return step.get("use_regex") is False
        return step["type"] == "Metaspace" and step.get("split") is False
