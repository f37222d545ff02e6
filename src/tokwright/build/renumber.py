"""The ids of an edited vocabulary, and every stored copy of them."""

from dataclasses import replace

from tokwright.build.draft import Draft
from tokwright.build.stored_ids import map_ids
from tokwright.core.data import Json
from tokwright.core.ragged import Array
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE


def all_ids(definition: Definition) -> dict[str, int]:
    """The id of every token by its spelling, added tokens included."""
    added = {token.content: token_id for token_id, token in definition.added_tokens.items()}
    return definition.model.spellings | added


def renumber(definition: Definition, draft: Draft, alive: Array) -> tuple[Definition, Json]:
    """The edited tokenizer, and its changes as changes.json lists them."""
    assert isinstance(definition.model, ListedBPE)
    old = all_ids(definition)
    numbers = {draft.spellings[number]: number for number in alive.nonzero()[0].tolist()}
    added = [token for token in definition.pipeline.added_tokens if token.content]
    contents = {token.content for token in added}
    size = len(contents.union(numbers))
    kept = [
        token for token in sorted(old, key=old.__getitem__) if token in numbers or token in contents
    ]
    ids = {token: old[token] for token in kept if old[token] < size}
    moved = [token for token in kept if token not in ids]
    new = [token for token in numbers if token not in old]
    # Special tokens tend to come last, and so they stay last if they have to move.
    ids |= zip(new + moved, sorted(set(range(size)).difference(ids.values())), strict=True)
    moves = {old[token]: ids[token] for token in moved}

    added = sorted((replace(t, id=ids[t.content]) for t in added), key=lambda token: token.id)
    # `tokenizers` numbers an added token on from the model's size unless the model holds it too.
    on_top = all(ids[content] >= len(numbers) for content in contents.difference(numbers))
    in_model = sorted(numbers if on_top else ids, key=ids.__getitem__)
    vocab = {token: ids[token] for token in in_model}
    processor = map_ids(definition.pipeline.post_processor, lambda i: moves.get(i, i))
    edited = replace(
        definition,
        pipeline=replace(definition.pipeline, added_tokens=tuple(added), post_processor=processor),
        model=replace(definition.model, vocab=vocab, listed=draft.merges(alive)),
    )

    def old_ids(number: int) -> list[int]:
        found, waiting = [], [number]
        while waiting:
            token = draft.spellings[part := waiting.pop()]
            if part in draft.parts and token not in old:
                waiting += reversed(draft.parts[part])
            else:
                found += [old[x] for x in ([token] if token in old else draft.fallback(token))]
        return found

    return edited, {
        "old_vocab_size": len(old),
        "vocab_size": size,
        "removed": [{"token": t, "old_id": i} for t, i in old.items() if t not in ids],
        "moved": [{"token": t, "old_id": old[t], "id": ids[t]} for t in moved],
        "added": [{"token": t, "id": ids[t], "old_ids": old_ids(numbers[t])} for t in new],
    }
