"""One pass over a corpus, into sums that add across shards."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import starmap

import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import Array
from tokwright.corpus.corpus import Corpus, Shard
from tokwright.corpus.distribution import Distribution, DocumentLengths
from tokwright.corpus.lexicon import Batch, Lexicon, lexicons, shared_cuts
from tokwright.corpus.loss import LossTally
from tokwright.corpus.markup import layout_chars, special_strings
from tokwright.corpus.rounding import mend
from tokwright.corpus.units import TextCounts, Unit, survey
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.encode.cuts import Cut

# The bootstrap draws from this many blocks. Document n is in block n % BLOCKS in every group.
BLOCKS = 256


@dataclass(eq=False)
class TokenTally:
    """One tokenizer on one group."""

    ids: Array
    counts: Array
    """The histogram: how often each of `ids` occurs."""
    blocks: Array
    pretokens: int = 0
    words: int = 0
    word_tokens: int = 0
    continued_words: int = 0
    loss: LossTally = field(default_factory=LossTally)
    lengths: Distribution = field(default_factory=Distribution)
    special_strings: Counter[str] = field(default_factory=Counter)
    layout_chars: int = 0
    """Counted only where the tokenizer changes some whitespace."""

    def add(self, other: "TokenTally") -> None:
        ids, places = np.unique(np.concatenate([self.ids, other.ids]), return_inverse=True)
        counts = np.zeros(len(ids), np.int64)
        np.add.at(counts, places, np.concatenate([self.counts, other.counts]))
        self.ids, self.counts = ids, counts
        for name in ("blocks", "pretokens", "words", "word_tokens", "continued_words"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.loss.add(other.loss)
        self.lengths += other.lengths
        self.special_strings += other.special_strings
        self.layout_chars += other.layout_chars


@dataclass(eq=False)
class GroupTally:
    group: str
    text: TextCounts
    block_documents: Array
    block_units: Array
    tokenizers: list[TokenTally]
    documents: list[DocumentLengths]
    """If asked for, and only until `tally` hands them on."""

    def add(self, other: "GroupTally") -> None:
        self.text += other.text
        self.block_documents += other.block_documents
        self.block_units += other.block_units
        self.documents += other.documents
        for mine, theirs in zip(self.tokenizers, other.tokenizers, strict=True):
            mine.add(theirs)


def tally(
    tokenizers: list[Tokenizer],
    corpus: Corpus,
    unit: Unit,
    specials: str,
    workers: Workers,
    per_document: Callable[[DocumentLengths], None] | None = None,
) -> list[GroupTally]:
    tokenizers = list(map(workers.counting, tokenizers))
    cuts = shared_cuts([t.cut(specials, mended=True) for t in tokenizers])
    work = _Task(tokenizers, cuts, unit, specials, per_document is not None)
    groups: dict[str, GroupTally] = {}
    for part in workers.map(work, corpus):
        while per_document and part.documents:
            per_document(part.documents.pop())
        if (whole := groups.setdefault(part.group, part)) is not part:
            whole.add(part)
    return [groups[group] for group in corpus.groups]


@dataclass(frozen=True)
class _Task:
    tokenizers: list[Tokenizer]
    cuts: dict[Cut | None, list[int]]
    unit: Unit
    specials: str
    per_document: bool

    def __call__(self, shard: Shard) -> GroupTally:
        whole, *others = starmap(self._tally, lexicons(shard, next(iter(self.cuts))))
        for other in others:
            whole.add(other)
        return whole

    def _tally(self, shard: Shard, first: Lexicon) -> GroupTally:
        numbers = shard.numbers
        blocks = numbers % BLOCKS
        tallies: dict[int, TokenTally] = {}
        by_document = np.zeros((len(numbers) * self.per_document, len(self.tokenizers)), np.int64)
        for cut, members in self.cuts.items():
            lexicon = Lexicon(shard.blocks, cut) if tallies else first
            text = survey(shard, lexicon, self.unit)
            batches = list(lexicon.batches())
            for i in members:
                tokenizer = self.tokenizers[i]
                counted, lengths, tokens = _encode(
                    tokenizer, lexicon, batches, numbers, self.specials
                )
                counted.words = int(text.word_counts.sum())
                counted.word_tokens = int(text.word_counts @ lengths)
                counted.continued_words = int(text.word_counts @ (lengths > 1))
                counted.blocks = _by_block(blocks, tokens)
                counted.lengths = Distribution.of(tokens)
                if self.specials == "text":
                    counted.special_strings = special_strings(tokenizer, batches, shard.blocks)
                if counted.loss.chars["spacing"]:
                    counted.layout_chars = layout_chars(batches)
                tallies[i] = counted
                if self.per_document:
                    by_document[:, i] = tokens
        listed = DocumentLengths(shard.group, numbers, by_document, shard.blocks)
        return GroupTally(
            shard.group,
            text.counts,
            np.bincount(blocks, minlength=BLOCKS),
            _by_block(blocks, text.document_units),
            [tallies[i] for i in sorted(tallies)],
            [listed] if self.per_document else [],
        )


def _by_block(blocks: Array, values: Array) -> Array:
    return np.bincount(blocks, values, BLOCKS).astype(np.int64)


def _encode(
    tokenizer: Tokenizer, lexicon: Lexicon, batches: list[Batch], numbers: Array, specials: str
) -> tuple[TokenTally, Array, Array]:
    """The tally of each distinct chunk, encoded once; and the tokens of each chunk and document."""
    histogram = np.zeros(len(tokenizer.vocabulary.tokens), np.int64)
    lengths = np.empty(len(lexicon), np.int32)
    result = TokenTally(histogram, histogram, np.zeros(BLOCKS, np.int64))
    safe_lengths: list[Array] = []
    tokenizer.encoder.expect((batch.chunks for batch in batches), specials)
    for batch in batches:
        chunks, counts = batch.chunks, batch.counts
        ids, pretokens, suspects, safe = tokenizer.encoded(chunks, specials)
        lengths[batch.rows] = ids.lengths
        safe_lengths += [] if safe is None else [safe]
        if not counts.any():  # These are words that occur only inside longer chunks.
            continue
        _add_to_histogram(histogram, ids.values, ids.offsets, counts)
        loss = tokenizer.aligner.loss(chunks, ids, specials, suspects)
        result.loss.count(loss, batch, lexicon, numbers)
        if pretokens is None and tokenizer.pipeline.splitters:
            pretokens = tokenizer.pretokenizer.count(chunks, specials)
        result.pretokens += 0 if pretokens is None else int(pretokens @ counts)
    tokens = lexicon.per_string(lengths)
    if lexicon.cut is not None and tokenizer.encoder.checks_rounding(specials):
        mend(tokenizer, lexicon, np.concatenate(safe_lengths), specials, tokens, histogram)
    result.ids = np.flatnonzero(histogram > 0)
    result.counts = histogram[result.ids]
    return result, lengths, lexicon.by_document(tokens)


@kernel
def _add_to_histogram(histogram: Array, ids: Array, offsets: Array, counts: Array) -> None:
    for row in range(len(counts)):
        count = counts[row]
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            histogram[np.uint32(ids[at])] += count
