"""Whether a command counts with the tokenizers' own libraries or with our kernels."""

import threading
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from tokwright.core.errors import one_of
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.workers import Workers, cores
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.loading import load_all

CounterName = Literal["auto", "kernels", "library"]
# The library counts less than this sooner than a first run could compile the kernels.
LEAST_KERNEL_BYTES = 1 << 20


def with_counter(workers: Workers, counter: CounterName, text: Corpus | int) -> Workers:
    """The workers for this corpus, or for text of this many bytes."""
    one_of("--counter", counter, ("auto", "kernels", "library"))
    if counter != "auto":
        return replace(workers, kernels=counter == "kernels")
    if isinstance(text, int):
        return replace(workers, kernels=text >= LEAST_KERNEL_BYTES)
    return replace(workers, kernels=text.has_at_least(LEAST_KERNEL_BYTES, workers.jobs or cores()))


def load_for_counting(specs: object, pattern: str | None, workers: Workers) -> list[Tokenizer]:
    """On kernels, a library is given a tokenizer only if it turns out to be needed."""
    loaded = list(map(workers.counting, load_all(specs, pattern, build=not workers.kernels)))
    if workers.kernels:
        threading.Thread(target=_build_tables, args=(loaded,)).start()
    return loaded


def _build_tables(tokenizers: list[Tokenizer]) -> None:
    """This goes on while the first shards are read and cut."""
    for tokenizer in tokenizers:
        with suppress(Exception):  # The count will meet the same fault, and report it.
            tokenizer.encoder.uses_kernels("text")
