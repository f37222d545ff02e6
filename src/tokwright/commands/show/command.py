"""`tokwright.show`."""

from tokwright.commands.options import Strings, Tokenizers, list_strings
from tokwright.commands.show import view as present
from tokwright.commands.show.result import Shown
from tokwright.commands.show.rows import split_row
from tokwright.commands.signature import signature
from tokwright.core.errors import TokwrightError
from tokwright.core.unicode import well_formed
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def show(
    tokenizers: Tokenizers,
    text: Strings,
    *,
    specials: Specials = "text",
    pattern: str | None = None,
) -> Shown:
    """How is this text split?

    Args:
        text: A text to split.

    Returns:
        `rows` for each text and tokenizer, whose pieces have ids, bytes and spans.

    Examples:
        >>> [row] = tokwright.show("gpt2", "Hello world").rows
        >>> [(piece["id"], piece["text"]) for piece in row["pieces"]]
        [(15496, 'Hello'), (995, ' world')]
    """
    texts, loaded = list_texts(text), load_all(tokenizers, pattern)
    rows = [
        split_row(tokenizer, number, well_formed(one), specials)
        for number, one in enumerate(texts, 1)
        for tokenizer in loaded
    ]
    data = {"signature": signature(loaded, specials=specials), "rows": rows, "notes": []}
    return Shown.of(data, present.view)


def list_texts(text: Strings) -> list[str]:
    texts = list_strings("text", text)
    if not texts:
        raise TokwrightError("give at least one text")
    return texts
