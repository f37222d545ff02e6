"""The files beside a model's tokenizer, read as `transformers` reads them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import regex

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import COMPRESSED, read_bytes
from tokwright.tokenizer.formats.context import context_length, number_in
from tokwright.tokenizer.model.config import Config
from tokwright.tokenizer.model.pipeline import AddedToken

TOKENIZER_CONFIG = "tokenizer_config.json"
SPECIALS_MAP, ADDED_TOKENS = "special_tokens_map.json", "added_tokens.json"
MODEL_CONFIG, GENERATION_CONFIG = "config.json", "generation_config.json"
EMBEDDER_CONFIG = "sentence_bert_config.json"
TEMPLATE, TEMPLATES = "chat_template.jinja", "additional_chat_templates"
CONFIGS = (TOKENIZER_CONFIG, MODEL_CONFIG, GENERATION_CONFIG)
"""The side files that may hold ids and need rewriting."""
NAMES = (
    *(*CONFIGS, SPECIALS_MAP, ADDED_TOKENS, TEMPLATE, EMBEDDER_CONFIG),
    # These two shape no ids. A processor reads the first, and Whisper's class the second.
    *("chat_template.json", "normalizer.json"),
)
# Everything beside the vocabulary file that loading a folder may read.
PATTERNS = (*NAMES, f"{TEMPLATES}/*.jinja", "merges.txt", "vocab.json", "*.config.json")
ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
# A speech recogniser's word delimiter is how it spells a space, and so is ordinary text.
_ROLE = regex.compile(r"(?!word_delimiter_token).*_token")
_LANGUAGE_PARTS = ("text_config", "llm_config", "decoder")


def beside(path: Path, *names: str) -> Path | None:
    """The first of these files in the same folder, compressed or not."""
    paths = (path.with_name(name + suffix) for name in names for suffix in ("", *COMPRESSED))
    return next(filter(Path.is_file, paths), None)


def paths_in(folder: Path) -> dict[str, Path]:
    """The side files that a folder has, by their usual names."""
    found = {name: path for name in NAMES if (path := beside(folder / name, name))}
    templates = sorted(folder.glob(f"{TEMPLATES}/*.jinja"))
    return found | {f"{TEMPLATES}/{path.name}": path for path in templates}


def read(folder: Path) -> "SideFiles":
    files = {}
    for name, path in paths_in(folder).items():
        with blame(path.name):
            files[name] = read_bytes(path)
    return SideFiles(files)


@dataclass(frozen=True)
class SideFiles:
    files: Mapping[str, bytes]

    def document(self, name: str) -> Json:
        """A JSON file's content, which is empty if there is no such file."""
        with blame(name):
            try:
                # Not msgspec: Python wrote these files, and some hold its `Infinity`.
                return msgspec.convert(json.loads(self.files.get(name, b"{}")), dict)
            except json.JSONDecodeError as error:
                raise TokwrightError(f"line {error.lineno} is not JSON: {error.msg}") from None

    @cached_property
    def settings(self) -> Json:
        """The tokenizer's config. In the older layout, the map of special tokens overrides it."""
        settings = self.document(TOKENIZER_CONFIG)
        if "added_tokens_decoder" in settings:
            return settings
        return settings | self.document(SPECIALS_MAP)

    @cached_property
    def model(self) -> Json:
        return self.document(MODEL_CONFIG)

    def named_tokens(self, defaults: Mapping[str, str]) -> dict[str, AddedToken]:
        """The special tokens by role, with no ids yet. A role that is null has no default."""
        stated = {**dict.fromkeys(ROLES), **defaults, **self.settings}
        if isinstance(more := stated.get("extra_special_tokens"), dict):
            stated |= more
        with blame(TOKENIZER_CONFIG):
            return {
                role: _special(token)
                for role, token in stated.items()
                if _ROLE.fullmatch(role) and token and isinstance(token, str | dict)
            }

    def extra_tokens(self) -> list[AddedToken]:
        """The special tokens that have no role, with no ids yet."""
        lists = map(self.settings.get, ("extra_special_tokens", "additional_special_tokens"))
        with blame(TOKENIZER_CONFIG):
            return [*map(_special, next((x for x in lists if x and isinstance(x, list)), []))]

    def numbered_tokens(self, specials: set[str]) -> list[AddedToken]:
        """The tokens that are given an id. added_tokens.json does not say which are special."""
        if "added_tokens_decoder" in self.settings:
            with blame(f"{TOKENIZER_CONFIG}: added_tokens_decoder"):
                stated = msgspec.convert(self.settings["added_tokens_decoder"], dict[str, dict])
                tokens = [replace(_token(token), id=int(i)) for i, token in stated.items()]
        else:
            document = self.document(ADDED_TOKENS)
            with blame(ADDED_TOKENS):
                tokens = [
                    _token({"content": text, "id": i, "special": text in specials})
                    for text, i in document.items()
                ]
        return sorted((token for token in tokens if token.content), key=lambda token: token.id)

    def config(self, roles: Mapping[str, str], ids: Mapping[str, int]) -> Config:
        """`ids` has the id of each added token."""
        stops = [ids[roles["eos_token"]]] if roles.get("eos_token") in ids else []
        for part in (self.document(GENERATION_CONFIG), *self._model_parts()):
            stated = part.get("eos_token_id")
            listed = map(number_in, stated if isinstance(stated, list) else [stated])
            stops += [int(i) for i in listed if i is not None and i >= 0 and i.is_integer()]
        length = context_length(self.settings, self._model_parts(), self.document(EMBEDDER_CONFIG))
        return Config(roles, tuple(dict.fromkeys(stops)), self._templates(), length, self.files)

    def _model_parts(self) -> Iterator[Json]:
        """A model that also sees or hears keeps its language model's settings apart."""
        parts = (*map(self.model.get, _LANGUAGE_PARTS), self.model)
        return (part for part in parts if isinstance(part, dict))

    def _templates(self) -> dict[str, str]:
        """Template files, if there are any, replace all that the config holds."""
        templates = {}
        for name, data in self.files.items():
            if name.endswith(".jinja"):
                with blame(name):
                    # Python's text mode, in which `transformers` reads these, changes line ends.
                    text = data.decode().replace("\r\n", "\n").replace("\r", "\n")
                templates["default" if name == TEMPLATE else Path(name).stem] = text
        stated = self.settings.get("chat_template")
        if templates or not stated:
            return templates
        with blame(f"{TOKENIZER_CONFIG}: chat_template"):
            if isinstance(stated, list):
                stated = {entry["name"]: entry["template"] for entry in stated}
            named = {"default": stated} if isinstance(stated, str) else stated
            return msgspec.convert(named, dict[str, str])


def _token(stated: Json) -> AddedToken:
    normalized = not stated.get("special", False)
    return msgspec.convert({"id": 0, "normalized": normalized} | stated, AddedToken)


def _special(stated: str | Json) -> AddedToken:
    return _token(({"content": stated} if isinstance(stated, str) else stated) | {"special": True})
