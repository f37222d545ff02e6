"""Faults that show in a tokenizer's file: bytes, ids, duplicates and stored settings."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from tokwright.commands.audit.finding import Finding
from tokwright.core.data import Json
from tokwright.core.files import read_bytes
from tokwright.core.unicode import token_text
from tokwright.render.view import counted
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.model.models import ListedBPE
from tokwright.tokenizer.model.vocabulary import UTF8_BYTES

# These bytes begin only code points of planes 4 to 11, where Unicode has no characters.
_EMPTY_PLANES = {0xF1, 0xF2}


def missing_bytes(tokenizer: Tokenizer) -> Iterator[Finding]:
    """Only for a tokenizer that relies on bytes. Those that UTF-8 never uses do no harm."""
    vocabulary = tokenizer.vocabulary
    if not (tokenizer.pipeline.has("ByteLevel") or tokenizer.model.byte_fallback):
        return
    # The model falls back on a byte's token even if that is marked special.
    fallback = np.fromiter(vocabulary.byte_fallback, np.int64)
    packed, ids = vocabulary.packed, np.append(vocabulary.ordinary_ids, fallback)
    present = packed.values[packed.offsets[ids[packed.lengths[ids] == 1]]]
    missing = sorted(set(range(256)) - set(present.tolist()))
    if not (harmful := [byte for byte in missing if byte in UTF8_BYTES]):
        return
    listed = " ".join(f"{byte:02X}" for byte in harmful[:8]) + (" …" if len(harmful) > 8 else "")
    fate = "vanishes with no sign" if vocabulary.unknown is None else "becomes the unknown token"
    yield Finding(
        "warning" if set(harmful) <= _EMPTY_PLANES else "serious",
        "missing_bytes",
        f"No token for {len(missing)} of the 256 bytes. Text can hold {len(harmful)} of them "
        f"({listed}), and such a byte {fate}.",
        f"a{char_with(harmful[0])}b",
        count=len(missing),
    )


def char_with(byte: int) -> str:
    """A character whose UTF-8 holds the byte."""
    if byte < 0xC0:
        return chr(byte if byte < 0x80 else 0x10FF00 + byte)
    second = {0xE0: 0xA0, 0xF0: 0x90}.get(byte, 0x80)
    return bytes([byte, second, 0x80, 0x80]).decode(errors="ignore")


class _Versioned(msgspec.Struct):
    version: str = "1.0"


def file_version(tokenizer: Tokenizer) -> Iterator[Finding]:
    path = tokenizer.path
    if tokenizer.format != "tokenizer.json" or path is None or not path.is_file():
        return
    if (version := msgspec.json.decode(read_bytes(path), type=_Versioned).version) != "1.0":
        yield Finding(
            "serious",
            "file_version",
            f"The file is of version {version}, which `transformers` and `tokenizers` 0.23 cannot "
            "load. `tokwright convert --to hf` writes version 1.0.",
        )


def duplicates(tokenizer: Tokenizer) -> Iterator[Finding]:
    vocabulary, spellings = tokenizer.vocabulary, tokenizer.model.spellings
    if len(spellings) > len(vocabulary.model_ids):
        shared = sorted(i for i, uses in Counter(spellings.values()).items() if uses > 1)
        first, second = [spelling for spelling, i in spellings.items() if i == shared[0]][:2]
        yield Finding(
            "serious",
            "shared_ids",
            f"Several tokens share {counted(len(shared), 'id')}, so decoding cannot tell them "
            f"apart: {first} and {second} are both id {shared[0]}.",
            token_text(vocabulary.tokens[shared[0]]),
            count=len(shared),
            ids=shared,
        )
    # A byte-fallback token is meant to repeat a one-byte character.
    tokens = list(vocabulary.tokens)
    for token_id in vocabulary.byte_fallback:
        tokens[token_id] = b""
    first_id = dict(zip(reversed(tokens), reversed(range(len(tokens))), strict=True))
    if len(first_id) == len(tokens):
        return
    if copies := [i for i, token in enumerate(tokens) if token and first_id[token] != i]:
        token = tokens[copies[0]]
        yield Finding(
            "warning",
            "duplicates",
            f"An earlier token has the same text as {counted(len(copies), 'token')}, such as "
            f"ids {first_id[token]} and {copies[0]}. Only one of each pair is given.",
            token_text(token),
            count=len(copies),
            ids=copies,
        )


def id_gaps(tokenizer: Tokenizer) -> Iterator[Finding]:
    vocabulary = tokenizer.vocabulary
    unused = np.ones(len(vocabulary.tokens), bool)
    unused[vocabulary.model_ids] = unused[list(vocabulary.added)] = False
    if len(gaps := np.flatnonzero(unused)):
        # tiktoken leaves room before its special tokens on purpose.
        inside = gaps[0] < vocabulary.model_ids[-1]
        yield Finding(
            "warning" if inside else "note",
            "id_gaps",
            f"No token has {counted(len(gaps), 'id')}, from {gaps[0]} on: an embedding table needs "
            f"{len(unused):,} rows for these {vocabulary.size:,} tokens.",
            token_text(vocabulary.tokens[-1]),
            count=len(gaps),
            ids=gaps.tolist(),
        )


def stored_settings(tokenizer: Tokenizer) -> Iterator[Finding]:
    """What other programs apply when they load the file, and tokwright switches off."""
    definition, model = tokenizer.definition, tokenizer.model
    if padding := definition.padding:
        strategy = padding.get("strategy")
        length = strategy.get("Fixed") if isinstance(strategy, dict) else None
        target = f"{length} tokens" if length else "the longest of its batch"
        yield Finding(
            "serious" if length else "warning",
            "padding",
            f"The file stores padding: `tokenizers` pads every text to {target}.",
            "cat",
            count=length,
        )
    if truncation := definition.truncation:
        length = truncation["max_length"]
        yield Finding(
            "serious",
            "truncation",
            f"The file stores truncation: `tokenizers` cuts every text off at {length} tokens.",
            "cat ",
            repeat=length + 1,
            count=length,
        )
    if isinstance(model, ListedBPE) and (dropout := model.dropout):
        yield Finding(
            "serious",
            "dropout",
            f"The file stores dropout of {dropout}: the same text gets other ids each time, "
            "and `tokenizers` 1.0 refuses the file.",
            "Tokenization is deterministic",
        )
    decoders = [step["type"] for step in tokenizer.pipeline.decoders]
    if tokenizer.pipeline.has("ByteLevel") and "ByteLevel" not in decoders:
        yield Finding(
            "serious",
            "missing_decoder",
            "The tokens are byte-level but the decoder is not, so `tokenizers` 0.23 decodes a "
            "space as Ġ.",
            "a b",
        )
    yield from _stale_ids(tokenizer)


def _stale_ids(tokenizer: Tokenizer) -> Iterator[Finding]:
    """Three parts of the file keep their own copies of ids."""
    vocabulary = tokenizer.vocabulary
    added = {text: token_id for token_id, text in vocabulary.added.items()}
    padding = tokenizer.definition.padding
    copies = {
        "post-processor": list(_processor_ids(tokenizer.pipeline.post_processor)),
        "padding": [(padding["pad_token"], padding["pad_id"])] if padding else [],
        "list of added tokens": [(t.content, t.id) for t in tokenizer.pipeline.added_tokens],
    }
    for holder, pairs in copies.items():
        real = {text: added.get(text, tokenizer.model.spellings.get(text)) for text, _ in pairs}
        # A name that is no token is only a label, and then any id in use will do.
        stale = [
            (text, stated)
            for text, stated in pairs
            if text
            and (real[text] != stated if real[text] is not None else not vocabulary.has(stated))
        ]
        if stale:
            text, stated = stale[0]
            truth = "no token has that id" if real[text] is None else f"its id is {real[text]}"
            yield Finding(
                "serious",
                "stale_ids",
                f"The {holder} holds {counted(len(stale), 'stale id')}: it gives {text} as "
                f"{stated}, but {truth}.",
                text if holder.startswith("list") else "cat",
                count=len(stale),
                ids=[stated for _, stated in stale],
            )


def _processor_ids(processor: Json | None) -> Iterator[tuple[str, int]]:
    if not processor:
        return
    for member in processor.get("processors", ()):
        yield from _processor_ids(member)
    for key in ("cls", "sep"):
        if key in processor:
            yield tuple(processor[key])
    for special in processor.get("special_tokens", {}).values():
        yield from zip(special["tokens"], special["ids"], strict=False)
