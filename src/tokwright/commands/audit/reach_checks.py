"""Tokens that no text reaches, and the stage that keeps text from them.

A token that a model gives anywhere, it also gives for that token's text alone. So each token's own
text is encoded, and then set between neighbours that keep the pipeline from adding, trimming or
splitting anything at its ends.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import regex

from tokwright.commands.audit.finding import Finding, Severity
from tokwright.core.ragged import Array, Ragged
from tokwright.core.unicode import decode, is_partial, token_text
from tokwright.render.view import counted
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.models import ListedBPE

# Trained vocabularies have a few tokens that their merges miss. Past this share, they were damaged.
BROKEN_SHARE = 0.001
# A symbol and a letter so rare that they merge with nothing.
_LONERS = ("\U0010fffd", "\ua66e")
PLACEHOLDER = regex.compile(rb" ?(<[\w|/-]{3,}>|\[\w{3,}\]|</?\w+>)")
_CAUSES = {
    "model": "the model splits the text into other tokens",
    "reserved": "they are placeholders, kept for later use",
    "added": "an added token takes the text first",
    "normalizer": "the normalizer changes the text first",
    "pre-tokenizer": "the pre-tokenizer cuts the text apart",
}


def unreachable_tokens(tokenizer: Tokenizer) -> Iterator[Finding]:
    vocabulary = tokenizer.vocabulary
    ids = vocabulary.ordinary_ids
    ids = ids[np.isin(ids, [*vocabulary.added, *vocabulary.byte_fallback], invert=True)]
    partial = is_partial(decode(vocabulary.packed.take(ids)))
    causes = _causes(tokenizer, missed_tokens(tokenizer, ids))
    causes["model"] += _missed_partial(tokenizer, ids[partial])
    for cause, found in causes.items():
        if found:
            yield _finding(tokenizer, cause, found)


def missed_tokens(tokenizer: Tokenizer, ids: Array) -> Array:
    """Those of these tokens that are whole characters, and that no text gives."""
    missed = ids[~is_partial(decode(tokenizer.vocabulary.packed.take(ids)))]
    for before, after in _neighbours(tokenizer):
        if len(missed):
            texts = _between(tokenizer, missed, before, after)
            missed = missed[~_holds(tokenizer.encode_chunks(texts), missed)]
    return missed


def _finding(tokenizer: Tokenizer, cause: str, ids: list[int]) -> Finding:
    tokens, bpe = tokenizer.vocabulary.tokens, tokenizer.model.kind == "BPE"
    broken = bpe and cause == "model" and len(ids) > BROKEN_SHARE * tokenizer.vocabulary.size
    severity: Severity = "serious" if broken else "note"
    why = "the merges never build the token" if bpe and cause == "model" else _CAUSES[cause]
    example, text = ids[0], token_text(tokens[ids[0]])
    return Finding(
        severity,
        f"unreachable_{cause.replace('-', '_')}",
        f"No text reaches {counted(len(ids), 'token')}, such as id {example}: {why}.",
        text if text.encode() == tokens[example] else None,
        count=len(ids),
        ids=sorted(ids),
    )


def _neighbours(tokenizer: Tokenizer) -> Iterator[tuple[str, str]]:
    yield "", ""
    loners = _word_starts(tokenizer) if tokenizer.model.kind == "WordPiece" else _LONERS
    for loner in loners:
        yield from ((loner, ""), (loner, loner))
    yield from (("a", ""), ("", "a"), ("", "A"), ("\n", ""), ("", "\n"))


def _word_starts(tokenizer: Tokenizer) -> list[str]:
    """WordPiece continues only a known word, so: the letters that begin the fewest tokens."""
    spellings = tokenizer.model.spellings
    begun = Counter(spelling[:1] for spelling in spellings)
    letters = sorted((x for x in begun if x.isalpha() and x in spellings), key=begun.__getitem__)
    in_word = tokenizer.pretokenizer.count(Chunks.of(x + "a" for x in letters), "text") == 1
    return [letter for letter, fits in zip(letters, in_word, strict=True) if fits][:2]


def _between(tokenizer: Tokenizer, ids: Array, before: str, after: str) -> Chunks:
    texts = tokenizer.vocabulary.packed.take(ids)
    if not (before or after):
        return Chunks(texts)
    head, tail = before.encode(), after.encode()
    return Chunks(Ragged.of_bytes([head + text + tail for text in texts.to_bytes()]))


def _holds(encoded: Ragged, ids: Array) -> Array:
    return Ragged(encoded.values == np.repeat(ids, encoded.lengths), encoded.offsets).sums() > 0


def _causes(tokenizer: Tokenizer, ids: Array) -> dict[str, list[int]]:
    """The ids, under the first stage that stands in their way."""
    if not len(ids):
        return {cause: [] for cause in _CAUSES}
    pipeline, tokens = tokenizer.pipeline, tokenizer.vocabulary.packed.take(ids).to_bytes()
    # A WordPiece that continues a word must stay in one pre-token with the word's start.
    start = b"a" if tokenizer.model.kind == "WordPiece" else b""
    in_place = Ragged.of_bytes([x if x.startswith(b" ") else start + x for x in tokens])
    is_split = tokenizer.pretokenizer.count(Chunks(in_place), "text") > 1
    encoded, vocabulary = tokenizer.encode_chunks(Chunks(in_place)), tokenizer.vocabulary
    is_added = np.isin(encoded.values, list(vocabulary.added.keys() - vocabulary.special))
    added = Ragged(is_added, encoded.offsets).sums() > 0
    reserved = [bool(PLACEHOLDER.fullmatch(token)) for token in tokens]
    results = tokenizer.engine.normalize(_between(tokenizer, ids, "|", "|"))
    space = pipeline.space.encode()
    changed = [
        token.replace(b" ", space) not in result
        for token, result in zip(tokens, results.to_bytes(), strict=True)
    ]
    stage = np.select([reserved, added, changed, is_split], [1, 2, 3, 4], 0)
    return {cause: ids[stage == i].tolist() for i, cause in enumerate(_CAUSES)}


def _missed_partial(tokenizer: Tokenizer, ids: Array) -> list[int]:
    """Part of a character is no text, so these go to the model alone."""
    model, tokens = tokenizer.model, tokenizer.vocabulary.packed
    ids = ids[tokens.lengths[ids] > 1]
    if not (len(ids) and isinstance(model, ListedBPE)) or model.prefix or model.suffix:
        return []
    if model.ignore_merges:  # No pre-token is part of a character, so only merges can make one.
        merging = replace(tokenizer.definition, model=replace(model, ignore_merges=False))
        tokenizer = tokenizer_of(merging, tokenizer.name)
    return ids[~_holds(tokenizer.engine.segment(tokens.take(ids)), ids)].tolist()
