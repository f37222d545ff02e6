"""Hugging Face's tokenizer.json."""

import msgspec

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.formats.version2 import downgrade
from tokwright.tokenizer.model.pipeline import added_token

Fields = dict[str, msgspec.Raw]


def read(fields: Fields) -> HuggingFaceEngine:
    return HuggingFaceEngine(parse(fields))


def parse(fields: Fields) -> Json:
    """The file as a version 1.0 document. The bulky vocab and merges stay unparsed."""
    document = {key: msgspec.json.decode(raw) for key, raw in fields.items() if key != "model"}
    document["model"] = model = {
        key: raw.copy() if key in ("vocab", "merges") else msgspec.json.decode(raw)
        for key, raw in msgspec.json.decode(fields["model"], type=Fields).items()
    }
    if "vocab" not in model:
        raise TokwrightError("its model has no vocab")
    model.setdefault("type", _infer_type(model))
    added = document.get("added_tokens") or []
    document["added_tokens"] = [added_token(0, "", special=False) | token for token in added]
    return downgrade(document) if document.get("version") == "2.0" else document


def _infer_type(model: Json) -> str:
    """Older files do not name their model."""
    if "merges" in model:
        return "BPE"
    if "continuing_subword_prefix" in model:
        return "WordPiece"
    return "Unigram" if memoryview(model["vocab"])[:1] == b"[" else "WordLevel"
