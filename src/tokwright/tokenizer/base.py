"""The `Tokenizer` that `tokwright.load` returns."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from tokwright.core.errors import EngineFailed, TokwrightError, blame, one_of
from tokwright.core.ragged import Array, Ragged
from tokwright.core.unicode import well_formed
from tokwright.tokenizer.encode.cuts import Cut, safe_cut
from tokwright.tokenizer.encode.encoder import Encoded, Encoder
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.choose import engine_for
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.formats.source import Origin
from tokwright.tokenizer.model.config import Config
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import Model
from tokwright.tokenizer.model.pipeline import Pipeline
from tokwright.tokenizer.model.vocabulary import Vocabulary
from tokwright.tokenizer.spans.aligner import Aligner
from tokwright.tokenizer.spans.reading import Piece, Reading

Specials = Literal["text", "parse"]
SPECIALS = ("text", "parse")
_IN_MEMORY = Origin("tokenizer.json", "")


@dataclass(frozen=True, eq=False)
class Tokenizer:
    """A tokenizer of any format. `tokwright.load` makes one.

    >>> gpt2 = tokwright.load("gpt2")
    >>> gpt2.model.kind, gpt2.vocabulary.size
    ('BPE', 50257)
    """

    name: str
    engine: Engine = field(repr=False)
    origin: Origin = field(repr=False)
    kernels: bool = field(default=False, repr=False)
    """Whether `encode_chunks` runs on our kernels, where they cover the pipeline."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.name, self.engine, replace(self.origin, path=None), self.kernels)

    def encode(self, text: str, specials: Specials = "text") -> list[int]:
        """The text's ids. With `specials="parse"`, a special token's string becomes its id.

        >>> tokwright.load("gpt2").encode("Hello world<|endoftext|>", specials="parse")
        [15496, 995, 50256]
        """
        return self._encode(well_formed(text), specials).tolist()

    def encode_batch(self, texts: Iterable[str], specials: Specials = "text") -> list[list[int]]:
        """The ids of each text, as `encode` gives them, but quicker for many.

        >>> tokwright.load("gpt2").encode_batch(["Hello world", "", "Hi"])
        [[15496, 995], [], [17250]]
        """
        one_of("specials", specials, SPECIALS)
        if isinstance(texts, str):
            raise TokwrightError("encode_batch takes a list of texts: for one, use encode")
        with self._failing_to("encode the text"):
            return self.engine.encode_batch(list(map(well_formed, texts)), specials)

    def decode(self, ids: Iterable[int]) -> str:
        """The text that the ids stand for, special tokens included.

        >>> tokwright.load("gpt2").decode([15496, 995, 50256])
        'Hello world<|endoftext|>'
        """
        listed = [int(token_id) for token_id in ids]
        for token_id in set(listed):
            if not self.vocabulary.has(token_id):
                raise TokwrightError(f"{self.name} has no token with id {token_id}")
        with self._failing_to("decode"):
            return self.engine.decode(listed)

    def pieces(self, text: str, specials: Specials = "text") -> list[Piece]:
        r"""The text's tokens, each with its bytes and its span in the text.

        >>> [piece.bytes for piece in tokwright.load("gpt2").pieces("a🙂")]
        [b'a', b'\xf0\x9f', b'\x99\x82']
        """
        return self.read(text, specials).pieces()

    def losses(self, text: str, specials: Specials = "text") -> dict[str, list[int]]:
        """For each cause of loss, the places in the text, one per character lost or respaced.

        >>> tokwright.load("google-t5/t5-small").losses("a {b}")["unknown"]
        [2, 4]
        """
        reading = self.read(text, specials)
        with self._failing_to("encode part of the text"):
            return {cause: places.tolist() for cause, places in reading.losses().items()}

    def read(self, text: str, specials: Specials = "text") -> Reading:
        """The text encoded once, for its spans and its losses as arrays.

        >>> starts, ends = tokwright.load("gpt2").read("Hi there").spans()
        >>> starts.tolist(), ends.tolist()
        ([0, 2], [2, 8])
        """
        text = well_formed(text)
        return Reading(text, specials, self._encode(text, specials), self.aligner, self.vocabulary)

    def signature(self) -> dict[str, str]:
        """All that fixes this tokenizer's ids.

        >>> tokwright.load("gpt2").signature()["format"]
        'tokenizer.json'
        """
        described = {"name": self.name, "sha256": self.sha256, "format": self.format}
        if self.pipeline.pattern:
            described["pattern"] = self.pipeline.pattern
        if self.origin.unchecked:
            described["unchecked"] = self.origin.unchecked
        counter = "kernels" if self.encoder.uses_kernels("text") else "library"
        return described | {"engine": self.engine.library, "counter": counter}

    @property
    def definition(self) -> Definition:
        return self.engine.definition

    @property
    def pipeline(self) -> Pipeline:
        return self.definition.pipeline

    @property
    def model(self) -> Model:
        return self.definition.model

    @property
    def vocabulary(self) -> Vocabulary:
        return self.definition.vocabulary

    @property
    def config(self) -> Config:
        return self.definition.config

    @cached_property
    def wrapping(self) -> tuple[list[int], list[int]]:
        """The ids that the model is given before and after a text, such as BOS and EOS."""
        return self.engine.wrapping()

    @property
    def format(self) -> str:
        return self.origin.format

    @property
    def sha256(self) -> str:
        return self.origin.sha256

    @property
    def path(self) -> Path | None:
        return self.origin.path

    @property
    def pretokenizer(self) -> Pretokenizer:
        return self.engine.pretokenizer

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.encoder)

    def cut(self, specials: str = "text", mended: bool = False) -> Cut | None:
        """Where documents can be cut without changing their ids; None if nowhere is known.

        `mended` says that the caller heeds `Encoded.safe_length`.

        >>> tokwright.load("gpt2").cut() is None
        False
        """
        one_of("specials", specials, SPECIALS)
        return safe_cut(
            self.definition, specials, mended and self.encoder.checks_rounding(specials)
        )

    def encode_chunks(self, chunks: Chunks, specials: str = "text") -> Ragged:
        """The ids of many texts at once, one row each.

        >>> from tokwright.tokenizer.engines.chunks import Chunks
        >>> tokwright.load("gpt2").encode_chunks(Chunks.of(["Hi", "Hello world"]))[1].tolist()
        [15496, 995]
        """
        return self.encoded(chunks, specials).ids

    def encoded(self, chunks: Chunks, specials: str) -> Encoded:
        """As `encode_chunks`, with what else was learnt on the way.

        >>> from tokwright.tokenizer.engines.chunks import Chunks
        >>> tokwright.load("gpt2").encoded(Chunks.of(["Hello world"]), "text").ids.to_lists()
        [[15496, 995]]
        """
        with self._failing_to("encode the text"):
            return self.encoder.encode(chunks, specials)

    @cached_property
    def encoder(self) -> Encoder:
        if not self.kernels:
            return Encoder(self.engine)
        from tokwright.tokenizer.encode.kernel_encoder import KernelEncoder

        return KernelEncoder(self.engine)

    @cached_property
    def on_kernels(self) -> "Tokenizer":
        """The same tokenizer, counting with our kernels. It keeps their tables between runs."""
        return self if self.kernels else replace(self, kernels=True)

    def _encode(self, text: str, specials: str) -> Array:
        one_of("specials", specials, SPECIALS)
        with self._failing_to("encode the text"):
            return self.engine.encode(text, specials)

    @contextmanager
    def _failing_to(self, action: str) -> Iterator[None]:
        try:
            with blame(f"could not {action}"):
                yield
        except TokwrightError as error:
            raise EngineFailed.of(self.name, error) from error


def tokenizer_of(definition: Definition, name: str, origin: Origin = _IN_MEMORY) -> Tokenizer:
    """A tokenizer for a definition. Its library is given the definition when first needed."""
    return Tokenizer(name, engine_for(definition), origin)
