"""The command line: parse arguments, call the API, print. Heavy imports wait inside commands."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

import tokwright
from tokwright.core.errors import TokwrightError, describe

# Each is a function in the module of the same name.
COMMANDS = (
    "compare",
    "show",
    "diff",
    "audit",
    "convert",
    "train",
    "equalize",
    "tables",
    "morphology",
    "bench",
    "report",
    "serve",
)
_TAKE_TEXT = ("--text", "--word", "--special", "--pattern", "--unit-pattern")


def build_app() -> App:
    app = App(
        name="tokwright",
        help=tokwright.__doc__,
        version=tokwright.__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, name in enumerate(COMMANDS):
        app.command(getattr(import_module(f"tokwright.cli.{name}"), name), sort_key=order)
    return app


def _with_values_attached(arguments: list[str]) -> list[str]:
    """Text may look like an option: `--text -h` must compare "-h", not print the help."""
    rest = iter(arguments)
    return [
        f"{word}={value}"
        if word in _TAKE_TEXT and (value := next(rest, None)) is not None
        else word
        for word in rest
    ]


def run(arguments: list[str]) -> int:
    """0 is success, 1 is "they differ" or "check failed", 2 is an error."""
    try:
        arguments = _with_values_attached(arguments)
        return build_app()(arguments, exit_on_error=False, print_error=False) or 0
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 130
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 2
    except (TokwrightError, CycloptsError) as error:
        message = str(error)
    except MemoryError:
        message = "out of memory: try fewer tokenizers at once, or --jobs 1"
    except OSError as error:
        message = f"{error.filename or 'output'}: {describe(error)}"
    from tokwright.render.view import printable

    print(f"error: {printable(message)}", file=sys.stderr)
    return 2


def main() -> NoReturn:
    # Our matrix products are tiny, and OpenBLAS's threads spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(500_000)  # vocabularies are many objects and no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            continue
    # Freeing large tokenizers takes a while, and after Ctrl-C workers may still be busy.
    os._exit(status)
