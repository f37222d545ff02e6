"""The output folder: what a command may replace there, and the record of what it wrote."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath

import msgspec

from tokwright.build.swap import swap, workspace
from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import read_bytes
from tokwright.core.hashing import file_sha256

RECORD = ".tokwright.json"
_TOKENIZER = "tokenizer.json"
# Left beside a new tokenizer.json, these would be loaded with it or in its place.
_TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "additional_chat_templates/*.jinja",
    "changes.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tekken.json",
    "tokenizer.pkl",
)
_WEIGHTS = (
    *("*.safetensors", "*model*.bin", "*.pt", "*.pth", "*.ckpt"),
    *("*.h5", "*.keras", "*.msgpack", "*.onnx", "*.gguf", "weights*.npz"),
    *("*.tflite", "*.ot"),
    # An export in a folder of its own is still run with the tokenizer above it.
    *("onnx/*.onnx", "openvino/*.bin"),
)
# `transformers` prefers these to any other weights, so old ones cannot stay beside new weights.
_FIRST_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
_MODEL_CONFIGS = ("config.json", "generation_config.json")
_NAMES_SHOWN = 6

Content = bytes | Json | Callable[[Path], object]
"""A file's bytes, a JSON object, or a function that writes a large file to the path it is given."""


class _Record(msgspec.Struct):
    writes: list[dict[str, str]]
    """For each set of files that was written together, their SHA-256 by name."""


class OutputFolder:
    """A folder to write, in which only our own unchanged files are replaced without `force`.

    `inputs` are never replaced or removed. `converts` is a tokenizer's file of which the new files
    are only another form. In its own folder they fit the model, and its other files stay.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        inputs: Iterable[Path | None] = (),
        *,
        force: bool = False,
        converts: Path | None = None,
    ) -> None:
        if not os.fspath(path):
            raise TokwrightError("-o needs a path")
        self.path = Path(path).expanduser()
        self._inputs = [x for x in (*inputs, converts) if x is not None]
        self._force, self._converts = force, converts
        self._hashes: dict[tuple[int, ...], str] = {}

    def check(self, names: Collection[str]) -> None:
        """Before any work, refuse what `write` would refuse for files of these names."""
        with blame(self.path):
            self._plan(names)

    def write(self, files: Mapping[str, Content]) -> list[Path]:
        """Write all the files or none, and return their paths. A name may hold a `/`."""
        with blame(self.path):
            self._plan(files)
            folder = self.path.resolve()
            with workspace(folder) as work:
                written = {name: _store(work / "new" / name, x) for name, x in files.items()}
                # The folder may have changed while large files were written.
                removed = self._plan(files)
                gone = {*files, *removed}
                earlier = [{k: x[k] for k in x if k not in gone} for x in self._recorded()]
                _store(work / "new" / RECORD, {"writes": [*filter(None, earlier), written]})
                swap(folder, work, removed)
            for emptied in {(folder / name).parent for name in removed} - {folder}:
                with suppress(OSError):  # It stays if anything is left in it.
                    emptied.rmdir()
        return [self.path / name for name in files]

    def _plan(self, names: Collection[str]) -> list[str]:
        """The files that must go with those that `names` replace, or a refusal."""
        self._check_paths(names)
        replaced = [name for name in names if os.path.lexists(self.path / name)]
        stale, model = self._left_over(names)
        touched = [name for name in (*replaced, *stale) if (self.path / name).exists()]
        read = {_identity(path) for path in self._inputs if path.exists()}
        if inputs := [name for name in touched if _identity(self.path / name) in read]:
            fault = f"it holds the input ({_listed(inputs)}), which is never overwritten"
            raise TokwrightError(fault, "change -o")
        if self._force:
            return stale

        recorded = {name for write in self._recorded() for name in write}
        theirs = [name for name in touched if not self._is_ours(name)]
        faults = []
        if unknown := [name for name in theirs if name not in recorded]:
            faults.append(f"it holds {_listed(unknown)}, which tokwright has no record of writing")
        if changed := [name for name in theirs if name in recorded]:
            faults.append(f"{_listed(changed)} changed after tokwright wrote the folder")
        if model:
            faults.append(f"it holds a model ({_listed(model)}) that may not fit a new tokenizer")
        if faults:
            raise TokwrightError("; ".join(faults), "change -o, or add --force")
        return stale

    def _check_paths(self, names: Collection[str]) -> None:
        for name in (*names, RECORD):
            if not _is_inside(name):
                raise TokwrightError(f"{name!r} would lie outside it")
            if (self.path / name).is_dir():
                raise TokwrightError(f"{name} is a folder", "move it, or change -o")
            above = (self.path.resolve() / name).parents
            nearest = next(path for path in above if os.path.lexists(path))
            if not nearest.is_dir():
                raise TokwrightError(f"{nearest.name} is not a directory", "change -o")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise TokwrightError("permission denied", "change -o")

    def _left_over(self, names: Collection[str]) -> tuple[list[str], list[str]]:
        """Besides `names`: the old tokenizer's files, which go, and a model's, which would stay."""
        if self._converts and self._converts.parent.resolve() == self.path.resolve():
            return [], []
        stale: set[str] = set()
        weights = self._found(_WEIGHTS)
        # A GGUF file of ours holds a vocabulary alone.
        weights -= {name for name in weights if name.endswith(".gguf") and self._is_ours(name)}
        brings_weights = any(fnmatch(name, "*.safetensors") for name in names)
        if _TOKENIZER in names:
            stale |= self._found(_TOKENIZER_FILES)
        elif not any((self.path / name).exists() for name in names):
            return [], []
        if brings_weights:
            stale |= self._found(_FIRST_WEIGHTS)
        if brings_weights or not weights:
            superseded = [write for write in self._recorded() if not write.keys().isdisjoint(names)]
            stale |= {name for write in superseded for name in write if self._is_ours(name)}
        model = (weights | self._found(_MODEL_CONFIGS)).difference(stale, names)
        return sorted(stale.difference(names)), sorted(model)

    def _found(self, patterns: Iterable[str]) -> set[str]:
        paths = (path for pattern in patterns for path in self.path.glob(pattern))
        return {path.relative_to(self.path).as_posix() for path in paths if path.is_file()}

    def _recorded(self) -> list[dict[str, str]]:
        """A record that is missing or damaged vouches for nothing."""
        try:
            with blame(RECORD):
                writes = msgspec.json.decode(read_bytes(self.path / RECORD), type=_Record).writes
        except TokwrightError:
            return []
        return [write for write in writes if all(map(_is_inside, write))]

    def _is_ours(self, name: str) -> bool:
        """Whether we wrote this file and it is still as we left it."""
        path = self.path / name
        recorded = [write[name] for write in self._recorded() if name in write]
        if not (recorded and path.is_file()):
            return False
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if version not in self._hashes:
            self._hashes[version] = file_sha256(path)
        return self._hashes[version] in recorded


def _store(path: Path, content: Content) -> str:
    """Write one file through to the disk, and return its hash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if callable(content):
        content(path)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        text = json.dumps(content, ensure_ascii=False, indent=2)
        path.write_bytes(text.encode(errors="backslashreplace") + b"\n")
    with path.open("r+b") as file:
        os.fsync(file.fileno())
    return file_sha256(path)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # It splits at both kinds of slash.
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
