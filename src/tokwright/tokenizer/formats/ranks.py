"""tiktoken's named encodings, and rank files: a base64 token and its rank on each line."""

import binascii
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import msgspec
import tiktoken

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import read_bytes
from tokwright.tokenizer.engines.tiktoken import TiktokenEngine
from tokwright.tokenizer.formats.known_ranks import KNOWN_RANKS
from tokwright.tokenizer.model.patterns import PATTERNS, PatternNeeded, resolve


class _Config(msgspec.Struct, omit_defaults=True):
    """What a rank file lacks. The first two fields are arguments of `tiktoken.Encoding`."""

    pat_str: str
    special_tokens: dict[str, int]
    always_allowed: list[str] = []
    normalizer: Literal["NFC"] | None = None
    ranks_sha256: str | None = None


def read(data: bytes, pattern: str | None, config_path: Path) -> TiktokenEngine:
    ranks = _parse(data.splitlines())
    # Hashed as tiktoken writes the file, whatever line ends this copy has.
    lines = filter(None, map(bytes.strip, data.splitlines()))
    digest = hashlib.sha256(b"\n".join(lines) + b"\n").hexdigest()
    if config_path.is_file():
        with blame(config_path.name):
            config = _read_config(config_path, digest)
        regex, nfc = resolve(pattern) if pattern else config.pat_str, config.normalizer == "NFC"
        return TiktokenEngine(ranks, regex, config.special_tokens, nfc, config.always_allowed)
    known = KNOWN_RANKS.get(digest[:16])
    if known:
        regex = resolve(pattern or known.pattern)
        return TiktokenEngine(ranks, regex, known.specials(), known.nfc)
    if pattern is None:
        raise PatternNeeded(
            "a rank file does not say how text is split, and this is not one that we know: "
            f"pass --pattern with a regex or one of {', '.join(PATTERNS)}"
        )
    return TiktokenEngine(ranks, resolve(pattern), {})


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
                ranks[binascii.a2b_base64(token, strict_mode=True)] = int(rank)
            except ValueError:
                raise TokwrightError(f"line {number} is not a base64 token and a rank") from None
    return ranks


def named(name: str) -> TiktokenEngine:
    if name not in tiktoken.list_encoding_names():
        raise TokwrightError(f"tiktoken has no encoding named {name!r}")
    try:
        return of_encoding(tiktoken.get_encoding(name))
    except OSError as error:
        raise TokwrightError(
            f"tiktoken could not download it ({type(error).__name__}): check the network, "
            "fill TIKTOKEN_CACHE_DIR, or pass the path of its .tiktoken file"
        ) from error


def of_encoding(encoding: Any) -> TiktokenEngine:
    return TiktokenEngine(encoding._mergeable_ranks, encoding._pat_str, encoding._special_tokens)


def content_of(engine: TiktokenEngine) -> bytes:
    """An engine's rank file."""
    ranked = sorted(engine.ranks.items(), key=lambda item: item[1])
    return b"".join(
        b"%s %d\n" % (binascii.b2a_base64(token, newline=False), rank) for token, rank in ranked
    )


def config_of(engine: TiktokenEngine, content: bytes) -> bytes:
    """The JSON file that goes beside the engine's rank file, whose bytes are `content`."""
    config = _Config(
        engine.pattern,
        engine.specials,
        list(engine.always),
        "NFC" if engine.nfc else None,
        hashlib.sha256(content).hexdigest(),
    )
    return msgspec.json.format(msgspec.json.encode(config)) + b"\n"
