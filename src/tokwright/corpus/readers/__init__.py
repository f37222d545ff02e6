"""A reader for each format. Each streams one source as blocks of its documents.

The rule is that we measure the user's text, or refuse and say what to type. The file's own
syntax is never counted.
"""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from tokwright.core.errors import TokwrightError, blame, one_of
from tokwright.core.ragged import Array
from tokwright.corpus.documents import Documents

BLOCK_BYTES = 2 << 20


class Block(NamedTuple):
    documents: Documents
    group: str | None = None
    """The group that the source itself gives them, if it does."""
    rows: Array | None = None
    """Their places in the source. None if they simply follow the last block's."""
    from_fields: bool = False


@dataclass(frozen=True)
class Reading:
    documents: str = "auto"
    text_field: tuple[str, ...] = ()
    """Dotted paths. With none, the text is in `text`, or else is a chat."""
    group_field: str | None = None
    encoding: str = "utf-8"

    @classmethod
    def of(
        cls,
        documents: str = "auto",
        text_field: str | Iterable[str] = (),
        group_field: str | None = None,
        encoding: str = "utf-8",
    ) -> Self:
        one_of("--documents", documents, ("auto", "line", "file"))
        with blame("--encoding"):
            "".encode(codecs.lookup(encoding).name)
        with blame("--text-field"):
            paths = tuple(
                dict.fromkeys([text_field] if isinstance(text_field, str) else text_field)
            )
        if not all(isinstance(path, str) for path in paths):
            raise TokwrightError("--text-field takes the names of fields")
        reading = cls(documents, paths, group_field or None, encoding)
        if documents == "file" and reading.field_option:
            raise TokwrightError(f"give {reading.field_option} or --documents file, not both")
        return reading

    @property
    def field_option(self) -> str | None:
        """The option that only records can honour, if one is given. Plain text is its `text`."""
        if self.group_field:
            return "--group-field"
        return None if self.text_field in ((), ("text",)) else "--text-field"
