"""`tokwright.convert`."""

import os
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

from tokwright.build.carried import TOKENIZER, Carried, carried_by
from tokwright.build.folder import Folder, folder_of
from tokwright.commands.convert import view as present
from tokwright.commands.convert.outputs import FILE_NAMES, Output
from tokwright.commands.convert.result import Conversion
from tokwright.commands.convert.to_gguf import (
    check_plain_text,
    choose_split,
    gguf_file,
    with_its_config,
)
from tokwright.commands.convert.to_ranks import to_ranks
from tokwright.commands.convert.verify import conversion_notes, load_files, with_causes
from tokwright.commands.corpus_options import (
    CorpusSpec,
    ReadingOptions,
    open_corpus_if_given,
)
from tokwright.commands.diff.command import diff
from tokwright.commands.options import StrPath, TokenizerSpec
from tokwright.commands.signature import signature
from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.hashing import sha256
from tokwright.corpus.workers import Progress
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import detect, ranks, tokenizer_json
from tokwright.tokenizer.formats.portable import portable
from tokwright.tokenizer.loading import load_all

# How many kinds of difference are examined, commonest first.
_KINDS = 200


def convert(
    tokenizer: TokenizerSpec,
    to: Literal["hf", "tiktoken", "gguf"],
    output: StrPath,
    *,
    corpus: CorpusSpec | None = None,
    pattern: str | None = None,
    pre: str | None = None,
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
            gguf is a vocabulary for llama.cpp, with no weights.
        output: The file to write, or a folder, which also gets the configs and the chat template.
        pre: For gguf, write this tokenizer.ggml.pre, even if it splits otherwise.
            Default: the one that splits as the source does.

    Raises:
        TokwrightError: The format cannot express the tokenizer. Nothing is written then.

    Examples:
        >>> result = tokwright.convert("gpt2", "tiktoken", "gpt2.tiktoken")
        >>> tokwright.load("gpt2.tiktoken").encode("Hello world")
        [15496, 995]
    """
    corpus = open_corpus_if_given(corpus, options)
    [source] = load_all([tokenizer], pattern)
    one_of("--to", to, tuple(FILE_NAMES))
    if pre is not None and to != "gguf":
        raise TokwrightError("--pre needs --to gguf")
    carried = carried_by(source)
    inputs = [*carried.inputs, *(corpus.files if corpus else ())]
    target = Output.of(os.fspath(output), to, source, inputs, force)

    split, staying = None, dict[str, bytes]()
    if to == "gguf":
        source = with_its_config(source, carried)
        split = choose_split(source, pre)
        files, notes = {target.path.name: gguf_file(source, split)}, list[str]()
    elif to == "tiktoken" or not target.folder:
        files, notes = _lone_files(source, to, target.path)
    elif target.is_folder_of(source):
        # The source's own configs stay, and will be read with the new file.
        staying = dict(source.config.files)
        files, notes = {TOKENIZER: _tokenizer_json(source)}, list[str]()
    else:
        files, notes = _whole_folder(source, carried)
    if target.folder:
        target.folder.check(files)

    with blame(f"{source.name} was not converted"):
        as_folder = to == "hf" and target.folder is not None
        converted = load_files(files | staying, str(target.path), as_folder)
        if to == "gguf":
            check_plain_text(source, converted)
        compare = partial(diff, top=_KINDS, jobs=jobs, executor=executor, progress=progress)
        diffs = [compare(source, converted, x) for x in ([None, corpus] if corpus else [None])]
        found = [difference for result in diffs for difference in result.differences]
        differences = list(with_causes(source, converted, split, found))
    target.write(files)

    data = {
        "signature": signature([], to=to, **corpus.conventions() if corpus else {})
        | {"tokenizers": diffs[0].signature["tokenizers"]},
        "rows": [
            {"file": str(target.path.parent / name), "bytes": len(data), "sha256": sha256(data)}
            for name, data in files.items()
        ],
        "pre": split.name if split else None,
        "same": all(result.same for result in diffs),
        "texts": sum(result.summary["documents"] for result in diffs),
        "differing": sum(result.summary["differing"] for result in diffs),
        "differences": differences,
        "checks": diffs[0].checks,
        "notes": [*conversion_notes(source, converted, differences), *notes, *diffs[-1].notes],
    }
    return Conversion.of(data, present.view)


def _whole_folder(source: Tokenizer, carried: Carried) -> Folder:
    with blame(f"{source.name} cannot be a tokenizer.json"):
        definition = portable(source.definition)
    return folder_of(definition, carried)


def _lone_files(source: Tokenizer, to: str, path: Path) -> Folder:
    paths = [path] if to == "hf" else [path, detect.config_path(path)]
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
