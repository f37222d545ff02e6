"""Reading users' files within limits, and writing outputs atomically."""

import codecs
import os
import secrets
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

from xopen import xopen

from tokwright.core.errors import TokwrightError, blame

COMPRESSED = (".gz", ".xz", ".zst", ".bz2")
MAX_FILE_BYTES = 256 << 20


def split_label(spec: str) -> tuple[str | None, str]:
    """`LABEL=REST` as its two parts. A path that exists is never split."""
    label, equals, rest = spec.partition("=")
    if not (equals and label) or os.path.exists(spec) or set(label) & set("/\\*"):
        return None, spec
    return label, rest


def plain_name(path: Path) -> Path:
    """The file's name without its compression suffix."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED else path.name)


def read_bytes(path: Path) -> bytes:
    """A whole file, decompressed, less a UTF-8 BOM. Call it under `blame(path)`."""
    with path.open("rb") as raw, xopen(raw, "rb", threads=0) as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise TokwrightError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return data.removeprefix(codecs.BOM_UTF8)


def split_lines(text: str) -> list[str]:
    """Split at LF or CRLF only: `str.splitlines` also cuts at characters that are content."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs that would replace an input."""
    for output, read in product(outputs, filter(None, inputs)):
        both_exist = os.path.exists(output) and os.path.exists(read)
        if output.samefile(read) if both_exist else output.resolve() == read.resolve():
            raise TokwrightError(f"{output} is part of the input: choose another -o")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full before any replaces an older one."""
    drafts = {path: path.with_name(f".{path.name}.{secrets.token_hex(4)}") for path in contents}
    try:
        for path, draft in drafts.items():
            with blame(path):
                if path.is_dir():
                    raise TokwrightError("it is a folder")
                path.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("xb") as file:
                    file.write(contents[path])
                    file.flush()
                    os.fsync(file.fileno())
        for path, draft in drafts.items():
            with blame(path):
                draft.replace(path)
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
