"""vocab.json with merges.txt, and vocab.txt. Neither holds a pipeline, so it must be found."""

from dataclasses import replace
from pathlib import Path

import regex

from tokwright.core.errors import PatternNeeded, PipelineNeeded, TokwrightError, blame
from tokwright.core.files import plain_name, read_bytes, split_lines
from tokwright.core.hashing import short_hash
from tokwright.tokenizer.formats import characters, side_files, tokenizer_json
from tokwright.tokenizer.formats.added_tokens import with_tokens
from tokwright.tokenizer.formats.classes import TokenizerClass, class_of
from tokwright.tokenizer.formats.side_files import SideFiles, beside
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
    sequence,
    split_step,
)

NAMES = ("vocab.json", "vocab.txt")

_GPT2 = BYTE_LEVEL | {"use_regex": True}
_WORD_END = "</w>"
_CLIP_WORDS = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d"
    r"|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)
_CLIP = Pipeline(
    ({"type": "NFC"}, replace_step(r"\s+", " ", "Regex"), {"type": "Lowercase"}),
    (split_step(_CLIP_WORDS) | {"behavior": "Removed", "invert": True}, _GPT2),
    decoder=sequence(
        "decoder",
        (BYTE_LEVEL, replace_step(_WORD_END + r"\z", "", "Regex"), replace_step(_WORD_END, " ")),
    ),
)
FAMILIES = {
    "gpt2": Pipeline((), (_GPT2,)),
    "smollm": Pipeline((), ({"type": "Digits", "individual_digits": True}, _GPT2)),
    "qwen2": Pipeline(({"type": "NFC"},), (split_step(PATTERNS["qwen"]), BYTE_LEVEL)),
    "clip": _CLIP,
}
# By the SHA-256 of merges.txt. This outranks a config: SmolLM2's names GPT-2's class.
_KNOWN_MERGES = {
    "1ce1664773c50f3e": "gpt2",
    "0b54e8aa4e53d538": "smollm",
    "8831e4f1a0444713": "qwen2",
}
_USUAL_SPECIALS = ["<|endoftext|>", "<s>", "</s>", "<pad>", "<unk>", "<mask>"]
_USUAL_SPECIALS += ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_MERGES_HEADER = "#version: 0.2\n"


def read_by_class(path: Path, data: bytes) -> Definition | None:
    """A vocabulary that only the class in its config tells from BERT's or GPT-2's."""
    side = side_files.read(path.parent)
    named, name = class_of(side), plain_name(path).name
    if (name, named.runs) == ("vocab.json", "ctc"):
        return characters.read_ctc(data, side, named)
    if (name, named.runs) == ("vocab.txt", "protein"):
        return characters.read_protein(data, side, named)
    is_whole = beside(path, "tokenizer.json") is not None
    if name == "vocab.txt" and named.runs not in ("generic", "bert") and not is_whole:
        raise named.refusal(name)
    return None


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
    side = side_files.read(path.parent)
    family = _family(merges, class_of(side)) if pattern is None else None
    pipeline = FAMILIES[family] if family else _split_by(pattern, vocab, class_of(side))
    if side.settings.get("add_prefix_space") and pipeline.pre_tokenizers == (_GPT2,):
        pipeline = Pipeline((), (_GPT2 | {"add_prefix_space": True},))
    if pipeline.has("ByteLevel"):
        pipeline = replace(pipeline, decoder=pipeline.decoder or BYTE_LEVEL)
    model = ListedBPE(vocab=vocab, listed=merges, suffix=_WORD_END if _marks_ends(vocab) else "")
    return _with_added_tokens(Definition(pipeline, model), side)


def _marks_ends(vocab: dict[str, int]) -> bool:
    return "a" + _WORD_END in vocab


def _split_by(pattern: str | None, vocab: dict[str, int], named: TokenizerClass) -> Pipeline:
    """A pattern is all that a plain byte-level BPE needs. UNSPLIT asks for the model alone."""
    is_plain = "Ġ" in vocab and not _marks_ends(vocab)
    if pattern == UNSPLIT and "Ġ" not in vocab:
        return Pipeline((replace_step(" ", MARKER),)) if MARKER in vocab else Pipeline()
    if pattern == UNSPLIT or (pattern and is_plain):
        return Pipeline((), (split_step(resolve(pattern)), BYTE_LEVEL))
    fault = "vocab.json and merges.txt do not say how text is split, and "
    fault += f"we do not know how {named.stated} does it" if named.stated else "no config does"
    if is_plain:
        raise PatternNeeded(fault, PASS_A_PATTERN)
    raise PipelineNeeded(
        f"{fault}; a pattern is not enough, as this is no plain byte-level vocabulary, "
        "so its tokenizer.json is needed"
    )


def read_wordpiece(path: Path, text: str) -> Definition:
    vocab = {line.rstrip(" \t"): i for i, line in enumerate(split_lines(text.rstrip("\r\n")))}
    if whole := _definition_beside(path, vocab):
        return whole
    side = side_files.read(path.parent)
    named, config = class_of(side), side.settings
    if config.get("do_basic_tokenize") is False or config.get("never_split"):
        raise TokwrightError(
            "its config sets do_basic_tokenize or never_split, which we do not follow"
        )
    cased = any(regex.match(r"\p{Lu}\p{Ll}", token) for token in vocab)
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
        "strip_accents": config.get("strip_accents"),
        "lowercase": config.get("do_lower_case", not cased),
    }
    roles = side.named_tokens({"cls_token": "[CLS]", "sep_token": "[SEP]", **named.roles})
    ends = {end: roles[f"{end}_token"].content for end in ("cls", "sep") if f"{end}_token" in roles}
    stated = {end: [token, vocab[token]] for end, token in ends.items() if token in vocab}
    processor = {"type": "BertProcessing", **stated} if len(stated) == 2 else None
    split = {"type": "BertPreTokenizer"}
    pipeline = Pipeline((normalizer,), (split,), (), WORDPIECE_DECODER, processor)
    model = WordPiece(vocab=vocab, unknown_token="[UNK]")
    return _with_added_tokens(Definition(pipeline, model), side)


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


def _family(merges: list[Merge], named: TokenizerClass) -> str | None:
    listing = "".join(f"{left} {right}\n" for left, right in merges)
    for header in (_MERGES_HEADER, ""):
        if family := _KNOWN_MERGES.get(short_hash((header + listing).encode())):
            return family
    return named.runs if named.runs in FAMILIES else None


def _definition_beside(path: Path, vocab: dict[str, int]) -> Definition | None:
    """The tokenizer.json in the same folder, if it is the same tokenizer."""
    if (found := beside(path, "tokenizer.json")) is None:
        return None
    with blame(found.name):
        whole = tokenizer_json.read(read_bytes(found))
        return whole if whole.model.spellings == vocab else None


def _with_added_tokens(definition: Definition, side: SideFiles) -> Definition:
    """These files do not mark their special tokens, so even alone they need their config."""
    specials = [*side.named_tokens({}).values(), *side.extra_tokens()]
    if not side.settings.get("added_tokens_decoder"):
        specials += [AddedToken(id=0, content=text, special=True) for text in _USUAL_SPECIALS]
    numbered = side.numbered_tokens({token.content for token in specials})
    known = [token for token in specials if token.content in definition.model.spellings]
    pipeline = with_tokens(definition, numbered, known).pipeline
    in_order = tuple(sorted(pipeline.added_tokens, key=lambda token: token.id))
    return replace(definition, pipeline=replace(pipeline, added_tokens=in_order))
