"""tiktoken's named encodings, and rank files: a base64 token and its rank on each line."""

import binascii
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
import regex

from tokwright.core.errors import PatternNeeded, TokwrightError, blame
from tokwright.core.files import read_bytes
from tokwright.core.hashing import sha256, short_hash
from tokwright.tokenizer.formats.known_ranks import KNOWN_RANKS
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import RankedBPE
from tokwright.tokenizer.model.patterns import PASS_A_PATTERN, resolve
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, AddedToken, Pipeline, matching_step
from tokwright.tokenizer.model.vocabulary import UTF8_BYTES, check_ids

# How Whisper's rank file writes its token of no bytes.
_EMPTY = b"="


class _Config(msgspec.Struct, omit_defaults=True):
    """What a rank file lacks. The first two fields are arguments of `tiktoken.Encoding`."""

    pat_str: str
    special_tokens: dict[str, int]
    always_allowed: list[str] = []
    normalizer: Literal["NFC"] | None = None
    ranks_sha256: str | None = None


def define(
    ranks: dict[bytes, int],
    pattern: str,
    specials: dict[str, int],
    nfc: bool = False,
    always: Collection[str] = (),
) -> Definition:
    """A tokenizer for tiktoken. `always` names those of `specials` that any text can hold."""
    check_ids([*ranks.values(), *specials.values()])
    if len(set(ranks.values())) != len(ranks):
        raise TokwrightError("two tokens have the same rank")
    if missing := [byte for byte in UTF8_BYTES if bytes([byte]) not in ranks]:
        raise TokwrightError(f"byte 0x{missing[0]:02X} has no rank, and tiktoken needs every byte")
    with suppress(regex.error):  # tiktoken itself reports a pattern that is malformed.
        if regex.fullmatch(pattern, ""):
            raise TokwrightError("the split pattern matches empty text, which crashes tiktoken")
    split = matching_step(pattern)
    added = tuple(
        AddedToken(id=token_id, content=text, special=text not in always)
        for text, token_id in specials.items()
    )
    normalizers = ({"type": "NFC"},) if nfc else ()
    pipeline = Pipeline(normalizers, (split, BYTE_LEVEL), added, BYTE_LEVEL, pattern=pattern)
    return Definition(pipeline, RankedBPE(ranks=ranks))


def read(data: bytes, pattern: str | None, config_path: Path) -> Definition:
    ranks = _parse(data.splitlines())
    # It is hashed as tiktoken writes the file, whatever line ends this copy has.
    clean = b"\n".join(filter(None, map(bytes.strip, data.splitlines()))) + b"\n"
    if config_path.is_file():
        with blame(config_path.name):
            config = _read_config(config_path, sha256(clean))
        split, nfc = resolve(pattern) if pattern else config.pat_str, config.normalizer == "NFC"
        return define(ranks, split, config.special_tokens, nfc, config.always_allowed)
    if known := KNOWN_RANKS.get(short_hash(clean)):
        return define(ranks, resolve(pattern or known.pattern), known.specials(), known.nfc)
    if pattern is None:
        raise PatternNeeded(
            "a rank file does not say how text is split, and this is not one that we know",
            PASS_A_PATTERN,
        )
    return define(ranks, resolve(pattern), {})


def _read_config(path: Path, digest: str) -> _Config:
    config = msgspec.json.decode(read_bytes(path), type=_Config)
    if config.ranks_sha256 not in (None, digest):
        raise TokwrightError("it was written for other ranks: remove it, or its ranks_sha256")
    if not config.special_tokens.keys() >= set(config.always_allowed):
        raise TokwrightError("always_allowed names a token that special_tokens does not")
    return config


def _parse(lines: Iterable[bytes]) -> dict[bytes, int]:
    ranks = {}
    for number, line in enumerate(lines, 1):
        if fields := line.split():
            try:
                token, rank = fields
                spelled = b"" if token == _EMPTY else token
                ranks[binascii.a2b_base64(spelled, strict_mode=True)] = int(rank)
            except ValueError:
                raise TokwrightError(f"line {number} is not a base64 token and a rank") from None
    return ranks


def named(name: str) -> Definition:
    import tiktoken

    if name not in tiktoken.list_encoding_names():
        raise TokwrightError(f"tiktoken has no encoding named {name!r}")
    try:
        return of_encoding(tiktoken.get_encoding(name))
    except OSError as error:
        raise TokwrightError(
            f"tiktoken could not download it ({type(error).__name__}): check the network, "
            "fill TIKTOKEN_CACHE_DIR, or pass the path of its .tiktoken file"
        ) from error


def of_encoding(encoding: Any) -> Definition:
    return define(encoding._mergeable_ranks, encoding._pat_str, encoding._special_tokens)


def write(definition: Definition) -> bytes:
    """The rank file of a definition that `define` made."""
    assert isinstance(definition.model, RankedBPE)
    ranked = sorted(definition.model.ranks.items(), key=lambda item: item[1])
    return b"".join(
        b"%s %d\n" % (binascii.b2a_base64(token, newline=False) or _EMPTY, rank)
        for token, rank in ranked
    )


def write_config(definition: Definition, rank_file: bytes) -> bytes:
    """The JSON file that goes beside the rank file."""
    pipeline = definition.pipeline
    config = _Config(
        pipeline.pattern or "",
        {token.content: token.id for token in pipeline.added_tokens},
        [token.content for token in pipeline.matched_tokens("text")],
        "NFC" if pipeline.has("NFC") else None,
        sha256(rank_file),
    )
    return msgspec.json.format(msgspec.json.encode(config)) + b"\n"
