"""The decoder alone, as its file states it.

After a byte-level pre-tokenizer, `tokenizers` 1.x joins the bytes whatever the file's decoder is.
That would hide a fault that 0.23 and `transformers` show.
"""

from collections.abc import Callable

from tokwright.tokenizer.engines.runner import Runner
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import WordLevel
from tokwright.tokenizer.model.pipeline import Pipeline


def stated_decoder(definition: Definition) -> Callable[[list[int]], str]:
    """For a definition that `tokenizers` runs."""
    added = definition.added_tokens
    vocab = definition.model.spellings | {token.content: i for i, token in added.items()}
    model = WordLevel(vocab=vocab, unknown_token=next(iter(vocab)))
    pipeline = Pipeline(added_tokens=tuple(added.values()), decoder=definition.pipeline.decoder)
    return Runner(Definition(pipeline, model)).decode
