"""`tokwright.equalize`."""

import json
from concurrent.futures import Executor
from pathlib import Path
from typing import Unpack

from tokwright.build.carried import carried_by
from tokwright.build.change import CHANGES, Change
from tokwright.build.costs import Rereadable, check_labels, compared_groups
from tokwright.build.folder import folder_of
from tokwright.build.output import OutputFolder
from tokwright.commands.corpus_options import (
    CorpusOptions,
    CorpusSpec,
    UnitName,
    check_corpus_options,
)
from tokwright.commands.equalize import view as present
from tokwright.commands.equalize.edit import Request, check_request, edit_merges, goal_of
from tokwright.commands.equalize.result import Equalization
from tokwright.commands.equalize.rows import group_row, remarks, summary_row
from tokwright.commands.options import Strings, StrPath, TokenizerSpec, list_strings
from tokwright.commands.signature import signature
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.tally import GroupTally, tally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.loading import load, load_all


def equalize(
    tokenizer: TokenizerSpec,
    corpus: CorpusSpec | None = None,
    *,
    output: StrPath,
    max_vocab: int | None = None,
    max_delete: int | None = None,
    keep: Strings = (),
    exact: bool = False,
    keep_marks: bool = False,
    held_out: CorpusSpec | None = None,
    unit: UnitName = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Equalization:
    """This BPE, made fair by editing its merges.

    The merges that are worth least give way to those that help the costliest group most.

    Args:
        output: The folder for tokenizer.json, its configs and changes.json.
        max_vocab: The most ids to use. Default: the present size.
        max_delete: The most tokens to trade away. Default: 12% of the vocabulary, or any number if
            the corpus uses nearly all of it.
        keep: Hold this group's token count within 0.5%.
        exact: Then close the spread as far as whole numbers allow, raising groups where it must.
        keep_marks: Change a split pattern that cuts words at combining marks.
        held_out: Unseen text to measure on, labelled like `corpus`.

    Examples:
        >>> texts = {"en": ["Good morning"] * 9, "de": ["Guten Morgen"] * 9}
        >>> result = tokwright.equalize("gpt2", texts, parallel=True, output="fair")
        >>> [len(tokwright.load(name).encode("Guten Morgen")) for name in ("gpt2", "fair")]
        [4, 2]
    """
    check_corpus_options(options, corpus, held_out)
    corpus = Rereadable(corpus, **options)
    alike: CorpusOptions = options | {"parallel": corpus.parallel}
    [tokenizer] = load_all([tokenizer], pattern)
    held_out = None if held_out is None else Rereadable(held_out, **alike)
    kept = tuple(list_strings("kept group", keep))
    request = Request(max_vocab, max_delete, kept, exact, keep_marks, specials)
    output, counted = Path(output).expanduser(), Unit.of(unit, unit_pattern)
    workers = Workers(jobs, executor, progress)
    check_request(tokenizer, request)

    carried = carried_by(tokenizer)
    target = OutputFolder(output, [*carried.inputs, *corpus.files])
    target.check([*carried.names, CHANGES])
    texts = {"corpus": corpus, "held_out": held_out, "sample": Corpus()}

    def measure(subject: Tokenizer) -> dict[str, dict[str, GroupTally]]:
        return {
            split: {t.group: t for t in tally([subject], text, counted, request.specials, workers)}
            for split, text in texts.items()
            if text is not None
        }

    before = measure(tokenizer)
    if held_out is not None:
        check_labels("--held-out", held_out.groups, compared_groups(corpus))
    goal = goal_of(tokenizer, corpus, before["corpus"], request, counted)
    edited, changes, notes = edit_merges(tokenizer, carried, corpus, goal, request, workers)
    folder = folder_of(edited, carried, Change.read(json.dumps(changes).encode()))
    target.write(folder.files)
    saved = load(output.absolute(), name=str(output))

    after = measure(saved)
    rows = {
        split: [
            group_row(split, text, counted, before[split][group], after[split][group], saved)
            | {"kept": split != "sample" and group in request.keep}
            for group in (text.groups if split == "sample" else compared_groups(corpus))
        ]
        for split, text in texts.items()
        if text is not None
    }
    sample = rows.pop("sample")
    notes += remarks(rows["corpus"], sample, saved, request)
    notes += folder.notes
    if held_out is None:
        notes.append("The figures are in-sample: pass --held-out to see the gain on unseen text.")

    data = {
        "signature": signature(
            [tokenizer, saved],
            **corpus.conventions(),
            **vars(request),
            unit=counted.name,
            unit_pattern=counted.pattern,
        ),
        "rows": [row for of_split in rows.values() for row in of_split],
        "summary": [summary_row(split, of_split) for split, of_split in rows.items()],
        "sample": sample,
        "cost_unit": "documents" if corpus.parallel else counted.name,
        "vocabulary": {key: len(x) if isinstance(x, list) else x for key, x in changes.items()},
        "files": [str(output / name) for name in folder.files],
        "notes": corpus.notes() + notes,
    }
    return Equalization.of(data, present.view)
