"""From what a user names to a `Tokenizer`."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import regex

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import split_label
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import detect, live
from tokwright.tokenizer.model.patterns import PatternNeeded

_TIKTOKEN_NAME = regex.compile(r"[a-z]+\d+k_(base|edit|harmony)")
_FILE_LIKE = regex.compile(r"^[./~\\]|/.*/|\\|\.(json|txt|model|pkl|tiktoken|gguf|gz|xz|zst)$")


def load(spec: Any, *, pattern: str | None = None, name: str | None = None) -> Tokenizer:
    """Load a file, a folder, a Hugging Face id, a tiktoken name or a live tokenizer object.

    A string may carry a label, as in `mine=out/tokenizer.json`. `pattern` is the split pattern,
    or its name, for files that hold none.
    """
    if isinstance(spec, Tokenizer):
        return spec if name in (None, spec.name) else replace(spec, name=name or spec.name)
    if not isinstance(spec, str | os.PathLike):
        with blame(name := name or live.default_name(spec)):
            return live.read(spec, name)
    label, source = split_label(os.fspath(spec))
    name = name or label or source
    with blame(source or repr(source)):
        path = Path(source).expanduser()
        if source and os.path.exists(path):
            return detect.read(path, name, pattern)
        if isinstance(spec, os.PathLike) or _FILE_LIKE.search(source.partition("@")[0]):
            raise TokwrightError("no such file or folder")
        return load_named(source, name, pattern)


def load_named(source: str, name: str, pattern: str | None = None) -> Tokenizer:
    """Load a tiktoken name or a Hugging Face id, and never a local path."""
    if _TIKTOKEN_NAME.fullmatch(source):
        from tokwright.tokenizer.formats import ranks

        engine = ranks.named(source)
        digest = hashlib.sha256(ranks.content_of(engine)).hexdigest()
        return Tokenizer(name, engine, "tiktoken name", digest)
    from tokwright.tokenizer.formats import hub

    source = regex.sub(r"^gpt2(?=@|$)", "openai-community/gpt2", source)
    return replace(detect.read(hub.fetch(source), name, pattern), hub_id=source)


def list_specs(specs: Any) -> list[tuple[Any, str | None]]:
    """One spec, several, or `{label: spec}`, as (spec, label) pairs."""
    if isinstance(specs, Mapping):
        return [(spec, str(label)) for label, spec in specs.items()]
    several = isinstance(specs, Iterable) and not isinstance(specs, str)
    return [(spec, None) for spec in (specs if several else [specs])]


def load_all(specs: Any, pattern: str | None = None, distinct: bool = True) -> list[Tokenizer]:
    """Load one spec, several, or `{label: spec}`, side by side.

    `pattern` goes to the files that need one. If none does, it overrides that of known files.
    """
    named = list_specs(specs)
    if not named:
        raise TokwrightError("name at least one tokenizer")

    def attempt(item: tuple[Any, str | None]) -> Tokenizer | None:
        try:
            return load(item[0], name=item[1])
        except PatternNeeded:
            if pattern is None:
                raise
            return None

    with ThreadPoolExecutor(min(len(named), os.cpu_count() or 1)) as pool:
        loaded = list(pool.map(attempt, named))
    if pattern is not None and all(loaded):
        loaded = [None if t and t.format in detect.TAKES_PATTERN else t for t in loaded]
        if all(loaded):
            raise TokwrightError("--pattern is for rank files and vocab.json; these hold their own")
    tokenizers = [
        tokenizer or load(spec, pattern=pattern, name=name)
        for tokenizer, (spec, name) in zip(loaded, named, strict=True)
    ]
    name, uses = Counter(tokenizer.name for tokenizer in tokenizers).most_common(1)[0]
    if distinct and uses > 1:
        raise TokwrightError(f"two tokenizers are named {name}: label them, as in a={name}")
    return tokenizers
