"""The `tokenizers` library, on both of its lines: 0.23 and 1.x."""

import threading
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import tokenizers

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, Ragged
from tokwright.tokenizer.engines.base import Engine
from tokwright.tokenizer.engines.chunks import SEPARATOR, Chunks, split_ids
from tokwright.tokenizer.model.alphabet import unspell
from tokwright.tokenizer.model.pipeline import Pipeline, steps
from tokwright.tokenizer.model.vocabulary import BYTE_TOKENS, Vocabulary, check_ids

LINE_1 = hasattr(tokenizers, "CompiledTokenizer")
# The library walks a Unigram piece recursively, and a very long one overflows its stack.
MAX_PIECE_CHARS = 1000
_ONLY_ON_LINE_0 = ("tokenizers v1 cannot load", "slim JSON reader does not support")


class _Runner:
    """One built tokenizer. All that differs between the two lines is in this class."""

    def __init__(self, document: Json, specials: str, separated: bool) -> None:
        compact = msgspec.json.format(msgspec.json.encode(document), indent=-1)
        built: Any = tokenizers.Tokenizer.from_str(compact.decode())
        if separated:
            built.add_tokens([tokenizers.AddedToken(SEPARATOR, normalized=False)])
        self._options = {"add_special_tokens": False}
        if LINE_1:
            built = built.compile()
            self._options["encode_special_tokens"] = specials == "text"
        else:
            built.encode_special_tokens = specials == "text"
        self.built = built

    def encode(self, texts: list[str]) -> Array:
        """The ids of a few long texts, end to end."""
        if not (LINE_1 and texts):
            return self.encode_each(texts).values
        encodings = (self.built.encode(text, **self._options) for text in texts)
        ids = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
        return np.concatenate(ids, dtype=np.int32, casting="unsafe")

    def encode_each(self, texts: list[str]) -> Ragged:
        encode = self.built.encode_batch if LINE_1 else self.built.encode_batch_fast
        return Ragged.of_ints([encoding.ids for encoding in encode(texts, **self._options)])


class HuggingFaceEngine(Engine):
    """Runs a version 1.0 tokenizer.json, whose vocab and merges may still be unparsed JSON."""

    library = f"tokenizers {tokenizers.__version__}"

    def __init__(self, document: Json) -> None:
        self.document = document
        self.pipeline = Pipeline.of(document)
        self.model = {k: v for k, v in document["model"].items() if k not in ("vocab", "merges")}
        self.lead = "" if self.pipeline.has("Prepend") else " "
        self._runners: dict[tuple[str, bool], _Runner] = {}
        self._lock = threading.Lock()
        check_ids(self.spellings.values())
        if self.model["type"] == "Unigram" and max(map(len, self.spellings)) > MAX_PIECE_CHARS:
            raise TokwrightError(
                f"a piece is longer than the limit of {MAX_PIECE_CHARS:,} characters"
            )
        try:
            self._runner("text", separated=True)  # a broken file fails here, not in mid-run
        except ValueError as error:
            if not any(words in str(error) for words in _ONLY_ON_LINE_0):
                raise
            cause = str(error).partition(". ")[0]
            raise TokwrightError(f"{cause}; try `pip install 'tokenizers<0.24'`") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.document,)

    @property
    def built(self) -> Any:
        """The library's own object."""
        return self._runner("text", separated=True).built

    def to_document(self) -> Json:
        """A fresh copy of the whole tokenizer.json, with its stored padding and dropout."""
        return msgspec.json.decode(msgspec.json.encode(self.document))

    def encode(self, text: str, specials: str) -> Array:
        return self._runner(specials, SEPARATOR not in text).encode([text])

    def encode_chunks(self, chunks: Chunks, specials: str) -> Ragged:
        joined = chunks.joined(self.lead)
        runner = self._runner(specials, joined is not None)
        marks_first = any(s.get("prepend_scheme") == "first" for s in self.pipeline.pre_tokenizers)
        if joined is not None and (chunks.continues or not marks_first):
            separator = runner.built.token_to_id(SEPARATOR)
            if (ids := split_ids(runner.encode(joined), separator, len(chunks))) is not None:
                return ids
        return runner.encode_each(chunks.strings(self.lead))

    def decode(self, ids: list[int]) -> str:
        specials = "parse" if self.model["type"] == "Unigram" else "text"  # with every piece intact
        return self._runner(specials, separated=True).built.decode(ids, skip_special_tokens=False)

    def release(self) -> None:
        for cached in ("_vocab", "spellings"):
            vars(self).pop(cached, None)

    def wrapping(self) -> tuple[list[int], list[int]]:
        built = self.built
        ids = built.encode(SEPARATOR, add_special_tokens=True).ids
        middle = ids.index(built.token_to_id(SEPARATOR))
        return ids[:middle], ids[middle + 1 :]

    def _runner(self, specials: str, separated: bool) -> _Runner:
        unigram = self.model["type"] == "Unigram"
        with self._lock:
            if (specials, separated) not in self._runners:
                model = self.document["model"] | (
                    {"dropout": None} if "dropout" in self.model else {}
                )
                if unigram and specials == "text":
                    model["vocab"] = self._without_special_pieces()
                document = self.document | {"model": model, "padding": None, "truncation": None}
                self._runners[specials, separated] = _Runner(document, specials, separated)
            return self._runners[specials, separated]

    def _without_special_pieces(self) -> list[Any]:
        """Unigram finds `</s>` among its pieces even as text, so make those unspellable."""
        pieces = list(self._vocab)
        for token in self.pipeline.added_tokens:
            if token["special"] and (at := self.spellings.get(token["content"])) is not None:
                pieces[at] = (f"\U0010fffe\U0010ffff{at}", pieces[at][1])
        return pieces

    def scores(self) -> Array:
        """A Unigram model's score for each id."""
        return np.array([score for _, score in self._vocab])

    @cached_property
    def _vocab(self) -> Any:
        vocab = self.document["model"]["vocab"]
        shape = list[tuple[str, float]] if self.model["type"] == "Unigram" else dict[str, int]
        return msgspec.json.decode(vocab, type=shape) if isinstance(vocab, msgspec.Raw) else vocab

    @cached_property
    def spellings(self) -> dict[str, int]:
        if self.model["type"] == "Unigram":
            return {piece: i for i, (piece, _) in enumerate(self._vocab)}
        return self._vocab

    @cached_property
    def vocabulary(self) -> Vocabulary:
        model, spellings = self.model, self.spellings
        unigram = model["type"] == "Unigram"
        # Not from `spellings` for Unigram, where two ids can share a spelling.
        entries = [piece for piece, _ in self._vocab] if unigram else list(spellings)
        ids = range(len(entries)) if unigram else spellings.values()
        added = self._added_tokens()
        fallback = BYTE_TOKENS if model.get("byte_fallback") else {}
        return Vocabulary.build(
            ids,
            self._bytes_of(entries),
            added={token_id: token["content"] for token_id, token in added.items()},
            special={token_id for token_id, token in added.items() if token["special"]},
            unknown=self._unknown_id(),
            byte_fallback={spellings[k]: byte for k, byte in fallback.items() if k in spellings},
        )

    def _unknown_id(self) -> int | None:
        named = self.model.get("unk_token")
        return self.model.get("unk_id") if named is None else self.spellings.get(named)

    def _added_tokens(self) -> dict[int, Json]:
        """By the id that the engine gives each, which need not be the one that the file states."""
        listed = self.built.added_tokens if LINE_1 else self.built.get_added_tokens_decoder()
        ids = {token.content: token_id for token_id, token in listed.items()}
        tokens = [token for token in self.pipeline.added_tokens if token["content"] in ids]
        return {self.spellings.get(t["content"], ids[t["content"]]): t for t in tokens}

    def _bytes_of(self, entries: list[str]) -> list[bytes]:
        byte_level = self.pipeline.has("ByteLevel")
        space = "Ġ" if byte_level else " "
        if suffix := self.model.get("end_of_word_suffix"):
            entries = [e.removesuffix(suffix) + space if e.endswith(suffix) else e for e in entries]
        if prefix := self.model.get("continuing_subword_prefix"):
            start = "" if byte_level or suffix else space
            entries = [
                e.removeprefix(prefix) if e.startswith(prefix) else start + e for e in entries
            ]
        if byte_level:
            return unspell(entries)
        if marker := self._marker():
            return [entry.replace(marker, " ").encode() for entry in entries]
        start = space if self.model["type"] == "WordLevel" else ""
        return [(start + entry).encode() for entry in entries]

    def _marker(self) -> str | None:
        """The character that stands for a space in the vocabulary."""
        for step in self.pipeline.pre_tokenizers + steps(self.document, "decoder"):
            if step["type"] == "Metaspace":
                return step["replacement"]
            if step["type"] == "Replace" and step["content"] == " ":
                return step["pattern"].get("String")
        return self.pipeline.space.strip() or None
