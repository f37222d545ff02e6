"""What became of a text: where each token came from, and which characters were lost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokwright.core.jit import kernel
from tokwright.core.ragged import Array, Ragged, eight_byte_view, eight_bytes, offsets_of, padded
from tokwright.core.unicode import code_points, decode, decompositions, token_text, utf8_lengths
from tokwright.tokenizer.encode.encoder import Encoder
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.spans import align
from tokwright.tokenizer.spans.added import respelled
from tokwright.tokenizer.spans.characters import CharacterTable

_SPACE = ord(" ")
# The vocabulary as `eight_byte_view`, its offsets, and each token's first eight bytes and size.
_Tokens = tuple[Array, Array, Array]


@dataclass(frozen=True, eq=False)
class Loss:
    """The chunks that did not come back byte for byte, character by character."""

    rows: Array
    text: Ragged
    """The code points of those chunks. The next two arrays run along `text.values`."""
    causes: Array
    """An index into `align.CAUSES`, or `align.KEPT`."""
    respaced: Array
    """How many whitespace characters were added, removed or replaced here."""

    def events(self, cause: int) -> tuple[Array, Array]:
        """The places in `text.values` with this cause, and the characters that each stands for."""
        sizes = self.respaced if cause == align.SPACING else self.causes == cause
        places = np.flatnonzero(sizes)
        return places, sizes[places].astype(np.int64)


class Aligner:
    """Lines texts up with what their tokens spell."""

    def __init__(self, encoder: Encoder) -> None:
        engine = encoder.engine
        self._encoder, self._definition = encoder, engine.definition
        self._whole_words = engine.definition.model.kind in ("WordPiece", "WordLevel")
        self._characters = CharacterTable(
            self._alone, engine.definition.model, engine.pretokenizer if self._whole_words else None
        )

    def loss(
        self, chunks: Chunks, ids: Ragged, specials: str = "text", suspects: Array | None = None
    ) -> Loss:
        """`suspects` are the rows to look at, if the others are known to have lost nothing."""
        if suspects is None:
            rows = self._misspelled(chunks, ids)
        else:
            rows = suspects[self._misspelled(chunks.take(suspects), ids.take(suspects))]
        chunks = chunks.take(rows)
        points = decode(chunks.texts)
        if not len(rows):
            return Loss(rows, points, np.empty(0, np.int8), np.empty(0, np.int32))
        spelled = self._spell(chunks, ids.take(rows))[0]
        causes, respaced, _ = self._align(
            points, decode(spelled).expand(decompositions()), specials
        )
        return Loss(rows, points, causes, respaced)

    def spans(self, chunks: Chunks, ids: Ragged, specials: str = "text") -> tuple[Array, Array]:
        """Each token's start and end in its chunk, in characters. Parts of one share its span."""
        spelled, sizes = self._spell(chunks, ids)
        text, out = decode(chunks.texts), decode(spelled)
        if not (np.array_equal(out.values, text.values) and (out.offsets == text.offsets).all()):
            parts = decompositions().take(out.values)
            decomposed = Ragged(parts.values, parts.offsets[out.offsets])
            _, _, origins = self._align(text, decomposed, specials)
            starts, ends = origins[parts.offsets[:-1], 0], origins[parts.offsets[1:] - 1, 1]
        else:
            starts = np.arange(len(out.values))
            ends = starts + 1
        char_of_byte = np.repeat(np.arange(len(out.values)), utf8_lengths(out.values))
        edges, filled = offsets_of(sizes), sizes > 0
        start, end = np.zeros((2, len(sizes)), np.int64)
        start[filled] = starts[char_of_byte[edges[:-1][filled]]]
        end[filled] = ends[char_of_byte[edges[1:][filled] - 1]]
        base = np.repeat(text.offsets[:-1], ids.lengths)
        end = np.maximum(np.maximum.accumulate(end), base)  # An empty token sits where it falls.
        return np.where(filled, start, end) - base, end - base

    def echo(self, text: str) -> str:
        """What the text's tokens spell, less dummy spaces."""
        ids = self._encode([text]).values.tolist()
        spelled = token_text(b"".join(map(self.spelling, ids)))
        before, after = self.dummy_spaces
        spelled = spelled.removeprefix(" ") if before else spelled
        return spelled.removesuffix(" ") if after else spelled

    def spelling(self, token_id: int) -> bytes:
        """The bytes that a token stands for in a text."""
        return self._respelled.get(token_id, self._definition.vocabulary.tokens[token_id])

    @cached_property
    def dummy_spaces(self) -> tuple[bool, bool]:
        """Whether the tokenizer puts a space of its own before, and after, every document."""
        spelled = self._surfaces.take(self._encode(["a"]).values).values.tobytes()
        return spelled.startswith(b" "), len(spelled) > 1 and spelled.endswith(b" ")

    @cached_property
    def _respelled(self) -> dict[int, bytes]:
        return respelled(self._definition)

    @cached_property
    def _surfaces(self) -> Ragged:
        vocabulary, changed = self._definition.vocabulary, dict(self._respelled)
        if vocabulary.unknown is not None:
            marked = self._whole_words and not self._definition.pipeline.has("Metaspace")
            space = b" " if marked else b""
            changed[vocabulary.unknown] = space + align.UNKNOWN_BYTE
        if not changed:
            return vocabulary.packed
        tokens = list(vocabulary.tokens)
        for token_id, token in changed.items():
            tokens[token_id] = token
        return Ragged.of_bytes(tokens)

    @cached_property
    def _tokens(self) -> _Tokens:
        view, offsets = eight_byte_view(padded(self._surfaces.values)), self._surfaces.offsets
        sizes = np.diff(offsets).astype(np.uint64)
        masks = np.where(sizes < 8, (1 << 8 * sizes) - 1, ~np.uint64(0))
        return view, offsets, np.stack([view[offsets[:-1]] & masks, sizes], axis=1)

    def _spell(self, chunks: Chunks, ids: Ragged) -> tuple[Ragged, Array]:
        """The bytes that each chunk's tokens spell, less dummy spaces, and each token's share."""
        tokens = self._surfaces.take(ids.values)
        data, edges = tokens.values, tokens.offsets
        before, after = self.dummy_spaces
        if (before or after) and not chunks.continues:
            starts, ends = edges[ids.offsets[:-1]], edges[ids.offsets[1:]]
            filled = starts < ends
            dummy = np.zeros(len(data), np.bool_)
            dummy[starts[filled & before]] = dummy[ends[filled & after] - 1] = True
            dummy &= data == _SPACE
            data, edges = data[~dummy], edges - offsets_of(dummy)[edges]
        return Ragged(data, edges[ids.offsets]), np.diff(edges)

    def _misspelled(self, chunks: Chunks, ids: Ragged) -> Array:
        if not len(chunks):
            return np.zeros(0, np.int64)
        text = eight_byte_view(padded(chunks.texts.values))
        dummy = self.dummy_spaces[0] and not chunks.continues
        run = _misspelled.sized(len(text) + len(ids.values))
        return run(text, chunks.texts.offsets, ids.values, ids.offsets, self._tokens, dummy)

    def _encode(self, texts: list[str]) -> Ragged:
        return self._encoder.encode(Chunks.of(texts), "text").ids

    def _alone(self, texts: list[str]) -> list[str]:
        spelled = self._encode(texts).expand(self._surfaces)
        return [data.decode(errors="surrogateescape") for data in spelled.to_bytes()]

    def _align(self, text: Ragged, out: Ragged, specials: str) -> tuple[Array, Array, Array]:
        chars, vocabulary = self._characters.of(text.values), self._definition.vocabulary
        if specials == "parse" and (unknown := vocabulary.unknown) is not None:
            chars = chars._replace(unknown_text=code_points(vocabulary.added.get(unknown, "")))
        run = align.align.sized(len(text.values) + len(out.values))
        return run(text.values, text.offsets, out.values, out.offsets, chars)


@kernel
def _misspelled(
    text: Array, offsets: Array, ids: Array, id_offsets: Array, tokens: _Tokens, dummy: bool
) -> Array:
    """The rows whose tokens do not spell their text exactly, after any dummy space."""
    view, token_offsets, heads = tokens
    wrong = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(wrong)):
        at, stop, differing = offsets[row], offsets[row + 1], np.uint64(0)
        for k in range(id_offsets[row], id_offsets[row + 1]):
            token = np.uint32(ids[np.uint64(k)])
            head, size = heads[token, 0], np.int64(heads[token, 1])
            skip = dummy and k == id_offsets[row] and head & np.uint64(0xFF) == _SPACE
            if size < 8 and not skip and at < stop:  # Most tokens take one step.
                mask = (np.uint64(1) << np.uint64(8 * size)) - np.uint64(1)
                differing |= head ^ (text[np.uint64(at)] & mask)
                at += size
                continue
            first, last = token_offsets[token] + skip, token_offsets[token] + size
            end = at + last - first
            while at < end <= stop:
                differing |= eight_bytes(view, first, last) ^ eight_bytes(text, at, end)
                at, first = at + 8, first + 8
            at = end
        wrong[row] = differing != 0 or at != stop
    return np.flatnonzero(wrong)
