"""From what `--corpus` names to the files of each group."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import regex

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import plain_name, split_label

STDIN = Path("-")
TEXT = {".txt", ".text", ".dev", ".devtest"}
RECORDS = {".jsonl", ".ndjson", ".csv", ".parquet"}
SOURCE_CODE = {
    f".{suffix}"
    for suffix in """bash c cc clj cpp cs css cu cxx dart el erl ex go h hpp hs htm html ini java
    jl js json jsx kt lisp lua m md ml php pl proto ps1 py pyi r rb rs rst scala scss sh sql svelte
    swift tex toml ts tsx vue xml yaml yml zig""".split()  # noqa: SIM905
}
_ABOUT_THE_FOLDER = regex.compile(
    r"(?i)(readme|licen[cs]e)\b.*|(dataset_infos?|tokenizer(_config)?|changes)\.json"
)
_SHARD = regex.compile(r"(?P<name>.+?)(?:[-_.]\d+(?:[-_]of[-_]\d+)?|(?<=\D)0\d+)")


@dataclass
class Sources:
    groups: dict[str, list[Path] | Iterable[str]] = field(default_factory=dict)
    """Each group's files in order, or its texts."""
    skipped: list[str] = field(default_factory=list)


def find_sources(corpus: Any) -> Sources:
    """`corpus` is one spec, several, or `{label: texts or path}`."""
    sources = Sources()
    if isinstance(corpus, Mapping):
        for label, content in corpus.items():
            is_path = isinstance(content, str | os.PathLike)
            found = _expand(os.fspath(content), sources.skipped) if is_path else content
            sources.groups[str(label)] = found
        return sources
    files: list[tuple[str | None, Path]] = []
    for spec in [corpus] if isinstance(corpus, str | os.PathLike) else corpus:
        if not isinstance(spec, str | os.PathLike):
            raise TokwrightError("a corpus is a path, several paths, or {label: texts}")
        label, place = split_label(os.fspath(spec))
        files += [(label, path) for path in _expand(place, sources.skipped)]
    stems = _group_names([path for label, path in files if label is None])
    if clashes := {label for label, _ in files} & set(stems.values()):
        raise TokwrightError(
            f"{clashes.pop()} is both a label and a file's name: label that file too"
        )
    groups: dict[str, list[Path]] = defaultdict(list)
    for label, path in dict.fromkeys(files):
        groups[label or stems[path]].append(path)
    sources.groups.update(groups)
    return sources


def _expand(place: str, skipped: list[str]) -> list[Path]:
    path = Path(place).expanduser()
    if place == "-":
        return [STDIN]
    with blame(place[:200] or "''"):
        if place and os.path.exists(path):
            matches = [path]
        else:
            matches = list(map(Path, glob.glob(str(path), recursive=True))) if place else []  # noqa: PTH207
        if not matches:
            raise TokwrightError("no file matches" if "*" in place else "no such file or folder")
        files: dict[Path, None] = {}
        for match in sorted(matches, key=_in_natural_order):
            files |= dict.fromkeys(_walk(match, skipped) if match.is_dir() else [match])
        if not files:
            raise TokwrightError("it holds no text, JSONL, CSV, Parquet or source file")
    return list(files)


def _walk(folder: Path, skipped: list[str]) -> list[Path]:
    files = []
    for path in sorted(folder.iterdir(), key=_in_natural_order):
        supported = plain_name(path).suffix.lower() in TEXT | RECORDS | SOURCE_CODE
        if path.name.startswith(".") or path.name in ("__pycache__", "__MACOSX"):
            continue
        if path.is_dir() and not path.is_symlink():
            files += _walk(path, skipped)
        elif supported and path.is_file() and not _ABOUT_THE_FOLDER.fullmatch(path.name):
            files.append(path)
        else:
            skipped.append(str(path))
    return files


def _in_natural_order(path: Path) -> list[Any]:
    """So that part-2 comes before part-10."""
    parts = regex.split(r"([0-9]+)", str(path))
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _group_names(paths: list[Path]) -> dict[Path, str]:
    """A file's stem, less its number where it is one of several shards in a folder."""
    stems = {path: "stdin" if path == STDIN else plain_name(path).stem for path in paths}
    shards: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    owners: dict[str, Path] = {}

    def claim(name: str, path: Path) -> None:
        if (other := owners.setdefault(name, path)) != path:
            raise TokwrightError(
                f"{other} and {path} would both be the group {name}: "
                "give each a label, or one label to both, as in --corpus LABEL=PATH"
            )

    for path, stem in stems.items():
        claim(stem, path)
        if match := _SHARD.fullmatch(stem):
            shards[path.parent, match["name"]].append(path)
    for (_, name), members in shards.items():
        if len(members) > 1 or regex.search(r"[-_]of[-_]\d+$", stems[members[0]]):
            claim(name, members[0])
            stems.update(dict.fromkeys(members, name))
    return stems
