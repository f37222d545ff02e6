"""Finding the tokenizer in a folder, and a file's format from its content."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
import regex

from tokwright.core.errors import TokwrightError
from tokwright.core.files import plain_name, read_bytes
from tokwright.core.hashing import sha256
from tokwright.tokenizer.formats import (
    gguf_header,
    minbpe,
    pickled,
    ranks,
    tekken,
    textbook,
    tokenizer_json,
    vocab_files,
)
from tokwright.tokenizer.formats.side_files import beside
from tokwright.tokenizer.formats.source import Origin, Source
from tokwright.tokenizer.model.definition import Definition

# In order of preference: the earlier a file, the more of the pipeline it holds.
FILE_NAMES = (
    "tokenizer.json",
    "tokenizer.pkl",
    "tekken.json",
    "tokenizer.model",
    "*.model",
    "*.tiktoken",
    "source.spm",
    "vocab.json",
    "vocab.txt",
    "*.gguf",
)
TAKES_PATTERN = ("tiktoken ranks", "vocab.json")


def choose(names: Iterable[str]) -> str:
    """The tokenizer file among a folder's or a repository's files."""
    listed = sorted(name for name in names if "/" not in name)
    for wanted in FILE_NAMES:
        found = [name for name in listed if fnmatchcase(plain_name(Path(name)).name, wanted)]
        if len({plain_name(Path(name)) for name in found}) > 1:
            raise TokwrightError(
                f"it holds several tokenizers ({', '.join(found[:4])})", "name one"
            )
        if found:
            return found[0]
    raise TokwrightError(f"it holds no tokenizer file ({', '.join(FILE_NAMES)})")


def holds_a_vocabulary(names: Iterable[str]) -> bool:
    """Whether there is a tokenizer file other than a GGUF file, which holds weights too."""
    listed = [name for name in names if "/" not in name and not name.endswith(".gguf")]
    return any(fnmatchcase(name, wanted) for name in listed for wanted in FILE_NAMES)


def read(path: Path, pattern: str | None) -> Source:
    """A file that is named alone."""
    # A pipe can be read only once, and a GGUF file is too large to be read whole.
    if path.is_file() and (metadata := gguf_header.read(path)) is not None:
        from tokwright.tokenizer.formats import gguf

        definition = gguf.read(metadata, pattern)
        used = pattern if gguf.needs_pattern(metadata) else None
        return definition, Origin("gguf", _hash_of(definition), path, pattern=used)
    data = read_bytes(path)
    if _is_merges(path, data):
        paired = path.name.split("merges.txt")[0] + "vocab.json"
        if (vocab := beside(path, paired, "vocab.json", "encoder.json")) is None:
            raise TokwrightError("a merges.txt needs its vocab.json in the same folder")
        path, data = vocab, read_bytes(vocab)
    kind, definition = _read(path, data, pattern)
    if kind == "tiktoken ranks" and config_path(path).is_file():
        data += read_bytes(config_path(path))
    # The files beside a vocab file shape the ids too.
    digest = _hash_of(definition) if kind in vocab_files.NAMES else sha256(data)
    return definition, Origin(
        kind, digest, path, pattern=pattern if kind in TAKES_PATTERN else None
    )


def config_path(ranks: Path) -> Path:
    """Where a rank file's pattern and special tokens are kept."""
    return ranks.with_name(plain_name(ranks).name + ".config.json")


def _hash_of(definition: Definition) -> str:
    """The hash of the file that would hold this tokenizer whole."""
    content = definition.sentencepiece or msgspec.json.encode(
        tokenizer_json.document_of(definition)
    )
    return sha256(content)


def _is_merges(path: Path, data: bytes) -> bool:
    return data.startswith(b"#version") or plain_name(path).name.endswith("merges.txt")


def _read(path: Path, data: bytes, pattern: str | None) -> tuple[str, Definition]:
    name = plain_name(path).name
    if name in vocab_files.NAMES and (definition := vocab_files.read_by_class(path, data)):
        return name, definition
    if data.startswith(minbpe.HEADER):
        return "minbpe", minbpe.read(data)
    if regex.match(rb"(?s)\n.{1,2}\n.{1,130}?\x15", data):  # a first piece, then its score
        from tokwright.tokenizer.formats import sentencepiece

        return "sentencepiece", sentencepiece.read(data)
    if regex.match(rb"\s*\{", data):
        return _read_json(path, data, pattern)
    if data.startswith(b"\x80"):
        return "tiktoken pickle", pickled.read(data)
    if regex.match(rb"\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s", data):
        return "tiktoken ranks", ranks.read(data, pattern, config_path(path))
    if regex.search(rb"(?m)^\[UNK\][ \t\r]*$", data):
        return "vocab.txt", vocab_files.read_wordpiece(path, data.decode())
    if data.startswith(b"version https://git-lfs"):
        raise TokwrightError("it is a Git LFS pointer", "run `git lfs pull` to fetch the real file")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise TokwrightError("it is UTF-16: save it as UTF-8")
    if not data:
        raise TokwrightError("it is empty")
    fault = "it is not in a tokenizer format that we read"
    if plain_name(path).suffix in (".txt", ".jsonl", ".csv", ".parquet"):
        raise TokwrightError(fault, "for several corpus files, repeat --corpus or quote the glob")
    raise TokwrightError(fault)


def _read_json(path: Path, data: bytes, pattern: str | None) -> tuple[str, Definition]:
    fields = tokenizer_json.fields_of(data)
    if memoryview(fields.get("model", b""))[:1] == b"{":
        return "tokenizer.json", tokenizer_json.of_fields(fields)
    if "bpe_merges" in fields:
        return "textbook BPE", textbook.read(data)
    if memoryview(fields.get("config", b""))[:1] == b"{" and "vocab" in fields:
        return "tekken", tekken.read(data)
    if "pat_str" in fields and "special_tokens" in fields:
        raise TokwrightError("it holds only a rank file's pattern", "name the rank file")
    try:
        vocab = msgspec.json.decode(data, type=dict[str, int])
    except msgspec.ValidationError:
        raise TokwrightError("it is JSON, but not a tokenizer", "try its folder") from None
    return "vocab.json", vocab_files.read_bpe(path, vocab, pattern)
