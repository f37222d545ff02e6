"""Two sides next to each other: whether, and at which token, they part."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from tokwright.commands.diff.ports import Port, Side
from tokwright.core.errors import blame
from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.vocabulary import MAX_ID

# A difference's *kind* is one number: the two ids at which the sides part (each plus one, or 0
# where a side has ended), under this flag if only the ids differ. The vocabularies bound how
# many kinds there are, whatever the corpus.
_ID_BITS = MAX_ID.bit_length()
RENUMBERED = 1 << 2 * _ID_BITS
NO_DIFFERENCE = -1
_UNKNOWN_PIECE = 0


class Partings(NamedTuple):
    """For each text, by ids or by pieces."""

    first: Array
    """The first token that differs, or NO_DIFFERENCE."""
    tokens: Array
    """The two ids there, packed as in a kind."""
    balance: Array
    """A sum over one side's tokens less that over the other's: 0 if only their order differs."""


class Outcome(NamedTuple):
    a: Ragged
    b: Ragged
    ids: Partings
    pieces: Partings
    kinds: Array
    """NO_DIFFERENCE where the text does not differ in the way that is asked about."""
    first: Array
    """The token that each kind is read from."""


@dataclass(frozen=True, eq=False)
class Pair:
    a: Side
    b: Side
    by: str
    specials: Specials
    piece_numbers: tuple[Array, ...] = field(repr=False)
    """For each side, by id, a number that tokens with the same bytes share. A port has no
    vocabulary, so with one this is empty, and other ids are taken for other pieces."""
    pieces_first: bool = True
    """Whether a text's kind is that of its first other piece, even if an id differs earlier."""

    @classmethod
    def of(cls, a: Side, b: Side, by: str, specials: Specials) -> Self:
        if isinstance(a, Port) or isinstance(b, Port):
            return cls(a, b, by, specials, ())
        numbers: dict[bytes, int] = {}
        fresh = count(_UNKNOWN_PIECE + 1)
        sides = []
        for vocabulary in (a.vocabulary, b.vocabulary):
            side = np.fromiter(map(numbers.setdefault, vocabulary.tokens, fresh), np.int32)
            if vocabulary.unknown is not None:
                side[vocabulary.unknown] = _UNKNOWN_PIECE  # `[UNK]` is `<unk>`
            sides.append(side)
        return cls(a, b, by, specials, tuple(sides))

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.a, self.b

    @property
    def tokenizers(self) -> list[Tokenizer]:
        return [side for side in self.sides if isinstance(side, Tokenizer)]

    @property
    def ports(self) -> list[Port]:
        return [side for side in self.sides if isinstance(side, Port)]

    def token(self, side: Side, token_id: int) -> bytes | None:
        """The bytes of one of the side's ids. A port's are looked up on the other side."""
        if isinstance(side, Tokenizer):
            return side.vocabulary.tokens[token_id]
        known = (t.vocabulary for t in self.tokenizers if t.vocabulary.has(token_id))
        return next((vocabulary.tokens[token_id] for vocabulary in known), None)

    def located(self, outcome: Outcome) -> list[tuple[Tokenizer, Ragged]]:
        """The sides that can say where in a text their tokens lie, each with its ids."""
        sides = zip(self.sides, (outcome.a, outcome.b), strict=True)
        return [(side, ids) for side, ids in sides if isinstance(side, Tokenizer)]

    def on_text(self, text: str) -> Outcome:
        a, b = (Ragged.of_ints([side.encode(text, self.specials)]) for side in self.sides)
        return self._judge(a, b)

    def on_chunks(self, chunks: Chunks) -> Outcome:
        a, b = (encode_chunks(side, chunks, self.specials) for side in self.sides)
        return self._judge(a, b)

    def kind(self, text: str) -> int:
        return int(self.on_text(text).kinds[0])

    def _judge(self, a: Ragged, b: Ragged) -> Outcome:
        part = _part.sized(len(a.values) + len(b.values) + len(a))
        rows = (a.values, a.offsets, b.values, b.offsets)
        ids = pieces = Partings(*part(a.values, b.values, *rows))
        if self.piece_numbers:
            numbers_a, numbers_b = self.piece_numbers
            pieces = Partings(*part(numbers_a[a.values], numbers_b[b.values], *rows))
        recut = pieces.first >= 0 if self.pieces_first else pieces.first == ids.first
        kinds = np.where(recut, pieces.tokens, ids.tokens | RENUMBERED)
        kinds[(ids if self.by == "ids" else pieces).first < 0] = NO_DIFFERENCE
        return Outcome(a, b, ids, pieces, kinds, np.where(recut, pieces.first, ids.first))

    def overlap(self) -> dict[str, Any] | None:
        """What the vocabularies share, by bytes. Special tokens are counted apart."""
        if self.ports:
            return None
        ids_a, ids_b = (side.vocabulary.text_ids for side in self.tokenizers)
        numbers_a, numbers_b = self.piece_numbers
        held = np.zeros((2, len(numbers_a) + len(numbers_b) + 1), np.bool_)
        held[0, numbers_a[ids_a]] = held[1, numbers_b[ids_b]] = True
        size_a, size_b = held.sum(axis=1).tolist()
        shared = int(held.all(axis=0).sum())
        both = np.intersect1d(ids_a, ids_b, assume_unique=True)
        same_id = np.zeros(held.shape[1], np.bool_)
        same_id[numbers_a[both[numbers_a[both] == numbers_b[both]]]] = True
        special_a, special_b = map(special_tokens, self.tokenizers)
        return {
            "size_a": size_a,
            "size_b": size_b,
            "shared": shared,
            "only_a": size_a - shared,
            "only_b": size_b - shared,
            "same_id": int(same_id.sum()),
            "jaccard": shared / max(size_a + size_b - shared, 1),
            "specials_only_a": sorted(special_a - special_b),
            "specials_only_b": sorted(special_b - special_a),
        }


def encode_chunks(side: Side, chunks: Chunks, specials: Specials) -> Ragged:
    """The side's real library gives the ids, and never a kernel of ours."""
    if isinstance(side, Port):
        return Ragged.of_ints(side.encode_batch(chunks.strings(), specials))
    with blame(f"{side.name} could not encode the text"):
        return side.engine.encode_chunks(chunks, specials)


def special_tokens(tokenizer: Tokenizer) -> set[str]:
    return {token.content for token in tokenizer.pipeline.added_tokens if token.special} - {""}


@kernel
def _part(
    left: Array, right: Array, a: Array, a_offsets: Array, b: Array, b_offsets: Array
) -> tuple[Array, Array, Array]:
    """Compare `left` with `right`, which run along the ids `a` and `b`."""
    rows = len(a_offsets) - 1
    index = np.full(rows, NO_DIFFERENCE, np.int64)
    tokens, balance = np.zeros(rows, np.int64), np.zeros(rows, np.int64)
    for row in range(rows):
        i, a_stop, j, b_stop = (
            a_offsets[row],
            a_offsets[row + 1],
            b_offsets[row],
            b_offsets[row + 1],
        )
        while i < a_stop and j < b_stop and left[i] == right[j]:
            i += 1
            j += 1
        if i == a_stop and j == b_stop:
            continue
        index[row] = i - a_offsets[row]
        if i < a_stop:
            tokens[row] = (np.int64(a[i]) + 1) << _ID_BITS
        if j < b_stop:
            tokens[row] += np.int64(b[j]) + 1
        for value in left[i:a_stop]:
            balance[row] += (np.int64(value) + 1) ** 2 & 0xFFFFFFFF
        for value in right[j:b_stop]:
            balance[row] -= (np.int64(value) + 1) ** 2 & 0xFFFFFFFF
    return index, tokens, balance
