"""`tokwright.diff`."""

from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, Unpack

from tokwright.commands.corpus_options import (
    CorpusSpec,
    ReadingOptions,
    open_corpus_if_given,
)
from tokwright.commands.diff import view as present
from tokwright.commands.diff.checks import check_all
from tokwright.commands.diff.differences import (
    commonest_differences,
    first_difference,
    shares,
    verdict,
)
from tokwright.commands.diff.pair import Pair
from tokwright.commands.diff.passes import Run
from tokwright.commands.diff.ports import ProgramPort, open_sides
from tokwright.commands.diff.result import Diff
from tokwright.commands.diff.tally import COUNTS
from tokwright.commands.diff.vectors import saving_vectors
from tokwright.commands.options import Strings, StrPath, TokenizerOrPort
from tokwright.commands.show.command import list_texts
from tokwright.commands.signature import signature
from tokwright.core.data import Json, Row
from tokwright.core.errors import TokwrightError, one_of
from tokwright.core.unicode import well_formed
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import SPECIALS, Specials


def diff(
    a: TokenizerOrPort,
    b: TokenizerOrPort,
    corpus: CorpusSpec | None = None,
    *,
    text: Strings | None = None,
    by: Literal["ids", "pieces"] = "ids",
    specials: Specials | None = None,
    pattern: str | None = None,
    top: int = 10,
    save_vectors: StrPath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Diff:
    """Do these two agree, and where first not?

    Without `text` or `corpus`, the inputs are the built-in sample and texts made from the two
    tokenizers to provoke a difference. BOS and EOS, decoding, the named special tokens and the
    chat template are compared too, where both sides state them.

    Args:
        a: A Hugging Face id, a tiktoken name, a file or a folder. LABEL=TOK names it.
        b: The other tokenizer. Either side may be 'cmd:PROGRAM ARGS', a program that answers each
            line {"text": …, "specials": "text" or "parse"} with a line that is a JSON list of ids.
        text: A text to try.
        by: What must agree: the ids and all beside them, or only the pieces' bytes.
        specials: Whether a special token's string is ordinary text or becomes its id.
            Default: text, and both ways in the made texts.
        top: How many differences, and how many of a corpus's texts, to list.
        save_vectors: Write the inputs with A's ids to this file, as JSON lines.
        timeout: How many seconds a program may take for one answer. Default: 20.

    Returns:
        The differences. `same` answers for `by`.

    Examples:
        RoBERTa splits text as GPT-2 does, but numbers the tokens differently.

        >>> tokwright.diff("gpt2", "FacebookAI/roberta-base", text="Hello").same
        False
        >>> tokwright.diff("gpt2", "FacebookAI/roberta-base", text="Hello", by="pieces").same
        True

        A side may be a function from text to ids.

        >>> gpt2 = tokwright.load("gpt2")
        >>> result = tokwright.diff(gpt2, lambda text: gpt2.encode(text.strip()), text="Hi there ")
        >>> result.differences[0]["text"]
        ' '
    """
    texts = [] if text is None else list(map(well_formed, list_texts(text)))
    corpus = open_corpus_if_given(corpus, options)
    workers = Workers(jobs, executor, progress)
    one_of("--by", by, ("ids", "pieces"))
    one_of("--specials", specials or "text", SPECIALS)
    if top < 1:
        raise TokwrightError("--top must be at least 1")
    if corpus is not None or not texts:
        warm_up()

    with ExitStack() as outer, open_sides([a, b], pattern, timeout) as (side_a, side_b):
        pair = Pair.of(side_a, side_b, by, specials or "text")
        if pair.ports and by == "pieces":
            raise TokwrightError(f"{pair.ports[0].name} gives ids and no pieces", "drop --by")
        if executor and (pair.ports or save_vectors is not None):
            raise TokwrightError(
                "a program, a function and --save-vectors work on this machine", "drop --cluster"
            )
        vectors = None
        if save_vectors is not None:
            # It is the last to close, so a program that fails at its very end leaves no file.
            vectors = outer.enter_context(saving_vectors(save_vectors, _inputs(pair, corpus)))
        data = _compare(Run(pair, workers, top, vectors), texts, corpus, specials)
    return Diff.of(data, present.view)


def _compare(run: Run, texts: list[str], corpus: Corpus | None, specials: Specials | None) -> Json:
    pair, by = run.pair, run.pair.by
    overlap = pair.overlap()
    built_in = not texts and corpus is None
    if built_in:
        passes, notes = run.on_made_inputs(overlap, both_ways=specials is None)
    else:
        passes, notes = [run.on_given(texts, corpus)], corpus.notes() if corpus else []

    groups: list[Row] = [
        {"group": group, "specials": p.pair.specials} | shares(counts.tolist(), by)
        for p in passes
        for group, counts in p.tally.groups.items()
    ]
    total = shares([sum(group[key] for group in groups) for key in COUNTS], by)
    firsts = [(p.pair, first) for p in passes for first in p.tally.firsts]
    checks = check_all(pair, texts)
    checks_fail = by == "ids" and any(check["status"] == "different" for check in checks)
    settings = corpus.conventions() if corpus else {"built_in_sample": built_in}
    settings |= {"by": by, "specials": specials or ("text and parse" if built_in else "text")}
    return {
        "signature": signature([], **settings)
        | {"tokenizers": [x.signature() for x in pair.sides]},
        "same": not (total["differing"] or checks_fail),
        "verdict": verdict(pair, total, checks_fail),
        "summary": total,
        "rows": [first_difference(*first) for first in firsts[: len(texts) + run.top]],
        "differences": commonest_differences(passes, run.top) if total["differing"] else [],
        "groups": groups,
        "checks": checks,
        "vocabulary": overlap,
        "notes": notes,
    }


def _inputs(pair: Pair, corpus: Corpus | None) -> list[Path]:
    """The files that are read, with any that a program's arguments name."""
    programs = [port for port in pair.ports if isinstance(port, ProgramPort)]
    return [
        *(side.path for side in pair.tokenizers if side.path),
        *(t.path.parent / name for t in pair.tokenizers if t.path for name in t.config.files),
        *(Path(word) for program in programs for word in program.arguments),
        *(corpus.files if corpus else ()),
    ]
