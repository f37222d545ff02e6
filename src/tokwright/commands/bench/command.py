"""`tokwright.bench`."""

import platform
from typing import Unpack

from tokwright.commands.bench import view as present
from tokwright.commands.bench.fresh import NEW_WORDS, FreshText
from tokwright.commands.bench.result import Bench
from tokwright.commands.bench.timing import (
    BATCH_KINDS,
    BATCH_TEXT_BYTES,
    MAX_SAMPLES,
    TEXTS,
    WARM_UP,
    latencies,
    load_again,
    make_batches,
    read_batches,
    throughputs,
)
from tokwright.commands.corpus_options import (
    CorpusSpec,
    ReadingOptions,
    open_corpus_if_given,
)
from tokwright.commands.options import Tokenizers
from tokwright.commands.signature import signature
from tokwright.core.errors import TokwrightError
from tokwright.corpus.workers import Progress, cores
from tokwright.tokenizer.loading import load_all


def bench(
    tokenizers: Tokenizers,
    corpus: CorpusSpec | None = None,
    *,
    quick: bool = False,
    samples: int | None = None,
    pattern: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Bench:
    """How fast does each load, encode and decode?

    With `corpus`, batch throughput is measured on it instead of on generated text.

    Args:
        quick: Fewer samples and smaller batches.
        samples: How many texts of each kind to time. Default: 100, or 20 with `quick`.
        seed: The seed of the generated text.

    Returns:
        `rows` of latencies by tokenizer and text, and a `summary` of load time and throughput.

    Examples:
        >>> result = tokwright.bench("gpt2", quick=True, samples=3)
        >>> [row["text"] for row in result.rows]
        ['short', 'medium', 'long', 'hindi', 'code', 'mixed']
    """
    corpus = open_corpus_if_given(corpus, options)
    samples = (20 if quick else 100) if samples is None else samples
    if not 1 <= samples <= MAX_SAMPLES:
        raise TokwrightError(f"--samples must be between 1 and {MAX_SAMPLES:,}")
    loaded = load_all(tokenizers, pattern)
    fresh, names = FreshText(seed), [tokenizer.name for tokenizer in loaded]
    batches = read_batches(corpus) if corpus else make_batches(fresh, 16 if quick else 128)
    loads = [load_again(tokenizer) for tokenizer in loaded]
    contenders = {name: calls for name, (calls, _) in zip(names, loads, strict=True)}

    rows = []
    for step, (text, (kind, size)) in enumerate(TEXTS.items()):
        if progress:
            progress(step, len(TEXTS) + 1)
        texts = [fresh.take(kind, size) for _ in range(WARM_UP + samples)]
        rows += latencies(contenders, text, texts)
    for calls in contenders.values():  # start each library's threads
        calls.encode_batch([fresh.take(kind, 2 * BATCH_TEXT_BYTES) for kind in BATCH_KINDS])
    summary = [
        {"tokenizer": t.name, "engine": t.engine.library, "threads": calls.threads}
        | load_time
        | rates
        for t, (calls, load_time), rates in zip(
            loaded, loads, throughputs(contenders, batches), strict=True
        )
    ]

    conventions = {
        "samples": samples,
        "seed": seed,
        "new_words": NEW_WORDS,
        "batch_text": "corpus" if corpus else "generated",
        "cores": cores(),
        "machine": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
    data = {
        "signature": signature(loaded, **conventions),
        "rows": sorted(rows, key=lambda row: names.index(row["tokenizer"])),
        "summary": summary,
        "notes": [],
    }
    return Bench.of(data, present.view)
