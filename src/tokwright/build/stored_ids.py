"""The copies of token ids that a post-processor or a model's config keeps."""

from collections.abc import Callable
from typing import Any

import regex

# The value of such a key is an id, or holds nothing but ids.
_IDS = regex.compile(
    r"ids|sep|cls|(.*_)?token_(id|ids|index)|.*suppress_tokens|(bad|force)_words_ids"
    r"|(lang|task|lang_code|text_decoder_lang)_to_(code_)?id|vocabulary_map|newline_id"
    r"|(im|image|slice|video|vision|audio)_(start|end|newline|patch|low_res)_id"
)
# These hold pairs, with ids at this place only: `[position, id]` and `[ids, bias]`.
_PAIRS = {"forced_decoder_ids": 1, "sequence_bias": 0}
# These only forbid or discourage tokens, so an entry can go with its token.
_BANS = regex.compile(r".*suppress_tokens|bad_words_ids|sequence_bias")
_TEXT_MODELS = ("text_config", "llm_config", "language_config")

NewId = Callable[[int], int]


class TokenRemoved(Exception):
    """What a `NewId` raises for an id that no token has any more."""


def map_ids(value: Any, new_id: NewId, rows: int | None = None) -> Any:
    """A copy of a post-processor or a config, with `new_id` applied to each token id.

    Given the vocabulary's size as `rows`, it passes over the parts of a model that have another.
    """
    if isinstance(value, list):
        return [map_ids(item, new_id, rows) for item in value]
    if not isinstance(value, dict):
        return value
    mapped = {}
    for key, item in value.items():
        if _BANS.fullmatch(key) and isinstance(item, list):
            mapped[key] = _surviving(key, item, new_id)
        elif key in _PAIRS and isinstance(item, list):
            mapped[key] = [_entry(key, entry, new_id) for entry in item]
        elif _IDS.fullmatch(key):
            mapped[key] = _every_id(item, new_id)
        elif rows is None or shares_vocabulary(key, item, rows):
            mapped[key] = map_ids(item, new_id, rows)
        else:
            mapped[key] = item
    return mapped


def stored_ids(value: Any) -> set[int]:
    found: set[int] = set()

    def record(token_id: int) -> int:
        found.add(token_id)
        return token_id

    map_ids(value, record)
    return found


def shares_vocabulary(key: str, part: Any, rows: int) -> bool:
    """Whether a nested config counts in the tokenizer's ids. An audio codec has its own."""
    size = part.get("vocab_size") if isinstance(part, dict) else None
    # Many models pad their embeddings with spare rows.
    return key in _TEXT_MODELS or not isinstance(size, int) or abs(size - rows) <= rows // 20


def _surviving(key: str, entries: list[Any], new_id: NewId) -> list[Any]:
    kept = []
    for entry in entries:
        try:
            kept.append(_entry(key, entry, new_id))
        except TokenRemoved:
            continue
    return kept


def _entry(key: str, entry: Any, new_id: NewId) -> Any:
    if key not in _PAIRS or not isinstance(entry, list):
        return _every_id(entry, new_id)
    return [_every_id(x, new_id) if place == _PAIRS[key] else x for place, x in enumerate(entry)]


def _every_id(value: Any, new_id: NewId) -> Any:
    if isinstance(value, dict):
        return {key: _every_id(item, new_id) for key, item in value.items()}
    if isinstance(value, list):
        return [_every_id(item, new_id) for item in value]
    return new_id(value) if type(value) is int else value
