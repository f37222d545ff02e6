"""What a GGUF file says beside its vocabulary: special tokens, BOS and EOS, chat templates."""

import msgspec

from tokwright.core.data import Json
from tokwright.tokenizer.formats.gguf_splits import ADD_BOS
from tokwright.tokenizer.model.config import Config

PREFIX = "tokenizer.ggml."
TEMPLATE = "tokenizer.chat_template"
# The name in each role's key, as in `tokenizer.ggml.padding_token_id`. The misspelling is GGUF's.
ROLES = {
    "bos_token": "bos",
    "eos_token": "eos",
    "unk_token": "unknown",
    "sep_token": "seperator",
    "pad_token": "padding",
    "cls_token": "cls",
    "mask_token": "mask",
}
STOPS = ("eos", "eot", "eom")
# The ids that llama.cpp takes for each type of model where the file names none.
_DEFAULT_IDS = {
    "llama": {"bos": 1, "eos": 2, "unknown": 0},
    "bert": {"bos": 101, "unknown": 100, "seperator": 102, "padding": 0, "mask": 103},
    "t5": {"eos": 1, "unknown": 2, "padding": 0},
}


def read(metadata: Json, tokens: list[str]) -> Config:
    """`tokens` has the spelling of each id."""
    ids = _named_ids(metadata, len(tokens))
    if metadata[PREFIX + "model"] == "bert":
        # llama.cpp calls BERT's first and last tokens BOS and EOS, and no other library does.
        ids = {"cls" if name == "bos" else name: i for name, i in ids.items() if name != "eos"}
    templates = {
        key.removeprefix(TEMPLATE).removeprefix(".") or "default": source
        for key, source in metadata.items()
        if key == TEMPLATE or key.startswith(TEMPLATE + ".")
    }
    length = metadata.get(f"{metadata.get('general.architecture')}.context_length")
    return Config(
        special_tokens={role: tokens[ids[name]] for role, name in ROLES.items() if name in ids},
        stop_ids=tuple(dict.fromkeys(ids[name] for name in STOPS if name in ids)),
        chat_templates=msgspec.convert(templates, dict[str, str]),
        context_length=msgspec.convert(length, int | None) or None,
    )


def _named_ids(metadata: Json, size: int) -> dict[str, int]:
    """The special ids by GGUF's names for them. llama.cpp ignores one that is out of range."""
    defaults = _DEFAULT_IDS.get(metadata[PREFIX + "model"], {})
    stated = {name: metadata.get(f"{PREFIX}{name}_token_id") for name in (*ROLES.values(), *STOPS)}
    checked = msgspec.convert(stated, dict[str, int | None])
    return {
        name: token_id
        for name, token_id in (*defaults.items(), *checked.items())
        if token_id is not None and 0 <= token_id < size
    }


def _wrapping(metadata: Json, tokens: list[str]) -> tuple[int | None, int | None]:
    """The ids that llama.cpp puts before and after a text."""
    model, name = metadata[PREFIX + "model"], metadata.get(PREFIX + "pre")
    ids = _named_ids(metadata, len(tokens))
    if model == "bert":
        return ids.get("bos"), ids.get("seperator")
    usual_bos = model == "llama" or (model == "gpt2" and name in ADD_BOS)
    always_bos = model == "gemma4" or (model == "gpt2" and name == "gemma4")
    add_bos = always_bos or metadata.get(PREFIX + "add_bos_token", usual_bos)
    add_eos = metadata.get(PREFIX + "add_eos_token", model == "t5")
    if model == "gpt2":  # We take this default for no token's name, but llama.cpp does add it.
        ids = {"bos": 11, "eos": 11} | ids if len(tokens) > 11 else ids
    return ids.get("bos") if add_bos else None, ids.get("eos") if add_eos else None


def post_processor(metadata: Json, tokens: list[str]) -> Json | None:
    """The step that adds BOS and EOS where llama.cpp would."""
    ids = _wrapping(metadata, tokens)
    bos, eos = (None if token_id is None else tokens[token_id] for token_id in ids)
    if not (bos or eos):
        return None

    def wrapped(text: str, type_id: int, first: str | None) -> list[Json]:
        parts = [("SpecialToken", first), ("Sequence", text), ("SpecialToken", eos)]
        return [{kind: {"id": name, "type_id": type_id}} for kind, name in parts if name]

    second_bos = None if metadata[PREFIX + "model"] == "bert" else bos
    return {
        "type": "TemplateProcessing",
        "single": wrapped("A", 0, bos),
        "pair": wrapped("A", 0, bos) + wrapped("B", 1, second_bos),
        "special_tokens": {
            name: {"id": name, "ids": [token_id], "tokens": [name]}
            for name, token_id in zip((bos, eos), ids, strict=True)
            if name
        },
    }
