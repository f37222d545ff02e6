"""What every command returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import regex

from tokwright.core.errors import one_of
from tokwright.render import formats
from tokwright.render.view import View

FORMATS = ("table", "json", "csv", "md", "latex")
# JSON lets these stand unescaped, but a terminal acts on them.
_TERMINAL_CONTROLS = regex.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True, repr=False)
class Result:
    """Frozen data with views. Each top-level key of `to_dict()` is also an attribute."""

    _fields: dict[str, bytes]
    _view: Callable[[dict[str, Any]], View]

    @classmethod
    def of(cls, data: dict[str, Any], view: Callable[[dict[str, Any]], View]) -> Self:
        return cls({key: msgspec.json.encode(value) for key, value in data.items()}, view)

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._fields:
            raise AttributeError(f"this result has no {key!r}")
        return msgspec.json.decode(self._fields[key])

    def to_dict(self) -> dict[str, Any]:
        """A fresh copy of what `--format json` prints."""
        return {key: getattr(self, key) for key in self._fields}

    def render(self, format: str = "table", color: bool = False) -> str:
        one_of("--format", format, FORMATS)
        if format == "json":
            text = msgspec.json.format(msgspec.json.encode(self.to_dict())).decode()
            return _TERMINAL_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"
        view = self._view(self.to_dict())
        if format == "table":
            from tokwright.render import terminal

            return terminal.render(view, color)
        if format == "csv":
            return formats.to_csv(view.records)
        return formats.to_markdown(view) if format == "md" else formats.to_latex(view)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return formats.to_html(self._view(self.to_dict()))
