"""A base for frozen dataclasses that work things out on first use."""

from dataclasses import dataclass, fields


@dataclass(frozen=True, eq=False)
class Frozen:
    def __getstate__(self) -> dict[str, object]:
        """Only the fields travel to another process. Cached properties are worked out again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
