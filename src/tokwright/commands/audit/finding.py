"""What every check of `audit` yields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# serious: text is lost, ids are wrong or unstable, or the engine fails.
# warning: it works as it was built to, at a price. note: harmless, but good to know.
Severity = Literal["serious", "warning", "note"]
SEVERITIES = ("serious", "warning", "note")


@dataclass(frozen=True)
class Finding:
    severity: Severity
    check: str
    message: str
    text: str | None = None
    """An input that shows it, when written `repeat` times."""
    repeat: int = 1
    count: int | None = None
    ids: Sequence[int] = ()
    """The tokens at fault."""
    decoded: str | None = None
    """What the input comes back as, where that is the fault."""
