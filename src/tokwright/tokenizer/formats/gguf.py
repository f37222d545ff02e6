"""The vocabulary of a GGUF file, with the pipeline that llama.cpp puts around it."""

from dataclasses import replace

import msgspec
import regex

from tokwright.core.data import Json
from tokwright.core.errors import PatternNeeded, TokwrightError
from tokwright.tokenizer.formats import gguf_config
from tokwright.tokenizer.formats.gguf_config import PREFIX
from tokwright.tokenizer.formats.gguf_splits import (
    IGNORE_MERGES,
    MARKED,
    NORMALIZERS,
    NOT_READ,
    SPLITS,
)
from tokwright.tokenizer.formats.gguf_tokens import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    UNUSED,
    added_tokens,
)
from tokwright.tokenizer.model.alphabet import ALPHABET, spell
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import BPE, ListedBPE, ScoredBPE, WordPiece
from tokwright.tokenizer.model.patterns import PASS_A_PATTERN, PATTERNS, resolve
from tokwright.tokenizer.model.pipeline import (
    BYTE_LEVEL,
    MARKER,
    WORDPIECE_DECODER,
    AddedToken,
    Pipeline,
    insert_step,
    marker_decoder,
    replace_step,
    sequence,
    split_step,
)

_DECOMPOSED_PARTS = "[\\p{M}\u1160-\u11ff]"
# llama.cpp's BERT puts the first character of its decomposition in place of each character: `e`
# for `é`, and `ᄒ` for `한`. It keeps the marks that were in the text already, so a control
# character shields those, and BERT's own normalizer removes that afterwards.
_FIRST_OF_EACH_DECOMPOSITION = (
    insert_step(f"(?={_DECOMPOSED_PARTS})", "\x01"),
    {"type": "NFD"},
    replace_step(f"(?<=[^\x01]){_DECOMPOSED_PARTS}", "", "Regex"),
)
# To llama.cpp these part two words. BERT drops the first three, and has no use for the marker.
_OTHER_WORD_BREAKS = replace_step(
    "[\x0b\x0c\x85]|" + rf"(?<=[\p{{L}}\p{{N}}]){MARKER}(?=[\p{{L}}\p{{N}}])", " ", "Regex"
)
_MARK_EACH_LINE = (
    {"type": "Prepend", "prepend": MARKER},
    replace_step(rf"\A{MARKER}(?=[\n{MARKER}])", "", "Regex"),
    insert_step(rf"(?<=\n)(?=[^\n{MARKER}])", MARKER),
)
# llama.cpp has no limit, but the time that `tokenizers` takes grows with the cube of a word.
_LONGEST_WORD = 1000


class _File(msgspec.Struct):
    """The keys under `tokenizer.ggml`."""

    model: str
    tokens: list[str]
    pre: str = ""
    token_type: list[int] = []
    scores: list[float] = []
    merges: list[str] = []
    unknown_token_id: int | None = None
    add_space_prefix: bool | None = None
    remove_extra_whitespaces: bool = False
    precompiled_charsmap: list[int] = []
    lowercase: bool | None = msgspec.field(default=None, name="normalizer.lowercase")
    strip_accents: bool | None = msgspec.field(default=None, name="normalizer.strip_accents")
    nfc: bool = msgspec.field(default=False, name="normalizer.nfc")
    prepend_scheme: str = msgspec.field(default="never", name="metaspace.prepend_scheme")

    def token(self, token_id: int | None) -> str | None:
        known = token_id is not None and 0 <= token_id < len(self.tokens)
        return self.tokens[token_id or 0] if known else None


def read(metadata: Json, pattern: str | None) -> Definition:
    """`pattern` stands in for a pre-tokenizer name that is missing or that we do not know."""
    file = _checked(metadata)
    definition = _without_config(file, pattern, metadata)
    processor = gguf_config.post_processor(metadata, file.tokens)
    pipeline = replace(definition.pipeline, post_processor=processor)
    return replace(definition, pipeline=pipeline, config=gguf_config.read(metadata, file.tokens))


def _without_config(file: _File, pattern: str | None, metadata: Json) -> Definition:
    if file.model == "bert":
        return _wordpiece(file, metadata)
    added = added_tokens(metadata, file.tokens, file.token_type)
    if file.model == "t5":
        return _unigram(file, added)
    if file.model in ("llama", "gemma4") or (file.model == "gpt2" and file.pre in MARKED):
        return _marked_bpe(file, added)
    if file.model == "whitespace":
        return _bpe_of_words(file, added)
    if file.model == "gpt2" and file.pre in NOT_READ:
        raise TokwrightError(
            f"we do not read a gpt2 model whose pre-tokenizer is {file.pre}",
            "name the model's tokenizer.json",
        )
    if file.model == "gpt2":
        return _byte_level_bpe(file, added, pattern)
    raise TokwrightError(
        f"its tokenizer.ggml.model is {file.model[:40]!r}, "
        "not gpt2, llama, gemma4, whitespace, bert or t5"
    )


def needs_pattern(metadata: Json) -> bool:
    """Whether the file is a byte-level BPE whose pre-tokenizer we do not know by its name."""
    name = metadata.get(PREFIX + "pre", "")
    return metadata.get(PREFIX + "model") == "gpt2" and name not in {*SPLITS, *MARKED, *NOT_READ}


def _checked(metadata: Json) -> _File:
    keys = {k.removeprefix(PREFIX): v for k, v in metadata.items() if k.startswith(PREFIX)}
    if not keys.get("tokens"):
        raise TokwrightError("it holds no vocabulary (of a split model, only the first part does)")
    file = msgspec.convert(keys, _File)
    size = len(file.tokens)
    file.tokens = [token or f"[EMPTY_{i}]" for i, token in enumerate(file.tokens)]
    file.token_type = (file.token_type or [NORMAL] * size)[:size]
    file.scores = (file.scores or [0.0] * size)[:size]
    if min(len(file.token_type), len(file.scores)) < size:
        raise TokwrightError("it has fewer scores or token types than tokens")
    if len(set(file.tokens)) < size:
        raise TokwrightError("two of its tokens have the same text")
    try:
        "".join(file.tokens).encode()
    except UnicodeEncodeError:
        raise TokwrightError("one of its tokens is not UTF-8") from None
    if file.prepend_scheme != "never" or (file.nfc and file.model == "t5"):
        raise TokwrightError("we do not read its metaspace.prepend_scheme or normalizer.nfc")
    return file


def _byte_level_bpe(file: _File, added: tuple[AddedToken, ...], pattern: str | None) -> Definition:
    if not (patterns := SPLITS.get(file.pre)):
        if pattern is None:
            named = f"{file.pre[:40]!r}, which we do not know" if file.pre else "missing"
            raise PatternNeeded(
                f"its pre-tokenizer name (tokenizer.ggml.pre) is {named}", PASS_A_PATTERN
            )
        patterns = (resolve(pattern),)
    ends_as_gpt2 = patterns[-1] == PATTERNS["gpt2"]
    splits = [split_step(each) for each in patterns[: len(patterns) - ends_as_gpt2]]
    splits.append(BYTE_LEVEL | {"use_regex": ends_as_gpt2})
    # Added tokens are plain text. DeepSeek's `ü` must not decode as the byte that it spells.
    plain = [token.content for token in added if len(token.content) == 1]
    respell = [
        replace_step(rf"\A{char}\z", spell(char.encode()), "Regex")
        for char in plain
        if char in ALPHABET and not char.isascii()
    ]
    # Those at the end stay out of the model, as in a maker's tokenizer.json, unless a merge
    # makes them.
    size, added_ids, merges = len(file.tokens), {token.id for token in added}, _merges(file)
    made = {merge.replace(" ", "") for merge in merges}
    while size - 1 in added_ids and size > 256 and file.tokens[size - 1] not in made:
        size -= 1
    model = ListedBPE(
        vocab=_ids(file.tokens[:size]),
        listed=merges,
        ignore_merges=file.pre in IGNORE_MERGES,
    )
    decoder = sequence("decoder", (*respell, BYTE_LEVEL))
    return Definition(Pipeline(NORMALIZERS.get(file.pre, ()), tuple(splits), added, decoder), model)


def _marked_bpe(file: _File, added: tuple[AddedToken, ...]) -> Definition:
    """A BPE over characters, from SentencePiece's scores or from merges."""
    scored = file.model == "llama"
    prefix = scored and file.add_space_prefix is not False
    normalizers: tuple[Json, ...] = (replace_step(" ", MARKER),)
    if prefix:
        normalizers = ({"type": "Prepend", "prepend": MARKER}, *normalizers)
    splits: tuple[Json, ...] = ()
    vocab = _ids(file.tokens)
    model: BPE
    if scored:
        # llama.cpp merges into a token of any type, where SentencePiece takes only normal ones.
        model = ScoredBPE(vocab=vocab, scores=dict(zip(file.tokens, file.scores, strict=True)))
    else:
        model = ListedBPE(vocab=vocab, listed=_merges(file))
        # llama.cpp splits at line ends, which matters only if a token reaches over one.
        if any("\n" in token and token.strip("\n") for token in file.tokens):
            splits = (split_step(r"\n+"),)
        if file.pre == "mmbert":  # Each line starts with a marker, and each marker starts a word.
            normalizers += _MARK_EACH_LINE
            splits, prefix = (split_step(rf"\n+|{MARKER}[^\n{MARKER}]*"),), True
    unknown = file.tokens[file.token_type.index(UNKNOWN)] if UNKNOWN in file.token_type else None
    unknown = file.token(file.unknown_token_id) or unknown
    model = replace(model, unknown_token=unknown, byte_fallback="<0x0A>" in vocab)
    pipeline = Pipeline(normalizers, splits, added, marker_decoder(prefix))
    return Definition(pipeline, model)


def _bpe_of_words(file: _File, added: tuple[AddedToken, ...]) -> Definition:
    """A BPE over the characters of each word. The whitespace between the words is lost."""
    vocab = _ids(file.tokens)
    model = ListedBPE(vocab=vocab, listed=_merges(file), byte_fallback="<0x0A>" in vocab)
    word = r"\S+"
    if not model.byte_fallback:
        # llama.cpp drops a character that has no token, but merges nothing across its place.
        known = "".join(token for token in vocab if regex.fullmatch(r"\S", token))
        word = "[" + regex.sub(r"[-\\^&\[\]]", r"\\\g<0>", known) + "]+"
    split = {"type": "Split", "pattern": {"Regex": word}, "behavior": "Removed", "invert": True}
    lowercase = file.pre != "whitespace" if file.lowercase is None else file.lowercase
    # To llama.cpp a letter's lower case is always one character.
    normalizers = (replace_step("İ", "i"), {"type": "Lowercase"}) if lowercase else ()
    return Definition(Pipeline(normalizers, (split,), added, {"type": "Fuse"}), model)


def _ids(tokens: list[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(tokens)}


def _merges(file: _File) -> list[str]:
    if not file.merges:
        raise TokwrightError("it has no merges")
    # Of a merge that is listed twice, llama.cpp keeps the first and `tokenizers` the last.
    return list(dict.fromkeys(file.merges))


def _wordpiece(file: _File, metadata: Json) -> Definition:
    """GGUF marks the pieces that start a word, where WordPiece marks those that do not."""

    def respelled(token: str, kind: int) -> str:
        if kind != NORMAL or (token[0], token[-1]) == ("[", "]"):
            return token
        return token[1:] if token.startswith(MARKER) else "##" + token

    file.tokens = list(map(respelled, file.tokens, file.token_type))
    unknown = file.token(file.unknown_token_id) or "[UNK]"
    model = WordPiece(vocab=_ids(file.tokens), unknown_token=unknown, max_word_chars=_LONGEST_WORD)
    added = added_tokens(metadata, file.tokens, file.token_type)
    splits = ({"type": "BertPreTokenizer"},)
    pipeline = Pipeline(_bert_normalizers(file), splits, added, WORDPIECE_DECODER)
    words_stand_alone = not any(" " in token.content for token in added)
    return Definition(pipeline, model, word_prefix=" " if words_stand_alone else None)


def _bert_normalizers(file: _File) -> tuple[Json, ...]:
    lowercase = file.lowercase is not False
    bert = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}
    steps = (_OTHER_WORD_BREAKS, bert | {"strip_accents": False, "lowercase": lowercase})
    if file.lowercase is None and file.strip_accents is None:
        return (*_FIRST_OF_EACH_DECOMPOSITION, *steps)
    # Only later builds write these two keys, and they drop every mark when they strip accents.
    if lowercase if file.strip_accents is None else file.strip_accents:
        return (*_FIRST_OF_EACH_DECOMPOSITION, replace_step(r"\p{M}", "", "Regex"), *steps)
    return steps


def _unigram(file: _File, added: tuple[AddedToken, ...]) -> Definition:
    """llama.cpp has SentencePiece's rules, but sums scores in 64 bits as `tokenizers` does."""
    from tokwright.tokenizer.formats import sentencepiece
    from tokwright.tokenizer.formats.portable import portable

    proto = sentencepiece.parse(b"")
    unknown = file.token(2 if file.unknown_token_id is None else file.unknown_token_id)
    for token, score, kind in zip(file.tokens, file.scores, file.token_type, strict=True):
        kind = {UNKNOWN: CONTROL, BYTE: UNUSED}.get(kind, kind)
        proto.pieces.add(piece=token, score=score, type=UNKNOWN if token == unknown else kind)
    spec = proto.normalizer_spec
    spec.precompiled_charsmap = bytes(byte & 0xFF for byte in file.precompiled_charsmap)
    spec.add_dummy_prefix = bool(file.add_space_prefix)
    spec.remove_extra_whitespaces = file.remove_extra_whitespaces
    definition = portable(sentencepiece.read(proto.SerializeToString()))
    return replace(definition, pipeline=replace(definition.pipeline, added_tokens=added))
