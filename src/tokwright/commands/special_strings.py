"""The note for a text in which special tokens' strings were counted as ordinary text."""

from collections import Counter
from collections.abc import Iterator

from tokwright.render.view import counted
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks


def excess_tokens(tokenizer: Tokenizer, found: Counter[str]) -> int:
    """About how many tokens parsing them would save. Each string is encoded alone."""
    lengths = tokenizer.encode_chunks(Chunks.of(found)).lengths.tolist() if found else []
    return sum(count * max(n - 1, 0) for count, n in zip(found.values(), lengths, strict=True))


def special_notes(tokenizers: list[Tokenizer], found: list[Counter[str]]) -> Iterator[str]:
    for tokenizer, strings in zip(tokenizers, found, strict=True):
        if strings:
            commonest = min(strings, key=lambda text: (-strings[text], text))
            yield (
                f"Special tokens of {tokenizer.name}, such as {commonest}, occur "
                f"{counted(strings.total(), 'time')} and were counted as ordinary text. "
                "To count each as one token, use --specials parse."
            )
