"""Shrinking a text to a short one that still shows the same difference."""

from collections.abc import Callable

# Bounds the work on a difference that needs a long text: characters tried, and a price per try.
_BUDGET = 2_000_000
_PER_TRY = 1_000


def shrink(text: str, place: int, shows: Callable[[str], bool]) -> str:
    """`shows(text)` holds, and the difference is near `place`.

    Unless the budget runs out, no single character can be removed from the result.
    """
    radius = 8
    while not shows(window := text[max(place - radius, 0) : place + radius]):
        radius *= 4
    text, budget, size = window, _BUDGET, max(len(window) // 2, 1)
    while True:
        before, at = len(text), 0
        while at < len(text):
            if (budget := budget - len(text) - _PER_TRY) < 0:
                return text
            if shows(shorter := text[:at] + text[at + size :]):
                text = shorter
            else:
                at += size
        if size == 1 and len(text) == before:
            return text
        size = max(size // 2, 1)
