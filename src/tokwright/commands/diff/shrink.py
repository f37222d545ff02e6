"""Shrinking a text to a short one that still shows the same difference."""

from collections.abc import Callable, Iterator

# Bounds the work on a difference that needs a long text: characters tried, and a price per try.
_BUDGET = 300_000
_PER_TRY = 200


def shrink(text: str, place: int, shows: Callable[[str], bool]) -> str:
    """`shows(text)` holds, and the difference is near `place`.

    Unless the budget runs out, no single character can be removed from the result.
    """
    for after in _radii(len(text) - place):
        if shows(text[: place + after]):
            text = text[: place + after]
            break
    for before in _radii(place):
        if shows(text[place - before :]):
            text = text[place - before :]
            break
    budget, size = _BUDGET, max(len(text) // 2, 1)
    while True:
        length, at = len(text), 0
        while at < len(text):
            if (budget := budget - len(text) - _PER_TRY) < 0:
                return text
            if shows(shorter := text[:at] + text[at + size :]):
                text = shorter
            else:
                at += size
        if size == 1 and len(text) == length:
            return text
        size = max(size // 2, 1)


def _radii(most: int) -> Iterator[int]:
    radius = 1
    while radius < most:
        yield radius
        radius *= 2
