"""The merge engine's compiled steps, on the tables that `merge_tables` describes."""

from typing import NamedTuple

import numpy as np

from tokwright.build.merge_heaps import best_pair
from tokwright.build.merge_tables import (
    EDGE,
    State,
    file_links,
    has_room,
    key_of,
    link,
    prune,
    slot_of,
    unlink,
)
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array


class Costs(NamedTuple):
    """Group g costs its judge's tokens, and `extra[g]` more, over `units[g]`."""

    judges: Array
    """For each group that has a cost, the group on whose words it is judged."""
    extra: Array
    units: Array
    shares: Array
    """The groups after those have no cost. Each is owed this share of the merges instead."""
    served: Array
    """How many merges each group of either kind has had."""
    exhausted: Array


@helper
def _before(cells: Array, at: int) -> int:
    """Where the previous token of the word starts, or -1."""
    if at == 0 or cells[np.uint64(at - 1)].word != cells[np.uint64(at)].word:
        return -1
    return at - 1 + min(cells[np.uint64(at - 1)].pair, 0)


@helper
def _join(s: State, at: int, pair: int, token: int, middle: int) -> bool:
    """Join the pair here, if it still is here. In a row such as a a a, the leftmost goes first."""
    if s.cells[np.uint64(at)].pair != pair:
        return True
    group, width = s.pairs[pair].key >> 48, s.tokens[token].width
    before = _before(s.cells, at)
    while before >= 0 and s.cells[np.uint64(before)].pair == pair:
        at, before = before, _before(s.cells, before)
    while at < len(s.cells) and s.cells[np.uint64(at)].pair == pair:
        if not has_room(s, 2):
            return False
        weight = s.weights[np.uint32(s.cells[np.uint64(at)].word)]
        unlink(s, at, weight)
        after = unlink(s, at + middle, weight) & EDGE
        before = _before(s.cells, at)
        if before >= 0:
            link(s, before, unlink(s, before, weight) & ~EDGE | token, weight)
        link(s, at, key_of(group, token, after), weight)
        s.cells[np.uint64(at + width - 1)].pair = 1 - width
        s.totals[group] -= weight
        at += width
    return True


@helper
def _merge(s: State, left: int, right: int, token: int) -> bool:
    """Join the pair everywhere. False if the tables are full: enlarge them and call again."""
    file_links(s)
    middle = s.tokens[left].width
    s.tokens[token].width = middle + s.tokens[right].width
    for group in range(len(s.totals)):
        pair = s.slots[slot_of(s.slots, s.pairs, key_of(group, left, right))]
        while s.pairs[pair].run:
            start, stop = prune(s, s.pairs[pair].run, pair)
            for i in range(start, stop):
                if not _join(s, int(np.int64(s.places[np.uint64(i)])), pair, token, middle):
                    return False
            s.pairs[pair].run = s.runs[s.pairs[pair].run].next
    return True


@helper
def _next_group(totals: Array, costs: Costs) -> int:
    """The group that is owed a whole merge, or else the costliest. It is -1 if none has a pair."""
    group, highest, merges = -1, -1.0, 1
    for other in range(len(costs.served)):
        merges += costs.served[other]
    for other in range(len(costs.units)):
        cost = (totals[costs.judges[other]] + costs.extra[other]) / costs.units[other]
        if cost > highest and not costs.exhausted[other]:
            group, highest = other, cost
    # A sliver less than one merge allows for rounding.
    most_owed = 1 - 1e-9 if group >= 0 else -np.inf
    for other in range(len(costs.units), len(costs.served)):
        owed = costs.shares[other - len(costs.units)] * merges - costs.served[other]
        if owed > most_owed and not costs.exhausted[other]:
            group, most_owed = other, owed
    return group


merge, best = kernel(_merge), kernel(best_pair)


@kernel
def grow(
    s: State, rules: Array, token: int, costs: Costs, watched: Array
) -> tuple[int, int, int, int]:
    """Fill `rules` with merges, each the most frequent pair of the group whose turn it is.

    It returns how many it made, then the group and the pair at which it stopped early: the new
    token has a `watched` width, or the tables are full. The group is -1 if there is no such pair.
    """
    for made in range(len(rules)):
        group = left = right = count = 0
        while count == 0:
            group = _next_group(s.totals, costs)
            if group < 0:
                return made, -1, 0, 0
            left, right, count = best_pair(s, group, False)
            costs.exhausted[group] = count == 0
        width = s.tokens[left].width + s.tokens[right].width
        if watched[min(width, len(watched) - 1)] or not _merge(s, left, right, token + made):
            return made, group, left, right
        s.tokens[token + made].alive = True
        costs.served[group] += 1
        rules[made].key, rules[made].token = key_of(0, left, right), token + made
    return len(rules), -1, 0, 0


@kernel
def word_lengths(cells: Array, starts: Array) -> Array:
    lengths = np.zeros(len(starts) - 1, np.int64)
    for word in range(len(lengths)):
        for at in range(starts[word], starts[word + 1]):
            lengths[word] += cells[at].pair > 0
    return lengths


@kernel
def store_words(
    s: State, starts: Array, rows: Array, groups: Array, tokens: Array, lengths: Array
) -> None:
    """Give these words the tokens that `segment` found. The tables must have room for each."""
    done = 0
    for i, word in enumerate(rows):
        weight = s.weights[word]
        for at in range(starts[word], starts[word + 1]):
            if s.cells[at].pair > 0:
                unlink(s, at, weight)
                s.totals[groups[i]] -= weight
            s.cells[at].word, s.cells[at].pair = word, -1
        at, stop = starts[word], done + lengths[i]
        for j in range(done, stop):
            width = s.tokens[tokens[j]].width
            s.cells[at + width - 1].pair = 1 - width
            after = tokens[j + 1] if j + 1 < stop else EDGE
            link(s, at, key_of(groups[i], tokens[j], after), weight)
            at += width
        s.totals[groups[i]] += weight * lengths[i]
        done = stop


@kernel
def words_with(s: State, starts: Array, token: int) -> tuple[Array, Array]:
    """The words that hold the token, and how many tokens each has."""
    file_links(s)
    found = set()
    number = s.tokens[token].pair
    while number:
        run = s.pairs[number].run
        while run:
            start, stop = prune(s, run, number)
            for i in range(start, stop):
                found.add(np.int64(s.cells[s.places[i]].word))
            run = s.runs[run].next
        number = s.pairs[number].sibling
    rows, lengths = np.empty(len(found), np.int64), np.zeros(len(found), np.int64)
    for i, word in enumerate(found):
        rows[i] = word
        for at in range(starts[word], starts[word + 1]):
            lengths[i] += s.cells[at].pair > 0
    return rows, lengths
