"""Changing a split pattern so that combining marks stay with their letters."""

from dataclasses import replace

from tokwright.core.data import Json
from tokwright.tokenizer.model.patterns import PATTERNS, lexemes, to_oniguruma
from tokwright.tokenizer.model.pipeline import Pipeline, split_step

# Qwen's own later pattern, which `tokenizers` 1.x runs many times faster than an unknown one.
_QWEN_WITH_MARKS = (
    PATTERNS["qwen"].replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
)
# What ByteLevel's `add_prefix_space` does, but before the split: after it, every piece gets one.
_PREFIX_SPACE = {
    "type": "Metaspace",
    "replacement": " ",
    "prepend_scheme": "always",
    "split": False,
}


def with_marks_kept(pipeline: Pipeline) -> Pipeline:
    """Marks only join the class of letters, so text without marks is split as before."""
    steps: list[Json] = []
    for step in pipeline.pre_tokenizers:
        if step["type"] == "ByteLevel" and step.get("use_regex") is not False:
            if step.get("add_prefix_space"):
                steps.append(_PREFIX_SPACE)
            steps.append(split_step(_marks_as_letters(PATTERNS["gpt2"])))
            step = step | {"use_regex": False, "add_prefix_space": False}
        elif step["type"] == "Split" and "Regex" in step["pattern"]:
            step = step | {"pattern": {"Regex": _marks_as_letters(step["pattern"]["Regex"])}}
        steps.append(step)
    return replace(pipeline, pre_tokenizers=tuple(steps))


def _marks_as_letters(pattern: str) -> str:
    if pattern == to_oniguruma(PATTERNS["qwen"]):
        return _QWEN_WITH_MARKS

    def widened(atom: str) -> str:
        if atom.startswith("[^") or r"\p{M}" in atom or r"\p{L" not in atom:
            return atom
        return atom.replace(r"\p{L", r"\p{M}\p{L", 1) if atom[0] == "[" else rf"[{atom}\p{{M}}]"

    return "".join(widened(text) if kind == "atom" else text for kind, text in lexemes(pattern))
