"""`tokwright.convert`."""

import os
from concurrent.futures import Executor
from typing import Literal, Unpack

from tokwright.commands.convert import conversion as edit
from tokwright.commands.convert import view as present
from tokwright.commands.convert.result import Conversion
from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, check_corpus_options
from tokwright.commands.options import StrPath, TokenizerSpec
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.loading import load_all


def convert(
    tokenizer: TokenizerSpec,
    to: Literal["hf", "tiktoken"],
    output: StrPath,
    *,
    corpus: CorpusSpec | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Conversion:
    """The same tokenizer in another format, verified.

    It is diffed against its source, and on any `corpus`, before it is written.

    Args:
        to: hf is a tokenizer.json. tiktoken is ranks, with a .config.json beside them.
        output: The file to write, or a folder to write it in.

    Raises:
        TokwrightError: The format cannot express the tokenizer. Nothing is written then.

    Examples:
        >>> result = tokwright.convert("gpt2", "tiktoken", "gpt2.tiktoken")
        >>> tokwright.load("gpt2.tiktoken").encode("Hello world")
        [15496, 995]
    """
    check_corpus_options(options, corpus)
    texts = None if corpus is None else Corpus(corpus, **options)
    [source] = load_all([tokenizer], pattern)
    data = edit.convert(source, to, os.fspath(output), texts, Workers(jobs, executor, progress))
    return Conversion.of(data, present.view)
