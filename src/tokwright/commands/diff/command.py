"""`tokwright.diff`."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Literal, Unpack

from tokwright.commands.corpus_options import (
    CorpusSpec,
    ReadingOptions,
    open_corpus_if_given,
)
from tokwright.commands.diff import view as present
from tokwright.commands.diff.differences import (
    Pass,
    commonest_differences,
    first_difference,
    shares,
    specials_to_parse,
    tally_texts,
    verdict,
)
from tokwright.commands.diff.inputs import in_context, provoking
from tokwright.commands.diff.pair import Pair
from tokwright.commands.diff.result import Diff
from tokwright.commands.diff.tally import COUNTS, DiffTally, tally
from tokwright.commands.options import Strings, TokenizerSpec
from tokwright.commands.show.command import list_texts
from tokwright.commands.signature import signature
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError, one_of
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import shared_cuts, warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import SPECIALS, Specials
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
    corpus = open_corpus_if_given(corpus, options)
    workers = Workers(jobs, executor, progress)
    one_of("--by", by, ("ids", "pieces"))
    one_of("--specials", specials or "text", SPECIALS)
    if top < 1:
        raise TokwrightError("--top must be at least 1")

    if corpus is not None or not texts:
        warm_up()
    a, b = load_all([a, b], pattern, distinct=False)
    pair = Pair.of(a, b, by, "parse" if specials == "parse" else "text")
    overlap = pair.overlap()
    built_in = not texts and corpus is None
    main = Pass(pair, DiffTally())
    passes, notes = [main], []
    if texts:
        main.tally.add(tally_texts(pair, texts), len(texts))
    if corpus is not None:
        cuts = shared_cuts([side.cut(pair.specials) for side in pair.sides])
        cut = None if None in cuts else next(iter(cuts))
        main.tally.add(tally(pair, corpus, cut, workers, top), len(texts) + top)
        notes += corpus.notes()
    if built_in:
        for inputs in (Corpus(), Corpus(provoking(a, b))):
            main.tally.add(tally(pair, inputs, None, workers, top), top)
        if specials is None and (tokens := specials_to_parse(pair, overlap, notes)):
            parsing = replace(pair, specials="parse")
            inputs = Corpus({"provoke:specials-parsed": in_context(tokens)})
            passes.append(Pass(parsing, tally(parsing, inputs, None, workers, top)))

    groups: list[Row] = [
        {"group": group, "specials": p.pair.specials} | shares(counts.tolist(), by)
        for p in passes
        for group, counts in p.tally.groups.items()
    ]
    total = shares([sum(group[key] for group in groups) for key in COUNTS], by)
    firsts = [(p.pair, first) for p in passes for first in p.tally.firsts]
    conventions = corpus.conventions() if corpus else {"built_in_sample": built_in}
    data = {
        "signature": signature(
            pair.sides,
            **conventions,
            by=by,
            specials=specials or ("text and parse" if built_in else "text"),
        ),
        "same": not total["differing"],
        "verdict": verdict(total, by),
        "summary": total,
        "rows": [first_difference(*first) for first in firsts[: len(texts) + top]],
        "differences": commonest_differences(passes, top) if total["differing"] else [],
        "groups": groups,
        "vocabulary": overlap,
        "notes": notes,
    }
    return Diff.of(data, present.view)
