"""What one tokenizer makes of a dictionary, as a few numbers per type."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from tokwright.commands.tables.dictionary import Dictionary
from tokwright.commands.tables.segmenter import Segmenter
from tokwright.core.interner import Interner
from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, padded
from tokwright.tokenizer.base import Tokenizer


@dataclass(frozen=True)
class Morphemes:
    listed: set[str]
    exact_spelling: bool = False


@dataclass(frozen=True, eq=False)
class Profile:
    # By type:
    pieces: Array
    morphemes: Array
    """How many of its pieces are morphemes."""
    fingerprints: Array
    """64 bits of its pieces' bytes."""
    # By vocabulary entry:
    numbers: Array
    """The same wherever the bytes are the same, throughout a family."""
    is_morpheme: Array
    uses: Array
    unknown_uses: int


def profile(
    tokenizer: Tokenizer,
    segmenter: Segmenter,
    dictionary: Dictionary,
    morphemes: Morphemes | None,
    known: Interner,
    jobs: int,
) -> Profile:
    """`known` numbers the tokens of the whole family by their bytes."""
    tokens, vocabulary = tokenizer.vocabulary.tokens, tokenizer.vocabulary
    numbers = plain = spaced = _number(known, tokens)
    if segmenter.takes_bare_words:
        # Its word marks cover no text, and its first piece covers the type's own leading space.
        tokens = [token.strip(b" ") for token in tokens]
        plain, spaced = _number(known, tokens), _number(known, [b" " + token for token in tokens])
    is_morpheme = _find_morphemes(tokenizer, tokens, morphemes)
    pieces, morpheme_pieces = np.empty((2, len(dictionary.counts)), np.int32)
    fingerprints = np.empty(len(pieces), np.uint64)
    uses = np.zeros(len(tokens), np.int64)

    def segment(block: slice) -> tuple[Array, Ragged]:
        types = dictionary.types.rows(block.start, block.stop)
        ids = segmenter.segment(types)
        pieces[block] = ids.lengths
        fingerprints[block], morpheme_pieces[block] = _summarise(
            ids.values, ids.offsets, types.starts_with_space(), plain, spaced, is_morpheme
        )
        return dictionary.counts[block], ids

    with ThreadPoolExecutor(jobs) as pool:
        for counts, ids in pool.map(segment, dictionary.blocks()):
            np.add.at(uses, ids.values, np.repeat(counts, ids.lengths))
    own = vocabulary.model_ids
    unknown = 0 if vocabulary.unknown is None else int(uses[vocabulary.unknown])
    return Profile(
        pieces, morpheme_pieces, fingerprints, numbers[own], is_morpheme[own], uses[own], unknown
    )


def _number(known: Interner, tokens: list[bytes]) -> Array:
    packed = Ragged.of_bytes(tokens)
    return known.add(padded(packed.values), packed.offsets[:-1], packed.offsets[1:])


def _find_morphemes(
    tokenizer: Tokenizer, tokens: list[bytes], morphemes: Morphemes | None
) -> Array:
    found = np.zeros(len(tokens), np.bool_)
    if morphemes is None:
        return found
    if not morphemes.exact_spelling:
        plain = set(map(str.encode, morphemes.listed))
        found[:] = [token.removeprefix(b" ") in plain for token in tokens]
    spellings = tokenizer.model.spellings
    found[[spellings[text] for text in morphemes.listed if text in spellings]] = True
    return found


@kernel
def _summarise(
    ids: Array, offsets: Array, has_space: Array, plain: Array, spaced: Array, is_morpheme: Array
) -> tuple[Array, Array]:
    """Each row's fingerprint, and how many of its tokens are morphemes."""
    fingerprints = np.empty(len(has_space), np.uint64)
    morphemes = np.zeros(len(has_space), np.int32)
    for row in range(len(has_space)):
        state = np.uint64(0x243F6A8885A308D3)
        for at in range(offsets[row], offsets[row + 1]):
            number = spaced[ids[at]] if has_space[row] and at == offsets[row] else plain[ids[at]]
            state = (state ^ np.uint64(number)) * np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(32)
            morphemes[row] += is_morpheme[ids[at]]
        fingerprints[row] = state
    return fingerprints, morphemes
