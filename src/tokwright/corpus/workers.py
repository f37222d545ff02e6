"""Running one function over a corpus's shards: on local threads, or on any `Executor`."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from tokwright.core.errors import TokwrightError
from tokwright.core.memory import return_freed_memory
from tokwright.corpus.corpus import SHARD_BYTES, Corpus, Shard
from tokwright.corpus.remote import RemoteRun
from tokwright.tokenizer.base import Tokenizer

T = TypeVar("T")

# Told (bytes done, total bytes if known).
Progress = Callable[[int, int | None], None]


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    """How many shards are worked on at once. By default, one per core."""
    executor: Executor | None = None
    progress: Progress | None = None
    kernels: bool = False
    """Whether to count with our own kernels, where they cover a tokenizer."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise TokwrightError("--jobs must be at least 1")

    def counting(self, tokenizer: Tokenizer) -> Tokenizer:
        """The tokenizer as these workers count with it."""
        return tokenizer.on_kernels if self.kernels else tokenizer

    def map(self, function: Callable[[Shard], T], corpus: Corpus) -> Iterator[T]:
        """The function's result for every shard, in the order that they finish."""
        jobs = self.jobs or cores()
        pool = self.executor or ThreadPoolExecutor(jobs)
        remote = None if isinstance(pool, ThreadPoolExecutor) else RemoteRun(pool, function)
        total, done = corpus.total_bytes, 0
        running: dict[Future[Any], Shard] = {}
        shards = corpus.shards(jobs)
        return_freed_memory()
        try:
            while True:
                if self.progress:
                    self.progress(done, total)
                while len(running) <= jobs and (shard := next(shards, None)):
                    future = remote.submit(shard) if remote else pool.submit(function, shard)
                    running[future] = shard
                if not running:
                    return
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                shard = running.pop(future)
                result = remote.result(future) if remote else future.result()
                if remote and result is None:
                    running[remote.submit(shard, with_function=True)] = shard
                    continue
                done += shard.file_bytes
                shard.blocks.clear()  # They are freed before the next shard is read.
                if shard.size > SHARD_BYTES // 2:
                    return_freed_memory()
                yield result
        finally:
            for future in running:
                future.cancel()
            if self.executor is None:
                pool.shutdown(wait=False)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
