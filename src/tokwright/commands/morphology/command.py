"""`tokwright.morphology`."""

from collections.abc import Iterable
from typing import Any

from tokwright.commands.morphology import measure
from tokwright.commands.morphology import view as present
from tokwright.commands.result import Result
from tokwright.tokenizer.loading import load_all


def morphology(
    tokenizers: Any,
    gold: Any = None,
    *,
    words: str | Iterable[str] = (),
    leading_space: bool = False,
    pattern: str | None = None,
) -> Result:
    """Whether each tokenizer's cuts follow morphemes.

    `gold` is a path, a list of paths, or `{label: path or {word: morphemes}}`. `words` are shown
    side by side; with neither, a built-in list is.
    """
    chosen = [words] if isinstance(words, str) else list(words)
    loaded = load_all(tokenizers, pattern)
    data = measure.morphology(loaded, gold, chosen, leading_space=leading_space)
    return Result.of(data, present.view)
