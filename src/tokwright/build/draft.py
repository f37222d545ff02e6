"""A BPE vocabulary being edited: the merger's numbers joined to their spellings."""

from collections.abc import Callable, Collection, Sequence
from itertools import chain

import numpy as np

from tokwright.build.merger import Merger
from tokwright.core.interner import Interner
from tokwright.core.ragged import Array, Ragged, offsets_of, padded
from tokwright.core.unicode import code_points, decode
from tokwright.corpus.pretokens import GroupCounts
from tokwright.tokenizer.model.alphabet import ALPHABET, unspell
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, Merge
from tokwright.tokenizer.model.pipeline import MARKER
from tokwright.tokenizer.model.vocabulary import BYTE_TOKENS

_PREFIXED, _SUFFIXED = 1, 2


class Draft:
    """A BPE over groups of pre-tokens. `fixed` tokens are never deleted.

    A character that the model lacks and spells in bytes is a token too, absent until it is added.
    With `within_words`, no new token reaches over a space.
    """

    def __init__(
        self,
        definition: Definition,
        texts: Ragged,
        groups: Sequence[GroupCounts],
        fixed: Collection[str] = (),
        within_words: bool = False,
    ) -> None:
        model, pipeline = definition.model, definition.pipeline
        assert isinstance(model, BPE)
        self._model, self._byte_level = model, pipeline.has("ByteLevel")
        self._prefix = model.prefix
        self._spaces = (("Ġ",) if self._byte_level else (" ", MARKER)) if within_words else ()
        self.spellings: list[str] = sorted(model.spellings, key=model.spellings.__getitem__)
        self.originals = len(self.spellings)
        self._numbers = {spelling: i for i, spelling in enumerate(self.spellings)}
        added = {token.content for token in pipeline.added_tokens}
        special = {token.content for token in pipeline.added_tokens if token.special}
        self._taken = added.union(self.spellings)
        self._inert = self._known([*special, *BYTE_TOKENS, model.unknown_token])
        self.fixed = self._inert | self._known([*added, *fixed])
        self.size = len(self._taken)

        rows = np.concatenate([group.rows for group in groups])
        weights = np.concatenate([group.counts for group in groups])
        owners = np.repeat(np.arange(len(groups)), [len(group.rows) for group in groups])
        atoms, whole = self._atoms(texts).take(rows), self._whole(texts)[rows]
        self.merger = Merger(
            atoms, weights, owners, len(groups), len(self.spellings), self._merges(), whole
        )
        self._absent = set(range(self.originals, len(self.spellings)))
        self._savings = self._fallback_savings(atoms, weights, owners, len(groups))
        self._extra = np.array([group.added for group in groups]) + self._savings.sum(axis=0)
        self._offers = self._savings.copy()
        self.parts: dict[int, tuple[int, ...]] = {}
        """What each new token joins."""

    @property
    def totals(self) -> Array:
        """Each group's number of tokens."""
        return self.merger.totals + self._extra

    def extend(
        self, group: int, least: int = 1, allowed: Callable[[bytes], bool] | None = None
    ) -> int | None:
        """Add the token that saves this group most, if it occurs `least` times.

        A token that is not `allowed` is never offered to this group again.
        """
        left, right, count = self.merger.best(group)
        while True:
            offers = self._offers[:, group]
            if self._absent and offers.max() >= max(count, least):
                character = self.originals + int(offers.argmax())
                if allowed is None or allowed(self.bytes_of(self.spellings[character])):
                    return self._toggle(character)
                offers[character - self.originals] = 0
                continue
            if count < least:
                return None
            joined = self.spellings[left] + self.spellings[right].removeprefix(self._prefix)
            wanted = allowed is None or allowed(self.bytes_of(joined))
            if wanted and (token := self.join(left, right)) is not None:
                return token
            left, right, count = self.merger.best(group, ban=True)

    def bytes_of(self, spelling: str) -> bytes:
        """The bytes that a spelling stands for, with any word mark left as it is."""
        return bytes(map(ALPHABET.index, spelling)) if self._byte_level else spelling.encode()

    def join(self, left: int, right: int) -> int | None:
        """Append this merge, unless a tokenizer could not hold it."""
        first, second = self.spellings[left], self.spellings[right].removeprefix(self._prefix)
        if (
            first + second in self._taken
            or any(part in self._inert or part in self._absent for part in (left, right))
            or (second.startswith(self._spaces) and not first.endswith(self._spaces))
        ):
            return None
        token = self.merger.merge(left, right)
        self.spellings.append(first + second)
        self._taken.add(first + second)
        self.parts[token] = left, right
        self.size += 1
        return token

    def refuse(self, token: int, group: int) -> None:
        """Take back what `extend` just added, and never offer it to this group again."""
        self.delete(token)
        if token not in self.parts:
            self._offers[token - self.originals] = 0
        elif self.merger.best(group)[:2] == self.parts[token]:
            self.merger.best(group, ban=True)

    def delete(self, token: int) -> None:
        if self._is_character(token):
            self._toggle(token)
        else:
            self.merger.delete(token)
            self._taken.remove(self.spellings[token])
            self.size -= 1

    def harm(self, token: int) -> Array:
        if self._is_character(token):
            return self._savings[token - self.originals]
        return self.merger.harm(token)

    def alive(self) -> Array:
        """For each token so far, whether it is in the vocabulary."""
        alive = self.merger.alive.copy()
        alive[list(self._absent)] = False
        return alive

    def merges(self, alive: Array) -> list[Merge]:
        """The merges between these tokens, which `alive` gave now or earlier."""
        merges = self.merger.merges()
        merges = merges[merges[:, 2] < len(alive)]
        pairs = np.array(self.spellings, object)[merges[alive[merges].all(axis=1), :2]]
        return list(zip(pairs[:, 0], pairs[:, 1], strict=True))

    def foundations(self) -> Array:
        """The original merges that can take effect. Ask before any edit.

        A converted vocabulary lists every split of a token, but only the one that ends the token's
        own encoding ever applies. A token that doesn't encode as itself keeps all its merges.
        """
        merges, spellings = self.merger.merges(), self.spellings[: self.originals]
        points = code_points("".join(spellings))
        atoms = np.full(points.max() + 1, -1, np.int32)
        characters = [i for i, spelling in enumerate(spellings) if len(spelling) == 1]
        atoms[code_points("".join(spellings[i] for i in characters))] = characters
        spelled = Ragged(atoms[points], offsets_of(np.fromiter(map(len, spellings), np.int64)))
        final = self.merger.final_merges(_without(spelled, spelled.values < 0))
        final = final[(final >= 0) & (np.append(merges[:, 2], -1)[final] == np.arange(len(final)))]
        applies = np.isin(merges[:, 2], merges[final, 2], invert=True)
        applies[final] = True
        return merges[applies]

    def _is_character(self, token: int) -> bool:
        return 0 <= token - self.originals < len(self._savings)

    def _toggle(self, character: int) -> int:
        sign, row = 1 if character in self._absent else -1, character - self.originals
        self._absent ^= {character}
        self._extra -= sign * self._savings[row]
        self._offers[row] = self._savings[row] * (sign < 0)
        self.size += sign
        return character

    def _known(self, spellings: Collection[str | None]) -> set[int]:
        return {self._numbers[spelling] for spelling in spellings if spelling in self._numbers}

    def _merges(self) -> Array:
        pairs, prefix = self._model.merges, self._prefix
        triples = ((left, right, left + right.removeprefix(prefix)) for left, right in pairs)
        numbers = map(self._numbers.__getitem__, chain.from_iterable(triples))
        return np.fromiter(numbers, np.int64, 3 * len(pairs)).reshape(-1, 3)

    def _atoms(self, texts: Ragged) -> Ragged:
        """Each pre-token as the tokens that merging starts from."""
        model, suffix = self._model, self._model.suffix
        units = texts if self._byte_level else decode(texts)
        codes, shift = units.values, 2 * bool(self._prefix or suffix)
        if shift:
            codes = codes.astype(np.int32) << shift | _PREFIXED
            codes[units.offsets[:-1]] ^= _PREFIXED
            codes[units.offsets[1:] - 1] |= _SUFFIXED
        table = np.zeros(int(codes.max(initial=0)) + 1, np.int32)
        table[codes] = 1
        unknown = self._numbers.get(model.unknown_token or "", -1)
        for code in np.flatnonzero(table).tolist():
            spelling = ALPHABET[code >> shift] if self._byte_level else chr(code >> shift)
            if code & _PREFIXED:
                spelling = self._prefix + spelling
            if code & _SUFFIXED:
                spelling += suffix
            table[code] = self._numbers.get(spelling, unknown)
            if spelling not in self._numbers and self.fallback(spelling):
                table[code] = self._numbers[spelling] = len(self.spellings)
                self.spellings.append(spelling)
        atoms = Ragged(table[codes], units.offsets)
        dropped = atoms.values < 0
        if model.fuse_unknown and unknown >= 0:
            dropped[1:] = (atoms.values[1:] == unknown) & (atoms.values[:-1] == unknown)
            dropped[atoms.offsets[:-1]] = False
        return _without(atoms, dropped)

    def fallback(self, spelling: str) -> list[str]:
        """The byte tokens that stand in for a missing character, if the model has them."""
        names = [f"<0x{byte:02X}>" for byte in spelling.encode()]
        usable = self._model.byte_fallback and all(name in self._numbers for name in names)
        return names if usable else []

    def _fallback_savings(self, atoms: Ragged, weights: Array, owners: Array, groups: int) -> Array:
        """For each absent character, the tokens that each group saves once it is added."""
        missing = self.spellings[self.originals :]
        uses = np.zeros((len(missing), groups), np.int64)
        if missing:
            places = np.flatnonzero(atoms.values >= self.originals)
            words = np.searchsorted(atoms.offsets, places, side="right") - 1
            np.add.at(uses, (atoms.values[places] - self.originals, owners[words]), weights[words])
        spare = [0 if x in self._taken else len(x.encode()) - 1 for x in missing]
        return uses * np.array(spare, np.int64)[:, None]

    def _whole(self, texts: Ragged) -> Array:
        if not self._model.ignore_merges:
            return np.full(len(texts), -1)
        spellings = self.spellings[: self.originals]
        own = unspell(spellings) if self._byte_level else list(map(str.encode, spellings))
        known = Interner()
        entries, words = (
            known.add(padded(rows.values), rows.offsets[:-1], rows.offsets[1:])
            for rows in (Ragged.of_bytes(own), texts)
        )
        tokens = np.full(len(known), -1)
        tokens[entries] = np.arange(len(entries))
        return tokens[words]


def _without(rows: Ragged, dropped: Array) -> Ragged:
    if not dropped.any():
        return rows
    return Ragged(rows.values[~dropped], offsets_of(~dropped)[rows.offsets])
