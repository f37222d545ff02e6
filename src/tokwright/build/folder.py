"""A model's tokenizer files: a tokenizer.json, and side files that agree with it."""

import json
from dataclasses import asdict, replace
from typing import NamedTuple

from tokwright.build import as_saved
from tokwright.build.carried import TOKENIZER, Carried
from tokwright.build.change import CHANGES, Change
from tokwright.build.stored_ids import NewId, TokenRemoved, map_ids, shares_vocabulary
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.formats import classes, side_files, tokenizer_json
from tokwright.tokenizer.formats.side_files import (
    GENERATION_CONFIG,
    MODEL_CONFIG,
    TOKENIZER_CONFIG,
    SideFiles,
)
from tokwright.tokenizer.model.definition import Definition

# Under a model's own class, transformers rebuilds the pipeline and ignores the one in the file.
_GENERIC_CLASS = "PreTrainedTokenizerFast"
_OF_THE_CLASS = ("auto_map", "vocab_file", "merges_file", "tokenizer_file", "add_prefix_space")
# Where nothing names the special tokens, these are taken for what they usually are.
_USUAL = {
    "bos_token": ("<s>", "<bos>", "<|begin_of_text|>", "<|endoftext|>"),
    "eos_token": ("</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>"),
    "unk_token": ("<unk>", "[UNK]", "<|endoftext|>"),
    "pad_token": ("<pad>", "[PAD]"),
    "mask_token": ("<mask>", "[MASK]"),
}
_NOTHING = Carried()


class Folder(NamedTuple):
    files: dict[str, bytes]
    notes: list[str]


def folder_of(
    definition: Definition, carried: Carried = _NOTHING, change: Change | None = None
) -> Folder:
    """The files for a definition that `tokenizers` runs, with all that its source carried.

    `change` says how its ids differ from the source's.
    """
    notes, side = list(carried.notes), carried.side
    configs = {name: side.document(name) for name in side_files.CONFIGS if name in side.files}
    configs[TOKENIZER_CONFIG] = side.settings
    new_id = _numbering(change)
    if change:
        configs = {name: _renumbered(name, config, change) for name, config in configs.items()}
    if carried.post_processor and not definition.pipeline.post_processor:
        processor = map_ids(carried.post_processor, new_id)
        pipeline = replace(definition.pipeline, post_processor=processor)
        definition = replace(definition, pipeline=pipeline)
    configs[TOKENIZER_CONFIG] = _settings(configs[TOKENIZER_CONFIG], definition, carried)
    configs.get(MODEL_CONFIG, {}).pop("tokenizer_class", None)

    verbatim = [name for name in carried.names[1:] if name not in side_files.CONFIGS]
    files = {name: side.files[name] for name in verbatim}
    if as_saved.is_needed(definition, carried):
        configs[TOKENIZER_CONFIG] |= as_saved.SETTINGS
        files |= as_saved.FILES
        notes.append(as_saved.NOTE)
    _restate_what_is_missing(configs, files, definition, carried, new_id)
    files = {TOKENIZER: tokenizer_json.write(definition)} | _encoded(configs) | files
    return Folder(files | ({CHANGES: change.write()} if change else {}), notes)


def _numbering(change: Change | None) -> NewId:
    """An id that no old token had, such as a padding id of -1, stays as it is."""
    removed = {token.old_id: token.token for token in change.removed} if change else {}
    moves = {token.old_id: token.id for token in change.moved} if change else {}

    def new_id(old_id: int) -> int:
        if old_id in removed:
            raise TokenRemoved(removed[old_id])
        return moves.get(old_id, old_id)

    return new_id


def _renumbered(name: str, config: Json, change: Change) -> Json:
    try:
        config = map_ids(config, _numbering(change), change.old_vocab_size)
    except TokenRemoved as error:
        raise TokwrightError(f"{name} needs the token {error}, which would be removed") from None
    if name == MODEL_CONFIG:
        _resize(config, change)
    return config


def _resize(part: Json, change: Change) -> None:
    if isinstance(rows := part.get("vocab_size"), int):
        # A model keeps any spare rows of its embedding, unless the vocabulary shrinks.
        shrunk = change.vocab_size < change.old_vocab_size
        part["vocab_size"] = change.vocab_size if shrunk else max(change.vocab_size, rows)
    for key, inner in part.items():
        if isinstance(inner, dict) and shares_vocabulary(key, inner, change.old_vocab_size):
            _resize(inner, change)


def _settings(stated: Json, definition: Definition, carried: Carried) -> Json:
    """The tokenizer's config, with all that the old class knew by itself now written down."""
    named = classes.class_of(carried.side)
    roles = dict(carried.config.special_tokens)
    is_generic = named.runs == "generic" and named.stated
    # A template would show a BOS that its model never had.
    if not (named.roles or is_generic or carried.config.chat_templates):
        roles = usual_roles(definition) | roles
    settings = {
        key: _by_content(value) if key.endswith(("_token", "_tokens")) else value
        for key, value in stated.items()
        if key not in _OF_THE_CLASS
    }
    settings = classes.implied_settings(named) | roles | settings
    if [step.get("add_prefix_space") for step in definition.pipeline.pre_tokenizers] == [True]:
        settings["add_prefix_space"] = True
    settings["added_tokens_decoder"] = {
        str(token_id): {key: value for key, value in asdict(token).items() if key != "id"}
        for token_id, token in sorted(definition.added_tokens.items())
    }
    keeps_class = named.name in classes.MORE_THAN_A_PIPELINE and carried.splits_as(definition)
    return settings | {
        "tokenizer_class": f"{named.name}Tokenizer" if keeps_class else _GENERIC_CLASS
    }


def _by_content(value: object) -> object:
    """A setting with each token in it as a string. Their flags go in `added_tokens_decoder`."""
    if isinstance(value, dict):
        return value.get("content") or {key: _by_content(item) for key, item in value.items()}
    return [*map(_by_content, value)] if isinstance(value, list) else value


def usual_roles(definition: Definition) -> dict[str, str]:
    special = {token.content for token in definition.pipeline.added_tokens if token.special}
    ends = definition.pipeline.post_processor or {}
    usual = _USUAL | {f"{end}_token": ends[end][:1] for end in ("cls", "sep") if end in ends}
    found = {role: [name for name in names if name in special] for role, names in usual.items()}
    return {role: names[0] for role, names in found.items() if names}


def _restate_what_is_missing(
    configs: dict[str, Json],
    files: dict[str, bytes],
    definition: Definition,
    carried: Carried,
    new_id: NewId,
) -> None:
    """Add the facts that came from a GGUF header."""
    wanted, settings = carried.config, configs[TOKENIZER_CONFIG]
    written = SideFiles(_encoded(configs) | files).config(
        wanted.special_tokens, definition.added_ids
    )
    if wanted.context_length != written.context_length:
        settings["model_max_length"] = wanted.context_length
    if (templates := wanted.chat_templates) != written.chat_templates:
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        settings["chat_template"] = templates["default"] if [*templates] == ["default"] else listed
    stop_ids = [new_id(token_id) for token_id in wanted.stop_ids]
    if not set(stop_ids).issubset(written.stop_ids):
        configs.setdefault(GENERATION_CONFIG, {})["eos_token_id"] = stop_ids


def _encoded(documents: dict[str, Json]) -> dict[str, bytes]:
    texts = {name: json.dumps(x, ensure_ascii=False, indent=2) for name, x in documents.items()}
    return {name: text.encode(errors="backslashreplace") + b"\n" for name, text in texts.items()}
