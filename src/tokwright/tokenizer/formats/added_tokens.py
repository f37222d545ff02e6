"""Putting a config's tokens into a definition, as `transformers` does."""

from collections.abc import Iterable
from dataclasses import replace

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import RankedBPE
from tokwright.tokenizer.model.pipeline import AddedToken
from tokwright.tokenizer.model.vocabulary import check_ids


def with_tokens(
    definition: Definition, numbered: list[AddedToken], unnumbered: Iterable[AddedToken]
) -> Definition:
    """The definition with these tokens too. If nothing is new, it is the same object.

    A numbered token replaces the flags of one that is there. One with no number keeps any id
    that it has, and otherwise comes last.
    """
    own = {token.content: token for token in definition.pipeline.added_tokens}
    tokens = own | {
        t.content: replace(t, id=own[t.content].id) for t in numbered if t.content in own
    }
    new = [token for token in numbered if token.content not in own]
    # `tokenizers` ignores a stated id, and numbers added tokens on from the last.
    if new and definition.library != "tokenizers":
        stated = _at_stated_ids(definition, new)
        taken = {token.id for token in stated}
        kept = [token for token in tokens.values() if token.id not in taken]
        tokens = {token.content: token for token in [*kept, *stated]}
    if missing := [token for token in [*new, *unnumbered] if token.content not in tokens]:
        ids = _model_ids(definition)
        free = max(_model_end(definition), *(token.id + 1 for token in tokens.values()), 0)
        for token in missing:
            if token.content not in tokens:
                tokens[token.content] = replace(token, id=ids.get(token.content, free))
                free = max(free, tokens[token.content].id + 1)
    if tokens == own:
        return definition
    check_ids([token.id for token in tokens.values()])
    pipeline = replace(definition.pipeline, added_tokens=tuple(tokens.values()))
    return replace(definition, pipeline=pipeline)


def _model_ids(definition: Definition) -> dict[str, int]:
    """The id that the model has for each text."""
    if isinstance(model := definition.model, RankedBPE):
        return {token.decode(errors="surrogateescape"): i for token, i in model.ranks.items()}
    return model.spellings


def _model_end(definition: Definition) -> int:
    model = definition.model
    return max(model.ranks.values()) + 1 if isinstance(model, RankedBPE) else model.size


def _at_stated_ids(definition: Definition, tokens: list[AddedToken]) -> list[AddedToken]:
    """A config may rename one of SentencePiece's pieces, but never one of tiktoken's ranks."""
    model = definition.model
    if not isinstance(model, RankedBPE):
        return [replace(t, id=model.spellings.get(t.content, t.id)) for t in tokens]
    taken = set(model.ranks.values())
    for token in tokens:
        if token.id in taken and model.ranks.get(token.content.encode()) != token.id:
            raise TokwrightError(
                f"its config gives {token.content!r} the id {token.id}, which another token has"
            )
    return tokens
