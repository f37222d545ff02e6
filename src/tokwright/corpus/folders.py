"""Which of a folder's files are its corpus. The rest are skipped, and named."""

import json
import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import read_bytes
from tokwright.corpus import kinds
from tokwright.corpus.kinds import File

_IGNORED = ("__pycache__", "__MACOSX")
_HELPERS_FOLDERS = ("scripts", "tools", "bin")
# These often repeat or describe a text or table that has the same stem.
_SECOND_FORMS = {".conllu", ".tmx", ".log", *kinds.ARROW}
_FIRST_FORMS = kinds.DATA - _SECOND_FORMS - {".tsv", ".json"}


def corpus_files(folder: Path, skipped: list[Path]) -> list[File]:
    """The folder's files in order. It is a source tree if it has more programs than data."""
    unreadable: list[Path] = []
    files = _walk(folder, unreadable)
    skipped += unreadable
    helpers = {x for x in files if not (x.part_of or x.language) and kinds.is_helper(x)}
    if len(helpers) == len(files) and any(File(x).suffix in kinds.PACKED for x in unreadable):
        # The data is still in its archive, and the script that fetched it is no substitute.
        skipped += [file.path for file in files]
        return []
    tops: dict[Path | None, list[File]] = defaultdict(list)
    for file in files:
        top, *below = file.path.parts[len(folder.parts) :]
        tops[folder / top if below else None].append(file)

    def is_tree(members: list[File]) -> bool:
        programs = [x for x in members if x.is_source and x.suffix in kinds.PROGRAMS]
        data = [x for x in members if not x.is_source and x not in helpers]
        return len(set(programs) - helpers) > len(data) or bool(programs and not data)

    all_source = is_tree(files)
    has_data = any(not file.is_source and file not in helpers for file in files)
    chosen: dict[Path, File] = {}
    for place, members in tops.items():
        if not all_source and place and place.name in _HELPERS_FOLDERS and is_tree(members):
            continue
        if (all_source or (place and is_tree(members))) and not _is_a_dataset(place, members):
            chosen |= {file.path: _in_a_tree(file, place) for file in members}
        elif has_data or not any(file.is_source for file in files):
            chosen |= {x.path: x for x in members if not (has_data and x in helpers)}
        else:
            # Markup alone is source too, but each of its files stays a group.
            chosen |= {file.path: _in_a_tree(file, None) for file in members}
    # A TSV file beside other data is mostly about that data, and has no text.
    if any(file.suffix != ".tsv" for file in chosen.values()):
        chosen = {path: file for path, file in chosen.items() if file.suffix != ".tsv"}
    skipped += [file.path for file in files if file.path not in chosen]
    return [chosen[file.path] for file in files if file.path in chosen]


def _is_a_dataset(place: Path | None, members: list[File]) -> bool:
    """Whether a folder beside source code has only records or languages, which stay apart."""
    return place is not None and all(
        file.language
        or file.suffix in kinds.RECORDS - {".json"}
        or (file.suffix in kinds.TEXT and kinds.is_language(file.plain.stem))
        for file in members
    )


def _in_a_tree(file: File, top: Path | None) -> File:
    if top and file.suffix in kinds.SOURCE_CODE:
        file = replace(file, is_source=True, language=None)
    is_source = file.is_source or file.suffix == ".json"
    return replace(file, is_source=is_source, in_source_tree=True, part_of=file.part_of or top)


def _walk(folder: Path, skipped: list[Path]) -> list[File]:
    with os.scandir(folder) as listing:  # It knows what is a file without asking again.
        is_file = {entry.name: _is_file(entry) for entry in listing}
    paths = sorted((folder / name for name in is_file), key=in_natural_order)
    if {"state.json", "dataset_info.json"} <= is_file.keys():
        return _saved_dataset(folder)
    entries, suffixes = [File(path, found=True) for path in paths], defaultdict(set)
    for entry in entries:
        suffixes[entry.plain.stem].add(entry.plain.suffix)
    files = []
    for entry in entries:
        path = entry.path
        if path.name.startswith(".") or path.name in _IGNORED:
            continue
        if is_file[path.name] and (file := _readable(entry, suffixes[entry.plain.stem])):
            files.append(file)
        elif path.is_dir() and not path.is_symlink() and path.name != "node_modules":
            files += _walk(path, skipped)
        else:
            skipped.append(path)
    return files


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A link may lead nowhere, or in a circle."""
    return Path(entry).is_file() if entry.is_symlink() else entry.is_file()


def _readable(file: File, neighbours: set[str]) -> File | None:
    if kinds.is_never_text(file) or (file.suffix in _SECOND_FORMS and neighbours & _FIRST_FORMS):
        return None
    file = kinds.with_kind(file, neighbours)
    return file if file.language or file.is_source or file.suffix in kinds.DATA else None


def _saved_dataset(folder: Path) -> list[File]:
    """What `datasets` saved. Its other Arrow files are caches of work that was done on it."""
    with blame("state.json"):
        names = [
            entry["filename"]
            for entry in json.loads(read_bytes(folder / "state.json"))["_data_files"]
        ]
        if any(Path(name).name != name for name in names):
            raise TokwrightError("it names a file outside its folder")
    return [File(folder / name, found=True, part_of=folder) for name in names]


def in_natural_order(path: Path) -> list[Any]:
    """So that part-2 comes before part-10."""
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]
