"""One pass of two tokenizers over a corpus, into counts that add across shards."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np

from tokwright.commands.diff.pair import NO_DIFFERENCE, Pair
from tokwright.commands.diff.vectors import Vectors
from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, offsets_of
from tokwright.corpus.corpus import Corpus, Shard
from tokwright.corpus.documents import Documents
from tokwright.corpus.lexicon import Batch, Lexicon, lexicons
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.encode.cuts import Cut
from tokwright.tokenizer.engines.chunks import Chunks

# A long example keeps this many characters on each side of its difference.
_CONTEXT = 64
COUNTS = ("documents", "ids_differ", "pieces_differ", "tokens_a", "tokens_b")


class Kinds(NamedTuple):
    """Kinds of difference, each with how many chunks show it and one of them."""

    kinds: Array
    counts: Array
    ranks: Array
    """The example with the lowest is kept. It depends on content alone, so sharding can't tell."""
    examples: Array

    def reduced(self) -> "Kinds":
        """With one entry for each kind."""
        kinds, places = np.unique(self.kinds, return_inverse=True)
        counts, best = np.zeros((2, len(kinds)), np.int64)
        ranks = np.full(len(kinds), np.iinfo(np.int64).max)
        np.add.at(counts, places, self.counts)
        np.minimum.at(ranks, places, self.ranks)
        winners = np.flatnonzero(self.ranks == ranks[places])
        best[places[winners]] = winners
        return Kinds(kinds, counts, ranks, self.examples[best])


class Document(NamedTuple):
    number: int
    group: str
    text: str


@dataclass(eq=False)
class DiffTally:
    groups: dict[str, Array] = field(default_factory=dict)
    """Each group's COUNTS."""
    firsts: list[Document] = field(default_factory=list)
    """The differing documents with the lowest numbers."""
    parts: list[Kinds] = field(default_factory=list)

    def add(self, other: "DiffTally", top: int) -> None:
        for group, counts in other.groups.items():
            self.groups[group] = self.groups.get(group, 0) + counts
        self.firsts = sorted(self.firsts + other.firsts)[:top]
        self.parts += other.parts
        # Merging only once the parts have doubled keeps the sorting linear in their number.
        if sum(len(part.kinds) for part in self.parts) > 2 * len(self.parts[0].kinds):
            self.parts = [self.kinds()]

    def kinds(self) -> Kinds:
        return _merged(self.parts)


def _merged(parts: list[Kinds]) -> Kinds:
    return Kinds(*map(np.concatenate, zip(*parts, strict=True))).reduced()


def tally(
    pair: Pair, corpus: Corpus, cut: Cut | None, workers: Workers, top: int, vectors: Vectors | None
) -> DiffTally:
    whole = DiffTally()
    if vectors:
        workers = Workers(1, None, workers.progress)  # One shard at a time keeps them in order.
    for part in workers.map(partial(_tally_shard, pair, cut, top, vectors), corpus):
        whole.add(part, top)
    whole.groups = {group: whole.groups[group] for group in corpus.groups}
    return whole


def _tally_shard(
    pair: Pair, cut: Cut | None, top: int, vectors: Vectors | None, shard: Shard
) -> DiffTally:
    if vectors:
        for block in shard.blocks:
            vectors.write(pair, shard.group, block.strings())
    whole = DiffTally()
    for part in starmap(partial(_tally_part, pair, top), lexicons(shard, cut)):
        whole.add(part, top)
    return whole


def _tally_part(pair: Pair, top: int, shard: Shard, lexicon: Lexicon) -> DiffTally:
    batches = list(lexicon.batches())
    lengths = np.empty((2, len(lexicon)), np.int32)
    differs, balances = np.empty_like(lengths, np.bool_), np.empty_like(lengths)
    parts = []
    for batch in batches:
        chunks, rows = batch.chunks, batch.rows
        outcome = pair.on_chunks(chunks)
        lengths[:, rows] = outcome.a.lengths, outcome.b.lengths
        differs[:, rows] = outcome.ids.first >= 0, outcome.pieces.first >= 0
        balances[:, rows] = outcome.ids.balance, outcome.pieces.balance
        at = np.flatnonzero(outcome.kinds != NO_DIFFERENCE)
        ranks = _rank(chunks.texts.values, chunks.texts.offsets, at)
        listed = Kinds(outcome.kinds[at], batch.counts[at], ranks, rows.start + at)
        parts.append(listed.reduced())
    differing = _differing_strings(pair, shard, lexicon, differs, balances, lengths)
    # A document differs if any of its strings does, and the first that does stands for it.
    edges = offsets_of(np.concatenate([block.string_counts for block in shard.blocks]))
    by_ids, by_pieces = (Ragged(row, edges).sums() > 0 for row in differing)
    numbers = shard.numbers
    counts = np.array([len(numbers), by_ids.sum(), by_pieces.sum(), *lengths @ lexicon.counts])
    first = np.flatnonzero(by_ids if pair.by == "ids" else by_pieces)[:top]
    strings = np.flatnonzero(differing[0 if pair.by == "ids" else 1])
    shown = _strings(shard, strings[np.searchsorted(strings, edges[first])])
    firsts = [
        Document(int(number), shard.group, text)
        for number, text in zip(numbers[first], shown, strict=True)
    ]
    found = _merged(parts)  # its examples are still the chunks' numbers
    found = found._replace(examples=_examples(pair, batches, found.examples))
    return DiffTally({shard.group: counts}, firsts, [found])


def _differing_strings(
    pair: Pair, shard: Shard, lexicon: Lexicon, differs: Array, balances: Array, lengths: Array
) -> Array:
    """Whether each string's whole sequence differs: one row by ids, one by pieces."""

    def anywhere(values: Array) -> Array:
        """Whether the sum is not 0, modulo 2**32 as the balances are kept."""
        return lexicon.per_string(values.astype(np.int32, copy=False)).astype(np.int32) != 0

    result = np.array([anywhere(row) for row in differs])
    # Chunks can differ and still join up to the same sequence, if tokens move from one to the
    # next. Then lengths differ and all tokens balance, which is rare: encode those whole.
    if (uneven := lengths[0] != lengths[1]).any():
        balanced = ~(anywhere(balances[0]) & anywhere(balances[1]))
        doubtful = np.flatnonzero(anywhere(uneven) & balanced)
        if len(doubtful):
            outcome = pair.on_chunks(Chunks.of(_strings(shard, doubtful)))
            result[:, doubtful] = outcome.ids.first >= 0, outcome.pieces.first >= 0
    return result


def _strings(shard: Shard, rows: Array) -> Iterable[str]:
    """The shard's strings at these sorted rows."""
    edges = offsets_of(np.array([len(block.starts) for block in shard.blocks]))
    for block, first, stop in zip(shard.blocks, edges, edges[1:], strict=False):
        if len(inside := rows[slice(*np.searchsorted(rows, [first, stop]))]):
            spans = block.starts[inside - first], block.stops[inside - first]
            yield from Documents(block.data, *spans).strings()


def _examples(pair: Pair, batches: list[Batch], numbers: Array) -> Array:
    """These chunks' texts. A long one is cut down, so that it costs little to keep."""
    order = np.argsort(numbers)
    numbers, examples = numbers[order], np.empty(len(numbers), object)
    for batch in batches:
        inside = slice(*np.searchsorted(numbers, [batch.rows.start, batch.rows.stop]))
        if len(chosen := batch.chunks.take(numbers[inside] - batch.rows.start)):
            texts = np.array(chosen.strings(), object)
            if len(long := np.flatnonzero(chosen.texts.lengths > 8 * _CONTEXT)):
                texts[long] = _windows(pair, chosen.take(long))
            examples[order[inside]] = texts
    return examples


def _windows(pair: Pair, chunks: Chunks) -> Array:
    """The text around each chunk's difference, or all of it if that alone shows none."""
    outcome, texts = pair.on_chunks(chunks), chunks.strings()
    places = [0] * len(texts)
    for side, ids in pair.located(outcome)[:1]:
        ends = np.append(0, side.aligner.spans(chunks, ids, pair.specials)[1])
        places = np.where(outcome.first > 0, ends[ids.offsets[:-1] + outcome.first], 0).tolist()
    kept, exact = np.array(texts, object), np.zeros(len(texts), np.bool_)
    for start in (_word_start, lambda text, at: at, lambda text, at: max(at - _CONTEXT, 0)):
        windows = [x[start(x, at) : at + _CONTEXT] for x, at in zip(texts, places, strict=True)]
        kinds = pair.on_chunks(Chunks.of(windows)).kinds
        better = ~exact & (kinds != NO_DIFFERENCE)
        kept[better] = np.array(windows, object)[better]
        exact |= kinds == outcome.kinds
    return kept


def _word_start(text: str, at: int) -> int:
    first = max(at - _CONTEXT, 0)
    return max(text.rfind(" ", first, at + 1), first)


@kernel
def _rank(data: Array, offsets: Array, rows: Array) -> Array:
    """Shorter first, then by a hash of the bytes."""
    ranks = np.zeros(len(rows), np.int64)
    for i, row in enumerate(rows):
        state = 0
        for byte in data[offsets[row] : offsets[row + 1]]:
            state = (state * 16777619 + byte) & 0x7FFFFFFFF
        ranks[i] = (offsets[row + 1] - offsets[row]) << 35 | state
    return ranks
