"""The header of a GGUF file on the Hub. The weights after it are never downloaded."""

import io
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import regex
from huggingface_hub import get_session
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from tokwright.core.errors import TokwrightError
from tokwright.core.files import write_files
from tokwright.tokenizer.formats import gguf_header

_NOT_A_FIRST_PART = regex.compile(r"(?i)mmproj|imatrix|-(?!00001)\d{5}-of-\d{5}")
_PRECISION = regex.compile(
    r"(?i)[-._](ud-)?([it]?q\d\w*|b?fp?(16|32)|mxfp4\w*)(?=[-.])|-\d{5}-of-\d{5}"
)
_SECONDS = 30


def choose(names: list[str]) -> str | None:
    """One of a model's GGUF files. At every precision it has the same tokenizer."""
    files = [x for x in names if x.endswith(".gguf") and not _NOT_A_FIRST_PART.search(x)]
    files.sort(key=lambda name: (name.count("/"), name))
    models = {_PRECISION.sub("", PurePosixPath(name).name).lower(): name for name in files}
    if len(models) > 1:
        listed = ", ".join(list(models.values())[:4])
        raise TokwrightError(f"it holds several models ({listed})", "add /NAME.gguf to its id")
    return next(iter(files), None)


def download_header(url: str, target: Path) -> None:
    """Read the file from its start until its metadata ends, and keep what was read."""
    with get_session().stream(
        "GET", url, headers=build_hf_headers(), timeout=_SECONDS, follow_redirects=True
    ) as response:
        hf_raise_for_status(response)
        recorder = _Recorder(response.iter_bytes())
        stream = io.BufferedReader(recorder)
        if stream.read(4) != b"GGUF":
            raise TokwrightError("it is not a GGUF file")
        gguf_header.parse(stream)
    write_files({target: bytes(recorder.data)})


class _Recorder(io.RawIOBase):
    """Blocks of bytes as a file, which keeps all that it was asked for."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.data, self._blocks, self._at = bytearray(), blocks, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if self._at == len(self.data):
            self.data += next(self._blocks, b"")
        block = self.data[self._at : self._at + len(buffer)]
        buffer[: len(block)] = block
        self._at += len(block)
        return len(block)
