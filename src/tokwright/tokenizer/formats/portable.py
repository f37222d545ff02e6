"""Any definition, restated so that a tokenizer.json can hold it and gives the same ids."""

from dataclasses import replace

import regex

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, ListedBPE, Model, RankedBPE, ScoredBPE, Unigram
from tokwright.tokenizer.model.pipeline import MARKER, TRIM, Pipeline, replace_step, split_step

_AT_MARKERS = {"type": "Metaspace", "replacement": MARKER, "prepend_scheme": "never", "split": True}
# Unigram would find the piece `<0x41>` in those six characters.
_INSIDE_BYTE_NAMES = split_step("<(?=0x[0-9A-F]{2}>)") | {"behavior": "MergedWithPrevious"}


def portable(definition: Definition) -> Definition:
    """The definition for `tokenizers` to run. Any BPE comes back with a list of merges."""
    pipeline, model = definition.pipeline, definition.model
    if isinstance(model, RankedBPE):
        pipeline, model = _of_ranks(definition, model)
    elif definition.sentencepiece is not None:
        pipeline, model = _of_sentencepiece(definition, definition.sentencepiece)
    elif isinstance(model, ScoredBPE):
        model = _listed(model, model.spellings)
    else:
        return definition
    return replace(definition, pipeline=pipeline, model=model, sentencepiece=None)


def _listed(model: BPE, vocab: dict[str, int]) -> ListedBPE:
    return ListedBPE(
        vocab=vocab,
        listed=model.merges,
        unknown_token=model.unknown_token,
        byte_fallback=model.byte_fallback,
        fuse_unknown=model.fuse_unknown,
        ignore_merges=model.ignore_merges,
    )


def _of_ranks(definition: Definition, model: RankedBPE) -> tuple[Pipeline, Model]:
    ranks = model.spellings
    vocab = {token: ranks[token] for token in sorted(ranks, key=ranks.__getitem__)}
    # A tokenizer.json has one name for an id, so any second name is left out.
    added = [token for _, token in sorted(definition.added_tokens.items())]
    if twice := next((token.content for token in added if token.content in vocab), None):
        raise TokwrightError(f"{twice!r} is both a special token and an ordinary one")
    # `tokenizers` numbers added tokens on from the vocabulary's size, unless they are in it.
    if [token.id for token in added] != list(range(len(vocab), len(vocab) + len(added))):
        vocab |= {token.content: token.id for token in added}
    pipeline = replace(definition.pipeline, added_tokens=tuple(added), pattern=None)
    return pipeline, _listed(model, vocab)


def _of_sentencepiece(definition: Definition, file: bytes) -> tuple[Pipeline, Model]:
    pipeline, model = definition.pipeline, definition.model
    if not isinstance(model, ScoredBPE | Unigram):
        raise TokwrightError(f"it is a SentencePiece {model.kind} model, not BPE or Unigram")
    if model.suffix:
        raise TokwrightError("it marks the ends of words (treat_whitespace_as_suffix)")
    # SentencePiece also trims a marker that the text itself ends in, if its rules keep markers.
    if TRIM in pipeline.normalizers and _keeps_markers(file):
        trim = replace_step(MARKER + r"+\z", "", "Regex")
        pipeline = replace(pipeline, normalizers=(*pipeline.normalizers, trim))
    specials = tuple(token for token in pipeline.added_tokens if token.special)
    if isinstance(model, Unigram):
        splits = [] if any(MARKER in piece[1:] for piece, _ in model.pieces) else [_AT_MARKERS]
        if model.byte_fallback:
            splits.append(_INSIDE_BYTE_NAMES)
        return replace(pipeline, pre_tokenizers=tuple(splits), added_tokens=specials), model
    listed = _listed(model, model.spellings)
    symbols = {token.content for token in pipeline.added_tokens if not token.special}
    if symbols and pipeline.has("Prepend"):
        # After an added token the prefix would come again, so isolate each symbol and look it up.
        longest_first = sorted(symbols, key=lambda symbol: (-len(symbol), symbol))
        isolate = split_step("|".join(map(regex.escape, longest_first)))
        pipeline = replace(pipeline, pre_tokenizers=(isolate,), added_tokens=specials)
        return pipeline, replace(listed, ignore_merges=True)
    added = (replace(token, normalized=not token.special) for token in pipeline.added_tokens)
    return replace(pipeline, added_tokens=tuple(added)), listed


def _keeps_markers(file: bytes) -> bool:
    from sentencepiece import SentencePieceProcessor

    return MARKER * 2 in SentencePieceProcessor(model_proto=file).normalize("a▁▁b")
