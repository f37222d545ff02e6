"""`tokwright.convert`."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Literal, Unpack

from tokwright.build.carried import TOKENIZER, Carried, carried_by
from tokwright.build.change import CHANGES
from tokwright.build.folder import Folder, folder_of
from tokwright.build.output import OutputFolder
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
from tokwright.tokenizer.formats import detect, ranks, side_files, tokenizer_json
from tokwright.tokenizer.formats.portable import portable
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
    force: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[ReadingOptions],
) -> Conversion:
    """The same tokenizer in another format, verified.

    It is diffed against its source, and on any `corpus`, before it is written.

    Args:
        to: hf is a tokenizer.json. tiktoken is ranks, with a .config.json beside them.
        output: The file to write, or a folder, which also gets the configs and the chat template.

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
    path, in_folder = _target(os.fspath(output), to)
    carried = carried_by(source)
    inputs = [*carried.inputs, *_inputs(source), *(corpus.files if corpus else ())]
    folder, staying = None, dict[str, bytes]()
    if to == "hf" and in_folder:
        folder = OutputFolder(path.parent, inputs, force=force, converts=source.path)
        if source.path and source.path.parent.resolve() == path.parent.resolve():
            # The source's own configs stay, and will be read with the new file.
            staying = dict(source.config.files)
            files, notes = {TOKENIZER: _tokenizer_json(source)}, list[str]()
        else:
            files, notes = _whole_folder(source, carried)
        folder.check(files)
    else:
        files, notes = _lone_files(source, to, path, inputs)
    with blame(f"{source.name} was not converted"):
        converted = load_files(files | staying, str(path), as_folder=folder is not None)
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
    if folder:
        folder.write(files)
    else:
        write_files({path.with_name(name): content for name, content in files.items()})

    data = {
        "signature": signature(
            [source, converted], to=to, **corpus.conventions() if corpus else {}
        ),
        "rows": [
            {"file": str(path.parent / name), "bytes": len(data), "sha256": sha256(data)}
            for name, data in files.items()
        ],
        "same": all(check.same for check in checks),
        "texts": sum(check.summary["documents"] for check in checks),
        "differing": sum(check.summary["differing"] for check in checks),
        "differences": differences,
        "notes": [*conversion_notes(source, converted, differences), *notes, *checks[-1].notes],
    }
    return Conversion.of(data, present.view)


def _target(output: str, to: str) -> tuple[Path, bool]:
    """The main file to write, and whether the user named its folder."""
    if not output:
        raise TokwrightError("-o needs a path")
    path = Path(output).expanduser()
    if output.endswith(("/", os.sep)) or path.is_dir():
        return path / _FILE_NAMES[to], True
    if path.suffix.lower() in COMPRESSED:
        raise TokwrightError(f"{output}: the output is not compressed, so drop {path.suffix}")
    return path, False


def _inputs(source: Tokenizer) -> Iterator[Path]:
    """The files that hold the rest of the source's vocabulary."""
    if source.path is None:
        return
    if source.format == "tiktoken ranks":
        yield detect.config_path(source.path)
    if source.format in ("vocab.json", "vocab.txt"):
        for name in ("tokenizer.json", "*merges.txt", "vocab.bpe", *side_files.NAMES):
            yield from source.path.parent.glob(name)


def _whole_folder(source: Tokenizer, carried: Carried) -> Folder:
    with blame(f"{source.name} cannot be a tokenizer.json"):
        definition = portable(source.definition)
    return folder_of(definition, carried)


def _lone_files(source: Tokenizer, to: str, path: Path, inputs: list[Path]) -> Folder:
    paths = [path] if to == "hf" else [path, detect.config_path(path)]
    refuse_overwriting(paths, inputs)
    if path.name == TOKENIZER and os.path.exists(path.with_name(CHANGES)):
        raise TokwrightError(
            f"{path} is a result of equalize, which {CHANGES} describes: change -o"
        )
    contents = [_tokenizer_json(source)] if to == "hf" else _rank_files(source)
    notes = []
    if source.config.chat_templates or source.config.special_tokens:
        notes.append(
            "The file has no place for a chat template, or to say which token is BOS or EOS. "
            "To keep those, convert to hf with a folder as -o, such as out/."
        )
    return Folder({x.name: content for x, content in zip(paths, contents, strict=True)}, notes)


def _tokenizer_json(source: Tokenizer) -> bytes:
    with blame(f"{source.name} cannot be a tokenizer.json"):
        return tokenizer_json.write(portable(source.definition))


def _rank_files(source: Tokenizer) -> list[bytes]:
    definition = to_ranks(source)
    content = ranks.write(definition)
    return [content, ranks.write_config(definition, content)]
