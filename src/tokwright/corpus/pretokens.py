"""A whole corpus as its distinct pre-tokens, with counts per group."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tokwright.core.errors import blame
from tokwright.core.interner import Interner
from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.corpus.corpus import Corpus, Shard
from tokwright.corpus.lexicon import Lexicon
from tokwright.corpus.units import TextCounts, Unit, survey
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.encode.cuts import Cut
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE


@dataclass(frozen=True, eq=False)
class GroupCounts:
    rows: Array
    """The pre-tokens that the group uses, as ascending rows of `texts`."""
    counts: Array
    """How often it uses each."""
    added: int
    """Matches of added tokens. The model never sees those, so they are not in `texts`."""
    text: TextCounts
    """All zero unless a unit was given."""


@dataclass(frozen=True, eq=False)
class PretokenCounts:
    texts: Ragged
    """The distinct pre-tokens as the model's input bytes, in an order that only they decide."""
    groups: dict[str, GroupCounts]

    def total(self, *groups: str) -> Array:
        """How often each of `texts` occurs in these groups; by default, in all."""
        total = np.zeros(len(self.texts), np.int64)
        for group in groups or self.groups:
            total[self.groups[group].rows] += self.groups[group].counts
        return total


def count_pretokens(
    corpus: Corpus,
    pretokenizer: Pretokenizer,
    cut: Cut | None,
    specials: str,
    workers: Workers,
    unit: Unit | None = None,
) -> PretokenCounts:
    """`cut` is the tokenizer's own. A pipeline that doesn't split yields the chunks of that cut."""
    known = Interner()
    groups: dict[str, GroupCounts] = {}
    splitter = workers.counting(_without_a_model(pretokenizer))
    work = partial(_count_shard, splitter, cut, specials, unit)
    for group, texts, counts, added, text in workers.map(work, corpus):
        rows = _intern(known, texts)
        if earlier := groups.get(group):
            total = np.zeros(len(known), np.int64)
            total[earlier.rows] = earlier.counts
            total[rows] += counts
            rows = np.flatnonzero(total)
            counts, added, text = total[rows], added + earlier.added, text + earlier.text
        groups[group] = GroupCounts(rows, counts, added, text)
    order = _order_of(known.texts)
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    renumbered = {group: _renumber(groups[group], places) for group in corpus.groups}
    return PretokenCounts(known.texts.take(order), renumbered)


def _without_a_model(pretokenizer: Pretokenizer) -> Tokenizer:
    definition = Definition(replace(pretokenizer.pipeline, pattern=None), ListedBPE(vocab={"": 0}))
    if definition.chunk_prefix != pretokenizer.chunk_prefix:
        definition = replace(definition, word_prefix=pretokenizer.chunk_prefix)
    return tokenizer_of(definition, "the pre-tokenizer")


def _count_shard(
    splitter: Tokenizer, cut: Cut | None, specials: str, unit: Unit | None, shard: Shard
) -> tuple[str, Ragged, Array, int, TextCounts]:
    lexicon, known = Lexicon(shard.blocks, cut), Interner()
    rows, weights, added = [], [], 0
    for batch in lexicon.batches():
        with blame(f"{shard.group} could not be split into pre-tokens"):
            split = splitter.encoder.split(batch.chunks, specials)
        counts = np.repeat(batch.counts, np.diff(split.offsets))
        added += int(counts[split.added].sum())
        rows.append(_intern(known, split.texts, ~split.added))
        weights.append(counts[~split.added])
    counts = np.zeros(len(known), np.int64)
    np.add.at(counts, np.concatenate(rows), np.concatenate(weights))
    text = survey(shard, lexicon, unit).counts if unit else TextCounts()
    return shard.group, known.texts, counts, added, text


def _intern(known: Interner, texts: Ragged, rows: Array | slice = slice(None)) -> Array:
    return known.add(padded(texts.values), texts.offsets[:-1][rows], texts.offsets[1:][rows])


def _order_of(texts: Ragged) -> Array:
    """An order that is the same in every run, though shards finish in any order.

    Words that start alike share pairs, and merge faster if they lie side by side.
    """
    prints, starts = _sort_keys(texts.values, texts.offsets)
    order = np.argsort(prints)
    # The low bits make each key distinct, which spares a stable sort.
    keys = starts[order] << np.uint64(32) | np.arange(len(order), dtype=np.uint64)
    return order[np.sort(keys).astype(np.uint32)]


def _renumber(group: GroupCounts, places: Array) -> GroupCounts:
    rows = places[group.rows]
    order = np.argsort(rows)
    return GroupCounts(rows[order], group.counts[order], group.added, group.text)


@kernel
def _sort_keys(data: Array, offsets: Array) -> tuple[Array, Array]:
    """Each row's 64-bit FNV-1a, and its first four bytes as a number."""
    prints, starts = np.empty(len(offsets) - 1, np.uint64), np.zeros(len(offsets) - 1, np.uint64)
    for row in range(len(prints)):
        state = np.uint64(0xCBF29CE484222325)
        for byte in data[offsets[row] : offsets[row + 1]]:
            state = (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        prints[row] = state
        for at in range(min(offsets[row + 1] - offsets[row], 4)):
            starts[row] |= np.uint64(data[offsets[row] + at]) << np.uint64(24 - 8 * at)
    return prints, starts
