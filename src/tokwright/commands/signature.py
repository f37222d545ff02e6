"""What a result depends on, so that someone else can get the same numbers."""

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict
from urllib.parse import quote

import msgspec
import regex

import tokwright
from tokwright.core.data import Json
from tokwright.core.hashing import sha256
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats.source import cache_note

# The citation leaves out these constants, because the version of tokwright fixes them.
_CONSTANTS = {
    *("renyi_alpha", "lossy_share", "resamples", "blocks", "confidence"),
    *("broken_share", "new_words", "counts"),
}
# It also leaves out the options for reading files while they have these, their default values.
_DEFAULTS = {"documents": "auto", "text_field": "text", "encoding": "utf-8"}
_NOT_SETTINGS = ("name", "sha256", "format", "engine", "counter", "unchecked")
_HASH_DIGITS = 8
_PLAIN_VALUE = regex.compile(r"[\w.+/ -]{1,32}")
_RESERVED = regex.compile(r"[|%\s\p{C}]")


class TokenizerSignature(TypedDict):
    name: str
    sha256: str
    format: str
    pattern: NotRequired[str]
    engine: str
    counter: str
    unchecked: NotRequired[str]


class Signature(TypedDict):
    version: str
    tokenizers: list[TokenizerSignature]


class CorpusSignature(Signature):
    """The signature of a command that always reads a corpus."""

    built_in_sample: bool
    parallel: bool
    documents: str
    text_field: str | list[str]
    group_field: str | None
    encoding: str


class OptionalCorpusSignature(Signature, total=False):
    """The signature of a command that has these keys only if it was given a corpus."""

    built_in_sample: bool
    parallel: bool
    documents: str
    text_field: str | list[str]
    group_field: str | None
    encoding: str


def signature(tokenizers: Iterable[Tokenizer], **conventions: Any) -> Json:
    described = [tokenizer.signature() for tokenizer in tokenizers]
    return {"version": tokwright.__version__, "tokenizers": described, **conventions}


def cache_notes(signed: Json) -> list[str]:
    """A note for each tokenizer of which the Hub's cache may hold only a part."""
    return [cache_note(t["name"], t["unchecked"]) for t in signed["tokenizers"] if "unchecked" in t]


def citation(signed: Json) -> str:
    """A signature as `key:value` fields between bars. A setting that is off is left out.

    Every other key is cited, so a new setting cannot be forgotten.
    """
    settings = dict(signed)
    version, tokenizers = settings.pop("version"), settings.pop("tokenizers")
    engines = dict.fromkeys(tokenizer["engine"].replace(" ", "-") for tokenizer in tokenizers)
    fields = [f"tokwright:{version}", *map(_cite_tokenizer, tokenizers)]
    if engines:
        fields.append(f"engine:{','.join(engines)}")
    fields += [f"{key}:{_cite_value(x)}" for key, x in settings.items() if _is_cited(key, x)]
    return "|".join(fields)


def _is_cited(key: str, value: object) -> bool:
    is_off = value is None or value is False or value == []
    return not is_off and key not in _CONSTANTS and value != _DEFAULTS.get(key)


def _cite_tokenizer(described: Json) -> str:
    """Its name and the hash of its file, then whatever else fixes its ids, such as a pattern."""
    cited = f"tok:{_escape(described['name'])}@{described['sha256'][:_HASH_DIGITS]}"
    for key, value in described.items():
        if key not in _NOT_SETTINGS and _is_cited(key, value):
            cited += f",{key}={_cite_value(value)}"
    return cited


def _cite_value(value: object) -> str:
    """A short, plain value stands as it is. Any other, such as a regex, stands as a hash."""
    if value is True:
        return "yes"
    parts = list(map(str, value)) if isinstance(value, list) else [str(value)]
    if all(map(_PLAIN_VALUE.fullmatch, parts)):
        return ",".join(map(_escape, parts))
    content = value.encode() if isinstance(value, str) else msgspec.json.encode(value)
    return "#" + sha256(content)[:_HASH_DIGITS]


def _escape(text: str) -> str:
    """Percent escapes keep a user's label from ending its field or its line."""
    return _RESERVED.sub(lambda match: quote(match[0]), text)
