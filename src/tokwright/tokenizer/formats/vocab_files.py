"""vocab.json with merges.txt, and vocab.txt. Neither holds a pipeline, so it must be found."""

import hashlib
from pathlib import Path

import msgspec
import regex

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import COMPRESSED, read_bytes, split_lines
from tokwright.tokenizer.engines.huggingface import HuggingFaceEngine
from tokwright.tokenizer.formats import tokenizer_json
from tokwright.tokenizer.model.patterns import PATTERNS, PatternNeeded, resolve
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, Pipeline, added_token, split_step

CONFIGS = ("tokenizer_config.json", "config.json", "special_tokens_map.json", "added_tokens.json")

_GPT2 = BYTE_LEVEL | {"use_regex": True}
_FAMILIES: dict[str, tuple[list[Json], list[Json]]] = {
    "gpt2": ([], [_GPT2]),
    "smollm": ([], [{"type": "Digits", "individual_digits": True}, _GPT2]),
    "qwen2": ([{"type": "NFC"}], [split_step(PATTERNS["qwen"]), BYTE_LEVEL]),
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


def beside(path: Path, *names: str) -> Path | None:
    """The first of these files in the same folder, compressed or not."""
    paths = (path.with_name(name + suffix) for name in names for suffix in ("", *COMPRESSED))
    return next(filter(Path.is_file, paths), None)


def read_bpe(path: Path, vocab: dict[str, int], pattern: str | None) -> HuggingFaceEngine:
    paired = path.name.split("vocab.json")[0] + "merges.txt"
    merges_path = beside(path, paired, "merges.txt", "vocab.bpe")
    if merges_path is None:
        raise TokwrightError("a vocab.json needs its merges.txt in the same folder")
    with blame(merges_path.name):
        lines = split_lines(read_bytes(merges_path).decode())
        merges = _parse_merges(lines)
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    if pattern is None and (whole := _document_beside(path, vocab)):
        return HuggingFaceEngine(whole | {"model": whole["model"] | model})
    config = _config(path)
    normalizers: list[Json]
    if pattern is not None:
        if "Ġ" not in vocab:
            raise TokwrightError("--pattern needs a byte-level vocabulary; load its tokenizer.json")
        normalizers, splits = [], [split_step(resolve(pattern)), BYTE_LEVEL]
    else:
        normalizers, splits = _FAMILIES[_family(merges, config)]
    if config.get("add_prefix_space") and splits == [_GPT2]:
        splits = [_GPT2 | {"add_prefix_space": True}]
    pipeline = Pipeline(normalizers, splits, _added_tokens(vocab, config))
    return HuggingFaceEngine(pipeline.document(model, BYTE_LEVEL))


def read_wordpiece(path: Path, text: str) -> HuggingFaceEngine:
    vocab = {line.rstrip(" \t"): i for i, line in enumerate(split_lines(text.rstrip("\r\n")))}
    if whole := _document_beside(path, vocab):
        return HuggingFaceEngine(whole)
    config = _config(path)
    cased = any(regex.match(r"\p{Lu}\p{Ll}", token) for token in vocab)
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
        "strip_accents": config.get("strip_accents"),
        "lowercase": config.get("do_lower_case", not cased),
    }
    model = {"type": "WordPiece", "vocab": vocab, "unk_token": "[UNK]"}
    model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}  # type: ignore[dict-item]
    pipeline = Pipeline([normalizer], [{"type": "BertPreTokenizer"}], _added_tokens(vocab, config))
    document = pipeline.document(model, {"type": "WordPiece", "prefix": "##", "cleanup": True})
    if "[CLS]" in vocab and "[SEP]" in vocab:
        ends = {"cls": ["[CLS]", vocab["[CLS]"]], "sep": ["[SEP]", vocab["[SEP]"]]}
        document["post_processor"] = {"type": "BertProcessing", **ends}
    return HuggingFaceEngine(document)


def _parse_merges(lines: list[str]) -> list[list[str]]:
    merges = []
    for number, line in enumerate(lines, 1):
        # Only the first line can be a header: `# #` is a merge.
        if line.strip(" \t") and not (number == 1 and line.startswith("#version")):
            merges.append(line.strip(" \t").split(" "))
            if len(merges[-1]) != 2:
                raise TokwrightError(f"line {number} is not two tokens with a space between them")
    return merges


def _family(merges: list[list[str]], config: Json) -> str:
    listing = "".join(f"{left} {right}\n" for left, right in merges)
    for header in (_MERGES_HEADER, ""):
        digest = hashlib.sha256((header + listing).encode()).hexdigest()
        if digest[:16] in _KNOWN_MERGES:
            return _KNOWN_MERGES[digest[:16]]
    named = config.get("tokenizer_class") or config.get("model_type") or ""
    if family := _CLASSES.get(regex.sub("Tokenizer(Fast)?$", "", named).lower()):
        return family
    raise PatternNeeded(
        "vocab.json and merges.txt do not say how text is split, and no config beside them does: "
        f"pass --pattern with a regex or one of {', '.join(PATTERNS)}"
    )


def _document_beside(path: Path, vocab: dict[str, int]) -> Json | None:
    """The tokenizer.json in the same folder, if it is the same tokenizer."""
    if (found := beside(path, "tokenizer.json")) is None:
        return None
    with blame(found.name):
        fields = msgspec.json.decode(read_bytes(found), type=tokenizer_json.Fields)
        document = tokenizer_json.parse(fields)
        return document if msgspec.json.decode(document["model"]["vocab"]) == vocab else None


def _config(path: Path) -> Json:
    config: Json = {}
    for name in reversed(CONFIGS):
        if found := beside(path, name):
            with blame(found.name):
                content = msgspec.json.decode(read_bytes(found), type=dict)
            config |= {"added": content} if name == "added_tokens.json" else content
    return config


def _added_tokens(vocab: dict[str, int], config: Json) -> list[Json]:
    if stated := config.get("added_tokens_decoder"):
        tokens = [added_token(int(i), "") | token for i, token in stated.items()]
    else:
        named = [value for key, value in config.items() if key.endswith("_token")]
        named += config.get("additional_special_tokens") or []
        specials = {x["content"] if isinstance(x, dict) else x for x in named} | {*_USUAL_SPECIALS}
        ids = {text: vocab[text] for text in specials if text in vocab} | config.get("added", {})
        tokens = [added_token(i, text, special=text in specials) for text, i in ids.items()]
    return sorted(tokens, key=lambda token: token["id"])
