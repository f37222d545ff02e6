"""`tokwright.convert`."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Literal, Unpack

from tokwright.build.folder import CHANGES, TOKENIZER
from tokwright.commands.convert import view as present
from tokwright.commands.convert.result import Conversion
from tokwright.commands.convert.to_ranks import to_ranks
from tokwright.commands.convert.verify import conversion_notes, load_files, with_known_cause
from tokwright.commands.corpus_options import (
    CorpusSpec,
    ReadingOptions,
    open_corpus_if_given,
)
from tokwright.commands.diff.command import diff
from tokwright.commands.options import StrPath, TokenizerSpec
from tokwright.commands.signature import signature
from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.files import COMPRESSED, refuse_overwriting, write_files
from tokwright.core.hashing import sha256
from tokwright.corpus.workers import Progress
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import detect, ranks, tokenizer_json
from tokwright.tokenizer.formats.portable import portable
from tokwright.tokenizer.formats.vocab_files import CONFIGS
from tokwright.tokenizer.loading import load_all

_FILE_NAMES = {"hf": "tokenizer.json", "tiktoken": "tokenizer.tiktoken"}
# How many kinds of difference are examined, commonest first.
_KINDS = 200


def convert(
    tokenizer: TokenizerSpec,
    to: Literal["hf", "tiktoken"],
    output: StrPath,
    *,
    corpus: CorpusSpec | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Conversion:
    """The same tokenizer in another format, verified.

    It is diffed against its source, and on any `corpus`, before it is written.

    Args:
        to: hf is a tokenizer.json. tiktoken is ranks, with a .config.json beside them.
        output: The file to write, or a folder to write it in.

    Raises:
        TokwrightError: The format cannot express the tokenizer. Nothing is written then.

    Examples:
        >>> result = tokwright.convert("gpt2", "tiktoken", "gpt2.tiktoken")
        >>> tokwright.load("gpt2.tiktoken").encode("Hello world")
        [15496, 995]
    """
    corpus = open_corpus_if_given(corpus, options)
    [source] = load_all([tokenizer], pattern)
    one_of("--to", to, tuple(_FILE_NAMES))
    path = _target(os.fspath(output), to)
    paths = [path] if to == "hf" else [path, detect.config_path(path)]
    refuse_overwriting(paths, [*_inputs(source), *(corpus.files if corpus else ())])
    if path.name == TOKENIZER and os.path.exists(path.with_name(CHANGES)):
        raise TokwrightError(
            f"{path} is a result of equalize, which {CHANGES} describes: change -o"
        )

    contents = [_tokenizer_json(source)] if to == "hf" else _rank_files(source)
    files = dict(zip(paths, contents, strict=True))
    with blame(f"{source.name} was not converted"):
        converted = load_files(files)
        checks = [
            diff(
                source,
                converted,
                texts,
                top=_KINDS,
                jobs=jobs,
                executor=executor,
                progress=progress,
            )
            for texts in ([None, corpus] if corpus else [None])
        ]
        differences = [
            with_known_cause(source, converted, d) for c in checks for d in c.differences
        ]
    write_files(files)

    data = {
        "signature": signature(
            [source, converted], to=to, **corpus.conventions() if corpus else {}
        ),
        "rows": [
            {"file": str(file), "bytes": len(data), "sha256": sha256(data)}
            for file, data in files.items()
        ],
        "same": all(check.same for check in checks),
        "texts": sum(check.summary["documents"] for check in checks),
        "differing": sum(check.summary["differing"] for check in checks),
        "differences": differences,
        "notes": [*conversion_notes(source, converted, differences), *checks[-1].notes],
    }
    return Conversion.of(data, present.view)


def _target(output: str, to: str) -> Path:
    if not output:
        raise TokwrightError("-o needs a path")
    path = Path(output).expanduser()
    if output.endswith(("/", os.sep)) or path.is_dir():
        return path / _FILE_NAMES[to]
    if path.suffix.lower() in COMPRESSED:
        raise TokwrightError(f"{output}: the output is not compressed, so drop {path.suffix}")
    return path


def _inputs(source: Tokenizer) -> Iterator[Path]:
    """The files that loading the source reads."""
    if source.path is None:
        return
    yield source.path
    if source.format == "tiktoken ranks":
        yield detect.config_path(source.path)
    if source.format in ("vocab.json", "vocab.txt"):
        for name in ("tokenizer.json", "*merges.txt", "vocab.bpe", *CONFIGS):
            yield from source.path.parent.glob(name)


def _tokenizer_json(source: Tokenizer) -> bytes:
    with blame(f"{source.name} cannot be a tokenizer.json"):
        return tokenizer_json.write(portable(source.definition))


def _rank_files(source: Tokenizer) -> list[bytes]:
    definition = to_ranks(source)
    content = ranks.write(definition)
    return [content, ranks.write_config(definition, content)]
