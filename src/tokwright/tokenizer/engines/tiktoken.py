"""The `tiktoken` library."""

import unicodedata
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import regex
import tiktoken

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.base import Engine, encode_around
from tokwright.tokenizer.engines.chunks import SEPARATOR, Chunks, split_ids
from tokwright.tokenizer.model.alphabet import spell
from tokwright.tokenizer.model.patterns import at_a_space
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, Pipeline, added_token, split_step
from tokwright.tokenizer.model.vocabulary import MAX_ID, Vocabulary, check_ids

# Bytes that valid UTF-8 can hold. tiktoken panics on meeting one that has no rank.
UTF8_BYTES = [*range(0xC0), *range(0xC2, 0xF5)]


class TiktokenEngine(Engine):
    library = f"tiktoken {tiktoken.__version__}"

    def __init__(
        self,
        ranks: dict[bytes, int],
        pattern: str,
        specials: dict[str, int],
        nfc: bool = False,
        always: Collection[str] = (),
    ) -> None:
        """`always` names those of `specials` that are matched in ordinary text too."""
        check_ids([*ranks.values(), *specials.values()])
        if len(set(ranks.values())) != len(ranks):
            raise TokwrightError("two tokens have the same rank")
        if missing := [byte for byte in UTF8_BYTES if bytes([byte]) not in ranks]:
            raise TokwrightError(
                f"byte 0x{missing[0]:02X} has no rank, and tiktoken needs every byte"
            )
        with suppress(regex.error):  # tiktoken itself reports a pattern that is malformed
            if regex.fullmatch(pattern, ""):
                raise TokwrightError("the split pattern matches empty text, which crashes tiktoken")
        self.ranks, self.pattern, self.specials, self.nfc = ranks, pattern, specials, nfc
        self.always = {text: specials[text] for text in always}
        self.model = {"type": "BPE", "ignore_merges": True}
        split = split_step(pattern)
        if at_a_space(pattern) != "splits":
            split |= {"behavior": "Removed", "invert": True}  # tiktoken drops unmatched text
        added = [
            added_token(token_id, text, text not in self.always)
            for text, token_id in specials.items()
        ]
        self.pipeline = Pipeline([{"type": "NFC"}] if nfc else [], [split, BYTE_LEVEL], added)
        self.encoding = self._build(pattern, specials | {SEPARATOR: MAX_ID})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.ranks, self.pattern, self.specials, self.nfc, list(self.always))

    def _build(self, pattern: str, specials: dict[str, int]) -> tiktoken.Encoding:
        return tiktoken.Encoding(
            "tokwright", pat_str=pattern, mergeable_ranks=self.ranks, special_tokens=specials
        )

    def encode(self, text: str, specials: str) -> Array:
        return self._encode(text, self.specials if specials == "parse" else self.always)

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        if (joined := chunks.joined()) is not None:
            allowed = (self.specials if specials == "parse" else self.always) | {SEPARATOR: MAX_ID}
            if (
                ids := split_ids(self._encode("".join(joined), allowed), MAX_ID, len(chunks))
            ) is not None:
                return ids
        return Ragged.of_ints([self.encode(text, specials) for text in chunks.strings()])

    def _encode(self, text: str, allowed: dict[str, int]) -> Array:
        if self.nfc:
            text = unicodedata.normalize("NFC", text)
        try:
            ids = self.encoding.encode_to_numpy(
                text, allowed_special=set(allowed), disallowed_special=()
            )
        except ValueError:  # a very long run of whitespace overflows its regex engine's stack
            return encode_around(text, allowed, self._encode_split_here)
        return ids.astype(np.int32)

    def _encode_split_here(self, text: str) -> list[int]:
        pretokens = regex.finditer(self.pattern.replace("+$", r"+\Z"), text)
        return [i for match in pretokens for i in self._unsplit.encode_ordinary(match[0])]

    @cached_property
    def _unsplit(self) -> tiktoken.Encoding:
        return self._build("(?s).+", {})

    def decode(self, ids: list[int]) -> str:
        return self.encoding.decode(ids)

    @cached_property
    def spellings(self) -> dict[str, int]:
        return {spell(token): rank for token, rank in self.ranks.items()}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        added = {token_id: text for text, token_id in self.specials.items()}
        return Vocabulary.build(
            self.ranks.values(), self.ranks, added, special=added.keys() - self.always.values()
        )
