"""`tokwright.train`."""

from concurrent.futures import Executor
from pathlib import Path
from typing import Literal, Unpack

from tokwright.commands.corpus_options import (
    CorpusOptions,
    CorpusSpec,
    UnitName,
    check_corpus_options,
)
from tokwright.commands.options import Strings, StrPath, list_strings
from tokwright.commands.train import training as edit
from tokwright.commands.train import view as present
from tokwright.commands.train.result import Training
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials


def train(
    corpus: CorpusSpec | None = None,
    *,
    output: StrPath,
    vocab_size: int,
    objective: Literal["compression", "fair"] | None = None,
    dev: CorpusSpec | None = None,
    pattern: str = "o200k",
    special: Strings = (),
    unit: UnitName = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Training:
    """A new byte-level BPE, compact or fair.

    Args:
        output: The folder for tokenizer.json and its config.
        vocab_size: The number of ids, with the 256 bytes and the special tokens.
        objective: compression is classic BPE; fair always serves the costliest group. Default:
            fair if there are several groups.
        dev: Parallel text that fair judges the groups on, labelled like `corpus`.
        pattern: The split pattern: a regex, or a name such as gpt2. The default keeps marks.
        special: A special token.

    Examples:
        Two ids beyond the bytes are enough to learn "low".

        >>> texts = {"en": ["low", "lower", "lowest"]}
        >>> result = tokwright.train(texts, vocab_size=258, output="mine")
        >>> [piece.text for piece in tokwright.load("mine").pieces("slow")]
        ['s', 'low']
    """
    check_corpus_options(options, corpus, dev)
    tokens = tuple(list_strings("special token", special))
    parallel: CorpusOptions = options | {"parallel": True}
    warm_up()
    data = edit.train(
        Corpus(corpus, **options),
        None if dev is None else Corpus(dev, **parallel),
        Path(output).expanduser(),
        edit.Recipe(vocab_size, objective, pattern, tokens, specials),
        Unit.of(unit, unit_pattern),
        Workers(jobs, executor, progress),
    )
    return Training.of(data, present.view)
