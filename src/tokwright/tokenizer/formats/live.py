"""Tokenizers that are already Python objects. Each is copied, so the original stays as it is."""

import hashlib
from typing import Any

import msgspec

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.formats import tokenizer_json


def default_name(live: Any) -> str:
    name = getattr(live, "name_or_path", None) or getattr(live, "name", None)
    return name if isinstance(name, str) else type(live).__name__


def read(live: Any, name: str) -> Tokenizer:
    engine: Engine
    live = getattr(live, "backend_tokenizer", live)  # transformers
    if hasattr(live, "_mergeable_ranks"):
        from tokwright.tokenizer.formats import ranks

        engine = ranks.of_encoding(live)
        kind, data = "tiktoken ranks", ranks.content_of(engine)
    elif hasattr(live, "serialized_model_proto"):
        from tokwright.tokenizer.engines.sentencepiece import SentencePieceEngine

        kind, data = "sentencepiece", live.serialized_model_proto()
        engine = SentencePieceEngine(data)
    elif hasattr(live, "to_str") or type(live).__name__ == "CompiledTokenizer":
        kind = "tokenizer.json"
        data = live.to_str().encode() if hasattr(live, "to_str") else live.__reduce__()[1][0]
        engine = tokenizer_json.read(msgspec.json.decode(data, type=tokenizer_json.Fields))
    else:
        raise TokwrightError(
            "expected a path, a name, or a tokenizers, fast transformers, tiktoken "
            "or sentencepiece object"
        )
    return Tokenizer(name, engine, kind, hashlib.sha256(data).hexdigest())
