"""The vocabulary of a GGUF file, with the pipeline that llama.cpp puts around it."""

from dataclasses import replace

import msgspec

from tokwright.core.data import Json
from tokwright.core.errors import PatternNeeded, TokwrightError
from tokwright.tokenizer.formats import gguf_config
from tokwright.tokenizer.formats.gguf_splits import IGNORE_MERGES, MARKED, SPLITS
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
    marker_decoder,
    replace_step,
    sequence,
    split_step,
)

# GGUF took its token types from SentencePiece.
_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED, _UNUSED, _BYTE = range(1, 7)
_PREFIX = "tokenizer.ggml."
# llama.cpp takes these as control tokens, whatever type the file gives them.
_ALWAYS_CONTROL = {"<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>"}
_ALWAYS_CONTROL |= {"<|end|>", "<end_of_turn>", "<EOT>", "<eos>", "<turn|>", "<|tool_response>"}
_ALWAYS_CONTROL |= {"<｜end▁of▁sentence｜>", "<|repo_name|>", "<|file_sep|>"}
_ALWAYS_CONTROL |= {f"<|fim_{part}|>" for part in ("prefix", "middle", "suffix", "pad")}
_ALWAYS_CONTROL |= {f"<｜fim▁{part}｜>" for part in ("begin", "hole", "end")}


class _File(msgspec.Struct):
    """The keys under `tokenizer.ggml`, and the model's name."""

    model: str
    tokens: list[str]
    name: str
    pre: str = ""
    token_type: list[int] = []
    scores: list[float] = []
    merges: list[str] = []
    unknown_token_id: int | None = None
    add_space_prefix: bool | None = None
    remove_extra_whitespaces: bool = False
    precompiled_charsmap: list[int] = []
    lowercase: bool = msgspec.field(default=True, name="normalizer.lowercase")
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
    if file.model == "t5":
        return _unigram(file, *gguf_config.wrapping(metadata, file.tokens))
    if file.model == "bert":
        return _wordpiece(file)
    if file.model in ("llama", "gemma4") or (file.model == "gpt2" and file.pre in MARKED):
        return _marked_bpe(file)
    if file.model == "gpt2":
        return _byte_level_bpe(file, pattern)
    raise TokwrightError(
        f"its tokenizer.ggml.model is {file.model[:40]!r}, not gpt2, llama, gemma4, bert or t5"
    )


def needs_pattern(metadata: Json) -> bool:
    """Whether the file is a byte-level BPE whose pre-tokenizer we do not know by its name."""
    name = metadata.get(_PREFIX + "pre", "")
    return metadata.get(_PREFIX + "model") == "gpt2" and name not in SPLITS and name not in MARKED


def _checked(metadata: Json) -> _File:
    keys = {k.removeprefix(_PREFIX): v for k, v in metadata.items() if k.startswith(_PREFIX)}
    if not keys.get("tokens"):
        raise TokwrightError("it holds no vocabulary (of a split model, only the first part does)")
    file = msgspec.convert(keys | {"name": str(metadata.get("general.name", "")).lower()}, _File)
    size = len(file.tokens)
    file.tokens = [token or f"[EMPTY_{i}]" for i, token in enumerate(file.tokens)]
    file.token_type = (file.token_type or [_NORMAL] * size)[:size]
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


def _byte_level_bpe(file: _File, pattern: str | None) -> Definition:
    if not (patterns := SPLITS.get(file.pre)):
        if pattern is None:
            named = f"{file.pre[:40]!r}, which we do not know" if file.pre else "missing"
            raise PatternNeeded(
                f"its pre-tokenizer name (tokenizer.ggml.pre) is {named}", PASS_A_PATTERN
            )
        patterns = (resolve(pattern),)
    ends_as_gpt2 = patterns[-1] == PATTERNS["gpt2"]
    splits = [split_step(regex) for regex in patterns[: len(patterns) - ends_as_gpt2]]
    added = _added_tokens(file)
    splits.append(BYTE_LEVEL | {"use_regex": ends_as_gpt2})
    # Added tokens are plain text. DeepSeek's `ü` must not decode as the byte that it spells.
    plain = [token.content for token in added if len(token.content) == 1]
    respell = [
        replace_step(rf"\A{char}\z", spell(char.encode()), "Regex")
        for char in plain
        if char in ALPHABET and not char.isascii()
    ]
    # Those at the end stay out of the model, as in a maker's tokenizer.json.
    size, added_ids = len(file.tokens), {token.id for token in added}
    while size - 1 in added_ids and size > 256:
        size -= 1
    model = ListedBPE(
        vocab=_ids(file.tokens[:size]),
        listed=_merges(file),
        ignore_merges=file.pre in IGNORE_MERGES,
    )
    decoder = sequence("decoder", (*respell, BYTE_LEVEL))
    return Definition(Pipeline((), tuple(splits), added, decoder), model)


def _marked_bpe(file: _File) -> Definition:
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
        rows = zip(file.tokens, file.scores, file.token_type, strict=True)
        scores = {token: score for token, score, kind in rows if kind == _NORMAL}
        model = ScoredBPE(vocab=vocab, scores=scores)
    else:
        model = ListedBPE(vocab=vocab, listed=_merges(file))
        # llama.cpp splits at line ends, which matters only if a token reaches over one.
        if any("\n" in token and token.strip("\n") for token in file.tokens):
            splits = (split_step(r"\n+"),)
    unknown = file.tokens[file.token_type.index(_UNKNOWN)] if _UNKNOWN in file.token_type else None
    unknown = file.token(file.unknown_token_id) or unknown
    model = replace(model, unknown_token=unknown, byte_fallback="<0x0A>" in vocab)
    pipeline = Pipeline(normalizers, splits, _added_tokens(file), marker_decoder(prefix))
    return Definition(pipeline, model)


def _ids(tokens: list[str]) -> dict[str, int]:
    return {token: i for i, token in enumerate(tokens)}


def _merges(file: _File) -> list[str]:
    if not file.merges:
        raise TokwrightError("it has no merges")
    # Of a merge that is listed twice, llama.cpp keeps the first and `tokenizers` the last.
    return list(dict.fromkeys(file.merges))


def _wordpiece(file: _File) -> Definition:
    """GGUF marks the pieces that start a word, where WordPiece marks those that do not."""

    def respelled(token: str, kind: int) -> str:
        if kind != _NORMAL or (token[0], token[-1]) == ("[", "]"):
            return token
        return token[1:] if token.startswith(MARKER) else "##" + token

    file.tokens = list(map(respelled, file.tokens, file.token_type))
    vocab = _ids(file.tokens)
    model = WordPiece(vocab=vocab, unknown_token=file.token(file.unknown_token_id) or "[UNK]")
    normalizer = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}
    normalizer |= {"strip_accents": file.strip_accents, "lowercase": file.lowercase}
    split = {"type": "BertPreTokenizer"}
    pipeline = Pipeline((normalizer,), (split,), _added_tokens(file), WORDPIECE_DECODER)
    return Definition(pipeline, model)


def _unigram(file: _File, bos: int | None, eos: int | None) -> Definition:
    """llama.cpp follows SentencePiece here, so the file goes back to being its model."""
    from tokwright.tokenizer.formats import sentencepiece

    proto = sentencepiece.parse(b"")
    unknown = file.token(2 if file.unknown_token_id is None else file.unknown_token_id)
    for token, score, kind in zip(file.tokens, file.scores, file.token_type, strict=True):
        kind = {_UNKNOWN: _CONTROL, _BYTE: _UNUSED}.get(kind, kind)
        proto.pieces.add(piece=token, score=score, type=_UNKNOWN if token == unknown else kind)
    # SentencePiece finds BOS and EOS by name, and has none if no piece has that name.
    proto.trainer_spec.bos_piece = file.token(bos) or "[no BOS]"
    proto.trainer_spec.eos_piece = file.token(eos) or "[no EOS]"
    spec = proto.normalizer_spec
    spec.precompiled_charsmap = bytes(byte & 0xFF for byte in file.precompiled_charsmap)
    spec.add_dummy_prefix = bool(file.add_space_prefix)
    spec.remove_extra_whitespaces = file.remove_extra_whitespaces
    return sentencepiece.read(proto.SerializeToString())


def _added_tokens(file: _File) -> tuple[AddedToken, ...]:
    added = []
    for i, (token, kind) in enumerate(zip(file.tokens, file.token_type, strict=True)):
        if kind in (_UNKNOWN, _CONTROL, _USER_DEFINED) or token in _ALWAYS_CONTROL:
            special = kind != _USER_DEFINED or token in _ALWAYS_CONTROL or token == "</s>"
            added.append(
                AddedToken(id=i, content=token, special=special, **_stripping(file, token))
            )
    return tuple(added)


def _stripping(file: _File, token: str) -> Json:
    """GGUF has no key for the tokens that take the spaces beside them: llama.cpp goes by names."""
    if "phi-3" in file.name or "phi3" in file.name:
        return {"rstrip": token not in ("<unk>", "<s>", "<|endoftext|>")}
    jina = token == "<mask>" and file.pre.startswith("jina-v2")
    return {"lstrip": jina or (token == "[MASK]" and "modern-bert" in file.name)}
