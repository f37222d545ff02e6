"""Vocabularies of single characters, as speech recognisers and protein models have them."""

import msgspec

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.core.files import split_lines
from tokwright.tokenizer.formats.classes import TokenizerClass
from tokwright.tokenizer.formats.side_files import SideFiles
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE
from tokwright.tokenizer.model.pipeline import AddedToken, Pipeline, replace_step, sequence

_FUSE: Json = {"type": "Fuse"}


def read_ctc(data: bytes, side: SideFiles, named: TokenizerClass) -> Definition:
    """Each character is a token, and a space is the word delimiter."""
    if side.settings.get("do_lower_case"):
        raise named.refusal("do_lower_case")
    document = msgspec.json.decode(data, type=dict)
    if language := side.settings.get("target_lang"):
        document = document[language]
    elif any(isinstance(entry, dict) for entry in document.values()):
        raise TokwrightError("it has a vocabulary for each language, and no target_lang is set")
    vocab = msgspec.convert(document, dict[str, int])
    delimiter = side.settings.get("word_delimiter_token") or "|"
    delimiter = delimiter["content"] if isinstance(delimiter, dict) else delimiter
    roles = {role: token.content for role, token in side.named_tokens(named.roles).items()}
    decoder = sequence("decoder", (replace_step(delimiter, " "), _FUSE))
    added = _longer_tokens(vocab, roles, strip=True)
    pipeline = Pipeline((replace_step(" ", delimiter),), (), added, decoder)
    return Definition(pipeline, ListedBPE(vocab=vocab, unknown_token=_unknown(vocab, roles)))


def read_protein(data: bytes, side: SideFiles, named: TokenizerClass) -> Definition:
    """Each residue is a token, whitespace is dropped, and a run of anything else is unknown."""
    vocab = {line.strip(): i for i, line in enumerate(split_lines(data.decode()))}
    roles = {role: token.content for role, token in side.named_tokens(named.roles).items()}
    added = _longer_tokens(vocab, roles, strip=False)
    model = ListedBPE(vocab=vocab, unknown_token=_unknown(vocab, roles), fuse_unknown=True)
    return Definition(Pipeline((), ({"type": "WhitespaceSplit"},), added, _FUSE), model)


def _longer_tokens(
    vocab: dict[str, int], roles: dict[str, str], strip: bool
) -> tuple[AddedToken, ...]:
    """With no merges, a token of several characters is found only as an added token."""
    return tuple(
        AddedToken(id=i, content=text, lstrip=strip, rstrip=strip, special=text in roles.values())
        for text, i in vocab.items()
        if len(text) > 1
    )


def _unknown(vocab: dict[str, int], roles: dict[str, str]) -> str:
    if (unknown := roles.get("unk_token")) is None or unknown not in vocab:
        raise TokwrightError(f"its vocabulary lacks the unknown token, {unknown}")
    return unknown
