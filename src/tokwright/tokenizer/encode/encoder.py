"""Encoding many chunks at once. `KernelEncoder` gives the same ids as this, sooner."""

from collections.abc import Iterable
from typing import NamedTuple

from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokens


class Encoded(NamedTuple):
    ids: Ragged
    pretokens: Array | None = None
    """Each chunk's number of pre-tokens, if that came for free."""
    suspects: Array | None = None
    """The only chunks that can have lost text, if the others are proved whole."""
    safe_length: Array | None = None
    """For each chunk, the most tokens that a document may have for the chunk to get these ids in
    it too. It is None if its length does not matter."""


class Encoder:
    """The library does all the work."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def uses_kernels(self, specials: str) -> bool:
        return False

    def checks_rounding(self, specials: str) -> bool:
        """Whether words affect each other only by rounding, which `safe_length` then bounds."""
        return False

    def expect(self, batches: Iterable[Chunks], specials: str) -> None:
        """Prepare for these batches at once, which is quicker than one by one."""

    def encode(self, chunks: Chunks, specials: str) -> Encoded:
        return Encoded(self.engine.encode_chunks(chunks, specials))

    def split(self, chunks: Chunks, specials: str) -> Pretokens:
        """The stages before the model. The text of an added token means nothing."""
        return self.engine.pretokenizer.split(chunks, specials)

    def segment(self, pretokens: Ragged) -> Ragged:
        """The model alone."""
        return self.engine.segment(pretokens)
