"""Which tokens stay whatever their worth, and which the corpus's characters can spell."""

import numpy as np

from tokwright.build.positions import Positions
from tokwright.build.repertoire import Repertoire, single_characters
from tokwright.core.ragged import Array
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, Unigram

_ROLES = ("system", "user", "assistant", "tool")


def essential(definition: Definition, positions: Positions) -> Array:
    """For each id, whether every trim keeps it."""
    vocabulary, model = definition.vocabulary, definition.model
    in_use = np.zeros(len(vocabulary.tokens), np.bool_)
    in_use[[*vocabulary.added]] = in_use[vocabulary.model_ids] = True
    keep = in_use & single_characters(definition)
    keep[: positions.front] = True
    keep[[*vocabulary.added, *positions.named]] = True
    if model.unknown_token in model.spellings:
        keep[model.spellings[model.unknown_token]] = True
    if isinstance(model, Unigram):
        if model.unknown_index is not None:
            keep[model.unknown_index] = True
        # An unknown character scores 10 less than the lowest piece, so that piece sets its price.
        keep[np.argmin([score for _, score in model.pieces])] = True
    if isinstance(model, BPE):
        keep |= _parts_of(definition, positions.named.difference(vocabulary.added))
    return keep


def _parts_of(definition: Definition, ids: frozenset[int]) -> Array:
    """The tokens that these can be merged from."""
    tokens = definition.vocabulary.tokens
    whole = [tokens[token_id] for token_id in ids]
    parts = {x[start:stop] for x in whole for stop in range(len(x) + 1) for start in range(stop)}
    return np.fromiter(map(parts.__contains__, tokens), np.bool_, len(tokens))


def spellable(definition: Definition, characters: Array) -> Array:
    """For each id, whether its token can occur in a text of these characters.

    Each part of such a token is one too, so a BPE keeps every merge that leads to it.
    """
    vocabulary = definition.vocabulary
    spelled = np.zeros(len(vocabulary.tokens), np.bool_)
    spelled[vocabulary.model_ids] = True
    return spelled & Repertoire(characters).spells_each(vocabulary.packed)


def template_tokens(tokenizer: Tokenizer, templates: list[str], specials: Specials) -> list[int]:
    """The ids of the words that a chat template or a prompt puts around every text."""
    if not templates:
        return []
    # In a template's source, a line end inside a string is written as an escape.
    texts = [template.replace("\\n", "\n") for template in templates]
    texts += [space + role for role in _ROLES for space in ("", " ", "\n")]
    return [token_id for ids in tokenizer.encode_batch(texts, specials) for token_id in ids]
