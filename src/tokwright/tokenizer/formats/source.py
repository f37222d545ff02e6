"""What reading a tokenizer gives: its definition, and where that came from."""

from dataclasses import dataclass
from pathlib import Path

from tokwright.tokenizer.model.definition import Definition


@dataclass(frozen=True)
class Origin:
    format: str
    sha256: str
    """Of the content that decides the ids, decompressed."""
    path: Path | None = None
    """The file that holds the vocabulary."""
    hub_id: str | None = None
    pattern: str | None = None
    """The user's split pattern, if it was used."""
    unchecked: str | None = None
    """If the Hub could not be asked for files that its cache lacks: which, and why not."""


Source = tuple[Definition, Origin]


def cache_note(name: str, unchecked: str) -> str:
    return f"{name} is from the cache: {unchecked}."
