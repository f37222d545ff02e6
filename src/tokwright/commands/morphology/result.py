"""What `morphology` returns. docs/morphology.md defines the scores."""

from typing import TypedDict

from tokwright.commands.result import Result
from tokwright.commands.signature import Signature


class MorphologySignature(Signature):
    leading_space: bool
    counts: str
    built_in_words: bool


class MorphologyRow(TypedDict):
    """One tokenizer's scores on one gold file, and the counts behind them."""

    tokenizer: str
    gold: str
    words: int
    mismatched: int
    precision: float | None
    recall: float | None
    f1: float | None
    morphscore: float | None
    morphscore_words: int
    boundaries: int
    cuts: int
    hits: int
    cuts_in_characters: int
    uncut_words: int
    unknown_words: int
    tokens: int


class GoldEntry(TypedDict):
    word: str
    morphemes: list[str]


class GoldFile(TypedDict):
    gold: str
    format: str
    entries: int
    mismatched: int
    mismatched_examples: list[GoldEntry]


class Segment(TypedDict):
    """A stretch of whole characters. It has several tokens if they cut inside a character."""

    text: str
    tokens: int
    unknown: bool


class WordSplit(TypedDict):
    word: str
    tokenizer: str
    tokens: int
    pieces: list[str]
    segments: list[Segment]


class Morphology(Result):
    """Whether cuts follow morphemes. Without gold, `to_pandas()` gives `words`.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.morphology("low", {"en": {"lower": ["low", "er"]}})
    >>> result.rows[0]["precision"], result.rows[0]["recall"]
    (0.5, 1.0)
    """

    signature: MorphologySignature
    rows: list[MorphologyRow]
    gold: list[GoldFile]
    words: list[WordSplit]
    notes: list[str]

    def _main_table(self) -> str:
        return "rows" if self._decode("rows") else "words"
