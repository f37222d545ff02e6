"""What `trim` returns."""

from tokwright.commands.editing.effect import EffectRow, VocabularyChange
from tokwright.commands.result import Result
from tokwright.commands.signature import CorpusSignature


class TrimmingSignature(CorpusSignature):
    max_vocab: int | None
    specials: str


class Trimming(Result):
    """How much of the vocabulary is left, and what that did to each group's text.

    >>> _ = tokwright.train({"all": ["low low", "tief tief"]}, output="both", vocab_size=261)
    >>> result = tokwright.trim("both", {"en": ["low"]}, output="english")
    >>> result.vocabulary["removed"], result.rows[0]["changed_documents"]
    (3, 0)
    """

    signature: TrimmingSignature
    rows: list[EffectRow]
    vocabulary: VocabularyChange
    characters: int
    """How many different characters the corpus has."""
    spellable: int
    """The size at which any text in those characters keeps its pieces."""
    guarantee: str
    files: list[str]
    notes: list[str]
