"""`tokwright.show`."""

from collections.abc import Iterable
from typing import Any

from tokwright.commands.result import Result
from tokwright.commands.show import measure
from tokwright.commands.show import view as present
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def show(
    tokenizers: Any,
    text: str | Iterable[str],
    *,
    specials: Specials = "text",
    pattern: str | None = None,
) -> Result:
    """How each tokenizer splits a text, or several: pieces with their ids, bytes and spans.

    `tokenizers` is anything that `load` takes, a list of those, or `{label: tokenizer}`.
    """
    texts = list_texts(text)
    return Result.of(measure.show(load_all(tokenizers, pattern), texts, specials), present.view)


def list_texts(text: str | Iterable[str]) -> list[str]:
    several = isinstance(text, Iterable) and not isinstance(text, str | bytes)
    texts = list(text) if several else [text]
    for number, item in enumerate(texts, 1):
        if not isinstance(item, str):
            raise TokwrightError(f"text {number} is {type(item).__name__}, not str")
    if not texts:
        raise TokwrightError("give at least one text")
    return texts  # type: ignore[return-value]
