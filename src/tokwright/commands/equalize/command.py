"""`tokwright.equalize`."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Literal, Unpack

from tokwright.build.change import Change
from tokwright.build.costs import Rereadable, check_labels, compared_groups
from tokwright.commands.corpus_options import (
    CorpusOptions,
    CorpusSpec,
    UnitName,
    check_corpus_options,
)
from tokwright.commands.counting import CounterName, load_for_counting, with_counter
from tokwright.commands.editing.destination import Destination
from tokwright.commands.editing.effect import effects, old_and_new, reading_notes, summarized
from tokwright.commands.editing.progress import in_passes
from tokwright.commands.equalize import view as present
from tokwright.commands.equalize.grow import grow
from tokwright.commands.equalize.guarantee import guarantee
from tokwright.commands.equalize.job import Edit, Job
from tokwright.commands.equalize.request import Request, check_request, check_size, goal_of
from tokwright.commands.equalize.result import Equalization
from tokwright.commands.equalize.rows import group_row, remarks, summary_row
from tokwright.commands.equalize.trade import trade
from tokwright.commands.options import Strings, StrPath, TokenizerSpec, list_strings
from tokwright.commands.signature import signature
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.tally import GroupTally, tally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Progress, Workers
from tokwright.tokenizer.base import Specials, Tokenizer


def equalize(
    tokenizer: TokenizerSpec,
    corpus: CorpusSpec | None = None,
    *,
    output: StrPath,
    max_vocab: int | Literal["same"] | None = None,
    max_delete: int | None = None,
    keep: Strings = (),
    exact: bool = False,
    keep_marks: bool = False,
    held_out: CorpusSpec | None = None,
    weights: bool = False,
    force: bool = False,
    unit: UnitName = "words",
    unit_pattern: str | None = None,
    specials: Specials = "text",
    pattern: str | None = None,
    counter: CounterName = "auto",
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[CorpusOptions],
) -> Equalization:
    """This BPE, with new tokens for the groups that cost most.

    It deletes nothing unless `max_vocab`, `max_delete` or `exact` asks for that. Then the merges
    that are worth least give way to those that help the costliest group most.

    Args:
        output: The folder for tokenizer.json, its configs and changes.json.
        max_vocab: The most tokens to have, or "same" to trade old ones for new at the present
            size. Default: up to 12% more.
        max_delete: Trade away at most this many tokens. Default when trading: 12% of the
            vocabulary, or any number if the corpus uses nearly all of it.
        keep: Leave this group's ids as they are or, when trading, its token count within 0.5%.
        exact: Trade, and then make the groups cost the same by raising the cheaper ones.
        keep_marks: Change a split pattern that cuts words at combining marks.
        held_out: Unseen text to measure on, labelled like `corpus`.
        weights: Write the whole model, with a row for each new token.

    Examples:
        >>> texts = {"en": ["Good morning"] * 9, "de": ["Guten Morgen"] * 9}
        >>> result = tokwright.equalize("gpt2", texts, parallel=True, output="fair")
        >>> [len(tokwright.load(name).encode("Guten Morgen")) for name in ("gpt2", "fair")]
        [4, 2]
    """
    check_corpus_options(options, corpus, held_out)
    corpus = Rereadable(corpus, **options)
    alike: CorpusOptions = options | {"parallel": corpus.parallel}
    progress = in_passes(progress, _passes(held_out is not None, keep_marks, weights))
    workers = with_counter(Workers(jobs, executor, progress), counter, corpus)
    [tokenizer] = load_for_counting([tokenizer], pattern, workers)
    held_out = None if held_out is None else Rereadable(held_out, **alike)
    kept = tuple(list_strings("kept group", keep))
    request = Request(max_vocab, max_delete, kept, exact, keep_marks, specials)
    counted = Unit.of(unit, unit_pattern)
    check_request(tokenizer, request)
    given = {"corpus": corpus, "held_out": held_out, "sample": Corpus()}
    texts = {split: text for split, text in given.items() if text is not None}
    destination = Destination(tokenizer, output, texts.values(), weights=weights, force=force)
    definition, positions = destination.definition, destination.positions
    check_size(tokenizer.name, definition.vocabulary.size, request, positions)

    def measure(subject: Tokenizer) -> dict[str, dict[str, GroupTally]]:
        return {
            split: {t.group: t for t in tally([subject], text, counted, request.specials, workers)}
            for split, text in texts.items()
        }

    before = measure(tokenizer)
    if held_out is not None:
        check_labels("--held-out", held_out.groups, compared_groups(corpus))
    size = request.size(definition.vocabulary.size)
    goal = goal_of(size, corpus, before["corpus"], kept, counted)
    job = Job(tokenizer.name, definition, positions, corpus, request, goal, workers)
    if job.changes_split:
        destination.check_new_split()
    edit = _edit(job)
    saved, files = destination.write(edit.definition, edit.change, progress)

    pair = old_and_new(tokenizer, saved, specials, workers)
    measured = {split: effects(pair, split, text, workers) for split, text in texts.items()}
    same_split = saved.pipeline.pre_tokenizers == tokenizer.pipeline.pre_tokenizers
    after, has_floor = before if same_split else measure(saved), bool(saved.pipeline.splitters)
    rows = {
        split: [
            group_row(measured[split][group].row, text, counted, after[split][group], has_floor)
            | {"kept": split != "sample" and group in kept}
            for group in (text.groups if split == "sample" else compared_groups(corpus))
        ]
        for split, text in texts.items()
    }
    sample = rows.pop("sample")
    notes = [*_training(edit.change, weights), *edit.notes, *destination.notes]
    notes += remarks(rows["corpus"], sample, tokenizer, saved, request)
    if held_out is None:
        notes.append("The figures are in-sample: pass --held-out to see the gain on unseen text.")

    data = {
        "signature": signature(
            pair.tokenizers,
            **corpus.conventions(),
            **vars(request),
            unit=counted.name,
            unit_pattern=counted.pattern,
        ),
        "rows": [row for of_split in rows.values() for row in of_split],
        "summary": [summary_row(split, of_split) for split, of_split in rows.items()],
        "sample": sample,
        "cost_unit": "documents" if corpus.parallel else counted.name,
        "vocabulary": summarized(edit.change),
        "guarantee": guarantee(edit, measured["corpus"]),
        "files": files,
        "notes": reading_notes(texts) + notes,
    }
    return Equalization.of(data, present.view)


def _passes(held_out: bool, keep_marks: bool, weights: bool) -> int:
    """Each text is measured before and after, and the corpus's words are counted for each split."""
    texts = 3 if held_out else 2
    return texts + (texts + 1) * (2 if keep_marks else 1) + weights


def _edit(job: Job) -> Edit:
    present = job.definition.vocabulary.size
    if not job.request.deletes(present):
        return grow(job)
    traded = trade(job)
    if traded.change.removed or (job.request.exact and not job.request.keep):
        return traded
    # Nothing had to go after all, so the promises of growing can be kept.
    grown = grow(job)
    return grown if job.goal.size > present else replace(grown, notes=traded.notes)


def _training(change: Change, weights: bool) -> list[str]:
    if not change.added:
        return []
    if weights:
        return ["New tokens need training: each starts as the mean of its old pieces."]
    return ["New tokens need training, and the model has no rows for them: see --weights."]
