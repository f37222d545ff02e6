import tokwright
from tokwright.cli import options
from tokwright.cli.output import emit


def audit(
    *tokenizers: options.Tokenizers,
    strict: bool = False,
    source: options.CorpusFlags = options.DEFAULT_CORPUS,
    pattern: options.Pattern = None,
    format: options.Format = "table",
    work: options.WorkFlags = options.DEFAULT_WORK,
) -> int:
    """What is in this vocabulary, and what is wrong with it?

    Round trips are tried on unusual inputs, and on --corpus or else the built-in sample.

    Args:
        strict: Exit with status 1 if there is a serious finding.
    """
    with work.keywords("Auditing") as running:
        result = tokwright.audit(tokenizers, pattern=pattern, **source.keywords(), **running)
    emit(result, format)
    return int(strict and not result.passed)
