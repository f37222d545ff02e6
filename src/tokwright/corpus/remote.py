"""Sending shards to other processes, which may have another install, or none, or may die."""

import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import tokwright
from tokwright.core.errors import TokwrightError, describe
from tokwright.core.source import source_digest
from tokwright.corpus.corpus import Shard

# On a worker process: the function of the run that it serves, with its tokenizers built.
_current: dict[str, Callable[[Shard], Any]] = {}


class RemoteRun:
    """One function, run on many shards by an executor's processes.

    The function holds the tokenizers, so it is large. A process that lacks it answers None, and
    only then is it sent along with the shard.
    """

    def __init__(self, executor: Executor, function: Callable[[Shard], Any]) -> None:
        self._executor = executor
        self._function = pickle.dumps(function)
        self._id = uuid.uuid4().hex

    def submit(self, shard: Shard, with_function: bool = False) -> Future[Any]:
        function = self._function if with_function else None
        call = sealed_call(_serve, versions(), self._id, function, shard)
        with _explained():
            return self._executor.submit(pickle.loads, call)

    def result(self, future: Future[Any]) -> Any:
        with _explained():
            return future.result()


def sealed_call(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Bytes that make the call when they are given to `pickle.loads`.

    A Dask worker that cannot import what a task names never answers. Any worker can take this
    task, so a failed import comes back as the task's error.
    """
    return pickle.dumps(_Call(function, arguments), protocol=5)


@dataclass(frozen=True)
class _Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


@cache
def versions() -> dict[str, str]:
    """What a worker must share with its client to give the same results."""
    from importlib.metadata import version

    return {
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "tokwright": f"{tokwright.__version__} (source {source_digest()[:8]})",
        "tokenizers": version("tokenizers"),
    }


def require_versions(wanted: dict[str, str]) -> None:
    """Run on a worker, with the client's versions."""
    for name, found in versions().items():
        if found != wanted[name]:
            raise TokwrightError(
                f"a worker has {name} {found}, but the client has {wanted[name]}:"
                " install the same on every machine, and restart the workers"
            )


def explain(error: BaseException) -> str:
    """Why a task failed, in words for the user."""
    if isinstance(error, TokwrightError):
        return str(error)
    if isinstance(error, ImportError):
        return (
            f"a worker cannot import this version of tokwright ({describe(error)}):"
            " install the same on every machine, and restart the workers"
        )
    # Dask is optional, so its exception is known by name.
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return "workers died while on a shard: see their logs, and check that they have the memory"
    if isinstance(error, CancelledError):
        return "the work was cancelled, or the connection to the scheduler was lost"
    return f"the workers failed with {type(error).__name__}: {describe(error)}"


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (TokwrightError, MemoryError):
        raise
    except Exception as error:
        raise TokwrightError(explain(error)) from error


def _serve(wanted: dict[str, str], run: str, pickled: bytes | None, shard: Shard) -> Any:
    require_versions(wanted)
    function = _current.get(run)
    if function is None:
        if pickled is None:
            return None
        function = pickle.loads(pickled)  # Our own client made this. It is never a user's file.
        _current.clear()
        _current[run] = function
    return function(shard)
