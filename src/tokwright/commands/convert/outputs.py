"""Where `convert` writes, and what it may replace there."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tokwright.build.carried import TOKENIZER
from tokwright.build.change import CHANGES
from tokwright.build.output import OutputFolder
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import COMPRESSED, refuse_overwriting, write_files
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import detect, gguf_header, side_files

FILE_NAMES = {"hf": TOKENIZER, "tiktoken": "tokenizer.tiktoken", "gguf": "tokenizer.gguf"}
_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".onnx")


@dataclass(frozen=True)
class Output:
    path: Path
    """The main file."""
    folder: OutputFolder | None
    """Set if the user named a folder, and not the file."""

    @classmethod
    def of(
        cls, output: str, to: str, source: Tokenizer, inputs: Iterable[Path], force: bool
    ) -> Self:
        """Refuses, before any work, to replace an input or a model's weights."""
        if not output:
            raise TokwrightError("-o needs a path")
        path, read = Path(output).expanduser(), [*inputs, *_vocabulary_files(source)]
        if output.endswith(("/", os.sep)) or path.is_dir():
            folder = OutputFolder(path, read, force=force, converts=source.path)
            folder.check([FILE_NAMES[to]])
            return cls(path / FILE_NAMES[to], folder)
        if path.suffix.lower() in COMPRESSED:
            raise TokwrightError(f"{output}: the output is not compressed, so drop {path.suffix}")
        refuse_overwriting([path, detect.config_path(path)] if to == "tiktoken" else [path], read)
        if not force and (what := _what_would_be_lost(path)):
            raise TokwrightError(f"{path} {what}", "change -o, or add --force")
        return cls(path, None)

    def is_folder_of(self, source: Tokenizer) -> bool:
        return bool(source.path and source.path.parent.resolve() == self.path.parent.resolve())

    def write(self, files: dict[str, bytes]) -> None:
        if self.folder:
            self.folder.write(files)
        else:
            write_files({self.path.with_name(name): content for name, content in files.items()})


def _what_would_be_lost(path: Path) -> str | None:
    if path.name == TOKENIZER and os.path.exists(path.with_name(CHANGES)):
        return f"is a result of equalize or trim, which {CHANGES} describes"
    if not path.is_file():
        return None
    with blame(path):
        if path.suffix in _WEIGHTS or gguf_header.holds_weights(path):
            return "holds a model's weights"
    return None


def _vocabulary_files(source: Tokenizer) -> Iterator[Path]:
    """The files that hold the rest of the source's vocabulary."""
    if source.path is None:
        return
    if source.format == "tiktoken ranks":
        yield detect.config_path(source.path)
    if source.format in ("vocab.json", "vocab.txt"):
        for name in (TOKENIZER, "*merges.txt", "vocab.bpe", *side_files.NAMES):
            yield from source.path.parent.glob(name)
