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
from tokwright.core.files import MAX_FILE_BYTES, plain_name
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.formats import detect
from tokwright.tokenizer.formats.vocab_files import CONFIGS
from tokwright.tokenizer.loading import load_named, load_path

MAX_UPLOAD_BYTES = MAX_FILE_BYTES
MAX_UPLOAD_FILES = 16
MAX_LOAD_SECONDS = 120

_PART = r"\w[\w-]*(?:\.[\w-]+)*"
_MODEL_ID = regex.compile(rf"{_PART}(/{_PART})?(@{_PART}(/{_PART})*)?", regex.ASCII)
_COMPANIONS = (*CONFIGS, "merges.txt", "vocab.bpe")


def by_name(name: str, pattern: str | None) -> Tokenizer:
    name = name.strip().removeprefix("https://huggingface.co/")
    with blame(name[:100] or "''"):
        if len(name) > 200 or not _MODEL_ID.fullmatch(name):
            raise TokwrightError(
                "not a Hugging Face id or a tiktoken name; to add a file, drop it on the page"
            )
        return _load_after_trial(name, None, pattern)


def from_file(path: Path, pattern: str | None) -> Tokenizer:
    with blame(path.name):
        return _load_after_trial(path.name, str(path), pattern)


async def save(body: AsyncIterator[bytes], files: list[tuple[str, int]], folder: Path) -> None:
    """Cut the body into files of the stated names and sizes."""
    names = [_safe_name(name) for name, _ in files]
    if len({name.lower() for name in names}) < len(names):
        raise TokwrightError("two of the files have the same name: add them one at a time")
    pending: bytes | None = b""
    for name, (_, size) in zip(names, files, strict=True):
        with (folder / name).open("xb") as file:
            while size:
                if (pending := pending or await anext(body, None)) is None:
                    raise TokwrightError(f"{name}: the upload was cut short")
                written = file.write(pending[:size])
                pending, size = pending[written:], size - written


def tokenizer_files(folder: Path) -> list[Path]:
    """Each file is a tokenizer, unless merges or configs show that they all belong to one."""
    paths = sorted(folder.iterdir())
    own = [path for path in paths if not plain_name(path).name.endswith(_COMPANIONS)]
    if not own:
        return paths[:1]  # loading it says what is missing
    if len(own) in (1, len(paths)):
        return own
    with blame("the upload"):
        return [folder / detect.choose(path.name for path in own)]


def _safe_name(name: str) -> str:
    last = regex.split(r"[/\\]", name)[-1]
    safe = regex.sub(r"[^\w.+-]", "_", last)[-60:].strip(".") or "upload"
    is_device = regex.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", safe)  # on Windows
    return "_" + safe if is_device else safe


def _load(name: str, path: str | None, pattern: str | None) -> Tokenizer:
    if path is None:
        return load_named(name, name, pattern)
    return load_path(Path(path), name, pattern)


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
