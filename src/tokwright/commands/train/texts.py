"""The texts of a run, each read once and kept as counted pre-tokens."""

from dataclasses import dataclass

from tokwright.build.costs import compared_groups, needed_units, units_of
from tokwright.commands.train.learning import Goal
from tokwright.commands.train.recipe import Recipe
from tokwright.commands.train.sample import Sampled
from tokwright.core.errors import TokwrightError, blame
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.pretokens import PretokenCounts, count_pretokens
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers
from tokwright.render.view import listing


@dataclass(frozen=True)
class Text:
    corpus: Corpus
    words: PretokenCounts
    """Split by the word pattern."""
    final: PretokenCounts
    """Split as the finished tokenizer splits. For superwords, the training text may be a sample."""
    shares: dict[str, float]
    """For each group that `final` has only a sample of, the share of its bytes."""
    units: dict[str, int | None]
    """For each group that is given a cost, what its tokens are divided by."""


def read_text(
    corpus: Corpus, recipe: Recipe, specials: str, workers: Workers, unit: Unit | None
) -> Text:
    """Counting units takes a while, so without `unit` only parallel text has any."""

    def count(text: Corpus, pattern: str, counted: Unit | None) -> PretokenCounts:
        with blame("--pattern"):
            splitter = recipe.tokenizer([], pattern)
            splitter.engine.build()
        cut = splitter.cut(specials)
        return count_pretokens(text, splitter.pretokenizer, cut, specials, workers, counted)

    words = final = count(corpus, recipe.word_pattern, None if corpus.parallel else unit)
    shares = {}
    if recipe.superword:
        again = corpus.sample() if isinstance(corpus, Sampled) else corpus
        final = count(again, recipe.pattern, None)
    if isinstance(corpus, Sampled):
        shares = {name: kept / seen for name, (kept, seen) in corpus.sizes().items() if kept < seen}
    units = {
        name: units_of(corpus, name, words.groups[name].text, unit)
        for name in compared_groups(corpus)
        if unit is not None
    }
    return Text(corpus, words, final, shares, units)


def goals_of(
    text: Text, dev: Text | None, objective: str, weights: dict[str, float], unit: Unit
) -> tuple[Goal, Goal]:
    """What is to be learned within words, and what across them."""
    groups = compared_groups(text.corpus)
    judged = groups if dev is None else [name for name in groups if name in dev.corpus.groups]
    if dev is not None and (strays := [x for x in dev.corpus.groups if x not in groups]):
        raise TokwrightError(
            f"--dev has {listing(strays)}, but the groups of --corpus are {listing(groups)}",
            "name a file with LABEL=PATH",
        )
    known = groups if objective == "fair" else text.corpus.groups
    if unknown := [label for label in weights if label not in known]:
        raise TokwrightError(
            f"--weight names {unknown[0]}, which is not among the groups ({listing(known)})"
        )
    # A sampled group stands for the whole of its text.
    scaled = weights | {name: weights.get(name, 1) / x for name, x in text.shares.items()}
    if objective == "compression":
        return Goal(text.words, weights), Goal(text.final, scaled)
    judge = dev or text
    units: dict[str, float] = {
        name: needed_units(judge.corpus, name, judge.words.groups[name].text, unit)
        for name in judged
    }
    if dev is None:
        return Goal(text.words, weights, units), Goal(text.final, scaled, units)
    others = {name: weights.get(name, 1) for name in groups if name not in units}
    turns = {name: x / (len(units) + sum(others.values())) for name, x in others.items()}
    sampled_units = {name: x * dev.shares.get(name, 1) for name, x in units.items()}
    return (
        Goal(text.words, weights, units, dev.words, turns),
        Goal(text.final, weights, sampled_units, dev.final, turns),
    )
