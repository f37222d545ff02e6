"""Sorting what was dropped into tokenizers, by name alone, so that no weights are sent."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from tokwright.core.files import plain_name
from tokwright.tokenizer.formats import detect, side_files

_VOCABS = ("*vocab.json", "encoder.json")
_MERGES = ("*merges.txt", "vocab.bpe")
_RANK_CONFIGS = ("*.config.json",)
_GGUF = ("*.gguf",)
_FORMS = tuple(pattern for pattern in detect.FILE_NAMES if pattern not in _GGUF)
_WEIGHT_SUFFIXES = ("safetensors", "index.json", "bin", "pt", "pth", "onnx", "h5", "msgpack")
_WEIGHTS = tuple(f"*.{suffix}" for suffix in _WEIGHT_SUFFIXES)


@dataclass(frozen=True)
class Upload:
    """One tokenizer's files."""

    name: str
    files: list[str]
    load: str | None = None
    """The file to load. With None, the files are loaded as a folder."""
    folder: str = ""
    """What the dropped paths have before `files`."""


@dataclass(frozen=True)
class Plan:
    uploads: list[Upload]
    notes: list[str]
    """They account for all that was dropped and gives no tokenizer."""


def plan(paths: list[str]) -> Plan:
    """A path that ends in a slash is a folder, which may be empty."""
    folders, loose = defaultdict(list), []
    for path in sorted(paths):
        folder, slash, inside = path.partition("/")
        if slash:
            folders[folder].append(inside)
        else:
            loose.append(path)
    plans = [_loose(loose), *(_folder(folder, names) for folder, names in folders.items())]
    return Plan(
        [upload for each in plans for upload in each.uploads],
        [note for each in plans for note in each.notes],
    )


def _folder(folder: str, names: list[str]) -> Plan:
    if not (tokenizers := _matching(names, detect.FILE_NAMES)):
        return Plan([], [f"Left out {folder}: {_why_nothing(folder, names)}"])
    files, notes = _needed(names), []
    if tokenizers == _matching(names, _GGUF):
        # They are one model's shards or quantisations. A projector for images has no tokenizer.
        first = min(tokenizers, key=lambda name: ("mmproj" in name, name))
        files.append(first)
        if len(tokenizers) > 1:
            notes.append(f"Took {first} from {folder}. To add another GGUF file, drop it alone.")
    return Plan([Upload(folder, files, folder=folder + "/")], notes)


def _why_nothing(folder: str, names: list[str]) -> str:
    """The files of a Hugging Face cache are symbolic links, which a browser does not list."""
    if folder.startswith("models--"):
        model = folder.removeprefix("models--").replace("--", "/")
        return f"a browser cannot read the Hugging Face cache. Add {model} by name."
    return "no tokenizer file is directly in this folder."


def _needed(names: list[str]) -> list[str]:
    """The files of a model that loading its folder may read, but for GGUF files."""
    return sorted(_matching(names, (*_FORMS, *side_files.PATTERNS)))


def _loose(names: list[str]) -> Plan:
    """Each file is a tokenizer, unless a model's configs show that some are forms of one."""
    configs, weights = _matching(names, side_files.NAMES), _matching(names, _WEIGHTS)
    companions = [*configs, *weights, *_matching(names, (*_MERGES, *_RANK_CONFIGS))]
    own = [name for name in names if name not in companions]
    forms = _matching(own, _FORMS)
    uploads, notes = [], []
    if configs and forms:
        own = [name for name in own if name not in forms]
        uploads.append(Upload(forms[0], _needed(names)))
        if len(forms) > 1:
            notes.append(
                f"Took {', '.join(forms)} for one model, since they came with its configs. "
                "To compare them, drop them without."
            )
    uploads += [Upload(name, [name, *_partners(name, names)], name) for name in own]
    sent = {file for upload in uploads for file in upload.files}
    if weights:
        notes.append(f"Left out {', '.join(weights)}: a tokenizer needs no weights.")
    if unused := [name for name in names if name not in sent and name not in weights]:
        notes.append(f"Left out {', '.join(unused)}: drop each with the file that it belongs to.")
    return Plan(uploads, notes)


def _partners(name: str, names: list[str]) -> list[str]:
    if _matching([name], _VOCABS):
        return _matching(names, _MERGES)
    return [other for other in names if other == detect.config_path(Path(name)).name]


def _matching(names: list[str], patterns: Iterable[str]) -> list[str]:
    """In the order of the patterns. A compressed file counts, and `*` stays within a folder."""
    found = (
        name
        for pattern in patterns
        for name in names
        if name.count("/") == pattern.count("/")
        and fnmatchcase((Path(name).parent / plain_name(Path(name))).as_posix(), pattern)
    )
    return list(dict.fromkeys(found))
