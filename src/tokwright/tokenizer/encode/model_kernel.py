"""What the kernels for the models have in common."""

from typing import NamedTuple, Protocol

import numpy as np

from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.model.models import Model
from tokwright.tokenizer.model.vocabulary import BYTE_TOKENS


class Segmented(NamedTuple):
    ids: Ragged
    safe_length: Array | None = None
    """For each text, the most tokens that a document may have for these ids to be proved the
    library's. It is None if they always are."""


class ModelKernel(Protocol):
    def spells(self, points: Array) -> bool:
        """Whether the tokens of any text of these characters surely spell just that text."""

    def divide(self, spans: Spans) -> Spans:
        """Split pre-tokens further, where that changes no id."""

    def segment(self, texts: Ragged) -> Segmented:
        """The model alone."""


def byte_fallback_ids(model: Model) -> Array:
    """The id of each byte's token; none if the model does not fall back on bytes."""
    ids = [model.spellings.get(name, -1) for name in BYTE_TOKENS] if model.byte_fallback else []
    if -1 in ids:
        raise Unsupported
    return np.array(ids, np.int32)
