import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def bench(
    *tokenizers: options.Tokenizers,
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    quick: bool = False,
    samples: int | None = None,
    pattern: options.Pattern = None,
    seed: int = 0,
    format: options.Format = "table",
) -> None:
    """How fast does each load, encode and decode?

    With --corpus, batch throughput is measured on it instead of on generated text.

    Args:
        quick: Fewer samples and smaller batches.
        samples: How many texts of each kind to time. Default: 100, or 20 with --quick.
        seed: The seed of the generated text.
    """
    from tokwright.render.progress import progress_bar

    with progress_bar("Timing") as progress:
        result = tokwright.bench(
            tokenizers,
            quick=quick,
            samples=samples,
            pattern=pattern,
            seed=seed,
            progress=progress,
            **source.keywords(),
        )
    emit(result, format)
