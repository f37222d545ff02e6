"""Running one function over a corpus's shards: on local threads, or on any `Executor`."""

import ctypes
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from tokwright.core.errors import TokwrightError
from tokwright.corpus.corpus import SHARD_BYTES, Corpus, Shard

T = TypeVar("T")

# Told (bytes done, total bytes if known).
Progress = Callable[[int, int | None], None]

# On a worker process: the function of the run that it serves, with its tokenizers built.
_current: dict[str, Callable[[Shard], Any]] = {}


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    """How many shards are worked on at once. By default, one per core."""
    executor: Executor | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise TokwrightError("--jobs must be at least 1")

    def map(self, function: Callable[[Shard], T], corpus: Corpus) -> Iterator[T]:
        """The function's result for every shard, in the order that they finish."""
        jobs = self.jobs or cores()
        pool = self.executor or ThreadPoolExecutor(jobs)
        # Other processes get the tokenizers only when they say that they lack them.
        payload = None if isinstance(pool, ThreadPoolExecutor) else pickle.dumps(function)
        run, total, done = uuid.uuid4().hex, corpus.total_bytes, 0
        running: dict[Future[Any], Shard] = {}
        shards = corpus.shards(jobs)
        _return_freed_memory()
        try:
            while True:
                if self.progress:
                    self.progress(done, total)
                while len(running) <= jobs and (shard := next(shards, None)):
                    task = (function, shard) if payload is None else (_serve, run, None, shard)
                    running[pool.submit(*task)] = shard
                if not running:
                    return
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                shard, result = running.pop(future), future.result()
                if payload is not None and result is None:
                    running[pool.submit(_serve, run, payload, shard)] = shard
                    continue
                done += shard.file_bytes
                shard.blocks.clear()  # before the next shard is read
                if shard.size > SHARD_BYTES // 2:
                    _return_freed_memory()
                yield result
        finally:
            for future in running:
                future.cancel()
            if self.executor is None:
                pool.shutdown(wait=False)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _return_freed_memory() -> None:
    """A large tokenizer or shard leaves glibc holding hundreds of megabytes of free memory."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _serve(run: str, payload: bytes | None, shard: Shard) -> Any:
    function = _current.get(run)
    if function is None:
        if payload is None:
            return None
        function = pickle.loads(payload)  # made by our own client, never read from a user's file
        _current.clear()
        _current[run] = function
    return function(shard)
