"""From what `--corpus` names to the files, or the Python object, of each group."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import split_label
from tokwright.corpus.folders import corpus_files, in_natural_order
from tokwright.corpus.kinds import PACKED, STDIN, File, with_kind
from tokwright.corpus.naming import group_names
from tokwright.corpus.readers.objects import is_arrow_column, is_table

UNLABELLED = "texts"
_MAY_BE_A_PATH = re.compile(r"[\w.~-]+|.*([/\\*=].*|\.\w{1,9})")
_A_FEW_WORDS = re.compile(r"[\w~&()+.-]+( [\w&()+.-]+){1,4}(?<!\.)")
_ITEMS_LOOKED_AT = 100


class _NotFound(TokwrightError):
    pass


@dataclass
class Sources:
    files: dict[str, list[File]] = field(default_factory=dict)
    objects: dict[str, Any] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    """The keys of both, in the order given."""
    given_labels: set[str] = field(default_factory=set)
    """Those that the user chose."""
    skipped: list[Path] = field(default_factory=list)


def find_sources(corpus: Any) -> Sources:
    """`corpus` is one spec, several, texts, a table, or `{label: any of those}`."""
    if isinstance(corpus, Mapping):
        return _labelled(corpus)
    if isinstance(corpus, str | os.PathLike):
        return _of_specs([corpus])
    if is_table(corpus) or is_arrow_column(corpus):
        return _labelled({UNLABELLED: corpus})
    if isinstance(corpus, bytes) or not isinstance(corpus, Iterable):
        raise TokwrightError("a corpus is a path, several paths, texts, or {label: texts}")
    items = iter(corpus)
    start = list(islice(items, _ITEMS_LOOKED_AT))
    # The command line gives a tuple, and never means texts by it.
    if isinstance(corpus, tuple) or any(isinstance(item, os.PathLike) for item in start):
        return _of_specs(chain(start, items))
    if not _are_paths(start):
        texts = chain(start, items) if isinstance(corpus, Iterator) else corpus
        return _labelled({UNLABELLED: texts})
    try:
        return _of_specs(chain(start, items))
    except _NotFound as error:
        raise TokwrightError(error.fault, "if these are texts, pass {label: texts}") from None


def _are_paths(items: list[Any]) -> bool:
    """A mistyped path must not be measured as a text, so any doubt goes to paths."""
    if not all(isinstance(item, str) for item in items):
        return False
    alike = sum(_may_be_a_path(item, is_alone=len(items) == 1) for item in items)
    return alike == len(items) or (2 * alike >= len(items) and any(map(os.path.exists, items)))


def _may_be_a_path(item: str, is_alone: bool) -> bool:
    """A few words with no sentence's marks may name a folder, as `My Data` does."""
    if _MAY_BE_A_PATH.fullmatch(item) or os.path.exists(item):
        return True
    has_capitals = any(word[:1].isupper() for word in item.split(" ", 4)[1:])
    return (is_alone or has_capitals) and bool(_A_FEW_WORDS.fullmatch(item))


def _labelled(corpus: Mapping[Any, Any]) -> Sources:
    sources = Sources()
    for key, content in corpus.items():
        label = str(key)
        paths = [content] if isinstance(content, str | os.PathLike) else []
        if isinstance(content, list | tuple) and content and isinstance(content[0], os.PathLike):
            paths = list(content)
        if paths:
            found = (_expand(os.fspath(path), sources.skipped) for path in paths)
            sources.files[label] = list(chain.from_iterable(found))
        else:
            sources.objects[label] = content
    sources.labels = list(dict.fromkeys(map(str, corpus)))
    sources.given_labels = set(sources.labels)
    return sources


def _of_specs(specs: Iterable[Any]) -> Sources:
    sources = Sources()
    files: dict[tuple[str | None, Path], File] = {}
    for spec in specs:
        if not isinstance(spec, str | os.PathLike):
            raise TokwrightError("a corpus is a path, several paths, texts, or {label: texts}")
        label, place = split_label(os.fspath(spec))
        for file in _expand(place, sources.skipped):
            files.setdefault((label, file.path), file)
    names = group_names([file for (label, _), file in files.items() if label is None])
    sources.given_labels = {label for label, _ in files if label}
    if clashes := sources.given_labels & set(names.values()):
        raise TokwrightError(
            f"{clashes.pop()} is both a label and a file's name: label that file too"
        )
    groups: dict[str, list[File]] = defaultdict(list)
    for (label, _), file in files.items():
        groups[label or names[file]].append(file)
    sources.files, sources.labels = dict(groups), list(groups)
    read = {path for _, path in files}
    sources.skipped = [path for path in sources.skipped if path not in read]
    return sources


def _expand(place: str, skipped: list[Path]) -> list[File]:
    if place == "-":
        return [File(STDIN)]
    with blame(place[:200] or "''"):
        path = Path(place).expanduser()
        if place and os.path.exists(path):
            matches = [path]
        else:
            matches = list(map(Path, glob.glob(str(path), recursive=True))) if place else []  # noqa: PTH207
        if not matches:
            raise _NotFound("no file matches" if "*" in place else "no such file or folder")
        files: dict[Path, File] = {}
        passed: list[Path] = []
        for match in sorted(matches, key=in_natural_order):
            for file in corpus_files(match, passed) if match.is_dir() else [with_kind(File(match))]:
                files.setdefault(file.path, file)
        skipped += sorted(set(passed) - set(files), key=in_natural_order)
        if not files:
            only = f", only {', '.join(path.name for path in passed[:5])}" if passed else ""
            advice = "name a file to read it anyway" if passed else None
            if any(File(path).suffix in PACKED for path in passed):
                advice = "unpack or export the data first"
            raise TokwrightError(f"it holds no text, data or source file{only}", advice)
    return list(files.values())
