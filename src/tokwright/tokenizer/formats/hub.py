"""Fetching a model's tokenizer and side files from Hugging Face, through its usual cache.

"The model has no such file" and "we could not ask" are kept apart. The cache records the first
for each commit, so a model that was loaded before costs one request, and loads whole offline.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self
from urllib.parse import quote

import huggingface_hub
from huggingface_hub import constants, errors, get_session
from huggingface_hub.utils import (
    build_hf_headers,
    disable_progress_bars,
    hf_raise_for_status,
    validate_repo_id,
)

from tokwright.core.errors import NoSuchModel, TokwrightError
from tokwright.core.hashing import short_hash
from tokwright.tokenizer.formats import classes, detect, hub_gguf, side_files
from tokwright.tokenizer.formats.folder import choose
from tokwright.tokenizer.formats.hub_errors import explained, reason
from tokwright.tokenizer.formats.source import Origin

_USUAL = "tokenizer.json"
_SECONDS = 10


class Fetched(NamedTuple):
    path: Path
    """The model's folder in the cache, or the header of its GGUF file."""
    unchecked: str | None = None


@dataclass(frozen=True)
class Address:
    repository: str
    subfolder: str
    revision: str

    @classmethod
    def parse(cls, spec: str) -> Self:
        """From `OWNER/NAME`, with an optional `/SUBFOLDER` and then an optional `@REVISION`."""
        place, _, revision = spec.partition("@")
        parts = place.removesuffix("/").split("/")
        try:
            validate_repo_id(repository := "/".join(parts[:2]))
        except errors.HFValidationError:
            raise NoSuchModel("it is not a Hugging Face id") from None
        if {"", ".", ".."}.intersection(parts) or "\\" in spec or ".." in revision:
            raise NoSuchModel("it is not a Hugging Face id")
        return cls(repository, "/".join(parts[2:]), revision or "main")

    def file(self, name: str) -> str:
        return str(PurePosixPath(self.subfolder, name))

    @property
    def cache(self) -> Path:
        return Path(constants.HF_HUB_CACHE, "models--" + self.repository.replace("/", "--"))


def fetch(spec: str) -> Fetched:
    address = Address.parse(spec)
    try:
        with disable_progress_bars():
            return Fetched(_fetch(address))
    except TokwrightError:
        raise
    except Exception as error:
        if cached := _from_the_cache(address, error):
            return cached
        raise explained(error, address.repository) from error


def files_of(origin: Origin) -> list[str]:
    """The names of all files in and below the folder of a model that came from the Hub."""
    address, commit = _pinned(origin)
    with _explaining(address):
        return _list(address, commit)


def fetch_more(origin: Origin, names: Iterable[str]) -> Path:
    """Put more files of the commit that was loaded into the model's folder, and give the folder."""
    address, commit = _pinned(origin)
    with _explaining(address):
        for name in names:
            _download(address, name, commit)
    return _snapshot(address, commit)


def _pinned(origin: Origin) -> tuple[Address, str]:
    assert origin.hub_id and origin.path
    address = Address.parse(origin.hub_id)
    if not origin.path.is_relative_to(snapshots := address.cache / "snapshots"):
        raise TokwrightError("the model is only in GGUF files")
    return address, origin.path.relative_to(snapshots).parts[0]


@contextmanager
def _explaining(address: Address) -> Iterator[None]:
    try:
        yield
    except TokwrightError:
        raise
    except Exception as error:
        raise explained(error, address.repository) from error


def _fetch(address: Address) -> Path:
    if address.subfolder.endswith(".gguf"):
        return _fetch_header(address, "")
    commit = _commit_of(address)
    if commit == _cached_commit(address) and _unknown(address, commit) == []:
        return _snapshot(address, commit)
    names = _list(address, commit or address.revision)
    if not detect.holds_a_vocabulary(names) and (gguf := hub_gguf.choose(names)):
        return _fetch_header(address, gguf)
    side = [name for name in names if name.startswith(side_files.TEMPLATES + "/")]
    side += [name for name in side_files.NAMES if name in names]
    # The first download tells the cache which commit the revision is, and the rest use that.
    commit = address.revision
    for name in side:
        commit = _download(address, name, commit)
    chosen = choose(names, classes.class_of(side_files.read(_snapshot(address, commit))))
    for name in (*_companions(chosen), chosen):
        if name in names:
            commit = _download(address, name, commit)
    wanted = {_USUAL, *side_files.NAMES, *_companions(chosen)}
    _record_absent(address, commit, wanted.difference(names))
    return _snapshot(address, commit)


def _fetch_header(address: Address, name: str) -> Path:
    commit = _head(address, name, address.revision) or address.revision
    target = _headers(address) / f"{short_hash(commit.encode())}.gguf"
    if not target.is_file():
        hub_gguf.download_header(_url(address, name, commit), target)
        for older in set(target.parent.glob("*.gguf")) - {target}:
            older.unlink(missing_ok=True)
    return target


def _headers(address: Address) -> Path:
    """A header is only part of a file, so it goes where the Hub's client lets others keep files."""
    return Path(constants.HF_ASSETS_CACHE, "tokwright", short_hash(repr(address).encode()))


def _commit_of(address: Address) -> str | None:
    """The revision's commit, from one request that is never retried, if the answer has it."""
    try:
        return _head(address, _USUAL, address.revision)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        raise
    except errors.HfHubHTTPError as error:
        if error.response.status_code not in (403, 404):
            raise
        return error.response.headers.get(constants.HUGGINGFACE_HEADER_X_REPO_COMMIT)


def _url(address: Address, name: str, revision: str) -> str:
    return huggingface_hub.hf_hub_url(address.repository, address.file(name), revision=revision)


def _head(address: Address, name: str, revision: str) -> str | None:
    url = _url(address, name, revision)
    return huggingface_hub.get_hf_file_metadata(url, timeout=_SECONDS).commit_hash


def _list(address: Address, revision: str) -> list[str]:
    """The names of the files in the model's folder and below it."""
    listed = _tree(address.repository, revision)
    start = address.subfolder + "/" if address.subfolder else ""
    if names := [name.removeprefix(start) for name in listed if name.startswith(start)]:
        return names
    raise TokwrightError(f"{address.repository} has no files in {start or 'it'}")


def _tree(repository: str, revision: str) -> Iterator[str]:
    """The client's `list_repo_files` would retry a 429 or a 503 for half a minute."""
    path = f"/api/models/{repository}/tree/{quote(revision, safe='')}?recursive=true"
    url: str | None = constants.ENDPOINT + path
    while url:
        response = get_session().get(url, headers=build_hf_headers(), timeout=_SECONDS)
        hf_raise_for_status(response)
        yield from (entry["path"] for entry in response.json() if entry["type"] == "file")
        url = response.links.get("next", {}).get("url")


def _companions(chosen: str) -> tuple[str, ...]:
    """The files that may complete the vocabulary file."""
    if chosen == _USUAL:
        return ()
    return ("vocab.json",) if chosen == "source.spm" else ("merges.txt", chosen + ".config.json")


def _download(address: Address, name: str, revision: str) -> str:
    """Put a file in the cache, and give its commit."""
    if not (_snapshot(address, revision) / name).is_file():
        _head(address, name, revision)  # The download would retry a 429 or a 503 for half a minute.
    file = address.file(name)
    path = Path(huggingface_hub.hf_hub_download(address.repository, file, revision=revision))
    return path.parents[file.count("/")].name


def _snapshot(address: Address, commit: str) -> Path:
    return address.cache / "snapshots" / commit / address.subfolder


def _cached_commit(address: Address) -> str:
    reference = address.cache / "refs" / address.revision
    return reference.read_text().strip() if reference.is_file() else address.revision


def _absence(address: Address, commit: str, name: str) -> Path:
    """The cache's own way to say that a commit has no such file."""
    return address.cache / ".no_exist" / commit / address.file(name)


def _record_absent(address: Address, commit: str, names: set[str]) -> None:
    with suppress(OSError):  # The cache may be read-only.
        for name in names:
            _absence(address, commit, name).parent.mkdir(parents=True, exist_ok=True)
            _absence(address, commit, name).touch()


def _unknown(address: Address, commit: str) -> list[str] | None:
    """The files that the cache neither has nor knows to be absent. None if it has no vocabulary."""
    folder = _snapshot(address, commit)
    try:
        names = [path.name for path in folder.iterdir()]
        chosen = detect.choose(names)
    except (OSError, TokwrightError):
        return None
    wanted = (_USUAL, *side_files.NAMES, *_companions(chosen))
    return [x for x in wanted if x not in names and not _absence(address, commit, x).exists()]


def _from_the_cache(address: Address, error: Exception) -> Fetched | None:
    commit = _cached_commit(address)
    if (unknown := _unknown(address, commit)) is None:
        return next(map(Fetched, _headers(address).glob("*.gguf")), None)
    unchecked = f"{reason(error)}, so we could not check for {', '.join(unknown)}"
    return Fetched(_snapshot(address, commit), unchecked if unknown else None)
