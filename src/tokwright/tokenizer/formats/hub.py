"""Fetching a model's tokenizer and side files from Hugging Face, through its usual cache.

"The model has no such file" and "we could not ask" are kept apart. The cache records the first
for each commit, so a model that was loaded before costs one request, and loads whole offline.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Self

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import disable_progress_bars, validate_repo_id

from tokwright.core.errors import GatedModel, HubUnavailable, NoSuchModel, TokwrightError
from tokwright.tokenizer.formats import classes, side_files
from tokwright.tokenizer.formats.folder import choose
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
    commit = _commit_of(address)
    if commit and commit == _cached_commit(address):
        folder = _snapshot(address, commit)
        if (folder / _USUAL).is_file() and not _unknown(address, commit, side_files.NAMES):
            return folder
    names = _list(address, commit or address.revision)
    side = [name for name in names if name.startswith(side_files.TEMPLATES + "/")]
    side += [name for name in side_files.NAMES if name in names]
    if first := next(iter(side), None):
        commit = _download(address, first, address.revision)
    for name in side[1:]:
        _download(address, name, commit or address.revision)
    found = side_files.read(_snapshot(address, commit)) if commit else side_files.SideFiles({})
    chosen = choose([name for name in names if not name.endswith(".gguf")], classes.class_of(found))
    for name in (*_companions(chosen), chosen):
        if name in names:
            commit = _download(address, name, commit if side and commit else address.revision)
    assert commit is not None
    _record_absent(address, commit, {_USUAL, *side_files.NAMES}.difference(names))
    return _snapshot(address, commit)


def _commit_of(address: Address) -> str | None:
    """The revision's commit, from one request that is never retried. None if the model has no
    tokenizer.json, or if the answer leaves that open."""
    try:
        return _head(address, _USUAL, address.revision)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        raise
    except errors.HfHubHTTPError as error:
        if error.response.status_code not in (403, 404):
            raise
        return None


def _head(address: Address, name: str, revision: str) -> str | None:
    url = huggingface_hub.hf_hub_url(address.repository, address.file(name), revision=revision)
    return huggingface_hub.get_hf_file_metadata(url, timeout=_SECONDS).commit_hash


def _list(address: Address, revision: str) -> list[str]:
    """The names of the files in the model's folder and below it."""
    listed = huggingface_hub.list_repo_files(address.repository, revision=revision)
    start = address.subfolder + "/" if address.subfolder else ""
    if names := [name.removeprefix(start) for name in listed if name.startswith(start)]:
        return names
    raise TokwrightError(f"{address.repository} has no files in {start or 'it'}")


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


def _unknown(address: Address, commit: str, names: tuple[str, ...]) -> list[str]:
    """Those of the files that the cache neither has nor knows to be absent."""
    folder = _snapshot(address, commit)
    return [
        x for x in names if not ((folder / x).exists() or _absence(address, commit, x).exists())
    ]


def _from_the_cache(address: Address, error: Exception) -> Fetched | None:
    commit = _cached_commit(address)
    folder = _snapshot(address, commit)
    try:
        choose([path.name for path in folder.iterdir()], classes.class_of(side_files.read(folder)))
    except (OSError, TokwrightError):
        return None
    if unknown := _unknown(address, commit, (_USUAL, *side_files.NAMES)):
        return Fetched(folder, f"{_reason(error)}, so we could not check for {', '.join(unknown)}")
    return Fetched(folder)


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)


def _reason(error: BaseException) -> str:
    if constants.HF_HUB_OFFLINE:
        return "offline mode is on (HF_HUB_OFFLINE)"
    match status := _status(error):
        case None:
            return f"Hugging Face could not be reached ({type(error.__cause__ or error).__name__})"
        case 429:
            return "Hugging Face is limiting the rate of your requests (429)"
        case 401 | 403:
            return f"Hugging Face refused access ({status})"
    return f"Hugging Face answered with the error {status}"


def explained(error: BaseException, repository: str) -> TokwrightError:
    """A failure of the Hub's client, in words that say what to do."""
    if isinstance(error, errors.GatedRepoError):
        return GatedModel(
            f"the model is gated, so accept its terms at huggingface.co/{repository}",
            "after that, run `hf auth login`",
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return TokwrightError("the model has no such revision: check what follows the @")
    status = _status(error)
    if isinstance(error, errors.RepositoryNotFoundError) or status in (401, 404):
        return NoSuchModel(
            "Hugging Face has no such model that you can read",
            "check the spelling, or run `hf auth login` if it is private or gated",
        )
    if constants.HF_HUB_OFFLINE:
        way_out = "unset it to use the network"
    elif status == 403:
        way_out = "check the model's name, your token's permissions and any proxy"
    elif status == 429:
        way_out = "wait, or run `hf auth login` for a higher limit"
    else:
        way_out = "try again later" if status else "check the network"
    return HubUnavailable(
        f"{_reason(error)} and the model is not in the cache", f"{way_out}, or pass a local file"
    )
