"""Where no tokenizer.json can follow its source. Any other difference is a failure."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import regex

from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.models import Unigram
from tokwright.tokenizer.model.pipeline import MARKER, TRIM

# SentencePiece sums scores in 32 bits, which hold about seven digits.
_ROUNDING = 1e-5


class Cause(NamedTuple):
    applies: Callable[[Tokenizer], bool]
    """Whether the source is open to it, even if no checked text showed it."""
    explanation: str


def _is_sentencepiece(source: Tokenizer) -> bool:
    return source.definition.library == "sentencepiece"


def _has_rules(source: Tokenizer) -> bool:
    return _is_sentencepiece(source) and source.pipeline.has("Precompiled")


def _has_other_rules(source: Tokenizer) -> bool:
    """Whether the rules are other than NFKC's, as those that also fold case are."""
    if not _has_rules(source):
        return False
    return "É".encode() not in source.engine.normalize(Chunks.of(["E\u0301"])).values.tobytes()


def _marks_an_emptied_text(source: Tokenizer) -> bool:
    pipeline = source.pipeline
    return _has_rules(source) and pipeline.has("Prepend") and TRIM not in pipeline.normalizers


def _is_unigram(source: Tokenizer) -> bool:
    return _is_sentencepiece(source) and source.model.kind == "Unigram"


def _looks_up_symbols(source: Tokenizer) -> bool:
    if not _is_sentencepiece(source) or _is_unigram(source):
        return False
    return source.pipeline.has("Prepend") and bool(_symbols(source))


def _symbols(source: Tokenizer) -> set[int]:
    vocabulary = source.vocabulary
    return vocabulary.added.keys() - vocabulary.special - source.definition.overlay.tokens


def _spaced_specials(source: Tokenizer) -> tuple[str, ...]:
    """The special tokens that `leading_space_steps` cannot tell from the start of a text."""
    if TRIM in source.pipeline.normalizers or source.definition.overlay.later_prefix == "always":
        return ()
    specials = (token.content for token in source.pipeline.added_tokens if token.special)
    return tuple(token for token in specials if token.startswith((" ", MARKER)))


def _second_names(source: Tokenizer) -> set[str]:
    named = {token.content for token in source.pipeline.added_tokens}
    return named - {"", *source.vocabulary.added.values()}


def _has_second_names(source: Tokenizer) -> bool:
    return source.definition.library == "tiktoken" and bool(_second_names(source))


CAUSES = {
    "combining marks": Cause(
        _has_other_rules,
        "Combining marks: `tokenizers` cannot apply some of this model's rules to a letter and its "
        "marks as SentencePiece does. Decomposed (NFD) text is hit most, so compose it first.",
    ),
    "emptied text": Cause(
        _marks_an_emptied_text,
        "Emptied text: if the rules delete a whole text, SentencePiece still gives a word marker, "
        "and the new file gives nothing.",
    ),
    "tied scores": Cause(
        _is_unigram,
        "Tied scores: where two splits score the same, or nearly so in a long text, the two "
        "libraries round differently and may choose differently. The text is kept either way.",
    ),
    "leading space": Cause(
        lambda source: bool(_spaced_specials(source)),
        "Leading space: if a text begins with a special token such as `▁<PRE>`, and that is read "
        "as text, SentencePiece puts one more marker before it. The new file does not.",
    ),
    "second name": Cause(
        _has_second_names,
        "Second name: two special tokens share an id, and a tokenizer.json has one name for each "
        "id. The first name is kept, and the second is ordinary text.",
    ),
    "reserved name": Cause(
        _looks_up_symbols,
        "Reserved name: if all that follows a user-defined symbol, up to the next one, is the name "
        "of a control or byte piece, it becomes that piece.",
    ),
}


def known_cause(source: Tokenizer, converted: Tokenizer, text: str, mode: Specials) -> str | None:
    """Which of CAUSES accounts for the difference on a short text, if any does."""
    ids_a, ids_b = source.encode(text, mode), converted.encode(text, mode)
    if _has_rules(source) and len(regex.findall(r"\X", text)) < len(text):
        ours, theirs = (side.engine.normalize(Chunks.of([text])) for side in (converted, source))
        if ours.to_bytes() != theirs.to_bytes():
            return "combining marks"
    if mode == "parse" and _has_second_names(source) and text in _second_names(source):
        return "second name"
    if mode == "text" and text.startswith(_spaced_specials(source)):
        return "leading space"
    if _marks_an_emptied_text(source) and not ids_b and source.decode(ids_a).strip() == "":
        return "emptied text"
    if _is_sentencepiece(source) and has_tied_scores(source, ids_a, ids_b):
        return "tied scores"
    if _looks_up_symbols(source):
        vocabulary = source.vocabulary
        symbols = vocabulary.added.keys() - vocabulary.special
        reserved = vocabulary.special | vocabulary.byte_fallback
        named = {i for name, i in source.model.spellings.items() if i in reserved and name in text}
        if any(first in symbols and second in named for first, second in pairwise(ids_b)):
            return "reserved name"
    return None


def has_tied_scores(source: Tokenizer, ids_a: list[int], ids_b: list[int]) -> bool:
    """Whether a Unigram model scores two splits of the same text alike."""
    if not isinstance(model := source.model, Unigram):
        return False
    spelled = {b"".join(source.vocabulary.tokens[i] for i in ids) for ids in (ids_a, ids_b)}
    a, b = (sum(model.pieces[i][1] for i in ids if i < model.size) for ids in (ids_a, ids_b))
    return len(spelled) == 1 and abs(a - b) <= _ROUNDING * abs(a)
