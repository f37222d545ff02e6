"""Mistral's tekken.json: tiktoken ranks and their pattern, with the special tokens first."""

import msgspec

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.formats.ranks import define
from tokwright.tokenizer.model.definition import Definition

_MAX_SPECIALS = 1 << 16
# Files up to version 7 do not list their special tokens.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_SPECIALS = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]"]
_EARLY_SPECIALS += ["[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]"]
_EARLY_SPECIALS += ["[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"]
_EARLY_SPECIALS += ["[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"]


class _Config(msgspec.Struct):
    pattern: str
    default_vocab_size: int
    default_num_special_tokens: int
    version: str


class _Token(msgspec.Struct, gc=False):
    rank: int
    token_bytes: bytes


class _Special(msgspec.Struct):
    rank: int
    token_str: str


class _File(msgspec.Struct):
    config: _Config
    vocab: list[_Token]
    special_tokens: list[_Special] | None = None


def read(data: bytes) -> Definition:
    file = msgspec.json.decode(data, type=_File)
    specials = _specials(file)
    # The file ranks more tokens than the model has ids for.
    size = file.config.default_vocab_size - len(specials)
    used = file.vocab[:size]
    ranks = {token.token_bytes: token.rank + len(specials) for token in used}
    if len(ranks) != size or any(token.rank != i for i, token in enumerate(used)):
        raise TokwrightError(
            f"its vocab does not start with {size:,} distinct tokens in rank order"
        )
    return define(ranks, file.config.pattern, specials)


def _specials(file: _File) -> dict[str, int]:
    count = file.config.default_num_special_tokens
    if not 0 <= count <= _MAX_SPECIALS:
        raise TokwrightError(f"it must have between 0 and {_MAX_SPECIALS:,} special tokens")
    if file.special_tokens is not None:
        names = {token.rank: token.token_str for token in file.special_tokens}
    elif file.config.version in _EARLY_VERSIONS:
        names = dict(enumerate(_EARLY_SPECIALS))
    else:
        raise TokwrightError("it lists no special_tokens, which a Tekken file after v7 must")
    specials = {names.get(i, f"<SPECIAL_{i}>"): i for i in range(count)}
    if len(specials) < count or not names.keys() <= set(range(count)):
        raise TokwrightError(f"its special tokens are not distinct, with ranks below {count}")
    return specials
