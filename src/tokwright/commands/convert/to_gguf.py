"""A tokenizer as GGUF: which of llama.cpp's names splits as it does, and what cannot carry over."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import ne

from tokwright.build.carried import Carried
from tokwright.build.folder import usual_roles
from tokwright.commands.convert.limits import CAUSES, has_tied_scores
from tokwright.commands.diff.inputs import provoking
from tokwright.commands.diff.result import Difference
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Ragged
from tokwright.corpus.corpus import Corpus
from tokwright.tokenizer.base import Tokenizer, tokenizer_of
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer, Pretokens
from tokwright.tokenizer.formats.gguf_splits import (
    BUILD,
    IGNORE_MERGES,
    LATER_SPLITS,
    SPLITS_OF_BUILD,
    STRIP_MASK,
)
from tokwright.tokenizer.model.models import BPE, WordPiece
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, Pipeline, split_step

# A file that gets this wrong gets most texts wrong, and is of no use.
_PLAIN_TEXT = "The cat sat in London"
_BERT_SPLIT = ({"type": "BertPreTokenizer"},)
Patterns = tuple[str, ...]
_EXACT, _FARTHEST = (0, 0), (sys.maxsize, 0)
_EXPLANATIONS = {
    "normalizer": "Normalizer: a GGUF file cannot hold the source's. llama.cpp applies none to a "
    "BPE, and has its own way with BERT's accents and with the space before a text. Normalise a "
    "text as the source does before llama.cpp gets it.",
    "added tokens": "Added tokens: llama.cpp decides by name that some are special, and has its "
    "own way with the spaces beside them. This touches only a text that spells such a token.",
    "long word": "Long word: llama.cpp splits a word that is too long for the source.",
    "tied scores": CAUSES["tied scores"].explanation,
    "split": f"Split: llama.cpp build {BUILD} splits some texts otherwise under this name.",
}


@dataclass(frozen=True)
class Split:
    name: str
    may_differ: bool = False
    """Whether the user chose it, or it splits as the source does only in a later build."""
    later: str | None = None
    """A name that is nearer to the source in later builds than any is in ours."""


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
    return _nearest(source, model.ignore_merges)


def _nearest(source: Tokenizer, ignore_merges: bool) -> Split:
    misses = _misses(source)
    strips_mask = any(x.content == "<mask>" and x.lstrip for x in source.pipeline.added_tokens)

    def best(splits: dict[str, Patterns]) -> tuple[str, tuple[int, int]]:
        name = min(
            splits,
            key=lambda name: (
                misses.get(splits[name], _FARTHEST),
                (name in IGNORE_MERGES) != ignore_merges,
                (name in STRIP_MASK) != strips_mask,
            ),
        )
        return name, misses.get(splits[name], _FARTHEST)

    (name, distance), (later, later_distance) = best(SPLITS_OF_BUILD), best(LATER_SPLITS)
    if later_distance >= distance:
        return Split(name)
    return Split(later, may_differ=True) if later_distance == _EXACT else Split(name, later=later)


def _misses(source: Tokenizer) -> dict[Patterns, tuple[int, int]]:
    """For each split of llama.cpp's, how many texts get other ids, and how many other pre-tokens.

    If one is exact, it is the only one. Ids are counted on real text, as they are what matters.
    """
    sample = Chunks.of(_sample())
    provoked = Chunks.of(chain.from_iterable(provoking([]).values()))

    def split(steps: tuple[Json, ...], texts: Chunks) -> Pretokens:
        return Pretokenizer(Pipeline(pre_tokenizers=steps)).split(texts, "text")

    def ids(pretokens: Pretokens) -> Ragged:
        each = source.engine.segment(pretokens.texts)
        return Ragged(each.values, each.offsets[pretokens.offsets])

    own = source.pipeline.pre_tokenizers
    wanted, wanted_if_provoked = split(own, sample), split(own, provoked)
    found: dict[Patterns, tuple[Pretokens, int]] = {}
    for patterns in dict.fromkeys((*SPLITS_OF_BUILD.values(), *LATER_SPLITS.values())):
        steps = (*map(split_step, patterns), BYTE_LEVEL)
        pretokens = split(steps, sample)
        same = wanted.equals(pretokens)
        if same.all():
            same = wanted_if_provoked.equals(split(steps, provoked))
            if same.all():
                return {patterns: _EXACT}
        found[patterns] = pretokens, int((~same).sum())
    wanted_ids = ids(wanted)
    return {
        patterns: (int((~wanted_ids.equals(ids(pretokens))).sum()), other_splits)
        for patterns, (pretokens, other_splits) in found.items()
    }


def _sample() -> list[str]:
    return [text for shard in Corpus().shards() for text in shard.texts()]


def _on_the_sample(source: Tokenizer, converted: Tokenizer) -> str:
    texts = _sample()
    differing = sum(map(ne, source.encode_batch(texts), converted.encode_batch(texts)))
    return f"{differing or 'none'} of the built-in sample's {len(texts)} texts"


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
        raise _no_such_split(source, converted, split, difference)
    if isinstance(source.model, WordPiece) and len(text) > source.model.max_word_chars:
        return "long word"
    ids = (side.encode(text, difference["specials"]) for side in (source, converted))
    return "tied scores" if has_tied_scores(source, *ids) else None


def _no_such_split(
    source: Tokenizer, converted: Tokenizer, nearest: Split, difference: Difference
) -> TokwrightError:
    ours, theirs = difference["pieces_a"][:8], difference["pieces_b"][:8]
    later = f" (in later builds, {nearest.later} is nearer)" if nearest.later else ""
    return TokwrightError(
        f"no pre-tokenizer of llama.cpp {BUILD} splits as it does. The nearest is {nearest.name}, "
        f"which makes {theirs} of {difference['text'][:60]!r}, where the source makes {ours}, and "
        f"gives other ids on {_on_the_sample(source, converted)}{later}",
        f"to accept that, add --pre {nearest.name} (a tokenizer that is trained with "
        "--pattern qwen35 converts exactly)",
    )


def gguf_notes(source: Tokenizer, converted: Tokenizer, causes: set[str]) -> Iterator[str]:
    if causes:
        yield (
            "Most of the checked texts are made to provoke a difference. The ids differ on "
            f"{_on_the_sample(source, converted)}. To count on your own text, diff the two with "
            "--corpus."
        )
    yield from (explanation for cause, explanation in _EXPLANATIONS.items() if cause in causes)
    written = converted.config
    if not written.stop_ids and not isinstance(source.model, WordPiece):
        yield (
            "Nothing names an EOS token, so llama.cpp will take a default id for it, and stop "
            "generating at that token. Name one as eos_token in the source's tokenizer_config.json."
        )
    if lost := sorted(set(source.config.stop_ids).difference(written.stop_ids)):
        yield f"GGUF has no place for the further stop ids {lost}."
    if not source.pipeline.post_processor and source.definition.library != "tokenizers":
        before, after = converted.wrapping
        added = "BOS" if before else "EOS" if after else "neither"
        yield f"The source does not say if BOS or EOS is added. The new file adds {added}."
