"""Counting the text itself: characters, fertility's units, and the words to encode alone."""

from collections import Counter
from dataclasses import dataclass, fields
from functools import cache
from typing import Self

import numpy as np
import regex

from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, offsets_of, padded
from tokwright.core.unicode import char_table, code_points, read_valid_char, utf8_lengths
from tokwright.corpus.corpus import Shard
from tokwright.corpus.documents import Documents
from tokwright.corpus.lexicon import Lexicon
from tokwright.tokenizer.engines.chunks import Chunks

UNITS = ("words", "whitespace", "icu", "chars", "bytes", "documents")

_SPACE, _IN_WORD, _LETTER, _UNSPACED = 1, 2, 4, 8
_UNSPACED_SCRIPTS = (
    "Han Hiragana Katakana Thai Lao Khmer Myanmar Tibetan Tai_Le New_Tai_Lue Tai_Tham Yi"
)


@dataclass(frozen=True)
class Unit:
    """Fertility's denominator."""

    name: str = "words"
    pattern: str | None = None

    @classmethod
    def of(cls, name: str = "words", pattern: str | None = None) -> Self:
        one_of("--unit", name, UNITS)
        if pattern is None:
            return cls(name)
        if name != "words":
            raise TokwrightError("give --unit or --unit-pattern, not both")
        with blame("--unit-pattern"):
            regex.compile(pattern)
        return cls("pattern", pattern)


@dataclass(frozen=True)
class TextCounts:
    bytes: int = 0
    chars: int = 0
    multibyte_chars: int = 0
    letter_bytes: int = 0
    unspaced_bytes: int = 0
    units: int = 0

    def __add__(self, other: "TextCounts") -> "TextCounts":
        return TextCounts(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def usable_units(self, unit: Unit) -> int | None:
        """None where fertility would mean nothing: the text is mostly written without spaces."""
        needs_spaces = unit.name in ("words", "whitespace")
        return (
            None
            if needs_spaces and 2 * self.unspaced_bytes > self.letter_bytes
            else self.units or None
        )


@dataclass(frozen=True, eq=False)
class Survey:
    counts: TextCounts
    document_units: Array
    word_counts: Array
    """How often each chunk of the lexicon is a word of the text, after a space."""


def survey(shard: Shard, lexicon: Lexicon, unit: Unit) -> Survey:
    """Count the shard's text, and add its words to the lexicon."""
    totals = np.zeros(5, np.int64)
    chunk_units = np.empty(len(lexicon), np.int32)
    words, own_words = [], np.zeros(len(lexicon), np.int64)
    for batch in lexicon.batches():
        texts, rows = batch.chunks.texts, batch.rows
        chars, found, is_a_word, *spans, weights = _scan(
            texts.values,
            texts.offsets,
            batch.chunks.continues,
            batch.counts,
            _classes(),
            unit.name == "whitespace",
            totals,
        )
        if unit.name == "icu":
            owners, *spans = _icu_words(batch.chunks)
            found, weights = np.bincount(owners, minlength=len(texts)), batch.counts[owners]
        chunk_units[rows] = {"chars": chars, "bytes": texts.lengths}.get(unit.name, found)
        if unit.pattern is None:
            own_words[rows] = batch.counts * is_a_word if unit.name != "icu" else 0
            words.append((lexicon.add_words(padded(texts.values), *spans), weights.copy()))
    document_units = lexicon.per_document(chunk_units)
    if unit.pattern is not None:
        document_units, distinct = _matches(shard, unit.pattern)
        block = Documents.of(distinct)
        weights = np.fromiter(distinct.values(), np.int64, len(distinct))
        words.append((lexicon.add_words(block.data, block.starts, block.stops), weights))
    elif unit.name == "documents":
        document_units[:] = 1
    numbers, weights = map(np.concatenate, zip(*words, strict=True))
    word_counts = np.bincount(numbers, weights, len(lexicon)).astype(np.int64)
    word_counts[: len(own_words)] += own_words
    return Survey(
        TextCounts(*np.append(totals, document_units.sum()).tolist()),
        document_units,
        word_counts,
    )


def _matches(shard: Shard, pattern: str) -> tuple[Array, Counter[str]]:
    """The matches in each document, and how often each occurs. These may span a cut."""
    units, distinct, per_document = regex.compile(pattern), Counter[str](), []
    for block in shard.blocks:
        per_string = []
        for text in block.strings():
            every = [m[0] for m in units.finditer(text)] if units.groups else units.findall(text)
            distinct.update(found := list(filter(None, every)))
            per_string.append(len(found))
        per_document.append(block.per_document(np.array(per_string, np.int64)))
    return np.concatenate(per_document), distinct


def _icu_words(chunks: Chunks) -> tuple[Array, Array, Array]:
    """Each word's chunk, and its span in bytes. ICU always breaks at a cut and at a line feed."""
    from icu4py.breakers import WordBreaker

    text = "\n".join(chunks.strings())
    points = code_points(text)
    edges = offsets_of(np.fromiter(map(len, WordBreaker(text, "und")), np.int64))
    is_word = np.logical_or.reduceat(char_table(r"[\p{L}\p{N}]")[points], edges[:-1])
    edges = offsets_of(utf8_lengths(points))[edges]
    starts, stops = edges[:-1][is_word], edges[1:][is_word]
    chunk_starts = chunks.texts.offsets[:-1] + np.arange(len(chunks))
    owners = np.searchsorted(chunk_starts, starts, side="right") - 1
    return owners, starts - owners, stops - owners


@cache
def _classes() -> Array:
    letters = char_table(r"[\p{L}\p{M}]")
    unspaced = "".join(rf"\p{{{script}}}" for script in _UNSPACED_SCRIPTS.split())
    return (
        char_table(r"\s") * np.uint8(_SPACE)
        | (letters | char_table(r"[\p{N}\u200c\u200d]")) * np.uint8(_IN_WORD)
        | letters * np.uint8(_LETTER)
        | (letters & char_table(f"[{unspaced}]")) * np.uint8(_UNSPACED)
    )


@kernel
def _scan(
    data: Array,
    offsets: Array,
    continues: bool,
    counts: Array,
    classes: Array,
    by_whitespace: bool,
    totals: Array,
) -> tuple[Array, ...]:
    """Add to `totals`. Returns each chunk's characters, its words, and whether it is just a space
    and a word; then every other word's span and count.

    A run in a script without spaces is a phrase, so it gets no span.
    """
    chars, words = np.zeros(len(counts), np.int32), np.zeros(len(counts), np.int32)
    starts, stops, weights = (
        np.empty(len(data), np.int64),
        np.empty(len(data), np.int64),
        np.empty(len(data), np.int64),
    )
    is_a_word, spans = np.zeros(len(counts), np.bool_), 0
    for row in range(len(counts)):
        at, stop = offsets[row], offsets[row + 1]
        seen = multibyte = letters = unspaced = 0
        joinable = listed = False
        while at < stop:
            point, end = read_valid_char(data, at)
            kind = classes[point]
            seen += 1
            multibyte += end - at > 1
            letters += end - at if kind & _LETTER else 0
            unspaced += end - at if kind & _UNSPACED else 0
            joins = not kind & _SPACE and (by_whitespace or kind & _IN_WORD != 0)
            if not kind & _SPACE:
                if not (joins and joinable):
                    words[row] += 1
                    starts[spans], weights[spans] = at, counts[row]
                    spans, listed = spans + 1, True
                if listed and kind & _UNSPACED:
                    spans, listed = spans - 1, False
                if listed:
                    stops[spans - 1] = end
            joinable, at = joins, end
        chars[row] = seen
        if (
            continues
            and listed
            and starts[spans - 1] == offsets[row] + 1
            and stops[spans - 1] == stop
        ):
            is_a_word[row], spans = True, spans - 1
        for i, found in enumerate((stop - offsets[row], seen, multibyte, letters, unspaced)):
            totals[i] += found * counts[row]
    return chars, words, is_a_word, starts[:spans], stops[:spans], weights[:spans]
