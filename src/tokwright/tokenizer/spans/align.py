"""The kernel that lines a text up with what its tokens spell.

Both sides are code points. Each character of the text is expected to come out as its *image*:
what the tokenizer makes of it alone, decomposed and without whitespace. Comparing decomposed
forms makes canonically equivalent text match, whatever the normalizer composed or reordered.
"""

from typing import NamedTuple

import numpy as np

from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import Array
from tokwright.core.unicode import STRAY

CAUSES = ("unknown", "dropped", "normalized", "spacing")
UNKNOWN, DROPPED, NORMALIZED, SPACING, KEPT = range(5)
# No valid text spells the byte FF, so it can stand for the unknown token.
UNKNOWN_BYTE = b"\xff"
UNK = STRAY + 0xFF
# How a character joins its neighbours in a pre-token.
ALONE, LETTER_LIKE, SYMBOL_LIKE = range(3)
_MAX_MARKS = 32


class Characters(NamedTuple):
    """What is known of each character that occurs, by its slot."""

    slots: Array  # by code point
    images: Array
    image_offsets: Array
    causes: Array  # why the image is not the character, or KEPT
    blank: Array  # whether it is whitespace or becomes whitespace
    fuses: Array  # whether it is unknown and can share the unknown token before it
    joins: Array
    whole_words: bool  # whether one unknown token replaces a whole pre-token
    unknown_text: Array  # the unknown token's own string, where that is parsed
    is_space: Array  # by code point
    is_mark: Array  # by code point
    nfd: Array
    nfd_offsets: Array  # by code point


@kernel
def align(
    text: Array, text_offsets: Array, out: Array, out_offsets: Array, chars: Characters
) -> tuple[Array, Array, Array]:
    """Return the loss at each character of `text`, and where each of `out` came from.

    The loss is (cause, spacing changes) per character. An origin is a span of `text`.
    """
    causes = np.full(len(text), KEPT, np.int8)
    respaced = np.zeros(len(text) + 1, np.int32)
    origins = np.empty((len(out), 2), np.int32)
    for row in range(len(text_offsets) - 1):
        i, stop = text_offsets[row], text_offsets[row + 1]
        k, out_stop = out_offsets[row], out_offsets[row + 1]
        first, first_out = i, k
        while i < stop:
            if _is_gap(text[i], out, k, out_stop, chars):
                i, k = _match_gap(text, i, stop, out, k, out_stop, chars, causes, respaced, origins)
                continue
            after_unknown = k > first_out and out[k - 1] == UNK and not chars.whole_words
            start = k
            if not (after_unknown and chars.fuses[chars.slots[text[i]]]):
                while start < out_stop and chars.is_space[out[start]]:
                    start += 1
            cause, next_i, next_k = _match_char(
                text, i, stop, out, start, out_stop, after_unknown, chars
            )
            for j in range(i, next_i):
                causes[j] = cause
            if next_k > start:
                respaced[i] += start - k
                _assign(origins, k, start, i, i)
                _assign(origins, start, next_k, i, next_i)
                k = next_k
            elif cause == UNKNOWN and after_unknown:
                origins[k - 1, 1] = next_i
            i = next_i
        _assign(origins, k, out_stop, stop, stop)
        for j in range(k, out_stop):  # output that no character explains
            if stop > first and chars.is_space[out[j]]:
                respaced[stop - 1] += 1
            elif stop > first and causes[stop - 1] == KEPT:
                causes[stop - 1] = NORMALIZED
    return causes, respaced[:-1], origins


@helper
def _assign(origins: Array, k: int, out_stop: int, start: int, stop: int) -> None:
    for j in range(k, out_stop):
        origins[j, 0] = start
        origins[j, 1] = stop


@helper
def _is_gap(char: int, out: Array, k: int, out_stop: int, chars: Characters) -> bool:
    """Whether the character is expected to leave nothing but whitespace."""
    slot = chars.slots[char]
    if chars.image_offsets[slot] != chars.image_offsets[slot + 1]:
        return False
    return bool(chars.blank[slot] or k == out_stop or out[k] != char)


@helper
def _match_gap(
    text: Array,
    i: int,
    stop: int,
    out: Array,
    k: int,
    out_stop: int,
    chars: Characters,
    causes: Array,
    respaced: Array,
    origins: Array,
) -> tuple[int, int]:
    """Compare a run of blank and vanishing characters with the whitespace that came out."""
    out_end = k
    while out_end < out_stop and chars.is_space[out[out_end]]:
        out_end += 1
    end, blanks, common = i, 0, 0
    while end < stop and _is_gap(text[end], out, out_end if end > i else k, out_stop, chars):
        slot = chars.slots[text[end]]
        causes[end] = chars.causes[slot]
        if chars.blank[slot]:
            blanks += 1
            char = text[end] if chars.is_space[text[end]] else 32
            if k + common < out_end and out[k + common] == char:
                common += 1
        end += 1
    if blanks == 0:  # any whitespace that came out belongs to the next character
        return end, k
    respaced[i] += max(blanks, out_end - k) - common
    at = end
    for j in range(out_end - 1, k - 1, -1):  # from the right: a word takes the nearest space
        while at > i and not chars.blank[chars.slots[text[at - 1]]]:
            at -= 1
        _assign(origins, j, j + 1, max(at - 1, i), at)
        at = max(at - 1, i)
    return end, out_end


@helper
def _match_char(
    text: Array,
    i: int,
    stop: int,
    out: Array,
    k: int,
    out_stop: int,
    after_unknown: bool,
    chars: Characters,
) -> tuple[int, int, int]:
    """Return what became of `text[i]`, and where to go on in the text and in the output."""
    char = text[i]
    slot = chars.slots[char]
    at_unknown = k < out_stop and out[k] == UNK
    if at_unknown and _quotes_unknown(text, i, stop, chars):
        return KEPT, i + len(chars.unknown_text), k + 1
    if at_unknown and chars.whole_words:
        return UNKNOWN, _end_of_word(text, i, stop, chars), k + 1
    first, last = chars.image_offsets[slot], chars.image_offsets[slot + 1]
    end = _consume(chars.images, first, last, out, k, out_stop, chars)
    if end > k:
        return chars.causes[slot], i + 1, end
    first_own, last_own = chars.nfd_offsets[char], chars.nfd_offsets[char + 1]
    end = _consume(chars.nfd, first_own, last_own, out, k, out_stop, chars)
    if end > k:  # unknown alone, but known in this context
        return KEPT, i + 1, end
    if after_unknown:  # one unknown token covers a run of characters
        return (
            UNKNOWN,
            i + 1,
            max(k, _consume(chars.images, first + 1, last, out, k, out_stop, chars)),
        )
    if at_unknown:
        return UNKNOWN, i + 1, k + 1
    if k == out_stop or chars.is_mark[char] or _comes_later(text, i + 1, stop, out[k], chars):
        return DROPPED, i + 1, k
    for skipped in range(k + 1, min(k + 4, out_stop)):  # something was inserted before it
        end = _consume(chars.images, first, last, out, skipped, out_stop, chars)
        if end > skipped:
            return NORMALIZED, i + 1, end
    return NORMALIZED, i + 1, k + 1


@helper
def _consume(
    wanted: Array, first: int, last: int, out: Array, k: int, out_stop: int, chars: Characters
) -> int:
    """Where `wanted[first:last]` ends if the output has it at `k`, or -1."""
    for w in range(first, last):
        while w > first and k < out_stop and chars.is_space[out[k]]:
            k += 1
        j = k
        while (
            j < min(out_stop - 1, k + _MAX_MARKS) and out[j] != wanted[w] and chars.is_mark[out[j]]
        ):
            j += 1  # normalizing sorts the marks on a letter
        if j == out_stop or out[j] != wanted[w] or (j > k and not chars.is_mark[out[j]]):
            return -1
        out[j], out[k] = out[k], out[j]
        k += 1
    return k


@helper
def _quotes_unknown(text: Array, i: int, stop: int, chars: Characters) -> bool:
    same = 0 < len(chars.unknown_text) <= stop - i
    for j in range(len(chars.unknown_text) if same else 0):
        same &= text[i + j] == chars.unknown_text[j]
    return same


@helper
def _comes_later(text: Array, i: int, stop: int, wanted: int, chars: Characters) -> bool:
    for j in range(i, min(i + 8, stop)):
        slot = chars.slots[text[j]]
        first = chars.image_offsets[slot]
        if first < chars.image_offsets[slot + 1] and chars.images[first] == wanted:
            return True
    return False


@helper
def _end_of_word(text: Array, i: int, stop: int, chars: Characters) -> int:
    joins = chars.joins[chars.slots[text[i]]]
    end = i + 1
    for j in range(i + 1, stop if joins != ALONE else 0):
        slot = chars.slots[text[j]]
        # BERT deletes a form feed, which is whitespace, and so joins the words around it.
        deleted = chars.blank[slot] and chars.joins[slot] == LETTER_LIKE
        if chars.causes[slot] != DROPPED and not deleted:
            if chars.blank[slot] or chars.joins[slot] != joins:
                break
            end = j + 1
    return end
