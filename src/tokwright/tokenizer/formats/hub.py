"""Fetching a tokenizer's files from Hugging Face, through its usual cache."""

from contextlib import suppress
from pathlib import Path

from huggingface_hub import errors, hf_hub_download, list_repo_files, try_to_load_from_cache
from huggingface_hub.utils import disable_progress_bars

from tokwright.core.errors import NoSuchModel, TokwrightError
from tokwright.tokenizer.formats.detect import FILE_NAMES, choose
from tokwright.tokenizer.formats.vocab_files import CONFIGS

_SENTENCEPIECE_NAMES = ("spiece.model", "sentencepiece.bpe.model")


def fetch(spec: str) -> Path:
    """The local copy of the tokenizer file of `ID` or `ID@revision`."""
    repository, _, revision = spec.partition("@")
    try:
        with disable_progress_bars():
            return _fetch(repository, revision or None)
    except errors.HFValidationError:
        raise NoSuchModel("it is not a Hugging Face id") from None
    except Exception as error:
        if isinstance(error, TokwrightError):
            raise
        raise _explained(error, repository) from error


def _fetch(repository: str, revision: str | None) -> Path:
    def download(name: str) -> Path:
        return Path(hf_hub_download(repository, name, revision=revision))

    try:
        return download("tokenizer.json")
    except errors.EntryNotFoundError:  # the model has another format, or we are offline
        pass
    try:
        names = list_repo_files(repository, revision=revision)
    except Exception:
        for name in (*FILE_NAMES, *_SENTENCEPIECE_NAMES):
            if isinstance(
                cached := try_to_load_from_cache(repository, name, revision=revision), str
            ):
                return Path(cached)
        raise
    chosen = choose(name for name in names if not name.endswith(".gguf"))  # those hold weights
    if chosen.startswith("vocab."):
        for name in {"merges.txt", *CONFIGS}.intersection(names):
            download(name)
    return download(chosen)


def fetch_beside(spec: str, names: tuple[str, ...]) -> None:
    """Put those of these files that the model has next to its tokenizer file."""
    repository, _, revision = spec.partition("@")
    for name in names:
        with suppress(errors.EntryNotFoundError), disable_progress_bars():
            hf_hub_download(repository, name, revision=revision or None)


def _explained(error: BaseException, repository: str) -> TokwrightError:
    cause = error.__cause__ or error
    status = getattr(getattr(cause, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return TokwrightError(
            f"the model is gated: accept its terms at huggingface.co/{repository}, "
            "then run `hf auth login`"
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return TokwrightError("the model has no such revision: check what follows the @")
    if isinstance(error, errors.RepositoryNotFoundError) or status in (401, 403, 404):
        return NoSuchModel(
            "Hugging Face has no such model that you can read: "
            "check the spelling, or run `hf auth login` if it is private or gated"
        )
    return TokwrightError(
        f"Hugging Face could not be reached ({type(cause).__name__}) and the model is not in its "
        "cache: check the network, or pass a local file"
    )
