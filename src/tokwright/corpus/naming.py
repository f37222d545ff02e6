"""The group of each file that the user has not labelled.

It is the file's stem. Where two stems are alike, it is what tells the files apart: their
languages, their suffixes or their folders.
"""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from tokwright.core.errors import TokwrightError
from tokwright.corpus.kinds import SOURCE_CODE, File, is_language

# The Hub's shards may end in a hash, as in train-00000-of-00002-a09b74b3ef9c3b56.
_OF_SEVERAL = r"[-_]of[-_]\d+(?:-[0-9a-f]{16})?"
_SHARD = re.compile(rf"(?P<name>.+?)(?:[-_.]\d+(?:{_OF_SEVERAL})?|(?<=\D)0\d+)")
_SPLIT = re.compile(r"(?i)train(ing)?|dev|devtest|test|val|valid|validation|eval|data")

# A name, with the folder in which it was given.
Place = tuple[Path, str]


def group_names(files: list[File]) -> dict[File, str]:
    by_folder: dict[Path, list[File]] = defaultdict(list)
    for file in files:
        by_folder[(file.part_of or file.path).parent].append(file)
    by_language = _go_by_language(files)
    places: dict[File, Place] = {}
    for folder, members in by_folder.items():
        whole = _in_full(folder)
        places |= {x: (whole, name) for x, name in _names_in_a_folder(members, by_language).items()}
    sources = {places[file] for file in files if file.is_source}
    names = _names_across_folders(set(places.values()), sources)
    return {file: names[place] for file, place in places.items()}


def _go_by_language(files: list[File]) -> bool:
    """Files such as `a.en` and `b.de` that were named one by one go by their stems."""
    suffixed = [file for file in files if file.language]
    stems = {file.plain.stem for file in suffixed}
    return len(stems) < len(suffixed) or any(x.found or x.suffix in SOURCE_CODE for x in suffixed)


def _names_in_a_folder(files: list[File], by_language: bool) -> dict[File, str]:
    """Each file's stem, less its number where it is one of several shards."""
    languages = Counter(file.language for file in files)
    names = {}
    for file in files:
        if file.part_of:
            names[file] = _in_full(file.part_of).name
        elif file.language and by_language:
            names[file] = file.language if languages[file.language] == 1 else file.plain.name
        else:
            names[file] = "stdin" if file.is_stdin else file.plain.stem
    # A header and its C file, or a module and its package, are told apart by their suffixes.
    owners = Counter(name for _, name in {(x.part_of or x.path, names[x]) for x in files})
    for file in files:
        if owners[names[file]] > 1 and not file.part_of and (file.is_source or file.in_source_tree):
            names[file] = file.plain.name

    claimed: dict[str, Path] = {}
    shards: dict[str, list[File]] = defaultdict(list)
    for file, name in names.items():
        _claim(claimed, name, file.part_of or file.path)
        if not file.part_of and (match := _SHARD.fullmatch(name)):
            shards[match["name"]].append(file)
    for name, members in shards.items():
        numbered = len(members) > 1 or re.search(f"{_OF_SEVERAL}$", names[members[0]])
        if numbered and not (name in claimed and members[0].is_source):
            _claim(claimed, name, members[0].path)
            names.update(dict.fromkeys(members, name))
    return names


def _in_full(folder: Path) -> Path:
    """Links are not followed, as the user knows a folder by the name that they gave."""
    return Path(os.path.normpath(folder.absolute()))


def _claim(claimed: dict[str, Path], name: str, path: Path) -> None:
    if (other := claimed.setdefault(name, path)) != path:
        raise TokwrightError(
            f"{other} and {path} would both be the group {name}",
            "give each a label, or one label to both, as in --corpus LABEL=PATH",
        )


def _names_across_folders(places: set[Place], sources: set[Place]) -> dict[Place, str]:
    """Once a name repeats, all in those folders and in the folders beside them is renamed."""
    names = {place: place[1] for place in places}
    repeats = Counter(names.values())
    clashing = [folder for folder, name in places if repeats[name] > 1]
    if not clashing:
        return names
    root = Path(os.path.commonpath(clashing))
    steps = {
        (folder, name): folder.relative_to(root).parts
        for folder, name in places
        if root in folder.parents
    }
    full = {}
    for place, folders in steps.items():
        name = place[1]
        only_splits = all(map(_SPLIT.fullmatch, folders))
        if place in sources and not only_splits:
            full[place] = folders[:1]
        elif only_splits or is_language(name.rpartition(".")[2]):
            full[place] = (*folders, name)
        else:
            full[place] = folders
    shared = set.intersection(*map(set, full.values())) if len(full) > 1 else set()
    telling = {x: [p for p in parts if p not in shared] or parts for x, parts in full.items()}
    kept = {name for place, name in names.items() if place not in steps}
    for place, parts in telling.items():
        # Train and test text of one language are that language.
        short = "/".join(dict.fromkeys([p for p in parts if not _SPLIT.fullmatch(p)] or parts))
        names[place] = "/".join((*steps[place], place[1])) if short in kept else short
    return names
