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
    tokens = dict(own)
    for token in numbered:
        if token.content in own:
            token = replace(token, id=own[token.content].id)
        elif definition.library == "tokenizers":
            token = replace(token, id=_id_for(definition, token.content, tokens))
        else:
            token = replace(token, id=_stated_id(definition, token))
            tokens = {text: other for text, other in tokens.items() if other.id != token.id}
        tokens[token.content] = token
    for token in unnumbered:
        if token.content not in tokens:
            tokens[token.content] = replace(token, id=_id_for(definition, token.content, tokens))
    if tokens == own:
        return definition
    check_ids([token.id for token in tokens.values()])
    pipeline = replace(definition.pipeline, added_tokens=tuple(tokens.values()))
    return replace(definition, pipeline=pipeline)


def _id_for(definition: Definition, content: str, tokens: dict[str, AddedToken]) -> int:
    """The model's id for a token, or else the first one after all others."""
    model = definition.model
    if isinstance(model, RankedBPE):
        known, size = model.ranks.get(content.encode()), max(model.ranks.values()) + 1
    else:
        known, size = model.spellings.get(content), model.size
    if known is not None:
        return known
    return max(size, max((token.id + 1 for token in tokens.values()), default=0))


def _stated_id(definition: Definition, token: AddedToken) -> int:
    """A config may rename one of SentencePiece's pieces, but never one of tiktoken's ranks."""
    model = definition.model
    if not isinstance(model, RankedBPE):
        return model.spellings.get(token.content, token.id)
    taken = token.id in definition.vocabulary.model_ids
    if taken and model.ranks.get(token.content.encode()) != token.id:
        raise TokwrightError(
            f"its config gives {token.content!r} the id {token.id}, which another token has"
        )
    return token.id
