"""A whole tokenizer as data. Every format reads into this, and every engine is built from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tokwright.core.data import Json
from tokwright.core.frozen import Frozen
from tokwright.tokenizer.model.alphabet import unspell
from tokwright.tokenizer.model.config import Config
from tokwright.tokenizer.model.models import Model, RankedBPE, Unigram, WordLevel
from tokwright.tokenizer.model.pipeline import AddedToken, Pipeline
from tokwright.tokenizer.model.vocabulary import BYTE_TOKENS, Vocabulary

Library = Literal["tokenizers", "tiktoken", "sentencepiece"]


@dataclass(frozen=True)
class Overlay:
    """What a model's folder does around the `sentencepiece` library."""

    tokens: frozenset[int] = frozenset()
    """The added tokens that are cut out of any text before the library sees it. Every other added
    token that is not special is a user-defined symbol, which the library finds itself."""
    later_prefix: Literal["always", "missing", "never"] = "always"
    """When the stretch after a token that was cut out gets the dummy prefix. With `missing`, it
    does unless it begins with a space."""
    looks_up: bool = False
    """Whether each piece is looked up in the model by its spelling, as Marian does. The model then
    gives the ids, but only the library can tell how a text is split."""


@dataclass(frozen=True, eq=False, repr=False)
class Definition(Frozen):
    pipeline: Pipeline
    model: Model
    config: Config = field(default_factory=Config)
    padding: Json | None = None
    truncation: Json | None = None
    """These two are stored in a tokenizer.json, and never applied."""
    sentencepiece: bytes | None = None
    """The `.model` file, if there is one. It decides the ids, and the fields above describe it."""
    overlay: Overlay = Overlay()
    word_prefix: str | None = None
    """Set where the format itself says that words never affect each other: what each begins with,
    unless it is the first."""

    @property
    def library(self) -> Library:
        """The library whose ids are the right ones."""
        if self.sentencepiece is not None:
            return "sentencepiece"
        return "tiktoken" if isinstance(self.model, RankedBPE) else "tokenizers"

    @property
    def chunk_prefix(self) -> str:
        """What a chunk must begin with, encoded alone, to get the ids that it has after a space."""
        if self.word_prefix is not None:
            return self.word_prefix
        return "" if self.pipeline.marks_every_start else " "

    @cached_property
    def added_tokens(self) -> dict[int, AddedToken]:
        """The added tokens, by the ids that they really get.

        `tokenizers` ignores the id that a file states. It looks the token up in the model, and
        numbers those that are not there on from the model's size.
        """
        if self.library != "tokenizers":
            return {token.id: token for token in reversed(self.pipeline.added_tokens)}
        spellings, ids, free = self.model.spellings, dict[str, int](), self.model.size
        for token in self.pipeline.added_tokens:
            if token.content and token.content not in ids:
                ids[token.content] = spellings.get(token.content, free)
                if token.content not in spellings:
                    free += 1
        return {ids[token.content]: token for token in self.pipeline.added_tokens if token.content}

    @property
    def added_ids(self) -> dict[str, int]:
        return {token.content: token_id for token_id, token in self.added_tokens.items()}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        model, tokens = self.model, self.added_tokens
        added = {token_id: token.content for token_id, token in tokens.items()}
        special = {token_id for token_id, token in tokens.items() if token.special}
        if isinstance(model, RankedBPE):
            return Vocabulary.build(model.ranks.values(), model.ranks, added, special)
        spellings = model.spellings
        unigram = isinstance(model, Unigram)
        entries = [piece for piece, _ in model.pieces] if isinstance(model, Unigram) else spellings
        fallback = BYTE_TOKENS if model.byte_fallback else {}
        return Vocabulary.build(
            range(len(entries)) if unigram else spellings.values(),
            self._bytes_of(list(entries)),
            added,
            special,
            unknown=model.unknown_id,
            byte_fallback={spellings[k]: byte for k, byte in fallback.items() if k in spellings},
        )

    def _bytes_of(self, entries: list[str]) -> list[bytes]:
        """What each spelling stands for, with a space for any mark of a word's start or end."""
        byte_level = self.pipeline.has("ByteLevel")
        space, prefix, suffix = "Ġ" if byte_level else " ", self.model.prefix, self.model.suffix
        if suffix:
            entries = [e.removesuffix(suffix) + space if e.endswith(suffix) else e for e in entries]
        if prefix:
            start = "" if byte_level or suffix else space
            entries = [
                e.removeprefix(prefix) if e.startswith(prefix) else start + e for e in entries
            ]
        if byte_level:
            return unspell(entries)
        # One string is rewritten much sooner than many. No UTF-8 holds the byte FF that parts them.
        marker = self.pipeline.marker
        start = space if isinstance(self.model, WordLevel) and not marker else ""
        joined = start + f"\udcff{start}".join(entries)
        if marker:
            joined = joined.replace(marker, " ")
        return joined.encode(errors="surrogateescape").split(b"\xff")
