"""A Dask cluster as an `Executor`."""

import logging
import pickle
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from tokwright.core.errors import TokwrightError, blame

_TIMEOUT_SECONDS = 10


@contextmanager
def connect(address: str | None) -> Iterator[tuple[Executor | None, int | None]]:
    """The scheduler's executor and its number of worker threads; nothing without an address."""
    if address is None:
        yield None, None
        return
    try:
        from distributed import Client
    except ImportError:
        raise TokwrightError(
            "--cluster needs Dask: install tokwright with its `cluster` extra"
        ) from None
    with _quiet_dask():
        with blame(f"--cluster {address}"):
            client = Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)
        with client:
            with blame(f"--cluster {address} has no workers"):
                client.wait_for_workers(1, timeout=_TIMEOUT_SECONDS)
            with blame(f"--cluster {address}"):
                _check_workers(client)
                threads = sum(client.nthreads().values())
            yield client.get_executor(pure=False), threads


def _check_workers(client: Any) -> None:
    """Name an unfit worker before any work is done. Later ones are checked with each shard."""
    from tokwright.corpus.remote import explain, require_versions, sealed_call, versions

    check = sealed_call(require_versions, versions())
    for worker, error in sorted(client.run(pickle.loads, check, on_error="return").items()):
        # An OSError is a worker that has just left, which Dask works around.
        if error is not None and not isinstance(error, OSError):
            raise TokwrightError(f"{worker}: {explain(error)}")


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask's client logs tracebacks for failures that we report, and warns of every shard."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        logger.setLevel(level)
