"""Safetensors files, a tensor at a time.

The `safetensors` library checks each file. Its writer needs a whole file's tensors in memory, so
we write the format ourselves: the header's length, the header, and the tensors end to end.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import msgspec
import numpy as np
from safetensors import safe_open

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.ragged import Array

FLOATS = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
INTEGERS = {"I64": np.int64, "I32": np.int32}
BLOCK_BYTES = 8 << 20
_METADATA = "__metadata__"
_LENGTH_BYTES = 8
_LFS_POINTER = b"version https://git-lfs"

Block = bytes | memoryview


@dataclass(frozen=True)
class Tensor:
    """Where a tensor is stored. Its values are read only on demand."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    path: Path
    start: int
    size: int
    """In bytes."""

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    def read(self) -> Array:
        with blame(self.path):
            dtype = (FLOATS | INTEGERS)[self.dtype]
            data = np.fromfile(self.path, np.uint8, self.size, offset=self.start)
            return data.view(dtype).reshape(self.shape)

    def blocks(self) -> Iterator[Block]:
        """Its bytes as they are stored, whatever its type."""
        with self.path.open("rb") as file:
            file.seek(self.start)
            for done in range(0, self.size, BLOCK_BYTES):
                wanted = min(BLOCK_BYTES, self.size - done)
                if len(block := file.read(wanted)) != wanted:
                    raise TokwrightError(f"{self.path} changed while it was read")
                yield block


@dataclass(frozen=True)
class TensorFile:
    tensors: tuple[Tensor, ...]
    """In the order of their bytes."""
    metadata: Mapping[str, str] | None


class Outgoing(NamedTuple):
    """A tensor to write. Its blocks are made as they are asked for."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    size: int
    blocks: Callable[[], Iterable[Block]]


def read_header(path: Path) -> TensorFile:
    with blame(path), path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise TokwrightError("it is a Git LFS pointer, not the weights", "run `git lfs pull`")
        with blame("it is not a whole safetensors file"), safe_open(path, "numpy"):
            file.seek(0)
            length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
            header = msgspec.json.decode(file.read(length))
    metadata, tensors = header.pop(_METADATA, None), []
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        first, stop = entry["data_offsets"]
        start = _LENGTH_BYTES + length + first
        tensors.append(
            Tensor(name, entry["dtype"], tuple(entry["shape"]), path, start, stop - first)
        )
    return TensorFile(tuple(tensors), metadata)


def file_blocks(tensors: list[Outgoing], metadata: Mapping[str, str] | None) -> Iterator[Block]:
    """The bytes of a safetensors file that holds these tensors."""
    header: dict[str, object] = {} if metadata is None else {_METADATA: metadata}
    end = 0
    for name, dtype, shape, size, _ in tensors:
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]}
        end += size
    encoded = msgspec.json.encode(header)
    # Spaces keep the data aligned for readers that map it into memory.
    encoded += b" " * (-len(encoded) % 8)
    yield len(encoded).to_bytes(_LENGTH_BYTES, "little") + encoded
    for tensor in tensors:
        yield from tensor.blocks()
