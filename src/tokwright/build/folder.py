"""The output folder: a tokenizer.json and config files that agree with it."""

import json
from dataclasses import asdict
from pathlib import Path

import msgspec

from tokwright.build.renumber import map_ids
from tokwright.core.data import Json
from tokwright.core.errors import blame
from tokwright.core.files import plain_name, read_bytes
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import tokenizer_json
from tokwright.tokenizer.formats.detect import FILE_NAMES
from tokwright.tokenizer.formats.vocab_files import beside
from tokwright.tokenizer.model.definition import Definition

TOKENIZER, CONFIG, CHANGES = "tokenizer.json", "tokenizer_config.json", "changes.json"
_SPECIALS_MAP, _TEMPLATE = "special_tokens_map.json", "chat_template.jinja"
_MODEL_CONFIGS = ("config.json", "generation_config.json")
_CARRIED = (CONFIG, _SPECIALS_MAP, _TEMPLATE, *_MODEL_CONFIGS)
# Under a model's own class, transformers rebuilds the pipeline and ignores the one in the file.
_GENERIC_CLASS = "PreTrainedTokenizerFast"
_OF_THE_CLASS = ("auto_map", "vocab_file", "merges_file", "tokenizer_file", "add_prefix_space")
# That class may also have been what named the special tokens.
_USUAL = {
    "bos_token": ("<s>", "<bos>", "<|begin_of_text|>", "<|endoftext|>"),
    "eos_token": ("</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>"),
    "unk_token": ("<unk>", "<|endoftext|>"),
    "pad_token": ("<pad>",),
    "mask_token": ("<mask>",),
}

Files = dict[str, Json | bytes]


def config_paths(tokenizer: Tokenizer) -> dict[str, Path]:
    """The config files that came with it. Those beside a file of another name are not its own."""
    path = tokenizer.path
    if path is None or not (tokenizer.origin.hub_id or plain_name(path).name in FILE_NAMES):
        return {}
    return {name: found for name in _CARRIED if (found := beside(path, name))}


def read_configs(paths: dict[str, Path]) -> Files:
    files: Files = {}
    for name, path in paths.items():
        with blame(path):
            data = read_bytes(path)
            # Not msgspec: Python wrote these files, and some hold its `Infinity`.
            files[name] = data if name == _TEMPLATE else msgspec.convert(json.loads(data), dict)
    return files


def forces_old_split(configs: Files) -> bool:
    """Beside this config.json, `AutoTokenizer` uses the model's own class whatever else is said."""
    model = configs.get("config.json")
    return isinstance(model, dict) and model.get("model_type") == "qwen2"


def updated(configs: Files, definition: Definition, changes: Json | None = None) -> Files:
    """The tokenizer.json and its config files, with the ids as `changes` moved them."""
    moves = {move["old_id"]: move["id"] for move in (changes or {}).get("moved", ())}
    files = {name: map_ids(config, lambda i: moves.get(i, i)) for name, config in configs.items()}
    added = definition.pipeline.added_tokens
    special = {token.content for token in added if token.special}
    config = {k: v for k, v in files.get(CONFIG, {}).items() if k not in _OF_THE_CLASS}
    wrapping = definition.pipeline.post_processor or {}
    usual = _USUAL | {
        f"{end}_token": wrapping[end][:1] for end in ("cls", "sep") if end in wrapping
    }
    for role, names in usual.items():
        if role not in config | files.get(_SPECIALS_MAP, {}) and special.intersection(names):
            config[role] = next(name for name in names if name in special)
    if [step.get("add_prefix_space") for step in definition.pipeline.pre_tokenizers] == [True]:
        config["add_prefix_space"] = True
    config["added_tokens_decoder"] = {
        str(token.id): {k: v for k, v in asdict(token).items() if k != "id"} for token in added
    }
    files[CONFIG] = config | {"tokenizer_class": _GENERIC_CLASS}
    if changes and (model := files.get("config.json")):
        model.pop("tokenizer_class", None)
        for part in (model, model.get("text_config")):
            if isinstance(part, dict) and isinstance(rows := part.get("vocab_size"), int):
                # Many models pad their embeddings with spare rows.
                size, shrunk = (
                    changes["vocab_size"],
                    changes["vocab_size"] < changes["old_vocab_size"],
                )
                part["vocab_size"] = size if shrunk else max(size, rows)
    return files | {TOKENIZER: tokenizer_json.write(definition)}
