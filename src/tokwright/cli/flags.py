"""From a function's signature and docstring to the arguments of a command line."""

import inspect
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import cyclopts
import docstring_parser

from tokwright.cli.particulars import OPPOSITES, SPELLINGS
from tokwright.commands.options import SHARED_HELP, TokenizerOrPort, Tokenizers, TokenizerSpec

REQUIRED = inspect.Parameter.empty
_GROUPS = {"corpus": "Corpus", "jobs": "Work"}
_WORDS = (bool, int, float, str)


@dataclass(frozen=True)
class Option:
    """An argument as a Python function declares it."""

    name: str
    type: Any
    default: object = REQUIRED
    help: str | None = None
    group: str | None = None
    """The panel of the help that lists it, if not the command's own."""

    @property
    def is_positional(self) -> bool:
        return self.type in (Tokenizers, TokenizerSpec, TokenizerOrPort)


def options_of(function: Callable[..., object]) -> Iterator[Option]:
    """The function's arguments, with `**options` spelled out."""
    types = get_type_hints(function)
    described = {entry.arg_name: entry.description for entry in _docstring(function).params}
    helps = SHARED_HELP | described
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            # A command that reads no corpus starts sooner without this import.
            from tokwright.commands.corpus_options import CORPUS_DEFAULTS

            [keywords] = get_args(types[name])
            for key, hint in get_type_hints(keywords).items():
                yield Option(key, hint, CORPUS_DEFAULTS[key], helps.get(key), "Corpus")
        else:
            yield Option(name, types[name], parameter.default, helps.get(name), _GROUPS.get(name))


def description_of(function: Callable[..., object]) -> str:
    """The docstring down to its first section. `Returns:` and `Examples:` are for Python alone."""
    parsed = _docstring(function)
    return "\n\n".join(filter(None, [parsed.short_description, parsed.long_description]))


def in_flags(text: str, options: Mapping[str, Option]) -> str:
    """Help text for the command line, where `held_out` is called --held-out."""

    def spell(match: re.Match[str]) -> str:
        return _spellings(options[match[1]])[0] if match[1] in options else match[0]

    paragraphs = [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]
    return re.sub(r"`(\w+)`", spell, "\n\n".join(paragraphs))


def as_parameter(option: Option, options: Mapping[str, Option]) -> inspect.Parameter:
    """The option as cyclopts is to parse it. Tokenizers are positional, and the rest are flags."""
    text, default = in_flags(option.help or "", options), option.default
    kind: inspect._ParameterKind = inspect.Parameter.KEYWORD_ONLY
    parsed_as = _command_line_type(option.type)
    repeatable = get_origin(parsed_as) is tuple
    if option.type == Tokenizers:
        kind, parsed_as, default = inspect.Parameter.VAR_POSITIONAL, str, REQUIRED
    elif option.is_positional:
        kind = inspect.Parameter.POSITIONAL_ONLY
    elif option.name in OPPOSITES:
        text, default = OPPOSITES[option.name], False
    elif repeatable:
        text += " Repeatable."
    settings = cyclopts.Parameter(
        name=_spellings(option),
        help=text,
        show_default=default not in (None, (), REQUIRED),
        allow_leading_hyphen=option.name in ("corpus", "text"),
    )
    group = cyclopts.Parameter(group=option.group) if option.group else None
    annotation = Annotated[parsed_as, settings, group]  # type: ignore[valid-type]
    return inspect.Parameter(option.name, kind, default=default, annotation=annotation)


def _docstring(function: Callable[..., object]) -> docstring_parser.Docstring:
    return docstring_parser.parse(function.__doc__ or "", docstring_parser.DocstringStyle.GOOGLE)


def _spellings(option: Option) -> tuple[str, ...]:
    usual = option.name.upper() if option.is_positional else f"--{option.name.replace('_', '-')}"
    return SPELLINGS.get(option.name, (usual,))


def _command_line_type(hint: Any) -> Any:
    """What is left of a type without paths and live objects. Any collection is a repeated flag."""
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    for member in members:
        origin = get_origin(member)
        if isinstance(origin, type) and issubclass(origin, Iterable):
            item = get_args(member)[0]
            repeated = tuple[item if _is_word(item) else str, ...]  # type: ignore[misc,valid-type]
            return repeated | None if NoneType in members else repeated
    return reduce(operator.or_, [m for m in members if _is_word(m) or m is NoneType])


def _is_word(hint: object) -> bool:
    return hint in _WORDS or get_origin(hint) is Literal
