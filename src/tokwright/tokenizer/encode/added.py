"""Finding added tokens in a text: the leftmost first, and there the longest."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from tokwright.core.jit import helper, lean_kernel
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.trie import NO_NODE, NO_TOKEN, ROOT, build_trie, child
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.vocabulary import MAX_ID

# In place of an id: a chunk that holds this token goes to the library.
DECLINED = MAX_ID


class Finder:
    def __init__(self, tokens: Mapping[str, int]) -> None:
        texts = Ragged.of_strings(tokens)
        ids = np.fromiter(tokens.values(), np.int64, len(tokens))
        self._trie = build_trie(Ragged(texts.values.astype(np.int32), texts.offsets), ids)
        self._opens = np.zeros(256, np.bool_)
        self._opens[texts.values[texts.offsets[:-1]]] = True

    def __call__(self, spans: Spans, declined: Array) -> Spans:
        """The spans, split around added tokens. It marks the chunks that it declines."""
        if not _holds_any(spans.data, self._trie, self._opens):
            return spans
        return spans.split_by(_find, self._trie, self._opens, declined)


def in_raw_text(definition: Definition, specials: str) -> dict[str, int]:
    """What to look for before the normalizer. Only a token with no special rules gets its id."""
    pipeline, library = definition.pipeline, definition.library
    matched = set(pipeline.matched_tokens(specials))
    if not matched:
        return {}
    ids = {token.content: token_id for token_id, token in definition.added_tokens.items()}
    contents = sorted(token.content for token in pipeline.added_tokens)
    # Of two tokens that start at one place, tiktoken may take either.
    ambiguous = library == "tiktoken" and any(b.startswith(a) for a, b in pairwise(contents))
    # `tokenizers` looks for the normalized tokens in a second pass, between the others.
    one_pass = not pipeline.normalizers and all(t.normalized for t in pipeline.added_tokens)
    late = in_normalized_text(definition, specials)
    found = {}
    for token in pipeline.added_tokens:
        plain = not (token.lstrip or token.rstrip or token.single_word or token.content in late)
        plain &= (one_pass or not token.normalized) and library != "sentencepiece"
        # A special token that is read as text still hides the tokens that overlap it.
        plain &= token in matched and not ambiguous
        found[token.content] = ids.get(token.content, DECLINED) if plain else DECLINED
    found.pop("", None)
    return found


def in_normalized_text(definition: Definition, specials: str) -> set[str]:
    """The tokens that the library looks for after the normalizer has run."""
    if not definition.pipeline.normalizers:
        return set()
    every = definition.library != "tokenizers"
    tokens = definition.pipeline.matched_tokens(specials)
    return {token.content for token in tokens if token.content and (every or token.normalized)}


@helper
def _longest(data: Array, at: int, stop: int, trie: Array) -> tuple[int, int]:
    token, end, node = NO_TOKEN, at, ROOT
    while at < stop:
        node = child(trie, node, np.int64(data[at]))  # type: ignore[arg-type]
        if node == NO_NODE:
            break
        at += 1
        if trie[node].token != NO_TOKEN:
            token, end = trie[node].token, at
    return token, end


@lean_kernel
def _holds_any(data: Array, trie: Array, opens: Array) -> bool:
    """Most batches hold no added token, which this finds out sooner than `_find` does."""
    for at in range(len(data)):
        if opens[data[at]] and _longest(data, at, len(data), trie)[0] != NO_TOKEN:
            return True
    return False


@lean_kernel
def _find(
    data: Array,
    starts: Array,
    stops: Array,
    offsets: Array,
    new_starts: Array,
    new_stops: Array,
    new_offsets: Array,
    trie: Array,
    opens: Array,
    declined: Array,
) -> None:
    count = 0
    for row in range(len(offsets) - 1):
        for span in range(offsets[row], offsets[row + 1]):
            at = start = starts[span]
            stop = stops[span]
            while at < stop:
                token, end = NO_TOKEN, at
                if opens[data[np.uint64(at)]]:
                    token, end = _longest(data, at, stop, trie)
                if not 0 <= token < DECLINED:
                    declined[row] |= token == DECLINED
                    at += 1
                    continue
                if start < at:
                    new_starts[count], new_stops[count] = start, at
                    count += 1
                new_starts[count] = new_stops[count] = ~token
                count += 1
                at = start = end
            if start < stop or start < 0:
                new_starts[count], new_stops[count] = start, stop
                count += 1
        new_offsets[row + 1] = count
