"""A definition as a GGUF file that holds a vocabulary and no weights."""

import base64
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from gguf import GGUFWriter

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.formats.gguf_config import PREFIX, ROLES, STOPS
from tokwright.tokenizer.formats.gguf_tokens import (
    BYTE,
    CONTROL,
    FILL_IN,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
)
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, ScoredBPE, Unigram, WordPiece
from tokwright.tokenizer.model.pipeline import MARKER, Pipeline
from tokwright.tokenizer.model.vocabulary import UTF8_BYTES

# llama.cpp wants an architecture even where it loads only the vocabulary, and any will do.
_ARCHITECTURE = "llama"
_NEVER_MERGED = -1e9


@dataclass(frozen=True)
class _Table:
    """The text and the type of each id."""

    tokens: list[str]
    types: list[int]


def write(definition: Definition, pre: str | None) -> bytes:
    """`pre` is llama.cpp's name for the split of a byte-level BPE, and None for other models."""
    with TemporaryDirectory() as folder:
        writer = GGUFWriter(path := Path(folder, "vocabulary.gguf"), _ARCHITECTURE)
        table = _add_model(writer, definition, _table(definition), pre)
        [(token, uses)] = Counter(table.tokens).most_common(1)
        if uses > 1:
            raise TokwrightError(f"two ids would be {token!r}, and llama.cpp allows one")
        writer.add_token_list(table.tokens)
        writer.add_token_types(table.types)
        _add_config(writer, definition)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path.read_bytes()


def _table(definition: Definition) -> _Table:
    model, vocabulary = definition.model, definition.vocabulary
    size = len(vocabulary.tokens)
    # Ids must run without a gap, and llama.cpp's own converter fills one in this way.
    tokens, types = [f"[PAD{i}]" for i in range(size)], [UNUSED] * size
    for token, i in model.spellings.items():
        tokens[i], types[i] = token, NORMAL
    for i, token in vocabulary.added.items():
        tokens[i], types[i] = token, CONTROL if i in vocabulary.special else USER_DEFINED
    for i in vocabulary.byte_fallback:
        types[i] = BYTE
    if vocabulary.unknown in vocabulary.special:
        types[vocabulary.unknown] = UNKNOWN
    return _Table(tokens, types)


def _add_model(
    writer: GGUFWriter, definition: Definition, table: _Table, pre: str | None
) -> _Table:
    """Add all of the model but its tokens, and return those as llama.cpp spells them."""
    model, pipeline = definition.model, definition.pipeline
    if model.suffix or (model.prefix and not isinstance(model, WordPiece)):
        raise TokwrightError("its tokens mark their place in a word as llama.cpp's cannot")
    if isinstance(model, BPE) and pre is not None:
        _add_merges(writer, model, "gpt2", pre)
        return table
    if isinstance(model, BPE) and pipeline.marker == MARKER:
        return _add_marked_bpe(writer, definition, model, table)
    if isinstance(model, Unigram) and pipeline.marker == MARKER:
        _add_unigram(writer, pipeline, model, len(table.tokens))
        return table
    if isinstance(model, WordPiece) and not pipeline.has("ByteLevel"):
        writer.add_tokenizer_model("bert")
        rows = zip(table.tokens, table.types, strict=True)
        tokens = [_respelled(x, model.prefix) if kind == NORMAL else x for x, kind in rows]
        return _Table(tokens, table.types)
    raise TokwrightError(
        f"llama.cpp has no {model.kind} model like it: it runs WordPiece, a BPE over bytes, and "
        f"a BPE or Unigram with {MARKER} for a space"
    )


def _add_merges(writer: GGUFWriter, model: BPE, kind: str, pre: str) -> None:
    if not model.merges:
        raise TokwrightError("it has no merges, and llama.cpp needs some")
    writer.add_tokenizer_model(kind)
    writer.add_tokenizer_pre(pre)
    # Of a merge that is listed twice, `tokenizers` keeps the last and llama.cpp the first.
    backwards = dict.fromkeys(map(" ".join, reversed(model.merges)))
    writer.add_token_merges(list(backwards)[::-1])


def _add_marked_bpe(
    writer: GGUFWriter, definition: Definition, model: BPE, table: _Table
) -> _Table:
    held = set(definition.vocabulary.tokens)
    if not model.byte_fallback or any(bytes([byte]) not in held for byte in UTF8_BYTES):
        raise TokwrightError(
            "it cannot spell every byte (byte_fallback), and llama.cpp would fail on a character "
            "that has no token"
        )
    prefix = _adds_a_space(definition.pipeline)
    writer.add_add_space_prefix(prefix)
    if not (prefix or isinstance(model, ScoredBPE)):
        # Only these two take a list of merges over characters, and the first always adds BOS.
        adds_bos = bool(definition.pipeline.wrapping[0])
        _add_merges(writer, model, *(("gemma4", "gemma4") if adds_bos else ("gpt2", "sarvam-moe")))
        return table
    if isinstance(model, ScoredBPE):
        scores = model.scores
    else:
        ranked = reversed(list(enumerate(model.merges)))
        scores = {left + right: -float(rank) for rank, (left, right) in ranked}
    writer.add_tokenizer_model("llama")
    writer.add_token_scores([scores.get(token, _NEVER_MERGED) for token in table.tokens])
    if definition.library != "sentencepiece":
        return table
    # SentencePiece looks for its symbols once spaces are markers, and llama.cpp before that.
    rows = zip(table.tokens, table.types, strict=True)
    tokens = [x.replace(MARKER, " ") if kind == USER_DEFINED else x for x, kind in rows]
    return _Table(tokens, table.types)


def _add_unigram(writer: GGUFWriter, pipeline: Pipeline, model: Unigram, size: int) -> None:
    if model.byte_fallback or model.unknown_id is None:
        raise TokwrightError("llama.cpp's Unigram needs an unknown token, and has no byte fallback")
    writer.add_tokenizer_model("t5")
    writer.add_token_scores([float(x) for _, x in model.pieces] + [0.0] * (size - model.size))
    writer.add_add_space_prefix(_adds_a_space(pipeline))
    folds = any(step.get("pattern") == {"Regex": " {2,}"} for step in pipeline.normalizers)
    writer.add_remove_extra_whitespaces(folds or pipeline.has("WhitespaceSplit"))
    if rules := [step for step in pipeline.normalizers if step.get("precompiled_charsmap")]:
        writer.add_precompiled_charsmap(base64.b64decode(rules[0]["precompiled_charsmap"]))


def _adds_a_space(pipeline: Pipeline) -> bool:
    return pipeline.has("Prepend") or any(
        step.get("prepend_scheme") != "never" and step.get("add_prefix_space", True)
        for step in pipeline.pre_tokenizers
        if step["type"] == "Metaspace"
    )


def _respelled(token: str, prefix: str) -> str:
    """GGUF marks the pieces that start a word, where WordPiece marks those that do not."""
    return (
        token.removeprefix(prefix)
        if token.startswith(prefix) and token != prefix
        else MARKER + token
    )


def _add_config(writer: GGUFWriter, definition: Definition) -> None:
    config, vocabulary = definition.config, definition.vocabulary
    known = definition.model.spellings | {token: i for i, token in vocabulary.added.items()}
    named = config.special_tokens.items()
    ids = {ROLES[role]: known[token] for role, token in named if role in ROLES and token in known}
    if vocabulary.unknown is not None:
        ids["unknown"] = vocabulary.unknown
    # llama.cpp adds only the tokens of these roles, so they are the ones that the source adds.
    before, after = definition.pipeline.wrapping
    is_bert = isinstance(definition.model, WordPiece)
    ids |= zip(["bos"], before, strict=False)
    ids |= zip(["seperator" if is_bert else "eos"], after[-1:], strict=False)
    stops = (i for i in config.stop_ids if i != ids.get("eos") and vocabulary.has(i))
    ids |= zip((name for name in STOPS if name not in ids), stops, strict=False)
    # Given these ids, llama.cpp does not guess them, which would make the tokens special.
    for role, names in FILL_IN.items():
        ids |= {f"fim_{role}": known[name] for name in names.split() if name in known}
    for name, token_id in ids.items():
        writer.add_uint32(f"{PREFIX}{name}_token_id", token_id)
    adds_bos, adds_eos = bool(before), bool(after) and not is_bert
    if definition.library == "sentencepiece" and not definition.pipeline.post_processor:
        # A lone .model file does not say, so we do as llama.cpp does for its kind.
        is_bpe = isinstance(definition.model, BPE)
        adds_bos, adds_eos = is_bpe and "bos" in ids, not is_bpe and "eos" in ids
    writer.add_add_bos_token(adds_bos)
    writer.add_add_eos_token(adds_eos)
    templates = [{"name": name, "template": text} for name, text in config.chat_templates.items()]
    writer.add_chat_template(templates)
    # The library lists the names from a set, whose order would change from run to run.
    if listed := writer.kv_data[0].get("tokenizer.chat_templates"):
        listed.value.sort()
    if config.context_length:
        writer.add_context_length(min(config.context_length, 2**32 - 1))
