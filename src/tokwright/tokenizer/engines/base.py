"""What every engine offers: the whole pipeline, and each of its stages alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer, Pretokens
from tokwright.tokenizer.model.definition import Definition


class Calls(NamedTuple):
    """A library's own entry points, from `str` to lists of ids and back."""

    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]
    encode_batch: Callable[[list[str]], list[list[int]]]
    threads: int


class Engine(ABC):
    """Encodes as the tokenizer's own library does, with nothing padded, truncated or added."""

    library: str
    """The library's name and version."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition

    def __reduce__(self) -> tuple[type, tuple[Definition]]:
        """An engine travels to a cluster's workers as its definition."""
        return type(self), (self.definition,)

    @abstractmethod
    def build(self) -> None:
        """Give the definition to the library now, and raise if it refuses."""

    @abstractmethod
    def encode(self, text: str, specials: str) -> Array: ...

    def encode_unaided(self, text: str) -> list[int]:
        """Without our workarounds, so that it fails where a user of the library would."""
        return self.encode(text, "text").tolist()

    def encode_batch(self, texts: list[str], specials: str) -> list[list[int]]:
        return self.encode_chunks(Chunks.of(texts), specials).to_lists()

    @abstractmethod
    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged: ...

    @abstractmethod
    def decode(self, ids: list[int]) -> str: ...

    def normalize(self, chunks: Chunks, specials: str = "text") -> Ragged:
        """The normalizer alone: each chunk as the UTF-8 that the pre-tokenizer is given."""
        return self._normalizer.split(chunks, specials).joined()

    @cached_property
    def pretokenizer(self) -> Pretokenizer:
        """The stages before the model."""
        return Pretokenizer(self.definition.pipeline, self.definition.chunk_prefix)

    def splits_as(self, chunks: Chunks, pretokens: Pretokens, specials: str) -> Array:
        """For each chunk, whether the library itself gives its model these pre-tokens."""
        return self.pretokenizer.split(chunks, specials).equals(pretokens)

    @abstractmethod
    def segment(self, pretokens: Ragged) -> Ragged:
        """The model alone: the ids of each pre-token, given as `pretokenizer.split` gives it."""

    def wrapping(self) -> tuple[list[int], list[int]]:
        """The ids that the tokenizer would put before and after a text, such as BOS and EOS."""
        return self.definition.pipeline.wrapping

    @abstractmethod
    def calls(self, threads: int) -> Calls:
        """The library's own calls, for timing it without our adapters."""

    @cached_property
    def _normalizer(self) -> Pretokenizer:
        pipeline = replace(self.definition.pipeline, pre_tokenizers=())
        return Pretokenizer(pipeline, self.definition.chunk_prefix)
