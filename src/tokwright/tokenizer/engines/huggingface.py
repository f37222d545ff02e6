"""The `tokenizers` library."""

from dataclasses import replace
from functools import cached_property

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines import runner
from tokwright.tokenizer.engines.base import Calls, Engine
from tokwright.tokenizer.engines.chunks import SEPARATOR, Chunks
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import Unigram
from tokwright.tokenizer.model.pipeline import Pipeline
from tokwright.tokenizer.model.vocabulary import check_ids

# The library walks a Unigram piece recursively, and a very long one overflows its stack.
MAX_PIECE_CHARS = 1000
_SPELLED_BYTES = Ragged.of_bytes([letter.encode() for letter in ALPHABET])


class HuggingFaceEngine(Engine):
    library = f"tokenizers {runner.VERSION}"

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        model = definition.model
        check_ids(model.spellings.values())
        if isinstance(model, Unigram) and max(map(len, model.spellings)) > MAX_PIECE_CHARS:
            raise TokwrightError(
                f"a piece is longer than the limit of {MAX_PIECE_CHARS:,} characters"
            )
        self._whole = runner.Runner(definition, definition.chunk_prefix)

    def build(self) -> None:
        self._whole.built()

    def encode(self, text: str, specials: str) -> Array:
        return self._whole.encode(text, specials)

    def encode_batch(self, texts: list[str], specials: str) -> list[list[int]]:
        separated = not any(SEPARATOR in text for text in texts)
        return self._whole.built(specials, separated).encode_batch(texts)

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        return self._whole.encode_chunks(chunks, specials)

    def decode(self, ids: list[int]) -> str:
        return self._whole.decode(ids)

    def segment(self, pretokens: Ragged) -> Ragged:
        if self.definition.pipeline.has("ByteLevel"):
            pretokens = pretokens.expand(_SPELLED_BYTES)
        return self._model_alone.encode_chunks(Chunks(pretokens), "text")

    def calls(self, threads: int) -> Calls:
        built = self._whole.built()
        return Calls(built.encode, built.decode, built.encode_batch, runner.batch_threads(threads))

    @cached_property
    def _model_alone(self) -> runner.Runner:
        # Unigram holds special tokens among its pieces, and must be told not to find them in text.
        model, added = self.definition.model, self.definition.pipeline.added_tokens
        specials = [token for token in added if token.special and isinstance(model, Unigram)]
        pipeline = Pipeline(added_tokens=tuple(specials))
        return runner.Runner(replace(self.definition, pipeline=pipeline))
