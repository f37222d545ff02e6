"""Pre-tokens from the real engine, by running a pipeline in front of a trivial model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tokwright.core.data import Json
from tokwright.core.errors import blame
from tokwright.core.ragged import Array, Ragged, offsets_of
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, Pipeline, split_step

_UNKNOWN = "unknown"
_LETTERS = frozenset(ALPHABET)
_WHAT = "`tokenizers` could not run the pre-tokenizer"
# In `spell`: below CONTINUES a byte starts a pre-token, and from ADDED on an id is an added token.
CONTINUES, ADDED = 256, 512


@dataclass(frozen=True, eq=False)
class Pretokens:
    texts: Ragged
    """The bytes that the model is given, one row per pre-token. Word markers stay as they are."""
    offsets: Array
    """Chunk i has the rows from `offsets[i]` to `offsets[i + 1]`."""
    added: Array
    """For each row, whether it is an added token, which the model never sees."""


def starting_tokens(engine: Engine) -> Array | None:
    """For each id, whether it starts a pre-token, where the id alone tells. Specials are text."""
    last, vocabulary = engine.pipeline.pre_tokenizers[-1:], engine.vocabulary
    match engine.model, last:
        case {"type": "WordPiece", "continuing_subword_prefix": "##"}, [
            {"type": "BertPreTokenizer"}
        ]:
            unknown_starts = True
        case {"type": "Unigram"}, [{"type": "Metaspace"} as step] if (
            step.get("split") is not False
            and step.get("prepend_scheme", "always") == "always"
            and step["replacement"] in engine.spellings
        ):
            unknown_starts = False
        case _:
            return None
    starts = vocabulary.packed.starts_with_space()
    starts[list(vocabulary.added)] = True
    if vocabulary.unknown is not None:
        starts[vocabulary.unknown] = unknown_starts
    return starts


@dataclass(frozen=True)
class Pretokenizer:
    pipeline: Pipeline
    lead: str = " "

    def count(self, chunks: Chunks, specials: str) -> Array:
        """The number of pre-tokens in each chunk."""
        with blame(_WHAT):
            return self._counter.encode_chunks(chunks, specials).lengths

    def spell(self, chunks: Chunks, specials: str) -> Ragged:
        """Each chunk as the model is given it, one id per byte."""
        with blame(_WHAT):
            return self._speller.encode_chunks(chunks, specials)

    def split(self, chunks: Chunks, specials: str) -> Pretokens:
        ids = self.spell(chunks, specials)
        vocabulary = self._speller.vocabulary
        is_start = (ids.values < CONTINUES) | (ids.values >= ADDED)
        starts = np.flatnonzero(is_start)
        texts = Ragged(ids.values, np.append(starts, len(ids.values))).expand(vocabulary.packed)
        firsts = ids.values[starts]
        added = (firsts >= ADDED) | (
            np.isin(firsts, self.lookalikes(specials)) & (texts.lengths == 1)
        )
        return Pretokens(texts, offsets_of(is_start)[ids.offsets], added)

    def lookalikes(self, specials: str) -> list[int]:
        """The ids that `spell` gives to added tokens which are one letter of the byte alphabet."""
        matched = self.pipeline.matched_tokens(specials)
        return [ALPHABET.index(t["content"]) for t in matched if t["content"] in _LETTERS]

    @cached_property
    def _counter(self) -> Engine:
        """To a model that knows no word, every pre-token is one unknown token."""
        steps = []
        for step in self.pipeline.pre_tokenizers:
            if step["type"] != "ByteLevel":
                steps.append(step)
            elif step.get("add_prefix_space") or step is not self.pipeline.pre_tokenizers[-1]:
                vocab = {_UNKNOWN: 0}
                model = {"type": "BPE", "vocab": vocab, "merges": [], "fuse_unk": True}
                return self._engine(self.pipeline.pre_tokenizers, model | {"unk_token": _UNKNOWN})
            elif step.get("use_regex") is not False:
                steps.append(split_step(PATTERNS["gpt2"]))
        model = {"type": "WordLevel", "vocab": {_UNKNOWN: 0}, "unk_token": _UNKNOWN}
        return self._engine(steps, model)

    @cached_property
    def _speller(self) -> Engine:
        """A BPE with no merges gives an id per byte, and its prefix shows where words start."""
        spellings = [*ALPHABET, *("##" + char for char in ALPHABET)]
        vocab = {spelling: i for i, spelling in enumerate(spellings)}
        model = {"type": "BPE", "vocab": vocab, "merges": [], "continuing_subword_prefix": "##"}
        steps = self.pipeline.pre_tokenizers
        return self._engine(
            steps if self.pipeline.has("ByteLevel") else [*steps, BYTE_LEVEL], model
        )

    def _engine(self, pre_tokenizers: list[Json], model: Json) -> Engine:
        pipeline = replace(self.pipeline, pre_tokenizers=pre_tokenizers)
        engine = HuggingFaceEngine(pipeline.document(model))
        engine.lead = self.lead
        return engine
