"""tiktoken's named encodings, and rank files: a base64 token and its rank on each line."""

import binascii
import hashlib
from collections.abc import Iterable
from typing import Any

import tiktoken

from tokwright.errors import TokwrightError
from tokwright.tokenizer.engines.tiktoken import TiktokenEngine
from tokwright.tokenizer.formats.known_ranks import KNOWN_RANKS
from tokwright.tokenizer.patterns import PATTERNS, PatternNeeded, resolve


def read(data: bytes, pattern: str | None) -> TiktokenEngine:
    ranks = _parse(data.splitlines())
    # Hashed as tiktoken writes the file, whatever line ends this copy has.
    lines = filter(None, map(bytes.strip, data.splitlines()))
    known = KNOWN_RANKS.get(hashlib.sha256(b"\n".join(lines) + b"\n").hexdigest()[:16])
    if known:
        regex = resolve(pattern or known.pattern)
        return TiktokenEngine(ranks, regex, known.specials(), known.nfc)
    if pattern is None:
        raise PatternNeeded(
            "a rank file does not say how text is split, and this is not one that we know: "
            f"pass --pattern with a regex or one of {', '.join(PATTERNS)}"
        )
    return TiktokenEngine(ranks, resolve(pattern), {})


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
    """The rank file of an engine that came from no file."""
    ranked = sorted(engine.ranks.items(), key=lambda item: item[1])
    return b"".join(
        b"%s %d\n" % (binascii.b2a_base64(token, newline=False), rank) for token, rank in ranked
    )
