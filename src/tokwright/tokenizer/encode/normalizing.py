"""The normalizer as a table of what the library makes of each character alone: its *image*.

That is right unless neighbours interact: they compose, marks change places, a SentencePiece rule
spans them, or spaces are folded or trimmed. The kernel declines any chunk where they might.
"""

import unicodedata
from functools import cache

import numpy as np

from tokwright.core.data import Json
from tokwright.core.jit import helper, kernel
from tokwright.core.ragged import PADDING, Array, Ragged, as_array
from tokwright.core.unicode import (
    CODE_POINTS,
    char_table,
    from_code_points,
    read_valid_char,
    utf8_lengths,
)
from tokwright.tokenizer.encode.cuts import known_charsmap
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.formats.charsmap_steps import is_guard
from tokwright.tokenizer.model.pipeline import MARKER, TRIM, Pipeline

# A character's traits. The first four say what it does by itself.
_DECLINED, _CHANGES, _ALTERS, _VANISHES = 1, 2, 4, 8
# A character with one of these interacts with the next, if that has the same one of `_FOLLOWS`.
_BLANK, _COMPOSES, _HAS_RULE = 16, 32, 64
_LEADS, _FOLLOWS_SHIFT = _BLANK | _COMPOSES | _HAS_RULE, 3
# Above these bits are the combining classes of its first and its last part.
_FIRST_CLASS_SHIFT, _LAST_CLASS_SHIFT = 16, 24

_BY_CHARACTER = {"Lowercase", "Nmt", "StripAccents", "BertNormalizer", "Precompiled"}
_FORMS = {"NFC", "NFD", "NFKC", "NFKD"}
_SPACE_RUNS = (" {2,}", " +", r"\s+", r"\s{2,}")
_TRIMS_MARKERS = {"Regex": MARKER + r"+\z"}
# `tokenizers` applies a SentencePiece rule to a whole grapheme cluster, which these can extend.
_EXTENDS = r"[\p{M}\p{Grapheme_Extend}\p{GCB=SpacingMark}\p{Emoji_Modifier}\u200d\n]"
# The rules are a double-array trie, in the layout of the darts-clone library.
_IS_LEAF, _IS_FAR, _LABEL = 1 << 8, 1 << 9, 1 << 31 | 0xFF


class Normalizer:
    def __init__(self, pipeline: Pipeline) -> None:
        self._marker = pipeline.marker
        self._prefix, self._at_start, self._at_end = "", 0, 0
        self._folds = self._orders = self._composes = False
        self._rules = np.zeros(0, np.int64)
        steps: list[Json] = []
        for step in pipeline.normalizers:
            # A guard matters only beside a mark and a rule, where the kernel declines.
            if not (is_guard(step) or self._acts_at_the_ends(step)):
                self._note(step, first=not steps)
                steps.append(step)
        self._library = Pretokenizer(Pipeline(tuple(steps))) if steps else None
        self._traits = np.zeros(CODE_POINTS, np.uint32)
        self._rows = np.zeros(CODE_POINTS, np.int32)
        self._images = Ragged.of_bytes([b""])

    def _acts_at_the_ends(self, step: Json) -> bool:
        if step["type"] == "Prepend" and not self._prefix:
            self._prefix = step["prepend"]
        elif step["type"] == "Strip" or step == TRIM or step.get("pattern") == _TRIMS_MARKERS:
            if step.get("strip_left") or step == TRIM:
                self._at_start = _BLANK
            self._at_end = _BLANK
        else:
            return False
        if set(self._prefix) - {MARKER}:
            raise Unsupported
        return True

    def _note(self, step: Json, first: bool) -> None:
        """Note the ways in which this step lets neighbours interact."""
        kind, pattern = step["type"], step.get("pattern", {})
        if kind == "Replace" and len(old := pattern.get("String", "")) == 1 and old != MARKER:
            return
        if self._prefix or (kind == "Precompiled" and not first):
            raise Unsupported
        if kind == "Replace" and pattern.get("Regex") in _SPACE_RUNS:
            self._folds = True
        elif kind not in _BY_CHARACTER | _FORMS:
            raise Unsupported
        self._composes |= kind in ("NFC", "NFKC")
        self._orders |= kind in _FORMS or bool(step.get("strip_accents") or step.get("lowercase"))
        if kind == "Precompiled":
            if (rules := known_charsmap(step)) is None:
                raise Unsupported
            size = int.from_bytes(rules[:4], "little")
            self._rules = np.frombuffer(rules[4 : 4 + size], "<u4").astype(np.int64)

    @property
    def adds_prefix(self) -> bool:
        return bool(self._prefix)

    def image_of(self, text: str) -> str:
        """The text as the library normalizes it, less what it does at a text's ends."""
        return self._images_of([text])[0]

    def learn(self, points: Array) -> None:
        """Ask the library about these characters. Others' entries stay valid meanwhile."""
        if self._library is None and not self._at_end:
            self._traits[[point for point in points if chr(point) == self._marker]] = _ALTERS
            return
        chars = list(from_code_points(points))
        images = self._images_of(chars)
        traits = np.fromiter(map(self._traits_of, chars, images), np.uint32, len(chars))
        if len(self._rules):
            traits[char_table(_EXTENDS)[points]] |= _HAS_RULE << _FOLLOWS_SHIFT
        changed = np.flatnonzero(traits & _CHANGES)
        self._rows[points[changed]] = len(self._images) + np.arange(len(changed))
        self._images += Ragged.of_strings([images[i] for i in changed.tolist()])
        self._traits[points] = traits

    def decline(self, points: Array) -> None:
        """From now on, leave every chunk that holds one of these to the library."""
        self._traits[points] |= _DECLINED

    def __call__(self, spans: Spans, points: Array, declined: Array, altered: Array) -> Spans:
        """`points` are the spans' characters. It marks the chunks that it declines or alters."""
        if not (self._prefix or len(self._rules) or self._traits[points].any()):
            return spans
        images, prefix = self._images, as_array(self._prefix.encode())
        growth = np.max(images.lengths[self._rows[points]] / utf8_lengths(points), initial=1)
        out = np.empty(
            int(len(spans.data) * growth) + len(prefix) * len(spans.starts) + PADDING, "u1"
        )
        table = (self._traits, self._rows, images.values, images.offsets, self._rules)
        ends = (prefix, self._at_start, self._at_end)
        return Spans(*_normalize(*spans, *table, *ends, out, declined, altered), spans.offsets)

    def _images_of(self, texts: list[str]) -> list[str]:
        if self._library is None:
            return texts
        images = self._library.split(Chunks.of(texts), "text").joined()
        return [image.decode() for image in images.to_bytes()]

    def _traits_of(self, char: str, image: str) -> int:
        if image == char and "一" <= char <= "龥":  # These are many, and have no traits.
            return 0
        traits = 0 if image else _VANISHES
        if image != char:
            traits |= _CHANGES | (_HAS_RULE if len(self._rules) else 0)
        if char == self._marker or (image != char and (char, image) != (" ", self._marker)):
            traits |= _ALTERS
        if self._folds or self._at_end:
            blanks = [x.isspace() or x == MARKER for x in image or " "]
            traits |= _BLANK if blanks[-1] or char.isspace() else 0
            traits |= _BLANK << _FOLLOWS_SHIFT if blanks[0] or char.isspace() else 0
        if self._orders and not char.isascii():
            traits |= self._unicode_traits(char, image)
        return traits | (_DECLINED if self._composes and not image else 0)

    def _unicode_traits(self, char: str, image: str) -> int:
        if unicodedata.category(char) == "Cn":  # The library may know it, where Python does not.
            return _DECLINED
        parts = [unicodedata.normalize("NFKD", text) for text in (char, image) if text]
        firsts = [unicodedata.combining(text[0]) for text in parts]
        traits = min(filter(None, firsts), default=0) << _FIRST_CLASS_SHIFT
        traits |= max(unicodedata.combining(text[-1]) for text in parts) << _LAST_CLASS_SHIFT
        if self._composes:
            leading, following = _composing()
            if any(text[0] in following for text in parts):
                traits |= _DECLINED if any(firsts) else _COMPOSES << _FOLLOWS_SHIFT
            traits |= _COMPOSES if image[-1:] in leading or "가" <= image[-1:] <= "힣" else 0
        return traits


@cache
def _composing() -> tuple[set[str], set[str]]:
    """The characters that compose with a letter or a vowel sign after them; and all that compose
    with the one before. Hangul syllables, which take a final consonant, are left to the caller."""
    leading = set(map(chr, range(0x1100, 0x1113)))
    following = set(map(chr, range(0x1161, 0x11C3)))
    for char in from_code_points(np.flatnonzero(char_table(r"\p{dt=canonical}"))):
        parts = unicodedata.decomposition(char).split()
        if len(parts) == 2 and unicodedata.is_normalized("NFC", char):
            first, second = (chr(int(part, 16)) for part in parts)
            following.add(second)
            leading.update("" if unicodedata.combining(second) else first)
    return leading, following


@helper
def _children(unit: int) -> int:
    return (unit >> 10) << 8 if unit & _IS_FAR else unit >> 10


@helper
def _has_long_rule(data: Array, at: int, char_end: int, stop: int, rules: Array) -> bool:
    """Whether a rule that starts at `at` reaches past the character there."""
    node = _children(rules[0])
    while at < stop:
        node ^= data[np.uint64(at)]
        if rules[np.uint64(node)] & _LABEL != data[np.uint64(at)]:
            return False
        unit, at = rules[np.uint64(node)], at + 1
        if unit & _IS_LEAF and at > char_end:
            return True
        node ^= _children(unit)
    return False


@kernel
def _normalize(
    data: Array,
    starts: Array,
    stops: Array,
    offsets: Array,
    traits: Array,
    image_rows: Array,
    images: Array,
    image_offsets: Array,
    rules: Array,
    prefix: Array,
    at_start: int,
    at_end: int,
    out: Array,
    declined: Array,
    altered: Array,
) -> tuple[Array, Array, Array]:
    """A text's start counts as a character with the traits `at_start`; its end clashes with
    a character that has `at_end`."""
    new_starts, new_stops, size = starts.copy(), stops.copy(), 0
    for row in range(len(offsets) - 1):
        seen, clash = 0, False
        for span in range(offsets[row], offsets[row + 1]):
            at, stop = starts[span], stops[span]
            if at < 0:
                continue
            new_starts[span], before, last_class = size, at_start, 0
            for i in range(len(prefix) if at < stop else 0):
                out[size] = prefix[i]
                size += 1
            while at < stop:
                point, end = read_valid_char(data, at)
                own = int(np.int64(traits[np.uint32(point)]))
                if own:
                    seen |= own
                    clash |= before & (own >> _FOLLOWS_SHIFT) & _LEADS != 0
                    clash |= 0 < (own >> _FIRST_CLASS_SHIFT & 0xFF) < last_class
                    clash |= own & _VANISHES != 0 and len(prefix) > 0
                before = own
                last_class = max(own >> _LAST_CLASS_SHIFT, last_class if own & _VANISHES else 0)
                # No known rule goes on with an ASCII letter.
                if len(rules) and end < stop and not 97 <= data[np.uint64(end)] <= 122:
                    clash |= _has_long_rule(data, at, end, stop, rules)
                if own & _CHANGES:
                    image = image_rows[point]
                    for i in range(image_offsets[image], image_offsets[image + 1]):
                        out[np.uint64(size)] = images[i]
                        size += 1
                else:
                    for i in range(4):  # Copying the most that it can be saves a branch.
                        out[np.uint64(size + i)] = data[np.uint64(at + i)]
                    size += end - at
                at = end
            new_stops[span] = size
            clash |= before & at_end != 0
        declined[row] |= clash or seen & _DECLINED != 0
        altered[row] |= seen & _ALTERS != 0
    return out[: size + PADDING], new_starts, new_stops
