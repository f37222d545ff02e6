"""A group's cost, as `equalize` and fair `train` judge it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tokwright.core.errors import TokwrightError
from tokwright.corpus.corpus import Corpus, Shard
from tokwright.corpus.units import TextCounts, Unit


class Rereadable(Corpus):
    """Keeps the text of a source that can be read only once: standard input, or a generator."""

    _kept: list[Shard] | None = None

    def shards(self, *args: Any) -> Iterator[Shard]:
        if self.total_bytes is not None:
            return super().shards(*args)
        if self._kept is None:
            self._kept = list(super().shards(*args))
        # Whoever takes a shard empties its list of blocks when done.
        return (replace(shard, blocks=list(shard.blocks)) for shard in self._kept)


def compared_groups(corpus: Corpus) -> list[str]:
    """The groups that count towards fairness."""
    return [group for group in corpus.groups if group not in corpus.probes]


def units_of(corpus: Corpus, group: str, text: TextCounts, unit: Unit) -> int | None:
    """What the group's tokens are divided by."""
    parallel = corpus.parallel and group not in corpus.probes
    return corpus.documents(group) if parallel else text.usable_units(unit)


def needed_units(corpus: Corpus, group: str, text: TextCounts, unit: Unit) -> int:
    if units := units_of(corpus, group, text, unit):
        return units
    cause = "is written mostly without spaces" if text.units else "has no such units"
    raise TokwrightError(
        f"{group} has no cost under the unit {unit.name}, as it {cause}: "
        "use --unit icu, or parallel text"
    )


def check_labels(option: str, given: list[str], corpus: list[str]) -> None:
    if differing := sorted(set(given) ^ set(corpus)):
        raise TokwrightError(
            f"{option} needs the same labels as --corpus, but only one of them has "
            f"{', '.join(differing[:6])}: name a file with LABEL=PATH"
        )
