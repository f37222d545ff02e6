"""A workbench for choosing, porting and building LLM tokenizers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tokwright.errors import TokwrightError as TokwrightError

if TYPE_CHECKING:
    from tokwright.api.audit import audit as audit
    from tokwright.api.bench import bench as bench
    from tokwright.api.compare import compare as compare
    from tokwright.api.convert import convert as convert
    from tokwright.api.diff import diff as diff
    from tokwright.api.equalize import equalize as equalize
    from tokwright.api.morphology import morphology as morphology
    from tokwright.api.report import report as report
    from tokwright.api.result import Result as Result
    from tokwright.api.show import show as show
    from tokwright.api.tables import tables as tables
    from tokwright.api.train import train as train
    from tokwright.playground.server import serve as serve
    from tokwright.tokenizer.base import Piece as Piece
    from tokwright.tokenizer.base import Tokenizer as Tokenizer
    from tokwright.tokenizer.loading import load as load

__version__ = "0.1.0"

# Imported on first use, so that `tokwright --help` pays for none of them.
_HOMES = {
    "load": "tokenizer.loading",
    "Piece": "tokenizer.base",
    "Tokenizer": "tokenizer.base",
    "Result": "api.result",
    "compare": "api.compare",
    "show": "api.show",
    "diff": "api.diff",
    "audit": "api.audit",
    "convert": "api.convert",
    "train": "api.train",
    "equalize": "api.equalize",
    "tables": "api.tables",
    "morphology": "api.morphology",
    "bench": "api.bench",
    "report": "api.report",
    "serve": "playground.server",
}
__all__ = ["TokwrightError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokwright' has no attribute {name!r}")
    return getattr(import_module(f"tokwright.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
