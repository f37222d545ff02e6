"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import regex

from tokwright.core.data import Json
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.pipeline import Pipeline
from tokwright.tokenizer.model.vocabulary import Vocabulary


class Engine(ABC):
    """Encodes as the tokenizer's own library does, with nothing padded, cut or added."""

    library: str
    """The library's name and version."""
    pipeline: Pipeline
    model: Json
    """The model's `type` and settings as tokenizer.json names them, without vocab and merges."""
    lead: str = " "
    """What a chunk must begin with, encoded alone, to get the ids that it has after a space."""
    splits_on_whitespace: bool = False
    """Set where the format itself says that words never affect each other."""

    @property
    @abstractmethod
    def vocabulary(self) -> Vocabulary: ...

    @property
    @abstractmethod
    def spellings(self) -> dict[str, int]:
        """The model's own entries as its file spells them."""

    @abstractmethod
    def encode(self, text: str, specials: str) -> Array: ...

    @abstractmethod
    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged: ...

    @abstractmethod
    def decode(self, ids: list[int]) -> str: ...

    @abstractmethod
    def __reduce__(self) -> tuple[Any, ...]:
        """Engines travel to a cluster's workers as the data that they were built from."""

    def release(self) -> None:  # noqa: B027
        """Free what encoding does not need and can be built again."""

    def wrapping(self) -> tuple[list[int], list[int]]:
        """The ids that the tokenizer would put before and after a text, such as BOS and EOS."""
        return [], []

    def unknown_in_disguise(self, char: str) -> bool:
        """Whether an unknown character takes the id of an ordinary token."""
        return False


def encode_around(
    text: str, tokens: dict[str, int], encode: Callable[[str], Iterable[int]]
) -> Array:
    """Give each of `tokens` in the text its id, and `encode` the stretches between them."""
    present = [token for token in tokens if token and token in text]
    parts = regex.split(r"(\L<tokens>)", text, tokens=present) if present else [text]
    ids: list[int] = []
    for i, part in enumerate(parts):
        ids.extend([tokens[part]] if i % 2 else encode(part))
    return np.array(ids, np.int32)
