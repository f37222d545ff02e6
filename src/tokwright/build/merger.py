"""The merger: words kept segmented while merges come and go."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from tokwright.build import merge_kernels as kernels
from tokwright.build import merge_tables as tables
from tokwright.build.merge_kernels import Costs
from tokwright.build.merge_tables import EDGE, MAX_GROUPS, State
from tokwright.build.segment_kernels import Rules, Words, segment
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged, grown

_MAX_ATOMS = (1 << 31) - 1
_BATCH_ATOMS = 1 << 16
_MAX_UNFILED = 1 << 20
_FIRST_FLOOR = 1 << 20


class Merger:
    """Tokens are numbers. Every word is always split as BPE would split it from scratch.

    Row i of `atoms` is a word that occurs `weights[i]` times in group `groups[i]`. `merges` has a
    row (left, right, token) per merge, by rank. `whole` is described under `Words`.
    """

    def __init__(
        self,
        atoms: Ragged,
        weights: Array,
        groups: Array,
        group_count: int,
        token_count: int,
        merges: Array,
        whole: Array | None = None,
    ) -> None:
        if group_count > MAX_GROUPS or len(atoms.values) > _MAX_ATOMS:
            raise TokwrightError(
                f"the corpus is past the limit of {MAX_GROUPS:,} groups "
                "or of 2 GiB of distinct pre-tokens"
            )
        self.token_count = token_count
        self._atoms, self._whole, self._groups = atoms, whole, groups
        self._rule_count = len(merges) + 1
        tokens = np.zeros(token_count, tables.TOKEN)
        tokens["width"], tokens["alive"] = 1, True
        records = np.zeros(self._rule_count, tables.RULE)
        records["key"][1:], records["token"][1:] = merges[:, 0] << 24 | merges[:, 1], merges[:, 2]
        self._rules = Rules(*_enlarged(records, self._rule_count, 0), tokens)
        self._state = State(
            np.zeros(len(atoms.values), tables.CELL),
            weights,
            np.empty(_MAX_UNFILED, tables.LINK),
            # Real text needs less than this, and pages that are never touched cost nothing.
            np.zeros(len(atoms.values) + 1, tables.RUN),
            np.empty(3 * len(atoms.values) + 1, np.int32),
            *_enlarged(np.zeros(1, tables.PAIR), 1, 0),
            np.zeros(1, tables.NODE),
            np.zeros(group_count, np.int64),
            tokens,
            np.zeros(group_count, np.int64),
            np.ones(1, tables.USED),
        )
        self._state.used["links"], self._state.used["floor"] = 0, _FIRST_FLOOR
        self.totals = self._state.totals
        """Each group's number of tokens, kept up to date."""
        self._indexed = self._rule_count
        self._make_room(len(atoms.values) // 8)
        stops = np.searchsorted(atoms.offsets, np.arange(0, len(atoms.values), _BATCH_ATOMS))
        unmerged = len(merges) == 0 and (whole is None or whole.max(initial=-1) < 0)
        for rows in np.split(np.arange(len(atoms)), stops):
            if unmerged and len(rows):
                words = atoms.rows(rows[0], rows[-1] + 1)
                self._place(rows, words.values.astype(np.int32, copy=False), words.lengths)
            else:
                self._store(rows)

    def best(self, group: int, ban: bool = False) -> tuple[int, int, int]:
        """The group's most frequent pair as (left, right, count); the count is 0 if none is left.

        With `ban`, the pair just returned is never offered to this group again.
        """
        return kernels.best(self._state, group, ban)

    def merge(self, left: int, right: int) -> int:
        """Append a merge, apply it in every group, and return its new token."""
        token, rules = self.token_count, self._rules
        if token == len(rules.tokens) or self._rule_count == len(rules.records):
            rules = self._enlarge_rules()
        rules.records[self._rule_count] = left << 24 | right, token
        rules.tokens["alive"][token] = True
        self.token_count += 1
        self._rule_count += 1
        while not kernels.merge(self._state, left, right, token):
            self._make_room(2)
        return token

    def grow(
        self, size: int, costs: Costs, allows: Callable[[int, int], bool], watched: Array
    ) -> None:
        """Merge the costliest group's most frequent pair until there are `size` tokens, or no pair.

        `allows` is asked about a pair of n atoms if `watched[n]`, whose last entry repeats.
        """
        while self.token_count < size:
            rules = self._rules
            room = min(len(rules.tokens), size) - self.token_count
            free = rules.records[self._rule_count : self._rule_count + room]
            if not len(free):
                self._enlarge_rules()
                continue
            made, group, left, right = kernels.grow(
                self._state, free, self.token_count, costs, watched
            )
            self.token_count += made
            self._rule_count += made
            if group < 0 and made < len(free):
                return
            if group >= 0 and allows(left, right):
                self.merge(left, right)
                costs.served[group] += 1
            elif group >= 0:
                self.best(group, ban=True)

    def lengths(self) -> Array:
        """How many tokens each word has."""
        return kernels.word_lengths(self._state.cells, self._atoms.offsets)

    def harm(self, token: int) -> Array:
        """How many tokens each group would gain without this one."""
        rows, lengths = kernels.words_with(self._state, self._atoms.offsets, token)
        harm = np.zeros(len(self.totals), np.int64)
        if len(rows):
            self.alive[token] = False
            growth = self._segment(self._words, rows)[1] - lengths
            self.alive[token] = True
            np.add.at(harm, self._groups[rows], growth * self._state.weights[rows])
        return harm

    def delete(self, token: int) -> None:
        """Remove a token that no other is built from, and split its words anew."""
        self.alive[token] = False
        self._store(kernels.words_with(self._state, self._atoms.offsets, token)[0])

    @property
    def alive(self) -> Array:
        return self._rules.tokens["alive"][: self.token_count]

    def merges(self, first: int = 0) -> Array:
        """The merges from rank `first` on, those of deleted tokens too, as (left, right, token)."""
        rules = self._rules.records[1 + first : self._rule_count]
        return np.stack([rules["key"] >> 24, rules["key"] & EDGE, rules["token"]], axis=1)

    def pairs(self) -> tuple[Array, ...]:
        """Group, left, right and count of each pair in the text. A word's last right is EDGE."""
        pairs = self._state.pairs[: self._state.used[0]["pairs"]]
        keys, counts = pairs["key"][pairs["count"] > 0], pairs["count"][pairs["count"] > 0]
        return keys >> 48, keys >> 24 & EDGE, keys & EDGE, counts

    def final_merges(self, atoms: Ragged) -> Array:
        """For each row, the index of the merge that makes it one token, or -1."""
        _, lengths, ranks = self._segment(_words(atoms), np.arange(len(atoms)))
        return np.where(lengths == 1, ranks, 0) - 1

    @cached_property
    def _words(self) -> Words:
        """Training only ever appends merges, so it does without this wider copy of the atoms."""
        return _words(self._atoms, self._whole)

    def _segment(self, words: Words, rows: Array) -> tuple[Array, Array, Array]:
        if self._indexed < self._rule_count:
            tables.index(self._rules.slots, self._rules.records, self._indexed, self._rule_count)
            self._indexed = self._rule_count
        return segment(self._rules, words, rows)

    def _store(self, rows: Array) -> None:
        if len(rows):
            tokens, lengths, _ = self._segment(self._words, rows)
            self._place(rows, tokens, lengths)

    def _place(self, rows: Array, tokens: Array, lengths: Array) -> None:
        self._make_room(len(tokens))
        kernels.store_words(
            self._state, self._atoms.offsets, rows, self._groups[rows], tokens, lengths
        )

    def _make_room(self, links: int) -> None:
        state = self._state
        pair_count, node_count, _, unfiled, run_count, place_count, _ = state.used.item(0)
        runs = state.runs
        if run_count + unfiled + links > len(runs):
            runs = _copied(runs[:run_count], 2 * (run_count + unfiled + links))
        places = grown(state.places, place_count, unfiled + links)
        self._state = state = state._replace(runs=runs, places=places)
        if node_count + links > len(state.nodes):
            pairs, slots = _enlarged(state.pairs, pair_count, node_count + links)
            nodes = _copied(state.nodes[:node_count], len(pairs))
            self._state = state._replace(pairs=pairs, slots=slots, nodes=nodes)

    def _enlarge_rules(self) -> Rules:
        if self.token_count >= EDGE:
            raise TokwrightError(f"the vocabulary is past the limit of {EDGE:,} tokens")
        tokens = _copied(self._rules.tokens[: self.token_count], min(2 * self.token_count, EDGE))
        self._rules = Rules(*_enlarged(self._rules.records, self._rule_count, 0), tokens)
        self._state = self._state._replace(tokens=tokens)
        return self._rules


def _words(atoms: Ragged, whole: Array | None = None) -> Words:
    whole = np.full(len(atoms), -1, np.int32) if whole is None else whole.astype(np.int32)
    return Words(atoms.values.astype(np.int32, copy=False), atoms.offsets, whole)


def _copied(records: Array, size: int) -> Array:
    larger = np.zeros(size, records.dtype)
    larger.view(np.uint8)[: records.nbytes] = records.view(np.uint8)  # records copy field by field
    return larger


def _enlarged(records: Array, used: int, wanted: int) -> tuple[Array, Array]:
    """The records with room for more, and a hash table of them that stays half empty."""
    size = 1 << max(used, wanted).bit_length()
    larger, slots = _copied(records[:used], size), np.zeros(2 * size, np.int32)
    tables.index(slots, larger, 1, used)
    return larger, slots
