"""Pre-tokens from the real engine, by running a pipeline in front of a trivial model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tokwright.core.data import Json
from tokwright.core.errors import blame
from tokwright.core.ragged import Array, Ragged, offsets_of
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.runner import Runner
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE, Model, WordLevel
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, Pipeline, split_step

_UNKNOWN = "unknown"
_LETTERS = frozenset(ALPHABET)
_WHAT = "`tokenizers` could not run the pre-tokenizer"
# Each is one word, with vowel signs or accents that are combining marks.
_MARKED_WORDS = ("हिन्दी", "বাংলা", "தமிழ்", "ที่นี่", "كَتَبَ")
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

    def joined(self) -> Ragged:
        """Each chunk's pre-tokens end to end."""
        return Ragged(self.texts.values, self.texts.offsets[self.offsets])

    def replace(self, chunks: Array, others: "Pretokens") -> "Pretokens":
        """A copy in which these chunks have the pre-tokens of `others`."""
        mine = Ragged(np.arange(len(self.added)), self.offsets)
        rows = mine.replace(
            chunks, Ragged(len(self.added) + np.arange(len(others.added)), others.offsets)
        )
        added = np.append(self.added, others.added)[rows.values]
        return Pretokens((self.texts + others.texts).take(rows.values), rows.offsets, added)

    def equals(self, other: "Pretokens") -> Array:
        """For each chunk, whether the other's are the same. All added tokens count as equal."""
        (sizes, text), (other_sizes, other_text) = self._comparable(), other._comparable()
        return sizes.equals(other_sizes) & text.equals(other_text)

    def _comparable(self) -> tuple[Ragged, Ragged]:
        sizes, edges = np.where(self.added, 0, self.texts.lengths), self.texts.offsets[:-1]
        texts = Ragged.of_spans(self.texts.values, edges, edges + sizes)
        return Ragged(sizes, self.offsets), replace(self, texts=texts).joined()


@dataclass(frozen=True)
class Pretokenizer:
    pipeline: Pipeline
    chunk_prefix: str = " "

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
        vocabulary = self._speller.definition.vocabulary
        is_start = (ids.values < CONTINUES) | (ids.values >= ADDED)
        starts = np.flatnonzero(is_start)
        texts = Ragged(ids.values, np.append(starts, len(ids.values))).expand(vocabulary.packed)
        firsts = ids.values[starts]
        added = (firsts >= ADDED) | (
            np.isin(firsts, self._lookalikes(specials)) & (texts.lengths == 1)
        )
        return Pretokens(texts, offsets_of(is_start)[ids.offsets], added)

    def is_exact(self, specials: str) -> bool:
        """Whether `split` gives just what the model is given, and tells every added token."""
        kinds = [step["type"] for step in self.pipeline.pre_tokenizers]
        after_bytes = kinds[kinds.index("ByteLevel") + 1 :] if "ByteLevel" in kinds else []
        return not ({"ByteLevel", "Metaspace"} & set(after_bytes) or self._clashes[specials])

    @cached_property
    def _clashes(self) -> dict[str, bool]:
        """Whether some added token is spelled like an entry of the trivial model."""
        spelled = self._speller.definition.model.spellings
        matched = self.pipeline.matched_tokens
        return {x: any(t.content in spelled for t in matched(x)) for x in ("text", "parse")}

    def _lookalikes(self, specials: str) -> list[int]:
        """The ids that `spell` gives to added tokens which are one letter of the byte alphabet."""
        matched = self.pipeline.matched_tokens(specials)
        return [ALPHABET.index(t.content) for t in matched if t.content in _LETTERS]

    def word_split_at_marks(self) -> tuple[str, int] | None:
        """A word that its combining marks split, and into how many parts. None if they never do."""
        bare = ["".join(filter(str.isalpha, word)) for word in _MARKED_WORDS]
        marked, unmarked = self.count(Chunks.of([*_MARKED_WORDS, *bare]), "text").reshape(2, -1)
        split = np.flatnonzero(marked > unmarked)
        return (_MARKED_WORDS[split[0]], int(marked[split[0]])) if len(split) else None

    @cached_property
    def _counter(self) -> Runner:
        """To a model that knows no word, every pre-token is one unknown token."""
        steps, vocab = [], {_UNKNOWN: 0}
        for step in self.pipeline.pre_tokenizers:
            if step["type"] != "ByteLevel":
                steps.append(step)
            elif step.get("add_prefix_space") or step is not self.pipeline.pre_tokenizers[-1]:
                model = ListedBPE(vocab=vocab, unknown_token=_UNKNOWN, fuse_unknown=True)
                return self._runner(self.pipeline.pre_tokenizers, model)
            elif step.get("use_regex") is not False:
                steps.append(split_step(PATTERNS["gpt2"]))
        return self._runner(tuple(steps), WordLevel(vocab=vocab, unknown_token=_UNKNOWN))

    @cached_property
    def _speller(self) -> Runner:
        """A BPE with no merges gives an id per byte, and its prefix shows where words start."""
        spellings = [*ALPHABET, *("##" + char for char in ALPHABET)]
        model = ListedBPE(vocab={spelling: i for i, spelling in enumerate(spellings)}, prefix="##")
        steps = self.pipeline.pre_tokenizers
        return self._runner(
            steps if self.pipeline.has("ByteLevel") else (*steps, BYTE_LEVEL), model
        )

    def _runner(self, pre_tokenizers: tuple[Json, ...], model: Model) -> Runner:
        pipeline = Pipeline(self.pipeline.normalizers, pre_tokenizers, self.pipeline.added_tokens)
        return Runner(Definition(pipeline, model), self.chunk_prefix)
