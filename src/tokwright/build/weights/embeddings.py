"""A model's token embeddings alone, for those who only read them."""

from dataclasses import dataclass

from tokwright.build.weights import placement
from tokwright.build.weights.settings import text_part
from tokwright.build.weights.source import read_weights, source_of
from tokwright.build.weights.tensors import FLOATS, Tensor
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Array
from tokwright.tokenizer.base import Tokenizer


@dataclass(frozen=True)
class Embeddings:
    table: Tensor
    head: Tensor | None
    """None if the model has no head, or takes the table for one."""

    def read(self) -> tuple[Array, bool]:
        """The input rows, and whether the output rows are the same. Some files store both."""
        table, head = self.table, self.head
        if head is None or head.size != table.size:
            return table.read(), head is None
        pairs = zip(table.blocks(), head.blocks(), strict=True)
        return table.read(), all(ours == theirs for ours, theirs in pairs)


def open_embeddings(tokenizer: Tokenizer) -> Embeddings:
    """Of a sharded model, only the files that hold the embeddings and the head are downloaded."""
    with blame(tokenizer.name):
        source = source_of(tokenizer)
        files = read_weights(source, placement.is_embedding_or_head)
        tensors = [tensor for file in files.values() for tensor in file.tensors]
        table = placement.input_embedding(tensors, tokenizer.vocabulary)
        if table.dtype not in FLOATS:
            raise TokwrightError(f"its embeddings are quantised ({table.name} is {table.dtype})")
        config = source.config()
        is_tied = (config | text_part(config)).get("tie_word_embeddings")
        head = None if is_tied else placement.output_embedding(tensors, table.shape[0])
    return Embeddings(table, head)
