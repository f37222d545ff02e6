"""`tokwright.bench`."""

from typing import Unpack

from tokwright.commands.bench import measure
from tokwright.commands.bench import view as present
from tokwright.commands.bench.result import Bench
from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, check_corpus_options
from tokwright.commands.options import Tokenizers
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.workers import Progress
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
    check_corpus_options(options, corpus)
    text = None if corpus is None else Corpus(corpus, **options)
    data = measure.bench(
        load_all(tokenizers, pattern),
        quick=quick,
        samples=samples,
        corpus=text,
        pattern=pattern,
        seed=seed,
        progress=progress,
    )
    return Bench.of(data, present.view)
