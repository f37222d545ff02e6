"""A chart's axis: where a value lies along it, and the round values that are marked."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

# This many labels fit side by side on a phone.
_MOST_TICKS = 6


def compact(value: float) -> str:
    """At most four characters, as in 512, 1.5k, 27k and 128k."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if (scaled := value / size) >= 0.9995:
            return f"{round(scaled, 1 if scaled < 10 else 0):g}{suffix}"
    return f"{value:g}"


def _in_full(value: float) -> str:
    return f"{value:,.10g}"


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    log_base: int | None = None
    label: Callable[[float], str] = _in_full

    def place(self, value: float) -> float:
        """In percent of the axis's length."""
        low, high = self.low, self.high
        if self.log_base:
            low, high, value = map(math.log, (low, high, value))
        return round(100 * (value - low) / (high - low), 2)

    def ticks(self) -> list[tuple[float, str]]:
        """The place and the label of each."""
        values = _powers(self.low, self.high, self.log_base) if self.log_base else []
        if len(values) < 2:
            values = _multiples(self.low, self.high)
        return [(self.place(value), self.label(value)) for value in values]


def around(title: str, values: Iterable[float], margin: float, *, log: bool = False) -> Axis:
    """An axis that holds the values, with this share of their range to spare at each end."""
    scaled = [math.log2(value) if log else value for value in values]
    low, high = min(scaled), max(scaled)
    spare = margin * ((high - low) or abs(high) or 1)
    if log:
        return Axis(title, 2 ** (low - spare), 2 ** (high + spare), 2)
    return Axis(title, low - spare, high + spare)


def _multiples(low: float, high: float) -> list[float]:
    least = (high - low) / (_MOST_TICKS - 1)
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _powers(low: float, high: float, base: int) -> list[float]:
    first, last = (round(math.log(end, base), 9) for end in (low, high))
    exponents = range(math.ceil(first), math.floor(last) + 1)
    stride = max(math.ceil(len(exponents) / _MOST_TICKS), 1)
    return [float(base) ** exponent for exponent in exponents[::stride]]
