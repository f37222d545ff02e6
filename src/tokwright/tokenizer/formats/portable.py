"""Any definition, restated so that a tokenizer.json can hold it and gives the same ids."""

from dataclasses import replace

import regex

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.model.definition import Definition, Overlay
from tokwright.tokenizer.model.models import BPE, ListedBPE, Model, RankedBPE, ScoredBPE, Unigram
from tokwright.tokenizer.model.pipeline import (
    MARKER,
    TRIM,
    Pipeline,
    leading_space_steps,
    replace_step,
    sequence,
    split_step,
)

_AT_MARKERS = {"type": "Metaspace", "replacement": MARKER, "prepend_scheme": "never", "split": True}
_TRIM_MARKERS = replace_step(MARKER + r"+\z", "", "Regex")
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
    return replace(
        definition, pipeline=pipeline, model=model, sentencepiece=None, overlay=Overlay()
    )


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
    pipeline, model, overlay = definition.pipeline, definition.model, definition.overlay
    if not isinstance(model, ScoredBPE | Unigram):
        raise TokwrightError(f"it is a SentencePiece {model.kind} model, not BPE or Unigram")
    if model.suffix:
        raise TokwrightError("it marks the ends of words (treat_whitespace_as_suffix)")
    if overlay.looks_up:
        raise TokwrightError("MarianTokenizer has two SentencePiece models, one for each language")
    from tokwright.tokenizer.formats.charsmap_steps import exact_steps
    from tokwright.tokenizer.formats.denormalizer import decoder_steps

    if pipeline.has("Precompiled"):
        rules, *others = pipeline.normalizers
        pipeline = replace(pipeline, normalizers=(*exact_steps(rules, file), *others))
    decoders = pipeline.decoders
    if TRIM in pipeline.normalizers and _keeps_markers(file):
        # Such a model decodes a text without any of the markers that it starts with. Llama's class
        # takes off only one.
        if overlay.later_prefix == "always":
            kept = (step for step in decoders if step["type"] != "Strip")
            decoders = (*kept, replace_step(r"\A +", "", "Regex"))
        # The model also trims a marker that the text itself ends in.
        pipeline = replace(pipeline, normalizers=(*pipeline.normalizers, _TRIM_MARKERS))
    decoder = sequence("decoder", (*decoders, *decoder_steps(file)))
    cut_out = [t for t in pipeline.added_tokens if t.special or t.id in overlay.tokens]
    symbols = [t for t in pipeline.added_tokens if not (t.special or t.id in overlay.tokens)]
    added = [replace(token, normalized=False) for token in cut_out]
    splits: list[Json] = []
    if isinstance(model, Unigram):
        if not any(MARKER in piece[1:] for piece, _ in model.pieces):
            splits.append(_AT_MARKERS)
        if model.byte_fallback:
            splits.append(_INSIDE_BYTE_NAMES)
    elif symbols and pipeline.has("Prepend"):
        # After an added token the prefix would come again, so isolate each symbol and look it up.
        longest_first = sorted((t.content for t in symbols), key=lambda text: (-len(text), text))
        splits.append(split_step("|".join(map(regex.escape, longest_first))))
        model = replace(_listed(model, model.spellings), ignore_merges=True)
    else:
        added += [replace(token, normalized=True) for token in symbols]
        model = _listed(model, model.spellings)
    added.sort(key=lambda token: token.id)
    pipeline = replace(
        pipeline, pre_tokenizers=tuple(splits), added_tokens=tuple(added), decoder=decoder
    )
    if overlay.later_prefix != "always":
        pipeline = _with_metaspace(pipeline, overlay)
    return pipeline, model


def _with_metaspace(pipeline: Pipeline, overlay: Overlay) -> Pipeline:
    """Only Metaspace can tell the start of a text from the stretch after an added token."""
    steps, splits = pipeline.normalizers, pipeline.pre_tokenizers
    scheme = "first" if overlay.later_prefix == "never" else "always"
    metaspace = _AT_MARKERS | {"prepend_scheme": scheme, "split": _AT_MARKERS in splits}
    # The normalizer must see the whole text, to find its ends, before any token is cut out of it.
    added = [replace(token, normalized=True) for token in pipeline.added_tokens]
    kept = [s for s in steps if s["type"] != "Prepend" and s != replace_step(" ", MARKER)]
    if TRIM in steps:
        kept = [step for step in kept if step not in (TRIM, _TRIM_MARKERS)]
        ends = f"[ {MARKER}]" if _TRIM_MARKERS in steps else " "
        kept.append(replace_step(ends + r"+\z", "", "Regex"))
        kept.append(replace_step(r"\A" + MARKER, MARKER * 2, "Regex"))
    else:
        kept += leading_space_steps(token.content for token in added)
    return replace(
        pipeline,
        normalizers=tuple(kept),
        pre_tokenizers=(metaspace, *(step for step in splits if step != _AT_MARKERS)),
        added_tokens=tuple(added),
    )


def _keeps_markers(file: bytes) -> bool:
    from sentencepiece import SentencePieceProcessor

    return MARKER * 2 in SentencePieceProcessor(model_proto=file).normalize("a▁▁b")
