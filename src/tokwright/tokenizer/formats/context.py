"""How many tokens a model takes, from the numbers in its configs, which often disagree."""

from collections.abc import Iterable

import msgspec

from tokwright.core.data import Json

_POSITIONS = (
    *("max_position_embeddings", "max_target_positions", "n_positions"),
    *("max_seq_len", "seq_length", "n_ctx"),
)
# `transformers` writes 10**30 where it knows no limit.
_NO_LIMIT = 10**9
# These number their positions on from the padding id, so the first ones hold no token.
_AFTER_PADDING = (
    *("roberta", "roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "xmod", "camembert"),
    *("data2vec-text", "longformer", "luke", "mpnet", "layoutlmv3", "esm"),
)
_USUAL_PADDING_ID = 1


def context_length(settings: Json, model_parts: Iterable[Json], embedder: Json) -> int | None:
    """The smallest of the limits in the tokenizer's, the model's and sentence-transformers' config.

    A tokenizer's config is often copied from another model, so it cannot raise the model's limit.
    """
    stated = _first_number(settings, "model_max_length", "max_len")
    model = next((part for part in model_parts if _first_number(part, *_POSITIONS)), {})
    limits = (stated, _positions(model, bool(stated)), _first_number(embedder, "max_seq_length"))
    return min((int(limit) for limit in limits if limit >= 1), default=None)


def _positions(model: Json, tokenizer_states_one: bool) -> float:
    positions = _first_number(model, *_POSITIONS)
    if model.get("model_type") in _AFTER_PADDING:
        padding = model.get("pad_token_id")
        return positions - 1 - (padding if isinstance(padding, int) else _USUAL_PADDING_ID)
    rope = model.get("rope_scaling") or model.get("rope_parameters")
    if not isinstance(rope, dict):
        return positions
    # A scaled model's config may state its positions before the scaling (Vicuna 16k) or after it
    # (Gemma 3). Only YaRN's settings or the tokenizer's limit can tell which.
    if tokenizer_states_one or rope.get("rope_type", rope.get("type")) == "yarn":
        trained = _first_number(rope, "original_max_position_embeddings") or positions
        return max(positions, trained * _first_number(rope, "factor"))
    return positions


def _first_number(config: Json, *keys: str) -> float:
    """It is 0 if none of these keys holds a number that could be a limit."""
    numbers = (number_in(config.get(key)) for key in keys)
    return next((x for x in numbers if x and 0 < x < _NO_LIMIT), 0)


def number_in(value: object) -> float | None:
    """A config that was edited by hand may hold a number as text."""
    try:
        return msgspec.convert(value, float, strict=False)
    except msgspec.ValidationError:
        return None
