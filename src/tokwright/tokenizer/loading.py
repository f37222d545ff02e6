"""From what a user names to a `Tokenizer`."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import regex

from tokwright.core.errors import NoSuchModel, PatternNeeded, PipelineNeeded, TokwrightError, blame
from tokwright.core.files import split_label
from tokwright.core.hashing import sha256
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.formats import detect, folder, live, ranks
from tokwright.tokenizer.formats.source import Origin, Source, cache_note
from tokwright.tokenizer.model.patterns import UNSPLIT

_TIKTOKEN_NAME = regex.compile(r"[a-z]+\d+k_(base|edit|harmony)")
_FILE_LIKE = regex.compile(r"^[./~\\]|\\|\.(json|txt|model|pkl|tiktoken|gguf|gz|xz|zst)$")
_PATTERN_UNUSED = "--pattern is for files that hold no split pattern, such as rank files"


class Encodes(Protocol):
    """A live tokenizer of `transformers`, `tokenizers`, `tiktoken` or `sentencepiece`."""

    @property
    def encode(self) -> object: ...


class Serializes(Protocol):
    """A `tokenizers.Tokenizer`, which in 1.x cannot encode until it is compiled."""

    def to_str(self) -> str: ...


TokenizerSpec = str | os.PathLike[str] | Tokenizer | Encodes | Serializes
"""A Hugging Face id, a tiktoken name, a file, a folder or a live tokenizer."""


def load(spec: TokenizerSpec, *, pattern: str | None = None, name: str | None = None) -> Tokenizer:
    """Load a file, a folder, a Hugging Face id, a tiktoken name or a live tokenizer object.

    A string may carry a label, as in `mine=out/tokenizer.json`. `pattern` is the split pattern,
    or its name, for files that hold none.

    >>> tokwright.load("small=gpt2")
    Tokenizer(name='small')
    """
    tokenizer = load_offering(spec, pattern, name)
    if pattern is not None and tokenizer.origin.pattern != pattern:
        raise TokwrightError(f"{tokenizer.name}: {_PATTERN_UNUSED}; this one holds its own")
    if unchecked := tokenizer.origin.unchecked:
        logging.getLogger("tokwright").warning(cache_note(tokenizer.name, unchecked))
    return tokenizer


def load_offering(
    spec: object, pattern: str | None, name: str | None = None, build: bool = True
) -> Tokenizer:
    """As `load`, but the pattern may go unused. `origin.pattern` then is None.

    Without `build`, the library is not given the tokenizer until it is needed.
    """
    if isinstance(spec, Tokenizer):
        return spec if name in (None, spec.name) else replace(spec, name=name or spec.name)
    if not isinstance(spec, str | os.PathLike):
        with blame(name := name or live.default_name(spec)):
            return _built(live.read(spec), name, build)
    label, source = split_label(os.fspath(spec))
    name = name or label or source
    with blame(source or repr(source)):
        path = Path(source).expanduser()
        if source and os.path.exists(path):
            return load_path(path, name, pattern, build)
        if isinstance(spec, os.PathLike) or _is_local(source.partition("@")[0]):
            raise TokwrightError("no such file or folder")
        try:
            return load_named(source, name, pattern, build)
        except NoSuchModel as error:
            raise NoSuchModel(f"no such file or folder, and {error.fault}", error.advice) from None


def load_path(path: Path, name: str, pattern: str | None = None, build: bool = True) -> Tokenizer:
    """Load a file or a folder, and never a name."""
    return _built(_read(path, pattern), name, build)


def load_named(source: str, name: str, pattern: str | None = None, build: bool = True) -> Tokenizer:
    """Load a tiktoken name or a Hugging Face id, and never a local path."""
    if _TIKTOKEN_NAME.fullmatch(source):
        definition = ranks.named(source)
        return _built(
            (definition, Origin("tiktoken name", sha256(ranks.write(definition)))), name, build
        )
    from tokwright.tokenizer.formats import hub

    source = regex.sub(r"^gpt2(?=@|$)", "openai-community/gpt2", source)
    path, unchecked = hub.fetch(source)
    definition, origin = _read(path, pattern)
    return _built((definition, replace(origin, hub_id=source, unchecked=unchecked)), name, build)


def load_model_alone(spec: object, name: str, build: bool) -> Tokenizer:
    """Load a tokenizer of which only the model will run, so that it needs no split pattern."""
    try:
        return load_offering(spec, None, name, build)
    except PipelineNeeded:
        return load_offering(spec, UNSPLIT, name, build)


def list_specs(specs: object) -> list[tuple[object, str | None]]:
    """One spec, several, or `{label: spec}`, as (spec, label) pairs."""
    if isinstance(specs, Mapping):
        return [(spec, str(label)) for label, spec in specs.items()]
    if isinstance(specs, Iterable) and not isinstance(specs, str):
        return [(spec, None) for spec in specs]
    return [(specs, None)]


def load_all(
    specs: object, pattern: str | None = None, distinct: bool = True, build: bool = True
) -> list[Tokenizer]:
    """Load one spec, several, or `{label: spec}`, side by side.

    `pattern` goes to the files that need one. If none does, it overrides that of known files.
    """
    named = list_specs(specs)
    if not named:
        raise TokwrightError("name at least one tokenizer")

    def attempt(item: tuple[object, str | None]) -> Tokenizer | None:
        try:
            return load_offering(item[0], None, item[1], build)
        except PatternNeeded:
            if pattern is None:
                raise
            return None

    with ThreadPoolExecutor(min(len(named), os.cpu_count() or 1)) as pool:
        loaded = list(pool.map(attempt, named))
    if pattern is not None and all(loaded):
        loaded = [None if t and t.format in detect.TAKES_PATTERN else t for t in loaded]
    tokenizers = [
        tokenizer or load_offering(spec, pattern, name, build)
        for tokenizer, (spec, name) in zip(loaded, named, strict=True)
    ]
    if pattern is not None and all(t.origin.pattern != pattern for t in tokenizers):
        raise TokwrightError(f"{_PATTERN_UNUSED}; these hold their own")
    name, uses = Counter(tokenizer.name for tokenizer in tokenizers).most_common(1)[0]
    if distinct and uses > 1:
        raise TokwrightError(f"two tokenizers are named {name}: label them, as in a={name}")
    return tokenizers


def _is_local(source: str) -> bool:
    """Whether a missing path was surely meant as one, and not as a part of a Hub model."""
    first, *rest = source.split("/")
    if len(rest) < 2:
        return bool(_FILE_LIKE.search(source))
    return bool(_FILE_LIKE.search(source.removesuffix(".gguf"))) or Path(first).is_dir()


def _read(path: Path, pattern: str | None) -> Source:
    return folder.read(path, pattern) if path.is_dir() else detect.read(path, pattern)


def _built(source: Source, name: str, build: bool) -> Tokenizer:
    """A file that its library refuses fails here, and not in the middle of a run."""
    tokenizer = tokenizer_of(source[0], name, source[1])
    if build:
        tokenizer.engine.build()
    return tokenizer
