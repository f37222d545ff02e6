"""`tokwright.convert`."""

import os
from concurrent.futures import Executor
from typing import Any, Literal, Unpack

from tokwright.commands.convert import conversion as edit
from tokwright.commands.convert import view as present
from tokwright.commands.result import Result
from tokwright.corpus.corpus import Corpus, CorpusOptions
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.loading import load_all


def convert(
    tokenizer: Any,
    to: Literal["hf", "tiktoken"],
    output: str | os.PathLike[str],
    *,
    corpus: Any = None,
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Result:
    """Write the tokenizer as a tokenizer.json (`hf`) or as tiktoken ranks, once it is verified.

    `tokenizer` is anything that `load` takes, and `output` is a file or a folder. `corpus` is
    checked on top of the built-in inputs. If the format cannot express the tokenizer, this raises
    `TokwrightError` and writes nothing.
    """
    texts = None if corpus is None else Corpus(corpus, **options)
    [source] = load_all([tokenizer], pattern)
    data = edit.convert(source, to, os.fspath(output), texts, Workers(jobs, executor, progress))
    return Result.of(data, present.view)
