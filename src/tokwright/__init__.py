"""A workbench for choosing, porting and building LLM tokenizers."""

from importlib import import_module
from typing import TYPE_CHECKING

from tokwright.core.errors import TokwrightError as TokwrightError

if TYPE_CHECKING:
    from tokwright.commands.audit.command import audit as audit
    from tokwright.commands.bench.command import bench as bench
    from tokwright.commands.compare.command import compare as compare
    from tokwright.commands.convert.command import convert as convert
    from tokwright.commands.diff.command import diff as diff
    from tokwright.commands.equalize.command import equalize as equalize
    from tokwright.commands.morphology.command import morphology as morphology
    from tokwright.commands.report.command import report as report
    from tokwright.commands.result import Result as Result
    from tokwright.commands.show.command import show as show
    from tokwright.commands.tables.command import tables as tables
    from tokwright.commands.train.command import train as train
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
    "Result": "commands.result",
    "compare": "commands.compare.command",
    "show": "commands.show.command",
    "diff": "commands.diff.command",
    "audit": "commands.audit.command",
    "convert": "commands.convert.command",
    "train": "commands.train.command",
    "equalize": "commands.equalize.command",
    "tables": "commands.tables.command",
    "morphology": "commands.morphology.command",
    "bench": "commands.bench.command",
    "report": "commands.report.command",
    "serve": "playground.server",
}
__all__ = ["TokwrightError", *_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokwright' has no attribute {name!r}")
    return getattr(import_module(f"tokwright.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
