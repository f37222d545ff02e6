"""What `count` is told beside the corpus: prices, and a chat template."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from tokwright.commands.options import StrPath
from tokwright.core.errors import TokwrightError, blame
from tokwright.core.files import plain_name, read_bytes

Prices = float | str | Iterable[str] | Mapping[str, float]
"""One for all, `LABEL=PRICE` strings as on the command line, or `{label: price}`."""


def parse_prices(given: Prices | None) -> dict[str | None, float]:
    """Prices by tokenizer, where None stands for all the others."""
    if isinstance(given, Mapping):
        return {label: _price(value) for label, value in given.items()}
    prices: dict[str | None, float] = {}
    if given is None:
        return prices
    for item in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        label, _, value = str(item).rpartition("=")
        if (label or None) in prices:
            raise TokwrightError(f"--price is given twice for {label or 'all the tokenizers'}")
        prices[label or None] = _price(value)
    return prices


def _price(value: float | str) -> float:
    try:
        price = float(value)
    except (TypeError, ValueError):
        price = math.nan
    if not 0 <= price < math.inf:
        raise TokwrightError(
            f"--price {value} is not a price", "give that of a million tokens, such as 0.15"
        )
    return price


def prices_for(names: list[str], prices: dict[str | None, float]) -> list[float | None]:
    for label in prices:
        if label is not None and label not in names:
            raise TokwrightError(f"--price names {label}, which is not one of {', '.join(names)}")
    return [prices.get(name, prices.get(None)) for name in names]


class _NamedTemplate(msgspec.Struct):
    name: str
    template: str


class _TemplateConfig(msgspec.Struct):
    chat_template: str | list[_NamedTemplate]


def read_templates(file: StrPath) -> dict[str, str]:
    """Jinja by name, from a file of it or from a JSON config that has `chat_template`."""
    path = Path(file).expanduser()
    with blame(f"--chat-template {str(file)[:200]}"):
        stated: str | list[_NamedTemplate] = read_bytes(path).decode()
        if plain_name(path).suffix.lower() == ".json":
            stated = msgspec.json.decode(str(stated), type=_TemplateConfig).chat_template
        if isinstance(stated, str):
            stated = [_NamedTemplate("default", stated)]
        # Any text is valid Jinja, and the wrong file would give every chat its own length.
        if not any("messages" in named.template and "{{" in named.template for named in stated):
            raise TokwrightError("it is not a chat template, as it prints nothing of `messages`")
    return {named.name: named.template for named in stated}
