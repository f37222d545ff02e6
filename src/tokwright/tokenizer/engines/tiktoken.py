"""The `tiktoken` library."""

import unicodedata
from contextlib import suppress
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import regex
import tiktoken

from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.added import TokenFinder
from tokwright.tokenizer.engines.base import Calls, Engine
from tokwright.tokenizer.engines.chunks import SEPARATOR, Chunks, split_ids
from tokwright.tokenizer.engines.pretokens import Pretokens
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import RankedBPE
from tokwright.tokenizer.model.pipeline import AddedToken
from tokwright.tokenizer.model.vocabulary import MAX_ID

_EVERYTHING = "(?s).+"
_SEPARATOR_TOKEN = AddedToken(id=MAX_ID, content=SEPARATOR)


class TiktokenEngine(Engine):
    library = f"tiktoken {tiktoken.__version__}"

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        assert isinstance(definition.model, RankedBPE) and definition.pipeline.pattern
        self._ranks, self._pattern = definition.model.ranks, definition.pipeline.pattern
        self._nfc = definition.pipeline.has("NFC")
        tokens = definition.pipeline.added_tokens
        # tiktoken finds a token wherever it stands, and leaves the spaces around it.
        self._plain_tokens = not any(t.lstrip or t.rstrip or t.single_word for t in tokens)

    def build(self) -> None:
        self._encoding.encode_ordinary("")

    def encode(self, text: str, specials: str) -> Array:
        return self._encode(text, specials)

    def encode_unaided(self, text: str) -> list[int]:
        return self._encoding.encode(text, disallowed_special=())

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        if self._plain_tokens and (joined := chunks.joined()) is not None:
            ids = self._encode("".join(joined), specials, _SEPARATOR_TOKEN)
            if (rows := split_ids(ids, MAX_ID, len(chunks))) is not None:
                return rows
        return Ragged.of_ints([self._encode(text, specials) for text in chunks.strings()])

    def decode(self, ids: list[int]) -> str:
        """From the vocabulary, since tiktoken picks at random between two names of one id."""
        tokens = self.definition.vocabulary.tokens
        return b"".join(tokens[token_id] for token_id in ids).decode(errors="replace")

    def splits_as(self, chunks: Chunks, pretokens: Pretokens, specials: str) -> Array:
        """tiktoken cannot split alone. So it is given a vocabulary of the expected pre-tokens, and
        of each two neighbours as one, which it would use if it failed to split them."""
        parts = pretokens.texts.to_bytes()
        tokens = [*(bytes([byte]) for byte in range(256)), *parts, *map(b"".join, pairwise(parts))]
        ranks = {token: rank for rank, token in enumerate(filter(None, dict.fromkeys(tokens)))}
        encoding = tiktoken.Encoding(
            "trial", pat_str=self._pattern, mergeable_ranks=ranks, special_tokens={}
        )
        texts = chunks.strings()
        if self._nfc:
            texts = [unicodedata.normalize("NFC", text) for text in texts]
        expected = Ragged(
            np.array([ranks.get(part, -1) for part in parts], np.int32), pretokens.offsets
        )
        has_added = Ragged(pretokens.added, pretokens.offsets).sums() > 0
        return has_added | Ragged.of_lists(list(map(encoding.encode_ordinary, texts))).equals(
            expected
        )

    def segment(self, pretokens: Ragged) -> Ragged:
        return Ragged.of_lists(list(map(self._encoding._encode_single_piece, pretokens.to_bytes())))

    def calls(self, threads: int) -> Calls:
        encode, decode = self._encoding.encode_ordinary, self._encoding.decode
        batch = partial(self._encoding.encode_ordinary_batch, num_threads=threads)
        if not self._nfc:
            return Calls(encode, decode, batch, threads)
        nfc = partial(unicodedata.normalize, "NFC")
        return Calls(
            lambda text: encode(nfc(text)), decode, lambda texts: batch([*map(nfc, texts)]), threads
        )

    def _encode(self, text: str, specials: str, *more: AddedToken) -> Array:
        if self._nfc:
            text = unicodedata.normalize("NFC", text)
        tokens = [*self.definition.pipeline.matched_tokens(specials), *more]
        if self._plain_tokens:
            allowed = {token.content for token in tokens}
            # A very long run of whitespace overflows its regex engine's stack.
            with suppress(ValueError):
                encode = self._encoding.encode_to_numpy
                return encode(text, allowed_special=allowed, disallowed_special=()).astype(np.int32)
        ids: list[int] = []
        for part in TokenFinder(token for token in tokens if token.content in text).split(text):
            ids += [part] if isinstance(part, int) else self._encode_split_here(part)
        return np.array(ids, np.int32)

    def _encode_split_here(self, text: str) -> list[int]:
        pretokens = regex.finditer(self._pattern.replace("+$", r"+\Z"), text)
        return [i for match in pretokens for i in self._unsplit.encode_ordinary(match[0])]

    @cached_property
    def _encoding(self) -> tiktoken.Encoding:
        tokens = (*self.definition.pipeline.added_tokens, _SEPARATOR_TOKEN)
        return self._build(self._pattern, {token.content: token.id for token in tokens})

    @cached_property
    def _unsplit(self) -> tiktoken.Encoding:
        return self._build(_EVERYTHING, {})

    def _build(self, pattern: str, specials: dict[str, int]) -> tiktoken.Encoding:
        return tiktoken.Encoding(
            "tokwright", pat_str=pattern, mergeable_ranks=self._ranks, special_tokens=specials
        )
