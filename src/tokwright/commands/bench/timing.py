"""How fast each tokenizer's own library loads, encodes and decodes.

The contenders take turns on the same texts, and no engine is given any text twice.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np

from tokwright.commands.bench.fresh import FreshText
from tokwright.core.errors import blame
from tokwright.core.ragged import Array
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.documents import Documents
from tokwright.corpus.workers import cores
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.base import Calls, Engine
from tokwright.tokenizer.engines.choose import engine_for
from tokwright.tokenizer.loading import load

# Each kind of text: what it is made of, and its size in bytes.
TEXTS = {
    "short": ("english", 64),
    "medium": ("english", 1024),
    "long": ("english", 16384),
    "hindi": ("hindi", 1024),
    "code": ("code", 1024),
    "mixed": ("mixed", 1024),
}
BATCH_KINDS = ("english", "hindi", "code", "mixed")
BATCH_TEXT_BYTES = 2048
MAX_SAMPLES = 1000
CORPUS_BYTES = 32 << 20
WARM_UP = 3
_BATCHES = 5


def make_batches(fresh: FreshText, size: int) -> list[list[str]]:
    kinds = BATCH_KINDS * size
    return [[fresh.take(kind, BATCH_TEXT_BYTES) for kind in kinds] for _ in range(_BATCHES)]


def read_batches(corpus: Corpus) -> list[list[str]]:
    """Distinct documents from every group, thinned evenly to about CORPUS_BYTES."""
    documents: list[str] = []
    sizes, stride, read = np.empty(0, np.int64), 1, 0
    for block in (block for shard in corpus.shards() for block in shard.blocks):
        strings = Documents(block.data, block.starts, block.stops)
        kept = strings.take(np.arange(-read % stride, len(strings), stride))
        read += len(strings)
        documents += kept.strings()
        sizes = np.append(sizes, kept.stops - kept.starts)
        while len(documents) > 1 and sizes.sum() > CORPUS_BYTES:
            documents, sizes, stride = documents[::2], sizes[::2], 2 * stride
    distinct = list(dict.fromkeys(documents))
    return [distinct[i::_BATCHES] for i in range(min(_BATCHES, len(distinct)))]


def load_again(tokenizer: Tokenizer) -> tuple[Calls, dict[str, Any]]:
    """A new engine has met no text, and its imports are already paid for."""
    path = tokenizer.path
    from_file = path is not None and (path.is_file() or path.is_dir())
    start = perf_counter()
    if path is not None and from_file:
        engine = load(path, pattern=tokenizer.origin.pattern).engine
    else:
        engine = engine_for(tokenizer.definition)
    calls = calls_of(engine)
    seconds = perf_counter() - start
    return calls, {"load_seconds": seconds, "load_from": "file" if from_file else "memory"}


def calls_of(engine: Engine) -> Calls:
    """Past our own adapters, whose overhead differs from one engine to the next."""
    return engine.calls(cores())


@contextmanager
def _no_collection() -> Iterator[None]:
    """A collection would be charged to whichever contender happened to trigger it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _take_turns(
    contenders: dict[str, Calls], inputs: Sequence[Any], time: Callable[[Calls, Any], Any]
) -> list[Array]:
    """For each contender, a row of `time`'s figures per input. Who goes first rotates."""
    names = list(contenders)
    figures: dict[str, list[Any]] = {name: [] for name in names}
    with _no_collection():
        for turn, item in enumerate(inputs):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                with blame(f"{name} could not encode the text"):
                    figures[name].append(time(contenders[name], item))
    return list(map(np.array, figures.values()))


def latencies(contenders: dict[str, Calls], kind: str, texts: list[str]) -> list[dict[str, Any]]:
    def time(calls: Calls, text: str) -> tuple[float, float, int]:
        encode, decode = calls.encode, calls.decode
        start = perf_counter()
        ids = encode(text)
        middle = perf_counter()
        decode(ids)
        return middle - start, perf_counter() - middle, len(ids)

    rows = []
    for name, figures in zip(contenders, _take_turns(contenders, texts, time), strict=True):
        timed = figures[WARM_UP:]
        median, p95 = np.percentile(1e6 * timed[:, :2], [50, 95], axis=0).round(2).tolist()
        rows.append(
            {
                "tokenizer": name,
                "text": kind,
                "samples": len(timed),
                "bytes": len("".join(texts[WARM_UP:]).encode()) / len(timed),
                "tokens": float(timed[:, 2].mean()),
                "encode_median_us": median[0],
                "encode_p95_us": p95[0],
                "decode_median_us": median[1],
                "decode_p95_us": p95[1],
            }
        )
    return rows


def throughputs(contenders: dict[str, Calls], batches: list[list[str]]) -> list[dict[str, Any]]:
    def time(calls: Calls, texts: list[str]) -> tuple[float, int]:
        start = perf_counter()
        ids = calls.encode_batch(texts)
        return perf_counter() - start, sum(map(len, ids))

    size = sum(len(text.encode()) for batch in batches for text in batch)
    totals = [figures.sum(axis=0).tolist() for figures in _take_turns(contenders, batches, time)]
    return [
        {
            "batch_texts": sum(map(len, batches)),
            "batch_bytes": size,
            "batch_tokens": int(tokens),
            "batch_seconds": seconds,
            "bytes_per_second": size / seconds,
            "tokens_per_second": tokens / seconds,
        }
        for seconds, tokens in totals
    ]
