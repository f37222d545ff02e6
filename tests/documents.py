"""Writing small tokenizer.json documents by hand."""

import json

from tokwright.tokenizer.base import tokenizer_of
from tokwright.tokenizer.formats import tokenizer_json
from tokwright.tokenizer.formats.portable import portable


def added_token(token_id, content, special=True):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token_id, "content": content, **flags, "special": special}


def document_with(normalizers, pre_tokenizers, added, model, decoder=None):
    def stage(key, steps):
        return {"type": "Sequence", key: list(steps)} if steps[1:] else next(iter(steps), None)

    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": list(added),
        "normalizer": stage("normalizers", normalizers),
        "pre_tokenizer": stage("pretokenizers", pre_tokenizers),
        "post_processor": None,
        "decoder": decoder,
        "model": model,
    }


def from_document(document, name="t"):
    return tokenizer_of(tokenizer_json.read(json.dumps(document).encode()), name)


def to_document(tokenizer):
    """The tokenizer.json that we write for a tokenizer or a definition."""
    definition = getattr(tokenizer, "definition", tokenizer)
    return json.loads(tokenizer_json.write(portable(definition)))
