"""The one exception that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class TokwrightError(ValueError):
    """Bad input. The message is one line that names the cause and, if any, the way out."""


@contextmanager
def blame(what: object) -> Iterator[None]:
    """Report any failure inside as `what: cause`. For code that parses or runs a user's file."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except TokwrightError as error:
        raise type(error)(f"{what}: {error}") from None
    except BaseException as error:  # a Rust panic is not an Exception
        raise TokwrightError(f"{what}: {describe(error)}") from error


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
