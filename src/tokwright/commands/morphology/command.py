"""`tokwright.morphology`."""

from collections.abc import Iterable, Mapping, Sequence

from tokwright.commands.morphology import view as present
from tokwright.commands.morphology.gold import read_all_gold
from tokwright.commands.morphology.result import Morphology
from tokwright.commands.morphology.scores import LONG_WORDS, describe_gold, score_rows, split_word
from tokwright.commands.options import Strings, StrPath, Tokenizers, list_strings
from tokwright.commands.signature import signature
from tokwright.core.errors import TokwrightError
from tokwright.core.unicode import well_formed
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
    words, loaded = list_strings("word", words), load_all(tokenizers, pattern)
    golds, space = read_all_gold(gold), " " if leading_space else ""
    if not all(word.strip() for word in words):
        raise TokwrightError("--word is empty")
    built_in = not golds and not words
    data = {
        "signature": signature(
            loaded, leading_space=leading_space, counts="pooled", built_in_words=built_in
        ),
        "rows": [row for one in golds for row in score_rows(loaded, one, space)],
        "gold": list(map(describe_gold, golds)),
        "words": [
            split_word(tokenizer, well_formed(word), space)
            for word in (LONG_WORDS if built_in else dict.fromkeys(words))
            for tokenizer in loaded
        ],
        "notes": [
            f"{one.name}: left out {len(one.mismatched):,} of "
            f"{len(one.entries) + len(one.mismatched):,} entries whose morphemes don't spell the "
            f"word, such as {one.mismatched[0][0]} = {' + '.join(one.mismatched[0][1])}."
            for one in golds
            if one.mismatched
        ],
    }
    return Morphology.of(data, present.view)
