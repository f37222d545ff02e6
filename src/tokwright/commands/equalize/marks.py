"""Changing a split pattern so that combining marks stay with their letters."""

from dataclasses import replace

import numpy as np

from tokwright.core.data import Json
from tokwright.core.ragged import Array
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.model.patterns import PATTERNS, lexemes, to_oniguruma
from tokwright.tokenizer.model.pipeline import Pipeline, split_step

_EVERY_MARK = r"\p{M}"
# What ByteLevel's `add_prefix_space` does, but before the split: after it, every piece gets one.
_PREFIX_SPACE = {
    "type": "Metaspace",
    "replacement": " ",
    "prepend_scheme": "always",
    "split": False,
}


def with_marks_kept(pipeline: Pipeline, only: Array | None = None) -> Pipeline:
    """Marks only join the class of letters, so text without marks is split as before.

    `only` holds the code points of the marks that are to do so, if not all are.
    """
    marks = _EVERY_MARK if only is None else _as_ranges(only)
    steps: list[Json] = []
    for step in pipeline.pre_tokenizers:
        if step["type"] == "ByteLevel" and step.get("use_regex") is not False:
            if step.get("add_prefix_space"):
                steps.append(_PREFIX_SPACE)
            steps.append(split_step(_marks_as_letters(PATTERNS["gpt2"], marks)))
            step = step | {"use_regex": False, "add_prefix_space": False}
        elif step["type"] == "Split" and "Regex" in step["pattern"]:
            step = step | {"pattern": {"Regex": _marks_as_letters(step["pattern"]["Regex"], marks)}}
        steps.append(step)
    return replace(pipeline, pre_tokenizers=tuple(steps))


def can_keep_marks(pipeline: Pipeline) -> bool:
    return Pretokenizer(with_marks_kept(pipeline)).word_split_at_marks() is None


def _as_ranges(points: Array) -> str:
    """The characters themselves, as the regex libraries share no escape for a code point."""
    runs = np.split(points, np.flatnonzero(np.diff(points) > 1) + 1)
    return "".join(chr(run[0]) + (f"-{chr(run[-1])}" if len(run) > 1 else "") for run in runs)


def _marks_as_letters(pattern: str, marks: str) -> str:
    if marks == _EVERY_MARK and pattern == to_oniguruma(PATTERNS["qwen"]):
        # Qwen's own later pattern, which `tokenizers` 1.x runs much faster than an unknown one.
        return PATTERNS["qwen35"]

    def widened(atom: str) -> str:
        if atom.startswith("[^") or r"\p{M}" in atom or r"\p{L" not in atom:
            return atom
        return atom.replace(r"\p{L", marks + r"\p{L", 1) if atom[0] == "[" else f"[{atom}{marks}]"

    return "".join(widened(text) if kind == "atom" else text for kind, text in lexemes(pattern))
