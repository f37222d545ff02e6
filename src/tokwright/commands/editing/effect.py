"""What a change of vocabulary did to a text, measured with the saved tokenizer."""

from collections.abc import Mapping
from typing import NamedTuple, TypedDict

from tokwright.build.change import Change
from tokwright.commands.diff.pair import Outcome, Pair
from tokwright.commands.diff.tally import COUNTS, tally
from tokwright.core.data import Row
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import shared_cuts
from tokwright.corpus.metrics import ratio
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Specials, Tokenizer
from tokwright.tokenizer.engines.chunks import Chunks


class VocabularyChange(TypedDict):
    """The sizes, and how many tokens each list of changes.json has."""

    old_vocab_size: int
    vocab_size: int
    removed: int
    moved: int
    added: int


class EffectRow(TypedDict):
    """One group of one text. `changed_documents` counts those whose pieces changed."""

    split: str
    group: str
    documents: int
    changed_documents: int
    changed_share: float | None
    tokens_before: int
    tokens: int
    change: float | None


class Effect(NamedTuple):
    row: Row
    same_ids: bool


class _CountingPair(Pair):
    """`diff` asks the real libraries. This only counts, so each side may use our kernels."""

    def on_chunks(self, chunks: Chunks) -> Outcome:
        a, b = (side.encode_chunks(chunks, self.specials) for side in self.tokenizers)
        return self._judge(a, b)


def old_and_new(old: Tokenizer, new: Tokenizer, specials: Specials, workers: Workers) -> Pair:
    return _CountingPair.of(workers.counting(old), workers.counting(new), "pieces", specials)


def summarized(change: Change) -> VocabularyChange:
    return {
        "old_vocab_size": change.old_vocab_size,
        "vocab_size": change.vocab_size,
        "removed": len(change.removed),
        "moved": len(change.moved),
        "added": len(change.added),
    }


def reading_notes(texts: Mapping[str, Corpus]) -> list[str]:
    """What was left out of the corpus and of the held-out text."""
    held_out = texts["held_out"].notes() if "held_out" in texts else []
    return texts["corpus"].notes() + [f"Held-out text: {note}" for note in held_out]


def effects(pair: Pair, split: str, text: Corpus, workers: Workers) -> dict[str, Effect]:
    """For each group, how the pair's second tokenizer splits it otherwise than the first."""
    cuts = shared_cuts([side.cut(pair.specials) for side in pair.tokenizers])
    cut = None if None in cuts else next(iter(cuts))
    found = {}
    for group, sums in tally(pair, text, cut, workers, top=1, vectors=None).groups.items():
        counts = dict(zip(COUNTS, sums.tolist(), strict=True))
        old, new = counts["tokens_a"], counts["tokens_b"]
        row = {
            "split": split,
            "group": group,
            "documents": counts["documents"],
            "changed_documents": counts["pieces_differ"],
            "changed_share": ratio(counts["pieces_differ"], counts["documents"]),
            "tokens_before": old,
            "tokens": new,
            "change": ratio(new - old, old),
        }
        found[group] = Effect(row, same_ids=not counts["ids_differ"])
    return found
