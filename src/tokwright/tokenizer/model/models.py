"""The model: the stage that turns one pre-token into ids.

A *spelling* is a token as its file writes it, such as `Ġthe` or `##ing`. The vocabulary and the
merges of a tokenizer.json may be held as unparsed JSON, since many commands only pass them on.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import msgspec

from tokwright.core.frozen import Frozen
from tokwright.tokenizer.model.alphabet import spell

Merge = tuple[str, str]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Model(Frozen):
    kind: ClassVar[str]
    """The model's type, as tokenizer.json names it."""
    unknown_token: str | None = None
    byte_fallback: bool = False
    """Whether a character that has no token is spelled with the `<0xNN>` tokens."""
    prefix: str = ""
    """The mark before a token that continues a word, such as `##`."""
    suffix: str = ""
    """The mark after a token that ends a word, such as `</w>`."""
    has_unused: bool = False
    """Whether some entries are SentencePiece's unused pieces, which it never gives."""

    @property
    def spellings(self) -> dict[str, int]:
        """The id of each of the model's own entries."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        return len(self.spellings)

    @property
    def unknown_id(self) -> int | None:
        return None if self.unknown_token is None else self.spellings.get(self.unknown_token)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Listed(Model):
    """A model whose file gives the id of each spelling."""

    vocab: dict[str, int] | msgspec.Raw

    @cached_property
    def spellings(self) -> dict[str, int]:
        if isinstance(self.vocab, msgspec.Raw):
            return msgspec.json.decode(self.vocab, type=dict[str, int])
        return self.vocab


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WordPiece(_Listed):
    """Takes the longest token again and again. If it gets stuck, the whole word is unknown."""

    kind = "WordPiece"
    prefix: str = "##"
    max_word_chars: int = 100


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WordLevel(_Listed):
    """Looks each pre-token up whole."""

    kind = "WordLevel"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Characters(_Listed):
    """SentencePiece's model of one token a character."""

    kind = "Character"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Unigram(Model):
    """Takes the split whose pieces' scores have the greatest sum."""

    kind = "Unigram"
    vocab: Sequence[tuple[str, float]] | msgspec.Raw
    unknown_index: int | None = None

    @cached_property
    def pieces(self) -> Sequence[tuple[str, float]]:
        """The spelling and score of each id. Two ids can share a spelling."""
        if isinstance(self.vocab, msgspec.Raw):
            return msgspec.json.decode(self.vocab, type=list[tuple[str, float]])
        return self.vocab

    @cached_property
    def spellings(self) -> dict[str, int]:
        return {piece: i for i, (piece, _) in enumerate(self.pieces)}

    @property
    def size(self) -> int:
        return len(self.pieces)

    @property
    def unknown_id(self) -> int | None:
        return self.unknown_index


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class BPE(Model):
    """Joins neighbours, best first. The three kinds below differ in how they say which is best."""

    kind = "BPE"
    ignore_merges: bool = False
    """Whether a pre-token that is in the vocabulary is taken whole, before any merge."""
    fuse_unknown: bool = False
    """Whether a run of unknown characters is one unknown token."""

    @property
    def merges(self) -> Sequence[Merge]:
        """The pairs that merge, best first."""
        raise NotImplementedError

    def rank(self, left: str, right: str) -> tuple[float, int] | None:
        """If two neighbours merge: how soon (lowest first), and the number to report for it."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ListedBPE(_Listed, BPE):
    """A BPE with a list of merges, as in tokenizer.json."""

    listed: Sequence[Merge] | Sequence[str] | msgspec.Raw = ()
    """The merges as the file has them: pairs, or strings with a space between the two parts."""
    dropout: float | None = None
    """Stored in the file, and never applied."""
    unknown_is_ordinary: bool = False
    """Whether unknown characters take the id of a token that also stands for itself."""

    @property
    def unknown_id(self) -> int | None:
        return None if self.unknown_is_ordinary else super().unknown_id

    @property
    def merges(self) -> Sequence[Merge]:
        listed: Sequence[str | Merge]
        if isinstance(self.listed, msgspec.Raw):
            listed = msgspec.json.decode(self.listed, type=list[str | Merge])
        else:
            listed = self.listed
        return [
            parse_merge(merge) if isinstance(merge, str) else merge
            for merge in listed
            if not (isinstance(merge, str) and merge.startswith("#version"))
        ]

    def rank(self, left: str, right: str) -> tuple[float, int] | None:
        place = self.places.get((left, right))
        return None if place is None else (place, place)

    @cached_property
    def places(self) -> dict[Merge, int]:
        """Each merge's place in the list. Of one that is listed twice, the last counts."""
        return {merge: place for place, merge in enumerate(self.merges)}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class RankedBPE(BPE):
    """tiktoken's BPE over bytes: any two parts that make a token merge, lowest id first."""

    ranks: dict[bytes, int]
    ignore_merges: bool = True

    @cached_property
    def spellings(self) -> dict[str, int]:
        return {spell(token): rank for token, rank in self.ranks.items()}

    @property
    def size(self) -> int:
        return len(self.ranks)

    @property
    def merges(self) -> Sequence[Merge]:
        ids = self.spellings
        return _every_split(sorted(ids, key=ids.__getitem__), ids)

    def rank(self, left: str, right: str) -> tuple[float, int] | None:
        token_id = self.spellings.get(left + right)
        return None if token_id is None else (token_id, token_id)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ScoredBPE(_Listed, BPE):
    """SentencePiece's BPE: any two parts that make a scored piece merge, highest score first."""

    scores: Mapping[str, float]

    @property
    def merges(self) -> Sequence[Merge]:
        """Among equal scores, as runs of spaces have, SentencePiece merges the leftmost pair.

        So one piece grows before the next begins. Ranking longer pieces first has that effect.
        """
        scores = self.scores
        return _every_split(sorted(scores, key=lambda piece: (-scores[piece], -len(piece))), scores)

    def rank(self, left: str, right: str) -> tuple[float, int] | None:
        score = self.scores.get(left + right)
        return None if score is None else (-score, self.spellings[left + right])


def parse_merge(line: str) -> Merge:
    """A merge that is written as two spellings with a space between them."""
    left, right = line.split(" ")
    return left, right


def _every_split(tokens: Iterable[str], parts: Container[str]) -> list[Merge]:
    return [
        (left, token[at:])
        for token in tokens
        for at in range(1, len(token))
        if (left := token[:at]) in parts and token[at:] in parts
    ]
