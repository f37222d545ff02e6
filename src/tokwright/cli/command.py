"""A public function as a command: take its options as flags, call it, and print its result."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal, get_type_hints

import tokwright
from tokwright.cli.flags import REQUIRED, Option, as_parameter, description_of, in_flags, options_of
from tokwright.cli.output import emit
from tokwright.cli.particulars import OPPOSITES, PROGRESS_LABELS, WRAPPERS
from tokwright.commands.options import Tokenizers
from tokwright.core.errors import TokwrightError
from tokwright.render.progress import progress_bar

_FORMAT = Option(
    "format", Literal["table", "json", "csv", "md", "latex"], "table", "How to print the result."
)
_CLUSTER = Option(
    "cluster", str | None, None, "Run the shards on the Dask scheduler at this address.", "Work"
)


def command_for(name: str) -> Callable[..., int | None]:
    """A function for cyclopts to call, whose signature and docstring are the command line's."""
    function, wrapper = getattr(tokwright, name), WRAPPERS.get(name, _just_call)
    options = command_options(name)
    for_wrapper = [option.name for option in _wrapper_options(wrapper)]

    def command(*positional: str, **flags: Any) -> int | None:
        # Cyclopts passes only what the user gave, so the function's own defaults hold.
        given = _name_tokenizers(positional, options) | flags
        own = {key: given.pop(key) for key in for_wrapper if key in given}
        return wrapper(lambda **added: _call_and_print(function, given | added), **own)

    parameters = [as_parameter(option, options) for option in options.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = in_flags(f"{description_of(function)}\n\n{description_of(wrapper)}", options)
    return command


def command_options(name: str) -> dict[str, Option]:
    """The function's options that can be typed, and those that only the command line has."""
    function = getattr(tokwright, name)
    options = {option.name: option for option in options_of(function)}
    options.pop("progress", None)
    if options.pop("executor", None):
        options["cluster"] = _CLUSTER
    for option in _wrapper_options(WRAPPERS.get(name, _just_call)):
        options[option.name] = replace(option, help=option.help or options[option.name].help)
    if get_type_hints(function)["return"] is not type(None):
        options["format"] = _FORMAT
    return options


def _just_call(call: Callable[[], object]) -> None:
    call()


def _wrapper_options(wrapper: Callable[..., object]) -> list[Option]:
    return [option for option in options_of(wrapper) if option.name != "call"]


def _name_tokenizers(words: tuple[str, ...], options: dict[str, Option]) -> dict[str, Any]:
    """The positional arguments as keywords."""
    takers = [option for option in options.values() if option.is_positional]
    if takers and takers[0].type == Tokenizers:
        if not words and takers[0].default is REQUIRED:
            raise TokwrightError("name at least one tokenizer")
        return {takers[0].name: words}
    return {option.name: word for option, word in zip(takers, words, strict=True)}


def _call_and_print(function: Callable[..., Any], keywords: dict[str, Any]) -> Any:
    for name in keywords.keys() & OPPOSITES.keys():
        keywords[name] = not keywords[name]
    format = keywords.pop("format", _FORMAT.default)
    takes = inspect.signature(function).parameters
    with ExitStack() as stack:
        if "cluster" in keywords:
            from tokwright.corpus.cluster import connect

            keywords["executor"], threads = stack.enter_context(connect(keywords.pop("cluster")))
            keywords.setdefault("jobs", threads)
        if "progress" in takes:
            label = PROGRESS_LABELS.get(function.__name__, "Working")
            keywords["progress"] = stack.enter_context(progress_bar(label))
        result = function(**keywords)
    if result is not None:
        emit(result, format)
    return result
