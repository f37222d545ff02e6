"""Three tables that characterise families of tokenizers: A (fertility), B (morphemes) and
C (differences from the baseline). Beside the baseline's profile, one tokenizer is held at a time.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tokwright.commands.signature import signature
from tokwright.commands.tables.dictionary import Dictionary, count_types
from tokwright.commands.tables.manifest import Member, families
from tokwright.commands.tables.profile import Morphemes, Profile, profile
from tokwright.commands.tables.segmenter import Segmenter
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError
from tokwright.core.interner import Interner
from tokwright.core.ragged import Array
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.workers import Workers, cores
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.loading import load_model_alone, load_offering
from tokwright.tokenizer.model.alphabet import spell

_BUCKETS = ("1", "2", "3plus")
_WHO = ("tokenizer", "vocab_size", "alignment")
_B = (
    *("morph_count", "morph_share_unweighted", "morph_share_weighted"),
    *("pct_rank_morph", "pct_rank_other", "shared_morph", "shared_other"),
)
_C_MORPH = ("tokens_diff_morph_base", "tokens_diff_morph_var")
COLUMNS = {
    "a": (*_WHO, "fertility", *(f"{of}_{k}" for of in ("types", "tokens") for k in _BUCKETS)),
    "b": (*_WHO, "fertility", *_B),
    "c": (
        *(*_WHO, "baseline", "types_diff", "tokens_diff"),
        *(f"tokens_{k}_diff" for k in _BUCKETS),
        *_C_MORPH,
    ),
}


def run_study(
    members: list[Member],
    source: Dictionary | Corpus,
    morphemes: Morphemes | None,
    workers: Workers,
    pattern: str | None = None,
) -> dict[str, Any]:
    """`a`, `b` and `c` are the tables, and `rows` has all their columns for each tokenizer."""
    study = _Study(members, source, morphemes, workers, pattern)
    for places in families(members):
        study.add_family(places)
    if pattern is not None and not study.pattern_used:
        raise TokwrightError("--pattern is only for a baseline that holds none and splits a corpus")
    rows = [study.rows[place] for place in range(len(members))]
    conventions = signature(
        [],
        morphemes=len(morphemes.listed) if morphemes else None,
        exact_spelling=bool(morphemes and morphemes.exact_spelling),
        source="corpus" if isinstance(source, Corpus) else "dict",
        **(source.conventions() if isinstance(source, Corpus) else {}),
    )
    conventions["tokenizers"] = [study.signatures[place] for place in range(len(members))]
    listed = {"a": rows, "b": rows, "c": [row for row in rows if row["baseline"] is not None]}
    return {
        "signature": conventions,
        "rows": rows,
        **{key: [{c: row[c] for c in COLUMNS[key]} for row in listed[key]] for key in COLUMNS},
        "notes": list(dict.fromkeys(study.notes)),
    }


@dataclass
class _Study:
    members: list[Member]
    source: Dictionary | Corpus
    morphemes: Morphemes | None
    workers: Workers
    pattern: str | None
    rows: dict[int, Row] = field(default_factory=dict)
    signatures: dict[int, Row] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pattern_used: bool = False
    _counted: tuple[Any, Dictionary] | None = None

    def add_family(self, places: list[int]) -> None:
        known = Interner()
        dictionary, base = self._add(places[0], None, known)
        classes = {places[0]: (base.numbers, base.is_morpheme)}
        for place in places[1:]:
            _, own = self._add(place, dictionary, known)
            classes[place] = own.numbers, own.is_morpheme
            self.rows[place] |= _differences(base, own, dictionary.counts)
            self.rows[place]["baseline"] = self.members[places[0]].name
        holders = np.zeros(len(known), np.int32)
        for numbers, _ in classes.values():
            holders[numbers] += 1  # once, even where two entries have the same bytes
        for place, (numbers, is_morpheme) in classes.items():
            shared = holders[numbers] == len(places)
            for name, chosen in (("morph", is_morpheme), ("other", ~is_morpheme)):
                self.rows[place][f"shared_{name}"] = _share(shared[chosen].sum(), chosen.sum())
            if self.morphemes is None:
                self.rows[place] |= dict.fromkeys((*_B, *_C_MORPH))

    def _add(
        self, place: int, dictionary: Dictionary | None, known: Interner
    ) -> tuple[Dictionary, Profile]:
        """Load one tokenizer, fill in what needs no other, and let it go."""
        if self.workers.progress:
            self.workers.progress(len(self.rows), len(self.members))
        member = self.members[place]
        splits = dictionary is None and isinstance(self.source, Corpus)
        build = not self.workers.kernels
        if splits:
            tokenizer = load_offering(member.path, self.pattern, member.name, build)
            self.pattern_used |= tokenizer.origin.pattern is not None
        else:
            tokenizer = load_model_alone(member.path, member.name, build)
        tokenizer = self.workers.counting(tokenizer)
        segmenter = Segmenter(tokenizer)
        dictionary = dictionary or self._dictionary(tokenizer, segmenter.space)
        jobs = min(self.workers.jobs or cores(), cores())
        own = profile(tokenizer, segmenter, dictionary, self.morphemes, known, jobs)
        self.signatures[place] = {
            key: value for key, value in tokenizer.signature().items() if splits or key != "pattern"
        }
        self.rows[place] = dict.fromkeys(name for names in COLUMNS.values() for name in names) | {
            "tokenizer": member.name,
            "vocab_size": len(own.uses) if member.vocab_size is None else member.vocab_size,
            "alignment": member.alignment,
            "inverted": member.inverted,
            **_fertility(own, dictionary.counts),
            **_morpheme_use(own),
        }
        self.notes += [*dictionary.notes, *_losses(member.name, own, dictionary)]
        if self.morphemes and not own.is_morpheme.any():
            self.notes.append(f"No token of {member.name} is in the list of morphemes.")
        return dictionary, own

    def _dictionary(self, baseline: Tokenizer, space: bytes) -> Dictionary:
        if isinstance(self.source, Dictionary):
            return self.source
        # Baselines that split alike share one reading of the corpus, whatever their ids.
        pipeline = baseline.pipeline
        added = [replace(token, id=0) for token in pipeline.matched_tokens("text")]
        cut = None if pipeline.splitters else baseline.cut()
        key = pipeline.normalizers, pipeline.pre_tokenizers, added, cut
        if self._counted is None or self._counted[0] != key:
            self._counted = key, count_types(self.source, baseline, space, self.workers)
        return self._counted[1]


def _share(part: Any, whole: Any) -> float:
    return round(100 * int(part) / int(whole), 2) if whole else 0.0


def _by_bucket(pieces: Array, weights: Array | None = None) -> Array:
    """Sums over the types with 0, 1, 2, and 3 or more pieces."""
    return np.bincount(np.minimum(pieces, 3), weights, minlength=4)


def _fertility(own: Profile, counts: Array) -> Row:
    types, tokens = _by_bucket(own.pieces), _by_bucket(own.pieces, own.pieces * counts)
    total, occurrences = int(tokens.sum()), int(counts.sum())
    return {
        "fertility": round(total / occurrences, 4) if occurrences else 0.0,
        **{f"types_{k}": _share(types[i], len(counts)) for i, k in enumerate(_BUCKETS, 1)},
        **{f"tokens_{k}": _share(tokens[i], total) for i, k in enumerate(_BUCKETS, 1)},
        "types": len(counts),
        "occurrences": occurrences,
        "tokens": total,
        "empty_types": int(types[0]),
        "unknown_tokens": own.unknown_uses,
    }


def _morpheme_use(own: Profile) -> Row:
    def rank(uses: Array) -> float:
        below = (own.uses < np.sort(uses)[len(uses) // 2]).sum() if len(uses) else 0
        return _share(below, len(own.uses))

    return {
        "morph_count": int(own.is_morpheme.sum()),
        "morph_share_unweighted": _share(own.is_morpheme.sum(), len(own.uses)),
        "morph_share_weighted": _share(own.uses[own.is_morpheme].sum(), own.uses.sum()),
        "pct_rank_morph": rank(own.uses[own.is_morpheme]),
        "pct_rank_other": rank(own.uses[~own.is_morpheme]),
    }


def _differences(base: Profile, own: Profile, counts: Array) -> Row:
    differs = base.fingerprints != own.fingerprints
    weights, total = counts * differs, base.pieces @ counts
    tokens = _by_bucket(base.pieces, base.pieces * weights)
    return {
        "types_diff": _share(differs.sum(), len(counts)),
        "tokens_diff": _share(tokens.sum(), total),
        **{f"tokens_{k}_diff": _share(tokens[i], total) for i, k in enumerate(_BUCKETS, 1)},
        **{
            column: _share(side.morphemes @ weights, side.pieces @ weights)
            for column, side in zip(_C_MORPH, (base, own), strict=True)
        },
    }


def _losses(name: str, own: Profile, dictionary: Dictionary) -> list[str]:
    notes = []
    if len(empty := np.flatnonzero(own.pieces == 0)):
        examples = " ".join(spell(dictionary.types[row][:40].tobytes()) for row in empty[:3])
        notes.append(
            f"{name} gives no pieces for {len(empty):,} of {len(own.pieces):,} types, such as "
            f"{examples}. Those are in no bucket, but stay in the denominators."
        )
    if own.unknown_uses:
        notes.append(f"{name}: {own.unknown_uses:,} of {own.uses.sum():,} tokens are unknown.")
    return notes
