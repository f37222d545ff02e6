"""What a model's configs say of its vocabulary's size, and of ids that must not change."""

from typing import Any

import regex

from tokwright.build.change import Change
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError

_SIZE_KEY = regex.compile(r"(?!.*type_vocab).*vocab_size.*|n_words|n_vocab")
_ID_KEY = regex.compile(r".*_token_(id|index)")
# These number a text's positions on from the id of the padding token.
_COUNT_FROM_PADDING = regex.compile(
    r".*roberta.*|camembert|mpnet|longformer|luke|xmod|ibert|data2vec-text|esm|m2m_100|nllb-moe"
    r"|xglm|fsmt|markuplm|layoutlmv3|lilt|prophetnet"
)


def text_part(config: Json) -> Json:
    """The settings of the language model, which a multimodal model keeps apart."""
    part = config.get("text_config")
    return part if isinstance(part, dict) else config


def check_config(config: Json, rows: int, ids: int) -> None:
    """`rows` is what the embedding has, and `ids` what the tokenizer has."""
    if (stated := text_part(config).get("vocab_size", rows)) != rows:
        raise TokwrightError(f"its vocab_size is {stated}, but the embedding has {rows} rows")
    for key, value in (config | text_part(config)).items():
        if _ID_KEY.fullmatch(key) and isinstance(value, int) and ids <= value < rows:
            raise TokwrightError(f"its {key} is {value}, a row that the tokenizer knows nothing of")


def check_change(config: Json, change: Change) -> None:
    part = text_part(config)
    padding = part.get("pad_token_id", 1)
    counts_from_it = _COUNT_FROM_PADDING.fullmatch(str(part.get("model_type")))
    if counts_from_it and isinstance(padding, int) and change.new_id(padding) != padding:
        raise TokwrightError(
            f"the model numbers positions from its padding token's id, {padding}, which would move"
        )


def resized(new: Any, old: Any, sizes: dict[int, int]) -> Any:
    """`new`, with `sizes` applied wherever `old` states the size of the vocabulary."""
    if not (isinstance(new, dict) and isinstance(old, dict)):
        return new
    found = {key: resized(value, old.get(key), sizes) for key, value in new.items()}
    for key, value in old.items():
        if _SIZE_KEY.fullmatch(key) and isinstance(value, int):
            found[key] = sizes.get(value, value)
    return found
