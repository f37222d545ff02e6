"""The list of commands. Only the one that is asked for is imported, so `--help` stays quick."""

import ast
from pathlib import Path

from cyclopts import App, Parameter

import tokwright

# Every public function but `load` is a command.
COMMANDS = tuple(name for name in tokwright.__all__ if name.islower() and name != "load")
_TAKE_TEXT = ("--text", "--word", "--special", "--pattern", "--unit-pattern")


def dispatch(arguments: list[str]) -> int:
    """Run the command that the arguments name, and return its exit status."""
    arguments = _with_values_attached(arguments)
    app = build_app(next((word for word in arguments if word in COMMANDS), None))
    return app(arguments, exit_on_error=False, print_error=False) or 0


def build_app(chosen: str | None) -> App:
    """The chosen command in full or, with none chosen, a line about each."""
    app = App(
        name="tokwright",
        help=tokwright.__doc__,
        version=tokwright.__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, name in enumerate(COMMANDS):
        if name == chosen:
            from tokwright.cli.command import command_for

            app.command(command_for(name), name=name, sort_key=order)
        else:
            app.command(App(name=name, help="" if chosen else _summary(name), sort_key=order))
    return app


def _summary(name: str) -> str:
    """The first line of a function's docstring, read from its source to avoid importing NumPy."""
    source = Path(tokwright.__file__).parent / f"{tokwright._HOMES[name].replace('.', '/')}.py"
    statements = ast.parse(source.read_bytes()).body
    [function] = [s for s in statements if isinstance(s, ast.FunctionDef) and s.name == name]
    return (ast.get_docstring(function) or "").partition("\n")[0]


def _with_values_attached(arguments: list[str]) -> list[str]:
    """Text may look like an option: `--text -h` must compare "-h", not print the help."""
    rest = iter(arguments)
    return [
        f"{word}={value}"
        if word in _TAKE_TEXT and (value := next(rest, None)) is not None
        else word
        for word in rest
    ]
