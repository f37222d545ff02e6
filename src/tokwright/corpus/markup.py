"""What a text holds beside its words: special tokens' strings, and whitespace that is layout."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged
from tokwright.corpus.lexicon import Batch
from tokwright.tokenizer.base import Tokenizer


def special_strings(tokenizer: Tokenizer, batches: Iterable[Batch]) -> Counter[str]:
    """How often each special token's string occurs. One with a space in it may go unseen."""
    added = tokenizer.pipeline.added_tokens
    strings = sorted({token.content.encode() for token in added if token.special and token.content})
    if not strings:
        return Counter()
    packed, found = Ragged.of_bytes(strings), np.zeros(len(strings), np.int64)
    opens = np.zeros(256, np.bool_)
    opens[packed.values[packed.offsets[:-1]]] = True
    for batch in batches:
        texts = batch.chunks.texts
        _count_longest_matches(
            texts.values, texts.offsets, batch.counts, packed.values, packed.offsets, opens, found
        )
    return Counter({strings[i].decode(): int(found[i]) for i in np.flatnonzero(found)})


def layout_chars(batches: Iterable[Batch]) -> int:
    """Line feeds, tabs, and spaces that indent or follow another. No cut falls among them."""
    total = 0
    for batch in batches:
        texts = batch.chunks.texts
        spaces, starts = texts.values == ord(" "), texts.offsets[:-1][texts.lengths > 0]
        layout = spaces & np.roll(spaces, 1)
        layout[starts] = False if batch.chunks.continues else spaces[starts]
        layout |= (texts.values == ord("\n")) | (texts.values == ord("\t"))
        rows = np.searchsorted(texts.offsets, np.flatnonzero(layout), side="right") - 1
        total += int(batch.counts[rows].sum())
    return total


@kernel
def _count_longest_matches(
    data: Array,
    offsets: Array,
    counts: Array,
    strings: Array,
    bounds: Array,
    opens: Array,
    found: Array,
) -> None:
    """The strings are sorted, so those that begin with the bytes read so far are a range."""
    row = resume = 0
    for start in range(len(data)):
        if not opens[data[start]] or start < resume:
            continue
        while offsets[row + 1] <= start:
            row += 1
        low, high, longest = 0, len(found), -1
        for depth in range(offsets[row + 1] - start):
            # Narrow the range from below to this byte, then from above to the byte after it.
            for after in range(2):
                left, right = low, high
                while left < right:
                    middle = (left + right) // 2
                    if strings[bounds[middle] + depth] < np.int64(data[start + depth]) + after:
                        left = middle + 1
                    else:
                        right = middle
                low, high = (low, left) if after else (left, high)
            if low < high and bounds[low + 1] - bounds[low] == depth + 1:
                longest, resume = low, start + depth + 1
                low += 1
            if low == high:
                break
        if longest >= 0:
            found[longest] += counts[row]
