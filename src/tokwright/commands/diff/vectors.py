"""The inputs with the first side's ids, as JSON lines, for a test suite in any language."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec

from tokwright.commands.diff.pair import Pair, encode_chunks
from tokwright.commands.options import StrPath
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import COMPRESSED
from tokwright.tokenizer.engines.chunks import Chunks

_BATCH = 1024


@dataclass(frozen=True)
class Vectors:
    path: Path
    file: IO[bytes]

    def write(self, pair: Pair, group: str, texts: Iterable[str]) -> None:
        """A line is also a request for a program. Like those, it is ASCII."""
        ending = f', "group": {json.dumps(group)}}}\n'.encode()
        remaining = iter(texts)
        while batch := list(islice(remaining, _BATCH)):
            rows = encode_chunks(pair.a, Chunks.of(batch), pair.specials).to_lists()
            with blame(self.path):
                self.file.writelines(
                    f'{{"text": {json.dumps(text)}, "specials": "{pair.specials}", "ids": '.encode()
                    + msgspec.json.encode(ids)
                    + ending
                    for text, ids in zip(batch, rows, strict=True)
                )


@contextmanager
def saving_vectors(output: StrPath, inputs: list[Path]) -> Iterator[Vectors]:
    """The file appears only if the block ends without an error."""
    path = Path(output).expanduser()
    if path.exists() and any(os.path.exists(read) and path.samefile(read) for read in inputs):
        raise TokwrightError(f"{path} is part of the input", "choose another --save-vectors")
    if path.suffix.lower() in COMPRESSED:
        raise TokwrightError(f"{path}: the vectors are not compressed, so drop {path.suffix}")
    if path.exists() and not path.is_file():
        raise TokwrightError(f"{path} is not a file", "give --save-vectors a file's name")
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with blame(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = draft.open("xb")
    try:
        with file:
            yield Vectors(path, file)
            with blame(path):
                file.flush()
                os.fsync(file.fileno())
        with blame(path):
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
