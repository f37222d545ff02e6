"""What added tokens spell in a text, which is not always their content."""

from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.pipeline import Pipeline


def matched_texts(definition: Definition) -> dict[int, str]:
    """The string that `tokenizers` looks for, and hands to the decoder, for each added token.

    The content of a `normalized` token goes through the normalizer too. So under Llama's, the
    token `cat` is `▁cat`, and takes the space before it.
    """
    tokens, normalizers = definition.added_tokens, definition.pipeline.normalizers
    texts = {token_id: token.content for token_id, token in tokens.items()}
    ids = [token_id for token_id, token in tokens.items() if token.normalized]
    if ids and normalizers and definition.library == "tokenizers":
        parts = Pretokenizer(Pipeline(normalizers)).split(Chunks.of(texts[i] for i in ids), "text")
        rows = parts.texts.to_bytes()
        for token_id, first, stop in zip(ids, parts.offsets, parts.offsets[1:], strict=False):
            texts[token_id] = b"".join(rows[first:stop]).decode()
    return texts


def respelled(definition: Definition) -> dict[int, bytes]:
    """The added tokens that spell other bytes than the vocabulary lists, with those bytes."""
    if definition.library != "tokenizers":
        return {}
    model, vocabulary = definition.model, definition.vocabulary
    byte_level, marker = definition.pipeline.has("ByteLevel"), definition.pipeline.marker
    # These models imply a space before every token that does not continue a word.
    spaced = (model.prefix or model.kind == "WordLevel") and not (
        byte_level or marker or model.suffix
    )
    found = {}
    for token_id, text in matched_texts(definition).items():
        is_models_own = model.spellings.get(text) == token_id and token_id not in vocabulary.special
        if is_models_own or token_id in vocabulary.byte_fallback:
            continue
        if marker and not byte_level:
            text = text.replace(marker, " ")
        if spaced:
            continues = model.prefix and text.startswith(model.prefix)
            text = text.removeprefix(model.prefix) if continues else f" {text}"
        if text.encode() != vocabulary.tokens[token_id]:
            found[token_id] = text.encode()
    return found
