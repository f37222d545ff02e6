"""The commands, and parsing the arguments. Heavy imports wait inside commands."""

from importlib import import_module

from cyclopts import App, Parameter

import tokwright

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


def dispatch(arguments: list[str]) -> int:
    """Run the command that the arguments name, and return its status."""
    arguments = _with_values_attached(arguments)
    return build_app()(arguments, exit_on_error=False, print_error=False) or 0
