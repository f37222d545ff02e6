"""Tokenizers that the page adds. It can name a model or send files, but never name a path.

Each is first tried in a process of its own, since a bad file can crash or hang a native library.
"""

import json
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import regex

from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import MAX_FILE_BYTES
from tokwright.playground.refusals import NotAName
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.loading import load_named, load_path

MAX_UPLOAD_BYTES = MAX_FILE_BYTES
MAX_UPLOAD_FILES = 64
MAX_LOAD_SECONDS = 120

_PART = r"\w[\w-]*(?:\.[\w-]+)*"
_MODEL_ID = regex.compile(rf"{_PART}(/{_PART})?(@{_PART}(/{_PART})*)?", regex.ASCII)


def by_name(name: str, pattern: str | None) -> Tokenizer:
    name = name.strip().removeprefix("https://huggingface.co/")
    with blame(name[:100] or "''"):
        if len(name) > 200 or not _MODEL_ID.fullmatch(name):
            raise NotAName("it is not a Hugging Face id or a tiktoken name")
        return _load_after_trial(name, None, pattern)


def from_upload(folder: Path, file: str | None, name: str, pattern: str | None) -> Tokenizer:
    """Load one of the files in the folder, or with None the folder itself."""
    with blame(name):
        return _load_after_trial(name, str(folder / _safe_path(file) if file else folder), pattern)


async def save(body: AsyncIterator[bytes], files: list[tuple[str, int]], folder: Path) -> None:
    """Cut the body into files of the stated names and sizes."""
    paths = [_safe_path(name) for name, _ in files]
    if len({str(path).lower() for path in paths}) < len(paths):
        raise TokwrightError("two of the files have the same name")
    pending: bytes | None = b""
    for path, (_, size) in zip(paths, files, strict=True):
        (folder / path).parent.mkdir(exist_ok=True)
        with (folder / path).open("xb") as file:
            while size:
                if (pending := pending or await anext(body, None)) is None:
                    raise TokwrightError(f"{path}: the upload was cut short")
                written = file.write(pending[:size])
                pending, size = pending[written:], size - written


def _safe_path(path: str) -> Path:
    """A file in the upload's folder, or in a folder directly inside it."""
    parts = [part for part in regex.split(r"[/\\]", path) if part.strip(".")]
    return Path(*map(_safe_name, parts[-2:] or [""]))


def _safe_name(name: str) -> str:
    safe = regex.sub(r"[^\w.+-]", "_", name)[-60:].strip(".") or "upload"
    is_device = regex.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", safe)  # on Windows
    return "_" + safe if is_device else safe


def _load(name: str, path: str | None, pattern: str | None) -> Tokenizer:
    try:
        if path is None:
            return load_named(name, name, pattern)
        return load_path(Path(path), name, pattern)
    except Exception:
        regex.compile(pattern or "")  # A faulty pattern is the likelier cause.
        raise


def _load_after_trial(name: str, path: str | None, pattern: str | None) -> Tokenizer:
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps([name, path, pattern]).encode(),
            capture_output=True,
            timeout=MAX_LOAD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise TokwrightError(f"it did not load within the limit of {MAX_LOAD_SECONDS} s") from None
    if trial.returncode:
        raise TokwrightError("it crashed the library that runs it, so it was not added")
    return _load(name, path, pattern)


if __name__ == "__main__":
    # An ordinary failure is harmless, and the server will meet and report it itself.
    with suppress(TokwrightError), blame("trial"):
        _load(*json.load(sys.stdin)).encode("A first try: 12 words, or\nfewer.")
