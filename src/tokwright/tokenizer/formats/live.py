"""Tokenizers that are already Python objects. Each is copied, so the original stays as it is."""

import json
from dataclasses import replace
from typing import Any

from tokwright.core.errors import TokwrightError
from tokwright.core.hashing import sha256
from tokwright.tokenizer.formats import ranks, tokenizer_json
from tokwright.tokenizer.formats.side_files import TOKENIZER_CONFIG, SideFiles
from tokwright.tokenizer.formats.source import Origin, Source
from tokwright.tokenizer.model.config import Config
from tokwright.tokenizer.model.definition import Definition

_SETTINGS = ("chat_template", "model_max_length", "padding_side", "model_input_names")


def default_name(live: object) -> str:
    name = getattr(live, "name_or_path", None) or getattr(live, "name", None)
    return name if isinstance(name, str) else type(live).__name__


def read(live: Any) -> Source:
    if hasattr(live, "backend_tokenizer"):
        definition, origin = read(live.backend_tokenizer)
        return replace(definition, config=_config_of(live, definition)), origin
    if hasattr(live, "_mergeable_ranks"):
        definition = ranks.of_encoding(live)
        return definition, Origin("tiktoken ranks", sha256(ranks.write(definition)))
    if hasattr(live, "serialized_model_proto"):
        from tokwright.tokenizer.formats import sentencepiece

        data = live.serialized_model_proto()
        return sentencepiece.read(data), Origin("sentencepiece", sha256(data))
    if hasattr(live, "to_str") or type(live).__name__ == "CompiledTokenizer":
        data = live.to_str().encode() if hasattr(live, "to_str") else live.__reduce__()[1][0]
        return tokenizer_json.read(data), Origin("tokenizer.json", sha256(data))
    raise TokwrightError(
        "expected a path, a name, or a tokenizers, fast transformers, tiktoken "
        "or sentencepiece object"
    )


def _config_of(live: Any, definition: Definition) -> Config:
    """What a tokenizer of `transformers` would save beside its tokenizer.json."""
    settings = {key: value for key in _SETTINGS if (value := getattr(live, key, None))}
    settings |= dict(live.special_tokens_map) | {"tokenizer_class": type(live).__name__}
    side = SideFiles({TOKENIZER_CONFIG: json.dumps(settings).encode()})
    roles = {role: token.content for role, token in side.named_tokens({}).items()}
    return side.config(roles, definition.added_ids)
