"""What a model makes of token ids themselves, which a change of vocabulary has to respect."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from tokwright.build.carried import Carried
from tokwright.build.renumber import all_ids
from tokwright.tokenizer.formats.side_files import MODEL_CONFIG
from tokwright.tokenizer.model.definition import Definition

# Special tokens below this id, and in the first half of the vocabulary, count as its front.
_FRONT = 1024
_NO_TIMESTAMPS, _FIRST_TIMESTAMP = "<|notimestamps|>", "<|0.00|>"


@dataclass(frozen=True)
class Positions:
    named: frozenset[int]
    """The tokens that the post-processor or a config names. They are never deleted."""
    reserved: frozenset[int]
    """Rows of the model that a config names and that no token has. No new token may take one."""
    front: int
    """The ids below this never move. RoBERTa numbers its positions on from the pad id, and much
    code knows BERT's `[CLS]` as 101."""
    tail: int | None
    """If set, the tokens from this id on must stay last and in order. Whisper reads every id
    below its end token as text, and every id above its special tokens as a timestamp."""
    fixed_size: str | None
    """Why the vocabulary can neither grow nor shrink, if it can't."""

    @classmethod
    def of(cls, definition: Definition, carried: Carried) -> Self:
        vocabulary, ids = definition.vocabulary, all_ids(definition)
        roles = carried.config.special_tokens.values()
        stored = carried.stored_ids | {ids[token] for token in roles if token in ids}
        named = frozenset(filter(vocabulary.has, stored))
        model = carried.side.document(MODEL_CONFIG)
        rows = max(_numbers(model, "vocab_size"), default=0)
        reserved = frozenset(i for i in stored - named if 0 <= i < rows)

        limit = min(_FRONT, vocabulary.size // 2)
        pads = named.intersection(_numbers(model, "pad_token_id"))
        front = 1 + max((i for i in vocabulary.special | pads if i < limit), default=-1)

        tail = fixed_size = None
        if _NO_TIMESTAMPS in ids:
            tail = len(vocabulary.tokens)
            while tail - 1 in vocabulary.added:
                tail -= 1
            if _FIRST_TIMESTAMP not in ids or ids[_NO_TIMESTAMPS] < tail:
                fixed_size = "its model reads the ids past the special tokens as timestamps"
        if offsets := list(_numbers(model, "vocab_offset")):
            fixed_size = f"its model reads the ids from {min(offsets):,} on as images or sound"
        return cls(named, reserved, front, tail, fixed_size)

    def obstacle(self, shrinking: bool) -> str | None:
        """What forbids a smaller vocabulary, or a larger one."""
        if shrinking and self.reserved:
            return f"a config names the id {min(self.reserved):,}, which no token has"
        return self.fixed_size


def _numbers(config: object, key: str) -> Iterator[int]:
    """The whole numbers under this key, in a config and in the configs of its parts."""
    if isinstance(config, dict):
        for name, value in config.items():
            if name == key and type(value) is int:
                yield value
            yield from _numbers(value, key)
