"""The ids of an edited vocabulary, and the tokenizer that has them."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import count, islice
from operator import itemgetter

import numpy as np

from tokwright.build.change import Added, Change, Moved, Removed
from tokwright.build.draft import Draft
from tokwright.build.stored_ids import map_ids
from tokwright.core.ragged import Array
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE, Merge, Unigram, WordPiece


def all_ids(definition: Definition) -> dict[str, int]:
    """The id of every token by its spelling, added tokens included."""
    added = {token.content: token_id for token_id, token in definition.added_tokens.items()}
    return definition.model.spellings | added


def applied(
    definition: Definition, change: Change, merges: Sequence[Merge] | None = None
) -> Definition:
    """A portable definition after the change. A BPE keeps the merges between the tokens that
    stay, unless it is given others."""
    new_ids = {old: new for new, old in enumerate(change.old_ids.tolist()) if old >= 0}
    added = sorted(
        (replace(token, id=new_ids[old]) for old, token in definition.added_tokens.items()),
        key=lambda token: token.id,
    )
    model = definition.model
    if isinstance(model, Unigram):
        pieces = [model.pieces[old] for old in new_ids if old < model.size]
        unknown = None if model.unknown_index is None else new_ids[model.unknown_index]
        model = replace(model, vocab=pieces, unknown_index=unknown)
    else:
        assert isinstance(model, ListedBPE | WordPiece)
        ids = {token: new_ids[old] for token, old in model.spellings.items() if old in new_ids}
        ids |= {token.token: token.id for token in change.added}
        # `tokenizers` numbers an added token on from the model's size unless the model holds it.
        on_top = {token.content: token.id for token in added if token.content not in ids}
        if list(on_top.values()) != list(range(len(ids), len(ids) + len(on_top))):
            ids |= on_top
        vocab = dict(sorted(ids.items(), key=itemgetter(1)))
        if isinstance(model, ListedBPE):
            listed = _merges_between(ids, model) if merges is None else merges
            model = replace(model, vocab=vocab, listed=listed)
        else:
            model = replace(model, vocab=vocab)
    processor = map_ids(definition.pipeline.post_processor, lambda old: new_ids.get(old, old))
    pipeline = replace(definition.pipeline, added_tokens=tuple(added), post_processor=processor)
    stop_ids = tuple(new_ids[old] for old in definition.config.stop_ids if old in new_ids)
    config = replace(definition.config, stop_ids=stop_ids)
    return replace(definition, pipeline=pipeline, model=model, config=config)


def _merges_between(tokens: Container[str], model: ListedBPE) -> list[Merge]:
    return [
        (left, right)
        for left, right in model.merges
        if left in tokens and right in tokens and left + right.removeprefix(model.prefix) in tokens
    ]


def change_to_subset(definition: Definition, keep: Array) -> Change:
    """Only the ids that `keep` marks stay, and they close ranks in their old order."""
    model = definition.model
    if isinstance(model, Unigram):
        spellings = {old: piece for old, (piece, _) in enumerate(model.pieces)}
    else:
        spellings = {old: token for token, old in model.spellings.items()}
    spellings |= {old: token.content for old, token in definition.added_tokens.items()}
    new_ids = np.where(keep, np.cumsum(keep) - 1, -1).tolist()
    tokens = [(spellings[old], old, new_ids[old]) for old in sorted(spellings)]
    return Change(
        len(spellings),
        int(keep.sum()),
        removed=tuple(Removed(token, old) for token, old, new in tokens if new < 0),
        moved=tuple(Moved(token, old, new) for token, old, new in tokens if 0 <= new != old),
    )


def change_to_draft(
    definition: Definition, draft: Draft, alive: Array, reserved: Container[int], tail: int | None
) -> Change:
    """As few tokens as possible move. `reserved` and `tail` are described under `Positions`."""
    old = all_ids(definition)
    numbers = {draft.spellings[number]: number for number in alive.nonzero()[0].tolist()}
    stays = numbers.keys() | {token.content for token in definition.added_tokens.values()}
    kept = [token for token in sorted(old, key=old.__getitem__) if token in stays]
    new = [token for token in numbers if token not in old]
    slots = list(islice((i for i in count() if i not in reserved), len(kept) + len(new)))
    if tail is None and len(kept) == len(old):
        ids = dict(old)
    else:
        last = [] if tail is None else [token for token in kept if old[token] >= tail]
        stop = slots[-len(last)] if last else slots[-1] + 1
        ids = {token: old[token] for token in kept[: len(kept) - len(last)] if old[token] < stop}
        ids |= zip(reversed(last), reversed(slots), strict=False)
    # Special tokens tend to come last, and so they stay last if they have to move.
    homeless = new + [token for token in kept if token not in ids]
    ids |= zip(homeless, sorted(set(slots).difference(ids.values())), strict=False)

    def old_ids(number: int) -> tuple[int, ...]:
        found, waiting = [], [number]
        while waiting:
            token = draft.spellings[part := waiting.pop()]
            if part in draft.parts and token not in old:
                waiting += reversed(draft.parts[part])
            else:
                found += [old[x] for x in ([token] if token in old else draft.fallback(token))]
        return tuple(found)

    return Change(
        len(old),
        max(ids.values()) + 1,
        tuple(Removed(token, old_id) for token, old_id in old.items() if token not in ids),
        tuple(Moved(token, old[token], ids[token]) for token in kept if ids[token] != old[token]),
        tuple(Added(token, ids[token], old_ids(numbers[token])) for token in new),
    )
