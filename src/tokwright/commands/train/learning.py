"""Learning merges: within words, and for superwords then across them."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import compress

import numpy as np
import regex

from tokwright.build.merge_kernels import Costs
from tokwright.build.merger import Merger
from tokwright.commands.train.encoding import encode, end_to_end, group_tokens
from tokwright.commands.train.recipe import LEAST_WEIGHT, Pairs, Recipe
from tokwright.commands.train.splitting import MAX_WORDS
from tokwright.core.ragged import Array, Ragged
from tokwright.corpus.pretokens import PretokenCounts
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.model.alphabet import ALPHABET, unspell

_MAX_TOTAL = 1 << 62


@dataclass(frozen=True)
class Goal:
    """Which text to learn from, and whom each merge is to serve."""

    corpus: PretokenCounts
    weights: dict[str, float]
    units: dict[str, float] | None = None
    """For fair training, what each compared group's tokens are divided by."""
    dev: PretokenCounts | None = None
    """For fair training, the text that the groups are judged on, if not the corpus."""
    turns: dict[str, float] = field(default_factory=dict)
    """For each group that the dev set lacks, its share of the merges."""


@dataclass(frozen=True)
class Learned:
    pairs: Pairs
    tokens: dict[str, int]
    """Each group's number of tokens in the text that the pairs were learned from."""
    exhausted: list[str]
    """The groups that fair training would have served, but that had no pair left."""


@dataclass(frozen=True)
class _Limits:
    allows: Callable[[bytes], bool]
    watched: Array
    """By number of bytes, whether `allows` could refuse. The last entry repeats."""


def learn_words(recipe: Recipe, goal: Goal, sizes: list[int]) -> Iterator[Learned]:
    """Plain BPE at each size, from one run."""
    learner = _Learner(goal, [], _limits(recipe), lambda texts: texts)
    return (learner.grow(recipe.merges_in(size)) for size in sizes)


def learn_superwords(
    recipe: Recipe, words: Goal, phrases: Goal, workers: Workers
) -> Iterator[Learned]:
    """The first stage runs once. The second starts at another merge for each size, so it cannot."""
    assert recipe.superword
    within_words = [round(recipe.superword.transition * size) for size in recipe.sizes]
    first_stages = list(learn_words(recipe, words, within_words))
    for size, first in zip(recipe.sizes, first_stages, strict=True):
        # In a phrase, the first merges may fall otherwise than they did in its words.
        so_far = recipe.tokenizer(first.pairs, recipe.pattern)
        atoms = partial(encode, so_far, workers=workers)
        yield _Learner(phrases, first.pairs, _limits(recipe), atoms).grow(recipe.merges_in(size))


def _limits(recipe: Recipe) -> _Limits:
    """A special token needs an id of its own, so no merge may be spelled as one is."""
    spelled = [token for token in recipe.special if set(token) <= set(ALPHABET)]
    taken = {*map(str.encode, recipe.special), *unspell(spelled)}
    if not recipe.superword:
        watched = np.zeros(max(map(len, taken), default=0) + 2, np.bool_)
        watched[list(map(len, taken))] = True
        return _Limits(lambda token: token not in taken, watched)
    phrase = regex.compile(recipe.pattern)

    def allows(token: bytes) -> bool:
        text = token.decode(errors="ignore")
        return (
            len(text.split()) <= MAX_WORDS
            and (not text or phrase.fullmatch(text) is not None)
            and not any(special in token for special in taken)
        )

    return _Limits(allows, np.ones(1, np.bool_))


class _Learner:
    """Goes on from the pairs `start`, by which `atoms` encodes the texts."""

    def __init__(
        self, goal: Goal, start: Pairs, limits: _Limits, atoms: Callable[[Ragged], Ragged]
    ) -> None:
        self._goal, self._start, self._limits = goal, len(start), limits
        self._pairs, self._tokens = list(start), [bytes([byte]) for byte in range(256)]
        # The groups that supply pairs come first, in the order of their costs.
        self._names = list(dict.fromkeys([*(goal.units or ()), *goal.turns, *goal.corpus.groups]))
        arrange = self._pooled if goal.units is None else self._apart
        words, counts, self._costs = arrange(atoms)
        groups = np.repeat(np.arange(len(counts)), list(map(len, counts)))
        no_merges = np.zeros((0, 3), np.int64)
        self._merger = Merger(
            words, np.concatenate(counts), groups, len(counts), 256 + len(start), no_merges
        )

    def grow(self, merges: int) -> Learned:
        self._merger.grow(256 + merges, self._costs, self._allows, self._limits.watched)
        self._catch_up()
        corpus = self._goal.corpus
        if self._goal.units is None:
            return Learned(list(self._pairs), group_tokens(corpus, self._merger.lengths()), [])
        totals = dict(zip(self._names, self._merger.totals.tolist(), strict=False))
        tokens = {name: totals[name] + group.added for name, group in corpus.groups.items()}
        return Learned(
            list(self._pairs), tokens, list(compress(self._names, self._costs.exhausted))
        )

    def _pooled(self, atoms: Callable[[Ragged], Ragged]) -> tuple[Ragged, list[Array], Costs]:
        """All the groups as one."""
        corpus = self._goal.corpus
        total = np.zeros(len(corpus.texts), np.int64)
        for group, weight in zip(corpus.groups.values(), _whole_weights(self._goal), strict=True):
            total[group.rows] += weight * group.counts
        return atoms(corpus.texts), [total], _costs([0], [0], [1.0], [])

    def _apart(self, atoms: Callable[[Ragged], Ragged]) -> tuple[Ragged, list[Array], Costs]:
        """Each group of the corpus, then each of the dev set."""
        goal, units = self._goal, self._goal.units or {}
        sets = [(goal.corpus, self._names), *([(goal.dev, list(units))] if goal.dev else [])]
        words, counts = [], []
        for counted, names in sets:
            groups = [counted.groups[name] for name in names]
            words.append(atoms(counted.texts).take(np.concatenate([x.rows for x in groups])))
            counts += [group.counts for group in groups]
        first_judge = len(self._names) if goal.dev else 0
        costs = _costs(
            range(first_judge, first_judge + len(units)),
            [(goal.dev or goal.corpus).groups[name].added for name in units],
            [units[name] / goal.weights.get(name, 1) for name in units],
            list(goal.turns.values()),
        )
        return end_to_end(words), counts, costs

    def _allows(self, left: int, right: int) -> bool:
        self._catch_up()
        for first, second in self._pairs[len(self._tokens) - 256 :]:
            self._tokens.append(self._tokens[first] + self._tokens[second])
        return self._limits.allows(self._tokens[left] + self._tokens[right])

    def _catch_up(self) -> None:
        new = self._merger.merges(len(self._pairs) - self._start)
        self._pairs += zip(new[:, 0].tolist(), new[:, 1].tolist(), strict=True)


def _costs(
    judges: Iterable[int], extra: list[int], units: list[float], shares: list[float]
) -> Costs:
    groups = len(units) + len(shares)
    return Costs(
        np.fromiter(judges, np.int64),
        np.array(extra),
        np.array(units, float),
        np.array(shares, float),
        served=np.zeros(groups, np.int64),
        exhausted=np.zeros(groups, np.bool_),
    )


def _whole_weights(goal: Goal) -> list[int]:
    """Whole numbers in the ratio of the groups' weights, small enough that no count overflows."""
    weights = [round(goal.weights.get(name, 1) / LEAST_WEIGHT) for name in goal.corpus.groups]
    divisor = math.gcd(*weights)
    if max(weights) > divisor:
        sizes = group_tokens(goal.corpus, goal.corpus.texts.lengths).values()
        total = sum(weight * size for weight, size in zip(weights, sizes, strict=True))
        divisor = max(divisor, total // _MAX_TOTAL + 1)
    return [max(weight // divisor, 1) for weight in weights]
