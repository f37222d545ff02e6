"""The note for a text in which special tokens' strings were counted as ordinary text."""

from collections import Counter
from collections.abc import Iterator

from tokwright.render.view import counted
from tokwright.tokenizer.base import Tokenizer


def excess_tokens(tokenizer: Tokenizer, found: Counter[str]) -> int:
    """About how many tokens parsing them would save. Each string is encoded alone."""
    return sum(count * max(len(tokenizer.encode(text)) - 1, 0) for text, count in found.items())


def special_notes(tokenizers: list[Tokenizer], found: list[Counter[str]]) -> Iterator[str]:
    for tokenizer, strings in zip(tokenizers, found, strict=True):
        if strings:
            commonest = min(strings, key=lambda text: (-strings[text], text))
            yield (
                f"Special tokens of {tokenizer.name}, such as {commonest}, occur "
                f"{counted(strings.total(), 'time')} and were counted as ordinary text. "
                "To count each as one token, use --specials parse."
            )
