"""vocab.json with merges.txt, and vocab.txt. Neither holds a pipeline, so it must be found."""

from dataclasses import replace
from pathlib import Path

import msgspec
import regex

from tokwright.core.data import Json
from tokwright.core.errors import PatternNeeded, TokwrightError, blame
from tokwright.core.files import read_bytes, split_lines
from tokwright.core.hashing import short_hash
from tokwright.tokenizer.formats import tokenizer_json
from tokwright.tokenizer.formats.side_files import beside
from tokwright.tokenizer.model.definition import Definition
from tokwright.tokenizer.model.models import ListedBPE, Merge, WordPiece, parse_merge
from tokwright.tokenizer.model.patterns import PASS_A_PATTERN, PATTERNS, UNSPLIT, resolve
from tokwright.tokenizer.model.pipeline import (
    BYTE_LEVEL,
    MARKER,
    WORDPIECE_DECODER,
    AddedToken,
    Pipeline,
    replace_step,
    split_step,
)

CONFIGS = ("tokenizer_config.json", "config.json", "special_tokens_map.json", "added_tokens.json")

_GPT2 = BYTE_LEVEL | {"use_regex": True}
_FAMILIES = {
    "gpt2": Pipeline((), (_GPT2,)),
    "smollm": Pipeline((), ({"type": "Digits", "individual_digits": True}, _GPT2)),
    "qwen2": Pipeline(({"type": "NFC"},), (split_step(PATTERNS["qwen"]), BYTE_LEVEL)),
}
# By the SHA-256 of merges.txt. This outranks a config: SmolLM2's names GPT-2's class.
_KNOWN_MERGES = {
    "1ce1664773c50f3e": "gpt2",
    "0b54e8aa4e53d538": "smollm",
    "8831e4f1a0444713": "qwen2",
}
_CLASSES = dict.fromkeys(
    ("gpt2", "roberta", "bart", "longformer", "gptj", "gpt_neo", "opt"), "gpt2"
)
_CLASSES |= {"qwen2": "qwen2", "qwen3": "qwen2"}
_USUAL_SPECIALS = ["<|endoftext|>", "<s>", "</s>", "<pad>", "<unk>", "<mask>"]
_USUAL_SPECIALS += ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_MERGES_HEADER = "#version: 0.2\n"


def read_bpe(path: Path, vocab: dict[str, int], pattern: str | None) -> Definition:
    paired = path.name.split("vocab.json")[0] + "merges.txt"
    merges_path = beside(path, paired, "merges.txt", "vocab.bpe")
    if merges_path is None:
        raise TokwrightError("a vocab.json needs its merges.txt in the same folder")
    with blame(merges_path.name):
        lines = split_lines(read_bytes(merges_path).decode())
        merges = _parse_merges(lines)
    if pattern is None and (whole := _definition_beside(path, vocab)):
        model = whole.model if isinstance(whole.model, ListedBPE) else ListedBPE(vocab=vocab)
        return replace(whole, model=replace(model, listed=merges))
    config = _config(path)
    pipeline = _FAMILIES[_family(merges, config)] if pattern is None else _split_by(pattern, vocab)
    if config.get("add_prefix_space") and pipeline.pre_tokenizers == (_GPT2,):
        pipeline = Pipeline((), (_GPT2 | {"add_prefix_space": True},))
    decoder = BYTE_LEVEL if pipeline.has("ByteLevel") else None
    pipeline = replace(pipeline, added_tokens=_added_tokens(vocab, config), decoder=decoder)
    return Definition(pipeline, ListedBPE(vocab=vocab, listed=merges))


def _split_by(pattern: str, vocab: dict[str, int]) -> Pipeline:
    if "Ġ" in vocab:
        return Pipeline((), (split_step(resolve(pattern)), BYTE_LEVEL))
    if pattern != UNSPLIT:
        raise TokwrightError(
            "a split pattern needs a byte-level vocabulary; load its tokenizer.json"
        )
    return Pipeline((replace_step(" ", MARKER),)) if MARKER in vocab else Pipeline()


def read_wordpiece(path: Path, text: str) -> Definition:
    vocab = {line.rstrip(" \t"): i for i, line in enumerate(split_lines(text.rstrip("\r\n")))}
    if whole := _definition_beside(path, vocab):
        return whole
    config = _config(path)
    cased = any(regex.match(r"\p{Lu}\p{Ll}", token) for token in vocab)
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
        "strip_accents": config.get("strip_accents"),
        "lowercase": config.get("do_lower_case", not cased),
    }
    processor = None
    if "[CLS]" in vocab and "[SEP]" in vocab:
        ends = {"cls": ["[CLS]", vocab["[CLS]"]], "sep": ["[SEP]", vocab["[SEP]"]]}
        processor = {"type": "BertProcessing", **ends}
    split, added = {"type": "BertPreTokenizer"}, _added_tokens(vocab, config)
    pipeline = Pipeline((normalizer,), (split,), added, WORDPIECE_DECODER, processor)
    return Definition(pipeline, WordPiece(vocab=vocab, unknown_token="[UNK]"))


def _parse_merges(lines: list[str]) -> list[Merge]:
    merges = []
    for number, line in enumerate(lines, 1):
        # Only the first line can be a header: `# #` is a merge.
        if line.strip(" \t") and not (number == 1 and line.startswith("#version")):
            try:
                merges.append(parse_merge(line.strip(" \t")))
            except ValueError:
                fault = f"line {number} is not two tokens with a space between them"
                raise TokwrightError(fault) from None
    return merges


def _family(merges: list[Merge], config: Json) -> str:
    listing = "".join(f"{left} {right}\n" for left, right in merges)
    for header in (_MERGES_HEADER, ""):
        if family := _KNOWN_MERGES.get(short_hash((header + listing).encode())):
            return family
    named = config.get("tokenizer_class") or config.get("model_type") or ""
    if family := _CLASSES.get(regex.sub("Tokenizer(Fast)?$", "", named).lower()):
        return family
    raise PatternNeeded(
        "vocab.json and merges.txt do not say how text is split, and no config beside them does",
        PASS_A_PATTERN,
    )


def _definition_beside(path: Path, vocab: dict[str, int]) -> Definition | None:
    """The tokenizer.json in the same folder, if it is the same tokenizer."""
    if (found := beside(path, "tokenizer.json")) is None:
        return None
    with blame(found.name):
        whole = tokenizer_json.read(read_bytes(found))
        return whole if whole.model.spellings == vocab else None


def _config(path: Path) -> Json:
    config: Json = {}
    for name in reversed(CONFIGS):
        if found := beside(path, name):
            with blame(found.name):
                content = msgspec.json.decode(read_bytes(found), type=dict)
            config |= {"added": content} if name == "added_tokens.json" else content
    return config


def _added_tokens(vocab: dict[str, int], config: Json) -> tuple[AddedToken, ...]:
    if stated := config.get("added_tokens_decoder"):
        tokens = [
            msgspec.convert({"special": True} | token | {"id": int(i)}, AddedToken)
            for i, token in stated.items()
        ]
    else:
        named = [value for key, value in config.items() if key.endswith("_token")]
        named += config.get("additional_special_tokens") or []
        specials = {x["content"] if isinstance(x, dict) else x for x in named} | {*_USUAL_SPECIALS}
        ids = {text: vocab[text] for text in specials if text in vocab} | config.get("added", {})
        tokens = [
            AddedToken(id=i, content=text, special=text in specials) for text, i in ids.items()
        ]
    return tuple(sorted(tokens, key=lambda token: token.id))
