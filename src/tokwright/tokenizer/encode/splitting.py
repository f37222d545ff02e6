"""The pre-tokenizer's steps. Each is a pattern's table, or the writing of word markers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import regex

from tokwright.core.data import Json
from tokwright.core.jit import helper, kernel, lean_kernel
from tokwright.core.ragged import PADDING, Array, as_array
from tokwright.core.unicode import read_valid_char
from tokwright.tokenizer.encode.automaton import (
    DEAD,
    END,
    FLAG_BITS,
    MATCHED,
    RESTARTS,
    Automaton,
    compile_pattern,
)
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import Pipeline

_PUNCTUATION = r"\p{P}$+<=>^`|~"
_SPACE = ord(" ")
# A text falls into matches and the gaps between them. These are the kinds of part.
_GAP, _MATCH, _NOTHING = range(3)
# For each behavior, the parts that become one: whether the first and the second is a delimiter.
_JOINED = {
    "Isolated": [],
    "Removed": [],
    "MergedWithPrevious": [(False, True)],
    "MergedWithNext": [(True, False)],
    "Contiguous": [(False, False), (True, True)],
}


@dataclass(frozen=True, eq=False)
class Split:
    automaton: Automaton
    behavior: str = "Isolated"
    invert: bool = False
    """Whether the gaps are the delimiters, rather than the matches."""

    def __call__(self, spans: Spans) -> Spans:
        delimiter, other = (_GAP, _MATCH) if self.invert else (_MATCH, _GAP)
        kinds = {True: delimiter, False: other}
        dropped = delimiter if self.behavior == "Removed" else _NOTHING
        joins = sum(1 << 2 * kinds[first] + kinds[then] for first, then in _JOINED[self.behavior])
        return spans.split_by(_split, self.automaton, joins, dropped)


@dataclass(frozen=True)
class Mark:
    """Writes the marker for each space, and before each span that does not start with one."""

    marker: str
    scheme: str
    """Which spans get one before them: `always`, only a document's `first`, or `never`."""

    def __call__(self, spans: Spans) -> Spans:
        most = {"always": len(spans.starts), "first": 1, "never": 0}[self.scheme]
        return Spans(*_mark(*spans, as_array(self.marker.encode()), most), spans.offsets)


Step = Split | Mark


def steps_of(pipeline: Pipeline) -> list[Step]:
    if pipeline.pattern is not None:  # tiktoken keeps the matches, and drops all else.
        return [Split(compile_pattern(pipeline.pattern, "fancy"), "Removed", invert=True)]
    steps = pipeline.pre_tokenizers
    if any(step["type"] == "ByteLevel" for step in steps[:-1]):
        raise Unsupported
    for place, step in enumerate(steps):
        # This scheme goes by offsets in the original text, which we do not keep.
        if step.get("prepend_scheme") == "first" and (place or pipeline.normalizers):
            raise Unsupported
    active = [s for s in steps if s["type"] != "Split" or s in pipeline.splitters]
    return [ours for step in active for ours in _restated(step)]


def before_each(marker: str) -> Split:
    return Split(compile_pattern(_literal(marker)), "MergedWithNext")


def _restated(step: Json) -> Iterator[Step]:
    match step:
        case {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": invert}:
            source = pattern["Regex"] if "Regex" in pattern else _literal(pattern["String"])
            yield Split(compile_pattern(source), behavior, invert)
        case {"type": "ByteLevel"}:
            if step.get("add_prefix_space"):
                yield Mark(" ", "always")
            if step.get("use_regex") is not False:
                yield Split(compile_pattern(PATTERNS["gpt2"]))
        case {"type": "Metaspace", "replacement": marker}:
            prefixes = step.get("add_prefix_space") is not False
            yield Mark(marker, step.get("prepend_scheme", "always") if prefixes else "never")
            if step.get("split") is not False:
                yield before_each(marker)
        case {"type": "Digits"}:
            yield Split(compile_pattern(r"\p{N}" if step.get("individual_digits") else r"\p{N}+"))
        case {"type": "Punctuation", "behavior": behavior}:
            yield Split(compile_pattern(f"[{_PUNCTUATION}]"), behavior)
        case {"type": "CharDelimiterSplit", "delimiter": delimiter}:
            yield Split(compile_pattern(_literal(delimiter)), "Removed")
        case {"type": "WhitespaceSplit"}:
            yield _keeping(r"\S+")
        case {"type": "Whitespace"}:
            yield _keeping(r"\w+|[^\w\s]+")
        case {"type": "BertPreTokenizer"}:
            yield _keeping(rf"[{_PUNCTUATION}]|[^\s{_PUNCTUATION}]+")
        case _:
            raise Unsupported


def _keeping(pattern: str) -> Split:
    return Split(compile_pattern(pattern), "Removed", invert=True)


def _literal(text: str) -> str:
    return regex.escape(text, special_only=True, literal_spaces=True)


@helper
def _matches(data: Array, at: int, stop: int, table: Automaton, ends: Array, count: int) -> int:
    """Write the ends of the matches that follow one another from `at`, from `ends[count]` on.

    Returns the new count. Going from one match to the next takes no branch, which would mispredict.
    """
    state, end = np.uint32(table.start), -1
    while at < stop:
        point, after = read_valid_char(data, at)
        step = table.steps[np.uint32(state + table.classes[np.uint32(point)])]
        end = at if step & MATCHED else end
        if step & DEAD:
            break
        ends[np.uint64(count)] = at
        count += step & RESTARTS != 0
        end = -1 if step & RESTARTS else end
        at, state = after, np.uint32(step >> FLAG_BITS)
    if at == stop and table.steps[np.uint32(state + END)] & MATCHED:
        end = stop
    ends[np.uint64(count)] = end
    return count + (end >= 0)


@lean_kernel
def _split(
    data: Array,
    starts: Array,
    stops: Array,
    offsets: Array,
    new_starts: Array,
    new_stops: Array,
    new_offsets: Array,
    table: Automaton,
    joins: int,
    dropped: int,
) -> None:
    """`joins` has the bit `2 * first + second` for each two kinds of part that become one."""
    count = 0
    for row in range(len(offsets) - 1):
        for span in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            at, stop, last = starts[span], stops[span], _NOTHING
            if at < 0:
                new_starts[count] = new_stops[count] = stop = at
                count += 1
            while at < stop:
                # The parts' ends are written where they will stay, unless some join or drop out.
                first, kind = count, _MATCH
                found = _matches(data, at, stop, table, new_stops, count)
                if found == first:
                    new_stops[np.uint64(first)] = read_valid_char(data, at)[1]
                    found, kind = first + 1, _GAP
                for part in range(np.uint64(first), np.uint64(found)):
                    end = new_stops[part]
                    if kind != dropped:
                        if not (kind == last == _GAP or joins >> 2 * last + kind & 1):
                            new_starts[np.uint64(count)] = at
                            count += 1
                        new_stops[np.uint64(count - 1)] = end
                    at, last = end, kind
        new_offsets[row + 1] = count


@kernel
def _mark(
    data: Array, starts: Array, stops: Array, offsets: Array, marker: Array, most: int
) -> tuple[Array, Array, Array]:
    """The first `most` spans of each chunk get a marker before them."""
    room = len(data) + len(marker) * (len(starts) + np.count_nonzero(data == _SPACE))
    out, new_starts, new_stops = np.empty(room + PADDING, np.uint8), starts.copy(), stops.copy()
    size = 0
    for row in range(len(offsets) - 1):
        for span in range(offsets[row], offsets[row + 1]):
            at, stop = starts[span], stops[span]
            if at < 0:
                continue
            new_starts[span], marked = size, at + len(marker) <= stop
            for i in range(len(marker)):
                marked &= data[at + i] == marker[i]
            if at < stop and not marked and data[at] != _SPACE and span - offsets[row] < most:
                size = _append(out, size, marker)
            for i in range(np.uint64(at), np.uint64(stop)):
                if data[i] == _SPACE:
                    size = _append(out, size, marker)
                else:
                    out[np.uint64(size)] = data[i]
                    size += 1
            new_stops[span] = size
    return out[: size + PADDING], new_starts, new_stops


@helper
def _append(out: Array, size: int, text: Array) -> int:
    for i in range(len(text)):
        out[np.uint64(size + i)] = text[i]
    return size + len(text)
