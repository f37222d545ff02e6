"""A failure of the Hub's client, in words that name its cause and the way out."""

from huggingface_hub import constants, errors

from tokwright.core.errors import GatedModel, HubUnavailable, NoSuchModel, TokwrightError


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)


def reason(error: BaseException) -> str:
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
        f"{reason(error)} and the cache lacks what is needed", f"{way_out}, or pass a local file"
    )
