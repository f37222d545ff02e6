"""What `train` is asked to make, and the steps that make it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokwright.build.draft import Draft
from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.ragged import Array, Ragged
from tokwright.corpus.metrics import ratio
from tokwright.corpus.pretokens import GroupCounts, PretokenCounts
from tokwright.corpus.workers import Workers, cores
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE, Merge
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


def check_recipe(recipe: Recipe) -> None:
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


def definition_of(recipe: Recipe, tokens: list[str], merges: list[Merge]) -> Definition:
    """Ids follow the order of merging, as tiktoken's ranks must, and special tokens come last."""
    added = tuple(
        AddedToken(id=i, content=token, special=True)
        for i, token in enumerate(recipe.special, len(tokens))
    )
    pipeline = Pipeline((), (split_step(recipe.pattern), BYTE_LEVEL), added, BYTE_LEVEL)
    vocab = {token: i for i, token in enumerate(tokens)}
    return Definition(pipeline, ListedBPE(vocab=vocab, listed=merges))


def side_by_side(sets: list[PretokenCounts], groups: list[str]) -> tuple[Ragged, list[GroupCounts]]:
    """The groups of each set in turn, over all the sets' pre-tokens end to end."""
    offsets, counts, rows, size = [np.zeros(1, np.int64)], [], 0, 0
    for counted in sets:
        offsets.append(counted.texts.offsets[1:] + size)
        counts += [replace(x := counted.groups[group], rows=x.rows + rows) for group in groups]
        rows, size = rows + len(counted.texts), size + len(counted.texts.values)
    return Ragged(np.concatenate([x.texts.values for x in sets]), np.concatenate(offsets)), counts


def serve_the_costliest(draft: Draft, units: Array, size: int) -> None:
    """The draft's first groups supply the merges, and its last groups are judged."""
    spent = np.zeros(len(units))  # infinite for a group with no pairs left
    while draft.size < size:
        group = int((draft.totals[-len(units) :] / units - spent).argmax())
        if spent[group]:
            return
        if draft.extend(group) is None:
            spent[group] = np.inf


def group_rows(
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
