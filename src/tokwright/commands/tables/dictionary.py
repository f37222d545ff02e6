"""Types with their counts, from a file of `<pre-token> <count>` lines or from a corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import read_bytes
from tokwright.core.interner import Interner
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.core.unicode import code_points, read_char
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.pretokens import count_pretokens
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.model.alphabet import ALPHABET

# Counts are summed as doubles, which hold whole numbers exactly up to 2**53.
MAX_BYTES_COUNTED = 10**15
_BLOCK_BYTES = 256 << 10
_FOREIGN, _NO_COUNT = 1, 2
_FAULTS = {
    _FOREIGN: "has a character outside GPT-2's byte alphabet (there, a space is Ġ and é is Ã©)",
    _NO_COUNT: "is not a pre-token, a space and a whole number",
}


@dataclass(frozen=True, eq=False)
class Dictionary:
    types: Ragged
    """Distinct, and never empty."""
    counts: Array
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, entries: Ragged, counts: Array) -> "Dictionary":
        """Equal entries become one type."""
        if not len(entries):
            raise TokwrightError("it has no entries")
        if (counts.astype(np.float64) * entries.lengths).sum() > MAX_BYTES_COUNTED:
            raise TokwrightError(f"its counts come to over {MAX_BYTES_COUNTED:.0e} bytes of text")
        known = Interner()
        rows = known.add(padded(entries.values), entries.offsets[:-1], entries.offsets[1:])
        if len(known) == len(entries):
            return cls(entries, counts)
        return cls(known.texts, np.bincount(rows, counts).astype(np.int64))

    def blocks(self) -> Iterator[slice]:
        """Runs of types that are small enough to segment at once."""
        marks = np.arange(0, len(self.types.values), _BLOCK_BYTES)
        edges = np.union1d(np.searchsorted(self.types.offsets, marks), [len(self.types)])
        return (slice(first, stop) for first, stop in pairwise(edges.tolist()))


def read_dictionary(path: Path) -> Dictionary:
    byte_of = np.full(max(map(ord, ALPHABET)) + 1, -1, np.int16)
    byte_of[code_points(ALPHABET)] = np.arange(256)
    with blame(path):
        content = read_bytes(path).replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"
        content.decode()  # the parser trusts that it is UTF-8
        data = np.frombuffer(content, np.uint8)
        values, offsets, counts, fault, line = _parse(data, content.count(b"\n"), byte_of)
        if fault:
            text = content.split(b"\n", line)[line - 1].decode().strip()
            raise TokwrightError(f"line {line} {_FAULTS[fault]}: {text[:60]!r}")
        dictionary = Dictionary.of(Ragged(values, offsets), counts)
    if repeats := len(counts) - len(dictionary.counts):
        note = f"{path.name}: added up the counts of repeated entries ({repeats:,} lines)."
        return replace(dictionary, notes=(note,))
    return dictionary


def read_morphemes(path: Path) -> set[str]:
    with blame(path):
        morphemes = {line.strip().decode() for line in read_bytes(path).splitlines()}
        if not any(morphemes):
            raise TokwrightError("it lists no morphemes")
    return morphemes - {""}


def count_types(corpus: Corpus, tokenizer: Tokenizer, space: bytes, workers: Workers) -> Dictionary:
    """The corpus as the tokenizer's pre-tokens. `space` is how its pipeline writes a space."""
    pretokenizer, pipeline, cut = tokenizer.pretokenizer, tokenizer.pipeline, tokenizer.cut()
    if cut is None and not pipeline.splitters:  # else each document would be one type
        split = {"type": "Split", "pattern": {"String": space.decode()}, "invert": False}
        steps = [*pipeline.pre_tokenizers, split | {"behavior": "MergedWithNext"}]
        steps.sort(key=lambda step: step["type"] == "ByteLevel")
        pretokenizer = replace(
            pretokenizer, pipeline=replace(pipeline, pre_tokenizers=tuple(steps))
        )
    counted = count_pretokens(corpus, pretokenizer, cut, "text", workers)
    texts = counted.texts
    if space.strip():
        texts = Ragged.of_bytes([text.replace(space, b" ") for text in texts.to_bytes()])
    with blame(f"the corpus as {tokenizer.name}'s pre-tokens"):
        dictionary = Dictionary.of(texts, counted.total())
    notes = corpus.notes()
    if added := sum(group.added for group in counted.groups.values()):
        notes.append(f"Left out {added:,} matches of tokens added on top of {tokenizer.name}.")
    return replace(dictionary, notes=tuple(notes))


@helper
def _skip_blanks(data: Array, at: int) -> int:
    while data[at] == 32 or data[at] == 9:
        at += 1
    return at


@kernel
def _parse(data: Array, lines: int, byte_of: Array) -> tuple[Array, Array, Array, int, int]:
    """The entries' bytes, offsets and counts, then the first fault, if any, and its line."""
    values = np.empty(len(data), np.uint8)
    offsets, counts = np.zeros(lines + 1, np.int64), np.zeros(lines, np.int64)
    at = size = row = 0
    for line in range(1, lines + 1):
        at = _skip_blanks(data, at)
        if data[at] != 10:
            while data[at] > 32:
                point, at = read_char(data, at, len(data))
                if point >= len(byte_of) or byte_of[point] < 0:
                    return values, offsets, counts, _FOREIGN, line
                values[size] = byte_of[point]
                size += 1
            at = first_digit = _skip_blanks(data, at)
            while 48 <= data[at] <= 57:
                counts[row] = min(10 * counts[row] + data[at] - 48, MAX_BYTES_COUNTED + 1)
                at += 1
            digits, at = at - first_digit, _skip_blanks(data, at)
            if digits == 0 or data[at] != 10:
                return values, offsets, counts, _NO_COUNT, line
            row += 1
            offsets[row] = size
        at += 1
    return values[:size].copy(), offsets[: row + 1], counts[:row], 0, 0
