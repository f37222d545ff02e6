"""Tokenizers that are already Python objects. Each is copied, so the original stays as it is."""

from typing import Any

from tokwright.core.errors import TokwrightError
from tokwright.core.hashing import sha256
from tokwright.tokenizer.formats import ranks, tokenizer_json
from tokwright.tokenizer.formats.source import Origin, Source


def default_name(live: object) -> str:
    name = getattr(live, "name_or_path", None) or getattr(live, "name", None)
    return name if isinstance(name, str) else type(live).__name__


def read(live: Any) -> Source:
    live = getattr(live, "backend_tokenizer", live)  # This unwraps one from transformers.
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
