"""Training a byte-level BPE, for compression or for fairness."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tokwright.build import folder
from tokwright.build.costs import check_labels, compared_groups, needed_units
from tokwright.build.draft import Draft
from tokwright.commands.signature import signature
from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.ragged import Array, Ragged
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.metrics import ratio
from tokwright.corpus.pretokens import GroupCounts, PretokenCounts, count_pretokens
from tokwright.corpus.units import TextCounts, Unit
from tokwright.corpus.workers import Workers, cores
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE, Merge
from tokwright.tokenizer.model.patterns import resolve
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, AddedToken, Pipeline, split_step
from tokwright.tokenizer.model.vocabulary import MAX_ID

OBJECTIVES = ("compression", "fair")
_BATCH_ROWS = 1 << 15


@dataclass(frozen=True)
class Recipe:
    vocab_size: int
    objective: str | None
    pattern: str
    special: tuple[str, ...]
    specials: str


def train(
    corpus: Corpus, dev: Corpus | None, output: Path, recipe: Recipe, unit: Unit, workers: Workers
) -> dict[str, Any]:
    _check(recipe)
    names = [folder.TOKENIZER, folder.CONFIG]
    folder.check(output, names, corpus.files)
    with blame("--pattern"):
        recipe = replace(recipe, pattern=resolve(recipe.pattern))
        untrained = _definition(recipe, list(ALPHABET), [])
        splitter = tokenizer_of(untrained, "untrained")
        splitter.engine.build()
    cut, specials = splitter.cut(recipe.specials), recipe.specials
    # Counting the units takes a while, and only a fair run without a dev set needs them.
    one_group = len(corpus.files) == 1 and corpus.total_bytes and not corpus.reading.group_field
    by_units = recipe.objective == "fair" or not (recipe.objective or one_group)
    counted = unit if by_units and dev is None else None
    # The dev set is small, so a fault in it shows before the long read.
    texts = {split: x for split, x in (("dev", dev), ("corpus", corpus)) if x is not None}
    counts = {
        split: count_pretokens(text, splitter.pretokenizer, cut, specials, workers, counted)
        for split, text in texts.items()
    }
    groups, judge = compared_groups(corpus), next(iter(texts))
    if dev is not None:
        check_labels("--dev", dev.groups, groups)
    objective = recipe.objective or ("fair" if groups[1:] else "compression")
    units = {
        group: needed_units(texts[judge], group, counts[judge].groups[group].text, unit)
        for group in (groups if objective == "fair" or dev else ())
    }
    if objective == "fair":
        draft = Draft(untrained, *_side_by_side([counts[x] for x in reversed(texts)], groups))
        _serve_the_costliest(draft, np.array(list(units.values())), recipe.vocab_size)
    else:
        total = counts["corpus"].total()
        pooled = GroupCounts(np.arange(len(total)), total, 0, TextCounts())
        draft = Draft(untrained, counts["corpus"].texts, [pooled])
        while draft.size < recipe.vocab_size and draft.extend(0) is not None:
            pass
    trained = _definition(recipe, draft.spellings, draft.merges(draft.alive()))
    notes = corpus.notes()
    if draft.size < recipe.vocab_size:
        notes.append(f"The corpus has nothing more to merge beyond {draft.size:,} tokens.")
    del draft
    files = folder.updated({}, trained)
    saved = folder.save(output, files, str(output))
    return {
        "signature": signature(
            [saved],
            **corpus.conventions(),
            **vars(replace(recipe, objective=objective)),
            unit=unit.name,
            unit_pattern=unit.pattern,
        ),
        "rows": [
            row
            for split in reversed(texts)
            for row in _rows(split, counts[split], units if split == judge else {}, saved, workers)
        ],
        "cost_unit": "documents" if texts[judge].parallel else unit.name,
        "vocab_size": saved.vocabulary.size,
        "files": [str(output / name) for name in names],
        "notes": notes,
    }


def _check(recipe: Recipe) -> None:
    if recipe.objective is not None:
        one_of("--objective", recipe.objective, OBJECTIVES)
    for token in recipe.special:
        with blame(f"--special {token!r}"):
            if len(token.encode()) < 2 or token in set(ALPHABET):
                raise TokwrightError("it is empty, or one of the 256 byte tokens")
            if recipe.special.count(token) > 1:
                raise TokwrightError("it is given twice")
    if not (least := 256 + len(recipe.special)) <= recipe.vocab_size < MAX_ID:
        raise TokwrightError(
            f"--vocab-size must be from {least} (the bytes and special tokens) to {MAX_ID - 1:,}"
        )


def _definition(recipe: Recipe, tokens: list[str], merges: list[Merge]) -> Definition:
    """Ids follow the order of merging, as tiktoken's ranks must, and special tokens come last."""
    added = tuple(
        AddedToken(id=i, content=token, special=True)
        for i, token in enumerate(recipe.special, len(tokens))
    )
    pipeline = Pipeline((), (split_step(recipe.pattern), BYTE_LEVEL), added, BYTE_LEVEL)
    vocab = {token: i for i, token in enumerate(tokens)}
    return Definition(pipeline, ListedBPE(vocab=vocab, listed=merges))


def _side_by_side(
    sets: list[PretokenCounts], groups: list[str]
) -> tuple[Ragged, list[GroupCounts]]:
    """The groups of each set in turn, over all the sets' pre-tokens end to end."""
    offsets, counts, rows, size = [np.zeros(1, np.int64)], [], 0, 0
    for counted in sets:
        offsets.append(counted.texts.offsets[1:] + size)
        counts += [replace(x := counted.groups[group], rows=x.rows + rows) for group in groups]
        rows, size = rows + len(counted.texts), size + len(counted.texts.values)
    return Ragged(np.concatenate([x.texts.values for x in sets]), np.concatenate(offsets)), counts


def _serve_the_costliest(draft: Draft, units: Array, size: int) -> None:
    """The draft's first groups supply the merges, and its last groups are judged."""
    spent = np.zeros(len(units))  # infinite for a group with no pairs left
    while draft.size < size:
        group = int((draft.totals[-len(units) :] / units - spent).argmax())
        if spent[group]:
            return
        if draft.extend(group) is None:
            spent[group] = np.inf


def _rows(
    split: str, counts: PretokenCounts, units: dict[str, int], saved: Tokenizer, workers: Workers
) -> Iterator[dict[str, Any]]:
    """The saved model encodes each distinct pre-token, which spares a second read of the corpus."""
    lengths = np.zeros(len(counts.texts), np.int64)

    def encode(first: int) -> None:
        batch = counts.texts.rows(first, min(first + _BATCH_ROWS, len(lengths)))
        lengths[first : first + _BATCH_ROWS] = saved.engine.segment(batch).lengths

    with ThreadPoolExecutor(min(workers.jobs or cores(), cores())) as pool:
        list(pool.map(encode, range(0, len(lengths), _BATCH_ROWS)))
    sizes = counts.texts.lengths
    for name, group in counts.groups.items():
        tokens = int(lengths[group.rows] @ group.counts)
        yield {
            "split": split,
            "group": name,
            "tokens": tokens + group.added,
            "bytes_per_token": ratio(int(sizes[group.rows] @ group.counts), tokens),
            "cost": ratio(tokens + group.added, units.get(name)),
        }
