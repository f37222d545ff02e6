"""From tallies to a row for each tokenizer and group."""

from dataclasses import dataclass

import regex

from tokwright.commands.compare import bootstrap
from tokwright.commands.compare.bootstrap import Draws, interval
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array
from tokwright.corpus import metrics
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.metrics import ratio
from tokwright.corpus.tally import GroupTally
from tokwright.corpus.units import Unit
from tokwright.tokenizer.base import Tokenizer

_ENGLISH = {"en", "eng", "english"}


@dataclass(frozen=True, eq=False)
class Group:
    tally: GroupTally
    draws: Draws
    documents: int
    units: int | None
    probe: bool
    parallel: bool

    def tokens(self, t: int) -> int:
        return int(self.tally.tokenizers[t].counts.sum())

    def cost(self, tokens: int | None) -> float | None:
        return ratio(tokens, self.documents if self.parallel else self.units)

    def token_draws(self, t: int) -> Array | None:
        return self.draws.tokens[t] if self.draws.varies else None

    @property
    def cost_draws_per(self) -> Array:
        return self.draws.documents if self.parallel else self.draws.units


def groups_with_draws(
    tallies: list[GroupTally], corpus: Corpus, unit: Unit, seed: int
) -> list[Group]:
    """The groups, probes last."""
    paired = [t for t in tallies if corpus.parallel and t.group not in corpus.probes]
    draws = bootstrap.resample(paired, seed, parallel=True) if paired else []
    others = [t for t in tallies if t not in paired]
    draws += [bootstrap.resample([t], seed)[0] for t in others]
    return [
        Group(
            t,
            drawn,
            corpus.documents(t.group),
            t.text.usable_units(unit),
            probe=t.group in corpus.probes,
            parallel=i < len(paired),
        )
        for i, (t, drawn) in enumerate(zip(paired + others, draws, strict=True))
    ]


def reference_group(groups: list[Group], wanted: str | None) -> Group:
    by_name = {group.tally.group: group for group in groups}
    if wanted is None:
        english = sorted(filter(_is_english, by_name), key=lambda name: len(_words_of(name)))
        return by_name[english[0]] if english else groups[0]
    if wanted not in by_name:
        raise TokwrightError(
            f"--reference {wanted} is not a group: choose from {', '.join(by_name)}"
        )
    return by_name[wanted]


def _is_english(group: str) -> bool:
    """A name such as `de-en.de` holds a pair of languages, and then its own a second time."""
    words = _words_of(group)
    repeated = {word for word in words if words.count(word) > 1} - {"dev", "train", "test"}
    return bool(_ENGLISH & (repeated or set(words)))


def _words_of(group: str) -> list[str]:
    return regex.split(r"[-_./ ]+", group.lower())


def group_row(tokenizer: Tokenizer, t: int, group: Group, base: Group | None) -> Row:
    text, counted = group.tally.text, group.tally.tokenizers[t]
    tokens, draws = group.tokens(t), group.token_draws(t)
    floor = counted.pretokens if tokenizer.pipeline.splitters else None
    words = counted.words if group.units else None
    base = base if group.parallel else None
    return {
        "tokenizer": tokenizer.name,
        "group": group.tally.group,
        "probe": group.probe,
        "documents": group.documents,
        "bytes": text.bytes,
        "chars": text.chars,
        "multibyte_chars": text.multibyte_chars,
        "units": text.units,
        "tokens": tokens,
        "fertility": ratio(tokens, group.units),
        "cost": (cost := group.cost(tokens)),
        **interval("cost", None if cost is None else draws, group.cost_draws_per),
        "premium": base and ratio(tokens, base.tokens(t)),
        **interval("premium", draws if base else None, base.draws.tokens[t] if base else 1.0),
        "ratio": ratio(tokens, group.tokens(0)),
        **interval("ratio", draws, group.draws.tokens[0]),
        "floor": floor,
        "floor_cost": group.cost(floor),
        "bytes_per_token": ratio(text.bytes, tokens),
        "chars_per_token": ratio(text.chars, tokens),
        "word_fertility": ratio(counted.word_tokens, words),
        "continued_share": ratio(counted.continued_words, words),
        **metrics.distribution(counted.counts, tokenizer.vocabulary.size),
        **metrics.token_shapes(tokenizer, counted),
        **metrics.losses(tokenizer, counted, text.chars),
        "special_strings": counted.special_strings.total(),
    }
