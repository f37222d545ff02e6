"""The files of the model that a tokenizer belongs to, in its folder or on Hugging Face."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec

from tokwright.build.weights.tensors import TensorFile, read_header
from tokwright.core.data import Json
from tokwright.core.errors import HubUnavailable, TokwrightError, blame
from tokwright.core.files import plain_name, read_bytes
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats.detect import FILE_NAMES
from tokwright.tokenizer.formats.source import Origin

SINGLE, INDEX, CONFIG = "model.safetensors", "model.safetensors.index.json", "config.json"
PICKLED = ("*model*.bin", "*.pt", "*.pth", "*.ckpt")


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


@dataclass(frozen=True)
class Source:
    folder: Path
    """For a Hugging Face model, its snapshot in the cache."""
    names: frozenset[str]
    """The files that it has, down to one subfolder, with `/` in their names."""
    origin: Origin

    def fetch(self, name: str) -> Path:
        path = self.folder / name
        if name not in self.names:
            raise TokwrightError(f"{name} is missing")
        if self.origin.hub_id and not path.exists():
            from tokwright.tokenizer.formats import hub

            with blame(name):
                hub.fetch_more(self.origin, [name])
        return path

    def read_json(self, name: str, kind: type = dict) -> Any:
        path = self.fetch(name)
        with blame(name):
            # Not msgspec's parser: Python wrote these files, and some hold its `Infinity`.
            return msgspec.convert(json.loads(read_bytes(path)), kind)

    def config(self) -> Json:
        return self.read_json(CONFIG) if CONFIG in self.names else {}

    def matching(self, *patterns: str, inside: str = "") -> list[str]:
        """The files directly inside that subfolder whose own name fits one of the patterns."""
        places = ((name, *name.rpartition("/")[::2]) for name in sorted(self.names))
        return [
            name
            for name, parent, own in places
            if parent == inside and any(fnmatch(own, pattern) for pattern in patterns)
        ]


def source_of(tokenizer: Tokenizer) -> Source:
    origin, path = tokenizer.origin, tokenizer.path
    # The files beside a tokenizer of an unusual name are not its own, unless the folder was named.
    is_named = path is not None and plain_name(path).name in FILE_NAMES
    belongs = origin.hub_id or tokenizer.config.files or is_named
    if path is None or origin.format == "gguf" or not belongs:
        raise TokwrightError(
            "this tokenizer is not part of a model's folder, so it has no weights",
            "name the folder or the Hugging Face id of a model in safetensors",
        )
    folder = path.parent
    paths = (*folder.glob("*"), *folder.glob("[!.]*/*"))
    names = [found.relative_to(folder).as_posix() for found in paths if found.is_file()]
    if origin.hub_id:
        from tokwright.tokenizer.formats import hub

        try:
            names = list(filter(_is_inside, hub.files_of(origin)))
        except HubUnavailable:
            if not {SINGLE, INDEX}.intersection(names):
                raise
    return Source(folder, frozenset(names), origin)


def read_weights(
    source: Source, wanted: Callable[[str], bool] = lambda name: True
) -> dict[str, TensorFile]:
    """The headers of the files that `transformers` would load and that hold a wanted tensor."""
    if SINGLE in source.names:
        return {SINGLE: read_header(source.fetch(SINGLE))}
    if INDEX not in source.names:
        refuse_pickled(source.matching(*PICKLED))
        raise TokwrightError(f"it has no weights: there is no {SINGLE} or {INDEX}")
    homes = source.read_json(INDEX, _Index).weight_map
    with blame(INDEX):
        shards = sorted({shard for name, shard in homes.items() if wanted(name)})
        files = {shard: read_header(source.fetch(shard)) for shard in shards}
        for shard, file in files.items():
            listed = {name for name, home in homes.items() if home == shard}
            if absent := listed.difference(tensor.name for tensor in file.tensors):
                raise TokwrightError(f"{shard} does not hold {min(absent)}")
    return files


def refuse_pickled(names: list[str]) -> None:
    if names:
        raise TokwrightError(
            f"its weights are pickled ({names[0]}), and reading a pickle can run code",
            "if you trust the model, load it and save it again, which writes safetensors",
        )


def _is_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # It splits at both kinds of slash.
    return not path.anchor and ".." not in path.parts
