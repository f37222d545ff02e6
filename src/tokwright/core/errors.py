"""The exception that users see, and the kinds of it that our own code tells apart."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self


class Quoted(NamedTuple):
    """The two parts of a fault that passes on a library's own words."""

    before: str
    """Our words, which come first."""
    error: BaseException


class TokwrightError(ValueError):
    """Bad input. The message is one line that names the cause and, if any, the way out.

    >>> try:
    ...     tokwright.load("./absent.json")
    ... except tokwright.TokwrightError as error:
    ...     print(error)
    ./absent.json: no such file or folder
    """

    quoted: Quoted | None = None

    def __init__(self, fault: str, advice: str | None = None) -> None:
        """`advice` says what to type on a command line, so the playground leaves it out."""
        super().__init__(fault)
        self.fault, self.advice = fault, advice

    def __str__(self) -> str:
        return f"{self.fault}: {self.advice}" if self.advice else self.fault

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...], dict[str, object]]:
        """A library's exception may not pickle, so it stays in this process."""
        return type(self), self.args, vars(self) | {"quoted": None}


class PipelineNeeded(TokwrightError):
    """The file holds no pipeline, and nothing tells us which it needs."""


class PatternNeeded(PipelineNeeded):
    """All that the pipeline lacks is its split pattern."""


class NoSuchModel(TokwrightError):
    """The Hub has no model of this name for this user."""


class GatedModel(TokwrightError):
    """The Hub gives this model only to those who have accepted its terms."""


class HubUnavailable(TokwrightError):
    """The Hub could not be asked, or would not answer."""


class EngineFailed(TokwrightError):
    """A tokenizer loaded, and then its library failed on some text."""

    tokenizer: str
    reason: str

    @classmethod
    def of(cls, tokenizer: str, cause: TokwrightError) -> Self:
        error = cls(f"{tokenizer} {cause.fault}", cause.advice)
        error.tokenizer, error.reason = tokenizer, str(cause)
        error.quoted = _after(f"{tokenizer} ", cause.quoted)
        return error


@contextmanager
def blame(what: object) -> Iterator[None]:
    """Report any failure inside as `what: cause`. For code that parses or runs a user's file."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except TokwrightError as error:
        blamed = copy.copy(error)
        blamed.fault = f"{what}: {error.fault}"
        blamed.args = (blamed.fault,)
        blamed.quoted = _after(f"{what}: ", error.quoted)
        raise blamed from None
    except BaseException as error:  # A Rust panic is not an Exception.
        blamed = TokwrightError(f"{what}: {describe(error)}")
        blamed.quoted = Quoted(f"{what}: ", error)
        raise blamed from error


def _after(words: str, quoted: Quoted | None) -> Quoted | None:
    return quoted._replace(before=words + quoted.before) if quoted else None


def describe(error: BaseException) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if hasattr(error, "colno"):  # the JSON parser's own line number would mislead
        return str(error).partition(": line ")[0] + f" (column {error.colno})"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return " ".join(str(error).split())[:300] or type(error).__name__


def one_of(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise TokwrightError(f"{option} must be one of {', '.join(choices)}, not {value!r}")
