"""The characters of a corpus, and all that the model can be given for a text written in them."""

import unicodedata
from functools import partial

import numpy as np

from tokwright.core.ragged import Array, Ragged
from tokwright.core.unicode import (
    CODE_POINTS,
    code_points,
    decode,
    decompositions,
    from_code_points,
)
from tokwright.corpus.corpus import Corpus, Shard
from tokwright.corpus.lexicon import lexicons
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.encode.cuts import Cut, known_charsmap
from tokwright.tokenizer.engines.chunks import Chunks

# A corpus that is read line by line shows no line end, though its users' texts will have them.
_WHITESPACE = " \t\n\r"


def corpus_characters(tokenizer: Tokenizer, corpus: Corpus, workers: Workers) -> Array:
    """For each code point, whether the corpus has it."""
    # Rules of a user's own may turn several characters into any other, so watch what they do.
    own_rules = any(
        step["type"] == "Precompiled" and known_charsmap(step) is None
        for step in tokenizer.pipeline.normalizers
    )
    table = np.zeros(CODE_POINTS, np.bool_)
    for points in workers.map(partial(_in_shard, tokenizer if own_rules else None), corpus):
        table[points] = True
    return table


def _in_shard(normalizing: Tokenizer | None, shard: Shard) -> Array:
    table = np.zeros(CODE_POINTS, np.bool_)
    for _, lexicon in lexicons(shard, None if normalizing else Cut()):
        for batch in lexicon.batches():
            table[decode(batch.chunks.texts).values] = True
            if normalizing:
                table[decode(normalizing.engine.normalize(batch.chunks)).values] = True
    return np.flatnonzero(table)


def as_the_model_sees(tokenizer: Tokenizer, characters: Array, templates: list[str]) -> Array:
    """The characters, with all that a chat template or the pipeline can add to them."""
    pipeline, table = tokenizer.pipeline, characters.copy()
    inserted = [step.get("content") or step.get("prepend") or "" for step in pipeline.normalizers]
    inserted += [step.get("replacement", "") for step in pipeline.pre_tokenizers]
    table[code_points("".join([_WHITESPACE, *inserted, *templates]))] = True
    seen = np.zeros_like(table)
    # What one step makes of a character, a later step may join to another.
    while pipeline.normalizers and (table & ~seen).any():
        fresh, seen = from_code_points(np.flatnonzero(table & ~seen)), table.copy()
        # A letter's lower case can depend on whether it ends a word, as with Greek sigma.
        probes = Chunks.of([*fresh, *(char + char for char in fresh)])
        table[decode(tokenizer.engine.normalize(probes)).values] = True
        if pipeline.has("NFC", "NFKC", "Precompiled"):
            table |= _compositions(table)
    return table


def _compositions(table: Array) -> Array:
    """What composing can make of these characters in any order, such as é of e and an accent."""
    parts = decompositions()
    follows = np.ones(len(parts.values), np.bool_)
    follows[parts.offsets[:-1]] = False
    joins, present, loose = np.zeros((3, CODE_POINTS), np.bool_)
    joins[parts.values[follows]] = True
    for char in from_code_points(np.flatnonzero(table)):
        points = code_points(unicodedata.normalize("NFKD", char))
        present[points] = True
        # A mark can join another letter only if some character begins with a mark.
        if joins[points[0]]:
            loose[points] = True
    if not loose.any():
        return loose
    complete = Ragged(~present[parts.values], parts.offsets).sums() == 0
    takes_a_loose_mark = Ragged(follows & loose[parts.values], parts.offsets).sums() > 0
    # A loose mark can also push out one that a letter had, which then stands alone.
    return (complete & takes_a_loose_mark) | (present & joins)
