"""A model's folder as one tokenizer: its vocabulary file, and all that the side files add."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from tokwright.core.errors import TokwrightError
from tokwright.core.files import plain_name
from tokwright.core.hashing import sha256
from tokwright.tokenizer.formats import classes, detect, side_files, vocab_files
from tokwright.tokenizer.formats.added_tokens import with_tokens
from tokwright.tokenizer.formats.classes import TokenizerClass
from tokwright.tokenizer.formats.side_files import SideFiles
from tokwright.tokenizer.formats.source import Source
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.pipeline import wrapping_step


def read(folder: Path, pattern: str | None) -> Source:
    side = side_files.read(folder)
    named = classes.class_of(side)
    path = folder / choose([child.name for child in folder.iterdir()], named)
    _check_class(named, plain_name(path).name)
    alone, origin = detect.read(path, pattern)
    if not side.files or origin.format == "gguf":
        return alone, origin
    whole = with_side_files(alone, path, origin.format, side)
    if (effect := _effect(whole)) != _effect(alone):
        origin = replace(origin, sha256=sha256(origin.sha256.encode() + effect))
    return whole, origin


def choose(names: list[str], named: TokenizerClass) -> str:
    """The file that holds the vocabulary."""
    if named.runs == "marian" and "source.spm" in names:
        return "source.spm"
    try:
        return detect.choose(names)
    except TokwrightError:
        _check_class(named, "")
        raise


def _check_class(named: TokenizerClass, file: str) -> None:
    """SentencePiece files and vocab.txt are checked where they are read."""
    if named.name in classes.IN_PYTHON:
        has_ids = file == "tokenizer.json" or file.endswith(".model")
        way_out = f"name {file} itself to get that file's own ids" if has_ids else None
        raise named.refusal("splitting a text", way_out)
    if file == "vocab.json" and named.runs not in ("generic", "ctc", *vocab_files.FAMILIES):
        raise named.refusal(file, "if it is a plain byte-level BPE, name that file, with --pattern")


def with_side_files(definition: Definition, path: Path, kind: str, side: SideFiles) -> Definition:
    """The definition of the file at `path`, which is in the format `kind`, as its model uses it."""
    named = classes.class_of(side)
    if kind == "sentencepiece":
        from tokwright.tokenizer.formats import sentencepiece_classes

        definition = sentencepiece_classes.follow(definition, path, named, side.settings)
    by_role = side.named_tokens(_default_roles(definition, kind, named))
    specials = [*by_role.values(), *side.extra_tokens()]
    numbered = side.numbered_tokens({token.content for token in specials})
    if kind == "tokenizer.json" and "added_tokens_decoder" not in side.settings:
        # In the older layout, tokenizer.json knows more about its own tokens than the side files.
        own = {token.content for token in definition.pipeline.added_tokens}
        numbered = [token for token in numbered if token.content not in own]
    definition = with_tokens(definition, numbered, specials)
    if kind == "sentencepiece":
        definition = sentencepiece_classes.with_pieces_for(definition, numbered)
    roles = {role: token.content for role, token in by_role.items()}
    ids = definition.added_ids
    # A tokenizer.json outranks add_bos_token and add_eos_token.
    if kind != "tokenizer.json" and not definition.pipeline.post_processor:
        before, after = (
            [(roles[role], ids[roles[role]])] if roles.get(role) in ids else []
            for role in _wrapping_roles(named, side)
        )
        if before or after or kind == "sentencepiece":
            pipeline = replace(definition.pipeline, post_processor=wrapping_step(before, after))
            definition = replace(definition, pipeline=pipeline)
    return replace(definition, config=side.config(roles, ids))


def _default_roles(definition: Definition, kind: str, named: TokenizerClass) -> Mapping[str, str]:
    """The class's own special tokens. Beside a whole pipeline, only those that it knows count."""
    if kind != "sentencepiece":
        known = {token.content for token in definition.pipeline.added_tokens}
        if kind == "tokenizer.json" or definition.library == "tiktoken":
            return {role: token for role, token in named.roles.items() if token in known}
    elif named.runs == "generic":
        from tokwright.tokenizer.formats import sentencepiece

        return sentencepiece.roles(definition.sentencepiece or b"")
    return named.roles


def _wrapping_roles(named: TokenizerClass, side: SideFiles) -> tuple[str, str]:
    if named.wraps:
        return named.wraps
    adds_bos = side.settings.get("add_bos_token", named.name == "CodeLlama")
    adds_eos = side.settings.get("add_eos_token")
    return "bos_token" if adds_bos else "", "eos_token" if adds_eos else ""


def _effect(definition: Definition) -> bytes:
    """All that side files can do to the ids."""
    pipeline, overlay = definition.pipeline, definition.overlay
    tokens = sorted(pipeline.added_tokens, key=lambda token: (token.id, token.content))
    if not pipeline.normalizers:
        tokens = [replace(token, normalized=False) for token in tokens]
    spellings = definition.model.spellings if overlay.looks_up else None
    file = sha256(definition.sentencepiece or b"")
    return msgspec.json.encode(
        [tokens, pipeline.wrapping, file, sorted(overlay.tokens), overlay.later_prefix, spellings]
    )
