"""The tokenizers on offer. Each has its own threads, so a slow one delays no other."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.playground.panel import Panel
from tokwright.tokenizer.base import Tokenizer

MAX_SECONDS = 60


@dataclass(frozen=True)
class _Entry:
    panel: Panel
    description: Json
    # More than the page keeps waiting, so that a slow request leaves room for the next.
    pool: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))


class Shelf:
    def __init__(self, tokenizers: Iterable[Tokenizer]) -> None:
        self.notes: list[str] = []
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()
        for tokenizer in tokenizers:
            self.put(tokenizer)

    def put(self, tokenizer: Tokenizer, removable: bool = False) -> Json:
        """Offer a tokenizer, numbering its name if another one has it. Returns its description."""
        description = {
            "model": tokenizer.model.kind,
            "format": tokenizer.format,
            "size": tokenizer.vocabulary.size,
            "removable": removable,
        }
        with self._lock:
            names = (f"{tokenizer.name} ({n})" if n > 1 else tokenizer.name for n in count(1))
            name = next(name for name in names if self._is_free(name, tokenizer))
            if name not in self._entries:
                entry = _Entry(Panel(replace(tokenizer, name=name)), description | {"name": name})
                entry.pool.submit(entry.panel.warm_up)
                self._entries[name] = entry
            return self._entries[name].description

    def remove(self, name: str) -> None:
        with self._lock:
            if not self._entry(name).description["removable"]:
                raise TokwrightError(f"{name} was named at start-up: it can only be hidden")
            self._entries.pop(name).pool.shutdown(wait=False)

    def describe(self) -> list[Json]:
        with self._lock:
            return [entry.description for entry in self._entries.values()]

    async def ask(self, name: str, question: Callable[[Panel], Any]) -> Any:
        """Put a question to one tokenizer. Cancelling drops it unless it has begun."""
        entry = self._entry(name)

        def answer() -> Any:
            with blame("it failed on this text"):
                return question(entry.panel)

        try:
            async with asyncio.timeout(MAX_SECONDS):
                return await asyncio.wrap_future(entry.pool.submit(answer))
        except TimeoutError:
            raise TokwrightError(f"no answer within the limit of {MAX_SECONDS} s") from None

    def close(self) -> None:
        for entry in list(self._entries.values()):
            entry.pool.shutdown(wait=False, cancel_futures=True)

    def _entry(self, name: str) -> _Entry:
        if (entry := self._entries.get(name)) is None:
            raise TokwrightError(f"{name[:100]} is not loaded: add it again")
        return entry

    def _is_free(self, name: str, tokenizer: Tokenizer) -> bool:
        """A name is also free for the very tokenizer that has it."""
        entry = self._entries.get(name)
        signature = tokenizer.signature() | {"name": name}
        return entry is None or entry.panel.tokenizer.signature() == signature
