"""Hugging Face's tokenizer.json: reading either version, and writing version 1.0."""

import msgspec

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.formats.version2 import downgrade
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, ListedBPE, Model, Unigram, WordLevel, WordPiece
from tokwright.tokenizer.model.pipeline import AddedToken, Pipeline, flattened, sequence

Fields = dict[str, msgspec.Raw]


class _Model(msgspec.Struct):
    """The keys of all four models. The bulky vocab and merges stay unparsed."""

    vocab: msgspec.Raw = msgspec.Raw()
    type: str | None = None
    merges: msgspec.Raw = msgspec.Raw()
    unk_token: str | None = None
    unk_id: int | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    max_input_chars_per_word: int = 100
    dropout: float | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None
    byte_level: bool = False


def read(data: bytes) -> Definition:
    return of_fields(fields_of(data))


def fields_of(data: bytes) -> Fields:
    """A JSON object's unparsed values, less their indentation, which can be most of a file."""
    return msgspec.json.decode(msgspec.json.format(data, indent=-1), type=Fields)


def of_fields(fields: Fields) -> Definition:
    document = {key: msgspec.json.decode(raw) for key, raw in fields.items() if key != "model"}
    model = msgspec.json.decode(fields["model"], type=_Model)
    if not model.vocab:
        raise TokwrightError("its model has no vocab")
    added = [{"id": 0} | token for token in document.get("added_tokens") or []]
    pipeline = Pipeline(
        flattened("normalizer", document.get("normalizer")),
        flattened("pre_tokenizer", document.get("pre_tokenizer")),
        msgspec.convert(added, tuple[AddedToken, ...]),
        document.get("decoder"),
        document.get("post_processor"),
    )
    if document.get("version") == "2.0":
        pipeline = downgrade(pipeline, document.get("piece_normalizer"), model.byte_level)
    padding, truncation = document.get("padding"), document.get("truncation")
    return Definition(pipeline, _typed(model), padding=padding, truncation=truncation)


def _typed(model: _Model) -> Model:
    vocab, prefix = model.vocab.copy(), model.continuing_subword_prefix or ""
    match model.type or _infer_type(model):
        case "BPE":
            if not model.merges:
                raise TokwrightError("its BPE model has no merges")
            return ListedBPE(
                vocab=vocab,
                listed=model.merges.copy(),
                unknown_token=model.unk_token,
                prefix=prefix,
                suffix=model.end_of_word_suffix or "",
                dropout=model.dropout,
                fuse_unknown=bool(model.fuse_unk),
                byte_fallback=bool(model.byte_fallback),
                ignore_merges=bool(model.ignore_merges),
            )
        case "Unigram":
            fallback = bool(model.byte_fallback)
            return Unigram(vocab=vocab, unknown_index=model.unk_id, byte_fallback=fallback)
        case "WordPiece":
            return WordPiece(
                vocab=vocab,
                unknown_token=model.unk_token,
                prefix="##" if model.continuing_subword_prefix is None else prefix,
                max_word_chars=model.max_input_chars_per_word,
            )
        case "WordLevel":
            return WordLevel(vocab=vocab, unknown_token=model.unk_token)
    raise TokwrightError(f"its model is {model.type!r}, not BPE, Unigram, WordPiece or WordLevel")


def _infer_type(model: _Model) -> str:
    """Older files do not name their model."""
    if model.merges:
        return "BPE"
    if model.continuing_subword_prefix is not None:
        return "WordPiece"
    return "Unigram" if memoryview(model.vocab)[:1] == b"[" else "WordLevel"


def write(definition: Definition) -> bytes:
    """The file, with merges as pairs. `portable` prepares a definition from another library."""
    document = document_of(definition)
    if isinstance(definition.model, BPE):
        document["model"]["merges"] = definition.model.merges
    return msgspec.json.encode(document)


def document_of(definition: Definition) -> Json:
    """The file's content for `msgspec` to encode, with no padding, truncation or dropout."""
    pipeline = definition.pipeline
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": pipeline.added_tokens,
        "normalizer": sequence("normalizer", pipeline.normalizers),
        "pre_tokenizer": sequence("pre_tokenizer", pipeline.pre_tokenizers),
        "post_processor": pipeline.post_processor,
        "decoder": pipeline.decoder,
        "model": {"type": definition.model.kind} | _model_keys(definition.model),
    }


def _model_keys(model: Model) -> Json:
    match model:
        case BPE():
            return {
                "dropout": None,
                "unk_token": model.unknown_token,
                "continuing_subword_prefix": model.prefix or None,
                "end_of_word_suffix": model.suffix or None,
                "fuse_unk": model.fuse_unknown,
                "byte_fallback": model.byte_fallback,
                "ignore_merges": model.ignore_merges,
                "vocab": model.vocab if isinstance(model, ListedBPE) else model.spellings,
                "merges": model.listed if isinstance(model, ListedBPE) else model.merges,
            }
        case Unigram():
            unknown, fallback = model.unknown_id, model.byte_fallback
            return {"unk_id": unknown, "byte_fallback": fallback, "vocab": model.vocab}
        case WordPiece():
            return {
                "unk_token": model.unknown_token,
                "continuing_subword_prefix": model.prefix,
                "max_input_chars_per_word": model.max_word_chars,
                "vocab": model.vocab,
            }
        case WordLevel():
            return {"unk_token": model.unknown_token, "vocab": model.vocab}
    raise TokwrightError(f"tokenizer.json has no {model.kind} model")
