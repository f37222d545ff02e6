"""A Dask cluster as an `Executor`."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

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
    with blame(f"--cluster {address}"):
        client = Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)
    with client:
        with blame(f"--cluster {address} has no workers"):
            client.wait_for_workers(1, timeout=_TIMEOUT_SECONDS)
        yield client.get_executor(pure=False), sum(client.nthreads().values())
