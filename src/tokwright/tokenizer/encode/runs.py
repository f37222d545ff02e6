"""Encoding words in runs, as in a sentence: a separator costs an engine a third of a word."""

import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.encode.cuts import DROPS_WHITESPACE
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.definition import Definition


def word_starts(definition: Definition, specials: str) -> Array | None:
    """For each id, whether it begins with a space. None unless every word's first token does."""
    model, pipeline, vocabulary = definition.model, definition.pipeline, definition.vocabulary
    if model.kind != "BPE" or model.prefix:
        return None
    removes = any(step.get("behavior") == "Removed" for step in pipeline.pre_tokenizers)
    if removes or pipeline.has(*DROPS_WHITESPACE) or definition.word_prefix is not None:
        return None
    rewrites = any(step["type"] != "NFC" for step in pipeline.normalizers)
    for token in pipeline.matched_tokens(specials):
        takes_one_space = token.content.startswith(" ") and not token.content.startswith("  ")
        if takes_one_space or token.lstrip or (token.normalized and rewrites):
            return None
    starts = vocabulary.packed.starts_with_space()
    lone_spaces = np.flatnonzero(starts & (vocabulary.packed.lengths == 1)).tolist()
    return starts if set(lone_spaces) - vocabulary.byte_fallback - set(vocabulary.added) else None


def encode_in_runs(engine: Engine, chunks: Chunks, specials: str, starts: Array) -> Ragged:
    """Each word has at least one of `starts`. So if a run has no more, they show where to part."""
    runs, firsts = chunks.runs
    ids = engine.encode_chunks(runs, specials)
    offsets = _part(ids.values, ids.offsets, firsts, starts)
    return Ragged(ids.values, offsets) if len(offsets) else engine.encode_chunks(chunks, specials)


@kernel
def _part(ids: Array, run_offsets: Array, firsts: Array, starts: Array) -> Array:
    """The offsets of each chunk's ids; none if some run has the wrong number of starts."""
    offsets = np.empty(firsts[-1] + len(ids) + 1, np.int64)
    for run in range(len(firsts) - 1):
        row = firsts[run]
        offsets[row] = run_offsets[run]
        if firsts[run + 1] > row + 1:
            for at in range(run_offsets[run], run_offsets[run + 1]):
                offsets[row] = at  # without a branch, which would mispredict
                row += starts[ids[at]]
            if row != firsts[run + 1]:
                return offsets[:0]
    offsets[firsts[-1]] = len(ids)
    return offsets[: firsts[-1] + 1].copy()
