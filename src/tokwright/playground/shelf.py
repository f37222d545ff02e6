"""The tokenizers on offer. Each has its own threads, so a slow one delays no other.

The page asks for one by its key, which follows from its content. A name could pass to another
tokenizer while some tab still shows it.
"""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from tiktoken import list_encoding_names

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.hashing import short_hash
from tokwright.playground.panel import Panel
from tokwright.playground.refusals import NotLoaded
from tokwright.tokenizer.base import Tokenizer

MAX_SECONDS = 60

T = TypeVar("T")
Arrival = Literal["start-up", "fetched", "dropped"]


@dataclass(frozen=True)
class _Entry:
    panel: Panel
    facts: Json
    # More than the page keeps waiting, so that a slow request leaves room for the next.
    pool: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))

    @property
    def description(self) -> Json:
        return self.facts | {"name": self.panel.tokenizer.name}


class Shelf:
    def __init__(self, tokenizers: Iterable[Tokenizer]) -> None:
        self.failures: dict[str, TokwrightError] = {}
        """Why a tokenizer of this name is missing, until it is added."""
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()
        for tokenizer in tokenizers:
            self.put(tokenizer)

    def put(self, tokenizer: Tokenizer, arrival: Arrival = "start-up") -> Json:
        """Offer a tokenizer, unless it is there already. Returns its description."""
        key, kind, size = _key_of(tokenizer), tokenizer.model.kind, tokenizer.vocabulary.size
        facts = {
            "key": key,
            "source": _source_of(tokenizer, arrival, key),
            "model": kind,
            "format": tokenizer.format,
            "size": size,
            "unchecked": tokenizer.origin.unchecked,
            "added": arrival != "start-up",
        }
        with self._lock:
            self.failures.pop(tokenizer.name, None)
            if key not in self._entries:
                names = [f"{tokenizer.name}{tag}" for tag in ("", f" ({kind}, {size:,} ids)")]
                name = next(filter(self._is_free, names), f"{tokenizer.name} ({key[:8]})")
                self._entries[key] = entry = _Entry(Panel(replace(tokenizer, name=name)), facts)
                entry.pool.submit(entry.panel.warm_up)
            return self._entries[key].description

    def rename(self, key: str, name: str) -> Json:
        name = " ".join(name.split())
        with self._lock:
            entry = self._added_entry(key)
            if not name:
                raise TokwrightError("A tokenizer needs a name")
            if name != entry.panel.tokenizer.name and not self._is_free(name):
                raise TokwrightError(f"Another tokenizer is named {name}")
            entry.panel.tokenizer = replace(entry.panel.tokenizer, name=name)
            return entry.description

    def remove(self, key: str) -> None:
        with self._lock:
            self._added_entry(key).pool.shutdown(wait=False)
            del self._entries[key]

    def describe(self) -> list[Json]:
        with self._lock:
            return [entry.description for entry in self._entries.values()]

    async def ask(self, key: str, question: Callable[[Panel], T]) -> T:
        """Put a question to one tokenizer. Cancelling drops it unless it has begun."""
        entry = self._entry(key)

        def answer() -> T:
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

    def _entry(self, key: str) -> _Entry:
        if (entry := self._entries.get(key)) is None:
            raise NotLoaded("this tokenizer is not loaded any more")
        return entry

    def _added_entry(self, key: str) -> _Entry:
        if not (entry := self._entry(key)).facts["added"]:
            raise TokwrightError("a tokenizer that was named at start-up can only be hidden")
        return entry

    def _is_free(self, name: str) -> bool:
        return all(entry.panel.tokenizer.name != name for entry in self._entries.values())


def _key_of(tokenizer: Tokenizer) -> str:
    """The same file has the same key after a restart. A folder's configs count as well."""
    facts = (tokenizer.signature(), tokenizer.config, tokenizer.wrapping)
    return short_hash(repr((facts, tokenizer.vocabulary.added)).encode())


def _source_of(tokenizer: Tokenizer, arrival: Arrival, key: str) -> str:
    """What a link keeps, so that a page offers to fetch only what can be fetched."""
    if arrival == "dropped":
        return f"file:{key}"
    if tokenizer.origin.hub_id:
        return f"fetch:{tokenizer.origin.hub_id}"
    is_named = tokenizer.format == "tiktoken name" and tokenizer.name in list_encoding_names()
    return f"fetch:{tokenizer.name}" if is_named else "local"
