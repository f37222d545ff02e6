"""`tokwright.morphology`."""

from collections.abc import Iterable, Mapping, Sequence

from tokwright.commands.morphology import measure
from tokwright.commands.morphology import view as present
from tokwright.commands.morphology.result import Morphology
from tokwright.commands.options import Strings, StrPath, Tokenizers, list_strings
from tokwright.tokenizer.loading import load_all

Segmentations = Mapping[str, Sequence[str]] | Iterable[tuple[str, Sequence[str]]]
"""Words, each with its morphemes."""
GoldSpec = StrPath | Iterable[StrPath] | Mapping[str, StrPath | Segmentations]
"""A gold file, several, or `{label: file or segmentations}`."""


def morphology(
    tokenizers: Tokenizers,
    gold: GoldSpec | None = None,
    *,
    words: Strings = (),
    leading_space: bool = False,
    pattern: str | None = None,
) -> Morphology:
    """Do the cuts follow morphemes?

    With neither `gold` nor `words`, shows a built-in list of long English and Hindi words.

    Args:
        gold: A SIGMORPHON, MorphyNet or MorphScore file, or LABEL=FILE.
        words: A word to show side by side.
        leading_space: Encode each word after a space, as in running text, instead of bare.

    Returns:
        `rows` that score each tokenizer on each gold file, and the splits of the `words`.

    Examples:
        GPT-2 cuts this word once, after "token", so it finds one boundary of two.

        >>> gold = {"mine": {"tokenizer": ["token", "ize", "r"]}}
        >>> [row] = tokwright.morphology("gpt2", gold).rows
        >>> row["precision"], row["recall"]
        (1.0, 0.5)
    """
    chosen = list_strings("word", words)
    loaded = load_all(tokenizers, pattern)
    data = measure.morphology(loaded, gold, chosen, leading_space=leading_space)
    return Morphology.of(data, present.view)
