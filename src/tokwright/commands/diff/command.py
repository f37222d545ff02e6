"""`tokwright.diff`."""

from concurrent.futures import Executor
from typing import Literal, Unpack

from tokwright.commands.corpus_options import CorpusSpec, ReadingOptions, open_corpus
from tokwright.commands.diff import measure
from tokwright.commands.diff import view as present
from tokwright.commands.diff.result import Diff
from tokwright.commands.options import Strings, TokenizerSpec
from tokwright.commands.show.command import list_texts
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials
from tokwright.tokenizer.loading import load_all


def diff(
    a: TokenizerSpec,
    b: TokenizerSpec,
    corpus: CorpusSpec | None = None,
    *,
    text: Strings | None = None,
    by: Literal["ids", "pieces"] = "ids",
    specials: Specials | None = None,
    pattern: str | None = None,
    top: int = 10,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Diff:
    """Do these two agree, and where first not?

    Without `text` or `corpus`, the inputs are the built-in sample and texts made from the two
    tokenizers to provoke a difference.

    Args:
        a: A Hugging Face id, a tiktoken name, a file or a folder. LABEL=TOK names it.
        b: The other tokenizer.
        text: A text to try.
        by: What must agree: the ids, or only the pieces' bytes.
        specials: Whether a special token's string is ordinary text or becomes its id.
            Default: text, and both ways in the made texts.
        top: How many differences, and how many of a corpus's texts, to list.

    Returns:
        The differences. `same` answers for `by`.

    Examples:
        RoBERTa splits text as GPT-2 does, but numbers the tokens differently.

        >>> tokwright.diff("gpt2", "FacebookAI/roberta-base", text="Hello").same
        False
        >>> tokwright.diff("gpt2", "FacebookAI/roberta-base", text="Hello", by="pieces").same
        True
    """
    texts = [] if text is None else list_texts(text)
    documents, workers = open_corpus(corpus, options), Workers(jobs, executor, progress)
    if corpus is not None or not texts:
        warm_up()
    first, second = load_all([a, b], pattern, distinct=False)
    data = measure.diff(
        first,
        second,
        texts=texts,
        corpus=None if corpus is None else documents,
        by=by,
        specials=specials,
        workers=workers,
        top=top,
    )
    return Diff.of(data, present.view)
