"""Mending the counts of a tokenizer whose rounding depends on all the text before a word.

SentencePiece's Unigram is cut into chunks like any other, and each chunk says how long a document
may be for its ids to hold there. The few documents that are longer than that are encoded whole.
"""

import numpy as np

from tokwright.core.ragged import Array, Ragged
from tokwright.corpus.lexicon import Lexicon
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks


def mend(
    tokenizer: Tokenizer,
    lexicon: Lexicon,
    safe_lengths: Array,
    specials: str,
    tokens: Array,
    histogram: Array,
) -> None:
    """Correct `tokens`, which is by string, and the histogram of ids."""
    doubtful = np.flatnonzero(lexicon.least_per_string(safe_lengths) <= tokens)
    if not len(doubtful):
        return
    strings = lexicon.strings(doubtful)
    for batch in Lexicon([strings], lexicon.cut).batches():
        ids = tokenizer.encode_chunks(batch.chunks, specials)
        np.subtract.at(histogram, ids.values, np.repeat(batch.counts, ids.lengths))
    whole = Chunks(Ragged.of_spans(strings.data, strings.starts, strings.stops))
    ids = tokenizer.engine.encode_chunks(whole, specials)
    histogram += np.bincount(ids.values, minlength=len(histogram))
    tokens[doubtful] = ids.lengths
