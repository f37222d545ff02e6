"""All the stages before the model, as kernels: added tokens, the normalizer, the pre-tokenizer.

Libraries carry different versions of Unicode. So each character is tried against the library
when it first occurs, and any on which the two disagree is left to the library from then on.
"""

import threading
from typing import NamedTuple

import numpy as np

from tokwright.core.ragged import Array, Ragged
from tokwright.core.unicode import CODE_POINTS, from_code_points
from tokwright.tokenizer.encode import added, splitting
from tokwright.tokenizer.encode.normalizing import Normalizer
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokens

# Between them, these tell apart any two classes that a real pattern has.
_TRIALS = ("a{0}a", "A{0}A", "1{0}1", ".{0}.", "{0}{0} {0}", "a'{0}a")
_TRIAL_CHARS = "aA1. '"
# The Han characters and Hangul syllables of Unicode 2.0 are many, and no version differs on them.
_SETTLED = ((0x4E00, 0x9FA6), (0xAC00, 0xD7A4))


class Split(NamedTuple):
    spans: Spans
    declined: Array
    """For each chunk, whether the library must split it. Its spans then mean nothing."""
    altered: Array
    """For each chunk, whether the normalizer changed it, or it holds an added token."""


class Splitter:
    def __init__(self, engine: Engine, specials: str) -> None:
        self._engine, definition = engine, engine.definition
        if definition.word_prefix is not None:
            raise Unsupported
        self._steps = splitting.steps_of(definition.pipeline)
        self._normalizer = Normalizer(definition.pipeline)
        early = added.in_raw_text(definition, specials)
        late = added.in_normalized_text(definition, specials)
        late = (late | set(map(self._normalizer.image_of, late))) - {""}
        self._early = added.Finder(early) if early else None
        self._late = added.Finder(dict.fromkeys(late, added.DECLINED)) if late else None
        self._specials = specials
        self._known = np.zeros(CODE_POINTS, np.bool_)
        self._lock = threading.Lock()

    @property
    def keeps_text(self) -> bool:
        """Whether the pre-tokens of a chunk that is not altered spell just that chunk."""
        pipeline = self._engine.definition.pipeline
        splits = [step for step in self._steps if isinstance(step, splitting.Split)]
        removes = any(step.get("behavior") == "Removed" for step in pipeline.pre_tokenizers)
        if pipeline.pattern is None:  # Else that step says whether tiktoken can drop anything.
            removes = any(split.behavior == "Removed" for split in splits)
        return splits == self._steps and not removes and not self._normalizer.adds_prefix

    def expect(self, points: Array) -> None:
        """Try whichever of these characters are new."""
        if not self._known[points].all():
            with self._lock:
                self._learn(points)

    def split(self, chunks: Chunks) -> Split:
        self.expect(chunks.characters)
        return self._split(chunks)

    def _split(self, chunks: Chunks) -> Split:
        declined, altered = np.zeros((2, len(chunks)), np.bool_)
        spans = Spans.of(chunks.texts)
        if chunks.continues and not self._engine.definition.chunk_prefix:
            spans = spans._replace(starts=spans.starts + 1)
        if self._early:
            spans = self._early(spans, declined)
            altered[
                np.searchsorted(spans.offsets, np.flatnonzero(spans.starts < 0), "right") - 1
            ] = True
        spans = self._normalizer(spans, chunks.characters, declined, altered)
        if self._late:
            self._late(spans, declined)
        for step in self._steps:
            spans = step(spans)
        return Split(spans, declined, altered)

    def _learn(self, points: Array) -> None:
        wanted = np.append(points, list(map(ord, _TRIAL_CHARS)))
        tried = new = np.unique(wanted[~self._known[wanted]])
        for first, stop in _SETTLED:
            tried = tried[(tried < first) | (tried >= stop)]
        if len(new):
            self._normalizer.learn(new)
        if len(tried):
            chars = from_code_points(tried)
            trials = Chunks.of(trial.format(char) for char in chars for trial in _TRIALS)
            spans, declined, _ = self._split(trials)
            ours = as_pretokens(spans)
            agrees = declined | self._engine.splits_as(trials, ours, self._specials)
            self._normalizer.decline(tried[~agrees.reshape(len(tried), -1).all(axis=1)])
        self._known[new] = True


def as_pretokens(spans: Spans) -> Pretokens:
    """The same in the form that the library's pre-tokenizer gives. An added token has no text."""
    is_added = spans.starts < 0
    starts, stops = (np.where(is_added, 0, ends) for ends in (spans.starts, spans.stops))
    return Pretokens(Ragged.of_spans(spans.data, starts, stops), spans.offsets, is_added)
