"""A workbench for choosing, porting and building LLM tokenizers."""

from importlib import import_module
from typing import TYPE_CHECKING

from tokwright.core.errors import TokwrightError as TokwrightError

if TYPE_CHECKING:
    from tokwright.commands.audit.command import audit as audit
    from tokwright.commands.audit.result import Audit as Audit
    from tokwright.commands.bench.command import bench as bench
    from tokwright.commands.bench.result import Bench as Bench
    from tokwright.commands.compare.command import compare as compare
    from tokwright.commands.compare.result import Comparison as Comparison
    from tokwright.commands.convert.command import convert as convert
    from tokwright.commands.convert.result import Conversion as Conversion
    from tokwright.commands.count.command import count as count
    from tokwright.commands.count.result import Count as Count
    from tokwright.commands.diff.command import diff as diff
    from tokwright.commands.diff.result import Diff as Diff
    from tokwright.commands.equalize.command import equalize as equalize
    from tokwright.commands.equalize.result import Equalization as Equalization
    from tokwright.commands.morphology.command import morphology as morphology
    from tokwright.commands.morphology.result import Morphology as Morphology
    from tokwright.commands.report.command import report as report
    from tokwright.commands.report.result import Report as Report
    from tokwright.commands.result import Result as Result
    from tokwright.commands.show.command import show as show
    from tokwright.commands.show.result import Shown as Shown
    from tokwright.commands.tables.command import tables as tables
    from tokwright.commands.tables.result import Tables as Tables
    from tokwright.commands.train.command import train as train
    from tokwright.commands.train.result import Training as Training
    from tokwright.commands.trim.command import trim as trim
    from tokwright.commands.trim.result import Trimming as Trimming
    from tokwright.playground.server import serve as serve
    from tokwright.tokenizer.base import Piece as Piece
    from tokwright.tokenizer.base import Tokenizer as Tokenizer
    from tokwright.tokenizer.loading import load as load

__version__ = "0.1.0"

# Each is imported on first use, so that `tokwright --help` pays for none of them. The functions
# after `load` are also the commands, which the help lists in this order.
_HOMES = {
    "load": "tokenizer.loading",
    "Piece": "tokenizer.base",
    "Tokenizer": "tokenizer.base",
    "Result": "commands.result",
    "compare": "commands.compare.command",
    "Comparison": "commands.compare.result",
    "count": "commands.count.command",
    "Count": "commands.count.result",
    "show": "commands.show.command",
    "Shown": "commands.show.result",
    "diff": "commands.diff.command",
    "Diff": "commands.diff.result",
    "audit": "commands.audit.command",
    "Audit": "commands.audit.result",
    "convert": "commands.convert.command",
    "Conversion": "commands.convert.result",
    "train": "commands.train.command",
    "Training": "commands.train.result",
    "equalize": "commands.equalize.command",
    "Equalization": "commands.equalize.result",
    "trim": "commands.trim.command",
    "Trimming": "commands.trim.result",
    "tables": "commands.tables.command",
    "Tables": "commands.tables.result",
    "morphology": "commands.morphology.command",
    "Morphology": "commands.morphology.result",
    "bench": "commands.bench.command",
    "Bench": "commands.bench.result",
    "report": "commands.report.command",
    "Report": "commands.report.result",
    "serve": "playground.server",
}
__all__ = ["TokwrightError", *_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tokwright' has no attribute {name!r}")
    return getattr(import_module(f"tokwright.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
