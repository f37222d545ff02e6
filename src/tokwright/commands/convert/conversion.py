"""The same tokenizer in another format, diffed against its source before it is written."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tokwright.build.folder import CHANGES, TOKENIZER
from tokwright.commands.convert.limits import CAUSES, known_cause
from tokwright.commands.convert.to_ranks import to_ranks
from tokwright.commands.diff.measure import diff
from tokwright.commands.signature import signature
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.files import COMPRESSED, spare, write_files
from tokwright.core.hashing import sha256
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import detect, ranks, tokenizer_json
from tokwright.tokenizer.formats.portable import portable
from tokwright.tokenizer.formats.vocab_files import CONFIGS
from tokwright.tokenizer.loading import load_path
from tokwright.tokenizer.model.models import ListedBPE

_FILE_NAMES = {"hf": "tokenizer.json", "tiktoken": "tokenizer.tiktoken"}
# How many kinds of difference are examined, commonest first.
_KINDS = 200


def convert(
    source: Tokenizer, to: str, output: str, corpus: Corpus | None, workers: Workers
) -> Json:
    """Write the files, or raise and write nothing."""
    one_of("--to", to, tuple(_FILE_NAMES))
    path = _target(output, to)
    paths = [path] if to == "hf" else [path, detect.config_path(path)]
    spare(paths, [*_inputs(source), *(corpus.files if corpus else ())])
    if path.name == TOKENIZER and os.path.exists(path.with_name(CHANGES)):
        raise TokwrightError(
            f"{path} is a result of equalize, which {CHANGES} describes: change -o"
        )
    contents = [_tokenizer_json(source)] if to == "hf" else _rank_files(source)
    files = dict(zip(paths, contents, strict=True))
    with blame(f"{source.name} was not converted"):
        converted = _load(files)
        checks = [
            diff(source, converted, corpus=texts, workers=workers, top=_KINDS)
            for texts in ([None, corpus] if corpus else [None])
        ]
        differences = [_excused(source, converted, d) for c in checks for d in c["differences"]]
    write_files(files)
    return {
        "signature": signature(
            [source, converted], to=to, **corpus.conventions() if corpus else {}
        ),
        "rows": [
            {"file": str(file), "bytes": len(data), "sha256": sha256(data)}
            for file, data in files.items()
        ],
        "same": all(check["same"] for check in checks),
        "texts": sum(check["summary"]["documents"] for check in checks),
        "differing": sum(check["summary"]["differing"] for check in checks),
        "differences": differences,
        "notes": [*_notes(source, converted, differences), *checks[-1]["notes"]],
    }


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


def _load(files: dict[Path, bytes]) -> Tokenizer:
    """What a user will get by loading the first of these files."""
    first = next(iter(files))
    with TemporaryDirectory() as folder:
        for path, data in files.items():
            Path(folder, path.name).write_bytes(data)
        return load_path(Path(folder, first.name), str(first))


def _excused(source: Tokenizer, converted: Tokenizer, difference: Json) -> Json:
    """The difference with its cause, if no file of the target's format could avoid it."""
    text, ids_a, ids_b = (difference[key] for key in ("text", "ids_a", "ids_b"))
    if cause := known_cause(source, converted, text, difference["specials"]):
        return {"cause": cause, "text": text, "source_ids": ids_a, "converted_ids": ids_b}
    raise TokwrightError(
        f"on {text[:60]!r} it gives {ids_a[:8]}, and the new file would give {ids_b[:8]} "
        f"(they part at the {difference['stage']})"
    )


def _notes(source: Tokenizer, converted: Tokenizer, differences: list[Json]) -> Iterator[str]:
    found = {difference["cause"] for difference in differences}
    for cause, (applies, explanation) in CAUSES.items():
        if cause in found or (applies(source) and converted.definition.library != "tiktoken"):
            yield explanation
    definition, model = source.definition, source.model
    stored = {
        "padding": definition.padding,
        "truncation": definition.truncation,
        "dropout": isinstance(model, ListedBPE) and model.dropout,
    }
    if dropped := [name for name, value in stored.items() if value]:
        yield f"The source's stored {' and '.join(dropped)} settings were left out."
    if source.pipeline.post_processor and source.wrapping != converted.wrapping:
        before, after = source.wrapping
        yield f"The source can put the ids {before} before a text and {after} after it; add them."
    if converted.definition.library != "tiktoken":
        return
    if converted.pipeline.has("NFC"):
        yield 'tiktoken has no normalizer: give it unicodedata.normalize("NFC", text).'
    if always := converted.pipeline.matched_tokens("text"):
        yield (
            f"Added tokens such as {always[0].content} are not special, so they are matched in any "
            "text: give tiktoken the config's always_allowed as allowed_special."
        )
