"""A tokenizer as GGUF: which of llama.cpp's names splits as it does, and what cannot carry over."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from tokwright.build.carried import Carried
from tokwright.build.folder import usual_roles
from tokwright.commands.convert.limits import CAUSES, has_tied_scores
from tokwright.commands.diff.inputs import provoking
from tokwright.commands.diff.result import Difference
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer, Pretokens
from tokwright.tokenizer.formats.gguf_splits import (
    BUILD,
    IGNORE_MERGES,
    LATER_SPLITS,
    SPLITS_OF_BUILD,
)
from tokwright.tokenizer.model.models import BPE, WordPiece
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, Pipeline, split_step

# A file that gets this wrong gets most texts wrong, and is of no use.
_PLAIN_TEXT = "The cat sat in London"
_BERT_SPLIT = ({"type": "BertPreTokenizer"},)
_EXPLANATIONS = {
    "normalizer": "Normalizer: a GGUF file holds none but Unigram's rules, and llama.cpp has its "
    "own way with accents and with the space before a text. Normalise a text before it gets there.",
    "added tokens": "Added tokens: llama.cpp decides by name that some are special, and has its "
    "own way with the spaces beside them.",
    "long word": "Long word: llama.cpp splits a word that is too long for the source.",
    "tied scores": CAUSES["tied scores"].explanation,
    "split": f"Split: llama.cpp build {BUILD} splits some texts otherwise under this name.",
}


@dataclass(frozen=True)
class Split:
    name: str
    may_differ: bool
    """Whether the user chose it, or it splits as the source does only in a later build."""


def with_its_config(source: Tokenizer, carried: Carried) -> Tokenizer:
    """The source with what its folder says. If nothing names its EOS, the usual names do."""
    definition, config = source.definition, carried.config
    usual = usual_roles(definition)
    if config.special_tokens:
        usual = {role: token for role, token in usual.items() if role == "eos_token"}
    config = replace(config, special_tokens=usual | dict(config.special_tokens))
    pipeline = replace(definition.pipeline, post_processor=carried.post_processor)
    if (config, pipeline) == (definition.config, definition.pipeline):
        return source
    whole = replace(definition, config=config, pipeline=pipeline)
    return tokenizer_of(whole, source.name, source.origin)


def choose_split(source: Tokenizer, chosen: str | None) -> Split | None:
    """The name that splits most like the source. Only a byte-level BPE has one."""
    model = source.model
    if not (isinstance(model, BPE) and source.pipeline.has("ByteLevel")):
        if chosen is not None:
            raise TokwrightError(f"--pre is for a byte-level BPE, which {source.name} is not")
        return None
    if chosen is not None:
        if chosen not in SPLITS_OF_BUILD:
            names = ", ".join(sorted(SPLITS_OF_BUILD))
            raise TokwrightError(f"--pre must be one of {names}, not {chosen!r}")
        return Split(chosen, may_differ=True)

    texts = Chunks.of(chain.from_iterable(provoking([]).values()))

    def splits(steps: tuple[Json, ...]) -> Pretokens:
        return Pretokenizer(Pipeline(pre_tokenizers=steps)).split(texts, "text")

    wanted = splits(source.pipeline.pre_tokenizers)
    candidates = [(name, patterns, False) for name, patterns in SPLITS_OF_BUILD.items()]
    candidates += [(name, patterns, True) for name, patterns in LATER_SPLITS.items()]
    misses: dict[tuple[str, ...], int] = {}
    for patterns in dict.fromkeys(patterns for _, patterns, _ in candidates):
        found = splits((*map(split_step, patterns), BYTE_LEVEL))
        misses[patterns] = int((~wanted.equals(found)).sum())
        if not misses[patterns]:
            break
    name, patterns, is_later = min(
        (candidate for candidate in candidates if candidate[1] in misses),
        key=lambda x: (misses[x[1]], (x[0] in IGNORE_MERGES) != model.ignore_merges),
    )
    return Split(name, may_differ=is_later and not misses[patterns])


def gguf_file(source: Tokenizer, split: Split | None) -> bytes:
    from tokwright.tokenizer.formats import gguf_writer

    with blame(f"{source.name} cannot be GGUF"):
        return gguf_writer.write(source.definition, split.name if split else None)


def check_plain_text(source: Tokenizer, converted: Tokenizer) -> None:
    """A split that is wrong is reported by `gguf_cause`, with the nearest name."""
    given = (side.engine.normalize(Chunks.of([_PLAIN_TEXT])) for side in (source, converted))
    same_bytes = len({text.values.tobytes() for text in given}) == 1
    if not same_bytes and source.encode(_PLAIN_TEXT) != converted.encode(_PLAIN_TEXT):
        lowercases = isinstance(source.model, WordPiece)
        why = "its BERT always lowercases" if lowercases else "GGUF cannot hold the normalizer"
        raise TokwrightError(f"llama.cpp would give other ids even for {_PLAIN_TEXT!r}: {why}")


def gguf_cause(
    source: Tokenizer, converted: Tokenizer, split: Split | None, difference: Difference
) -> str | None:
    """Why no GGUF file could avoid the difference, if that is so."""
    text, stage = difference["text"], difference["stage"]
    # With BERT's own split on both sides, other words can only come from the normalizers.
    both_bert = source.pipeline.pre_tokenizers == converted.pipeline.pre_tokenizers == _BERT_SPLIT
    if stage == "normalizer" or (stage == "pre-tokenizer" and both_bert):
        return "normalizer"
    if stage == "special tokens":
        return "added tokens"
    if stage == "pre-tokenizer" and split:
        if split.may_differ:
            return "split"
        ours, theirs = difference["pieces_a"][:8], difference["pieces_b"][:8]
        raise TokwrightError(
            f"no pre-tokenizer of llama.cpp {BUILD} splits as it does. The nearest is "
            f"{split.name}, which makes {theirs} of {text[:60]!r}, where the source makes {ours}",
            f"to accept that, add --pre {split.name}",
        )
    if isinstance(source.model, WordPiece) and len(text) > source.model.max_word_chars:
        return "long word"
    ids = (side.encode(text, difference["specials"]) for side in (source, converted))
    return "tied scores" if has_tied_scores(source, *ids) else None


def gguf_notes(source: Tokenizer, converted: Tokenizer, causes: set[str]) -> Iterator[str]:
    yield from (explanation for cause, explanation in _EXPLANATIONS.items() if cause in causes)
    written = converted.config
    if not written.stop_ids and not isinstance(source.model, WordPiece):
        yield "Nothing names an EOS token, so llama.cpp will take a default id for it."
    if lost := sorted(set(source.config.stop_ids).difference(written.stop_ids)):
        yield f"GGUF has no place for the further stop ids {lost}."
    if not source.pipeline.post_processor and source.definition.library != "tokenizers":
        before, after = converted.wrapping
        added = "BOS" if before else "EOS" if after else "neither"
        yield f"The source does not say if BOS or EOS is added. The new file adds {added}."
