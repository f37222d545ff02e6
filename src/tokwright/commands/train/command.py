"""`tokwright.train`."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np

from tokwright.build.carried import TOKENIZER, Carried
from tokwright.build.costs import check_labels, compared_groups, needed_units
from tokwright.build.draft import Draft
from tokwright.build.folder import folder_of
from tokwright.build.output import OutputFolder
from tokwright.commands.corpus_options import (
    CorpusOptions,
    CorpusSpec,
    UnitName,
    check_corpus_options,
)
from tokwright.commands.options import Strings, StrPath, list_strings
from tokwright.commands.signature import signature
from tokwright.commands.train import view as present
from tokwright.commands.train.recipe import (
    Recipe,
    check_recipe,
    definition_of,
    group_rows,
    serve_the_costliest,
    side_by_side,
)
from tokwright.commands.train.result import Training
from tokwright.core.errors import blame
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import warm_up
from tokwright.corpus.pretokens import GroupCounts, count_pretokens
from tokwright.corpus.units import TextCounts, Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials, tokenizer_of
from tokwright.tokenizer.loading import load
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.patterns import resolve


def train(
    corpus: CorpusSpec | None = None,
    *,
    output: StrPath,
    vocab_size: int,
    objective: Literal["compression", "fair"] | None = None,
    dev: CorpusSpec | None = None,
    pattern: str = "o200k",
    special: Strings = (),
    force: bool = False,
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
    as_parallel: CorpusOptions = options | {"parallel": True}
    warm_up()
    corpus, dev = Corpus(corpus, **options), None if dev is None else Corpus(dev, **as_parallel)
    tokens = tuple(list_strings("special token", special))
    recipe = Recipe(vocab_size, objective, pattern, tokens, specials)
    target, cost_unit = OutputFolder(output, corpus.files, force=force), Unit.of(unit, unit_pattern)
    workers = Workers(jobs, executor, progress)
    check_recipe(recipe)
    names = Carried().names
    target.check(names)

    with blame("--pattern"):
        recipe = replace(recipe, pattern=resolve(recipe.pattern))
        untrained = definition_of(recipe, list(ALPHABET), [])
        splitter = tokenizer_of(untrained, "untrained")
        splitter.engine.build()
    cut = splitter.cut(specials)
    # Counting the units takes a while, and only a fair run without a dev set needs them.
    one_group = len(corpus.files) == 1 and corpus.total_bytes and not corpus.reading.group_field
    by_units = recipe.objective == "fair" or not (recipe.objective or one_group)
    counted = cost_unit if by_units and dev is None else None
    # The dev set is small, so a fault in it shows before the long read.
    texts = {split: x for split, x in (("dev", dev), ("corpus", corpus)) if x is not None}
    counts = {
        split: count_pretokens(text, splitter.pretokenizer, cut, specials, workers, counted)
        for split, text in texts.items()
    }
    groups, judge = compared_groups(corpus), next(iter(texts))
    if dev is not None:
        check_labels("--dev", dev.groups, groups)
    objective = objective or ("fair" if groups[1:] else "compression")
    units = {
        group: needed_units(texts[judge], group, counts[judge].groups[group].text, cost_unit)
        for group in (groups if objective == "fair" or dev else ())
    }

    if objective == "fair":
        draft = Draft(untrained, *side_by_side([counts[x] for x in reversed(texts)], groups))
        serve_the_costliest(draft, np.array(list(units.values())), recipe.vocab_size)
    else:
        total = counts["corpus"].total()
        pooled = GroupCounts(np.arange(len(total)), total, 0, TextCounts())
        draft = Draft(untrained, counts["corpus"].texts, [pooled])
        while draft.size < recipe.vocab_size and draft.extend(0) is not None:
            pass
    trained = definition_of(recipe, draft.spellings, draft.merges(draft.alive()))
    notes = corpus.notes()
    if draft.size < recipe.vocab_size:
        notes.append(f"The corpus has nothing more to merge beyond {draft.size:,} tokens.")
    del draft

    target.write(folder_of(trained).files)
    saved = load((target.path / TOKENIZER).absolute(), name=str(target.path))
    data = {
        "signature": signature(
            [saved],
            **corpus.conventions(),
            **vars(replace(recipe, objective=objective)),
            unit=cost_unit.name,
            unit_pattern=cost_unit.pattern,
        ),
        "rows": [
            row
            for split in reversed(texts)
            for row in group_rows(
                split, counts[split], units if split == judge else {}, saved, workers
            )
        ],
        "cost_unit": "documents" if texts[judge].parallel else cost_unit.name,
        "vocab_size": saved.vocabulary.size,
        "files": [str(target.path / name) for name in names],
        "notes": notes,
    }
    return Training.of(data, present.view)
