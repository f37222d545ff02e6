"""Jinja as `transformers` sets it up for chat templates. Only the renderer's process runs this."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache, partial
from types import BuiltinMethodType
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

# The names that a message's reasoning goes by. The first that is present counts.
_REASONING = ("reasoning_content", "thinking", "reasoning")
_DICT_ATTRIBUTES = frozenset(dir(dict))
_TEXT_METHODS = frozenset(m for m in dir(str) if not m.startswith(("_", "format")))
_LOOP_FIELDS = frozenset(["first", "last", "index", "index0", "length"])


def render(
    templates: Mapping[str, str],
    variables: Mapping[str, object],
    messages: list[dict[str, Any]],
    tools: list[object] | None,
    add_generation_prompt: bool,
) -> str:
    if not messages:
        raise TemplateError("there are no messages")
    name = "tool_use" if tools is not None and "tool_use" in templates else "default"
    if name not in templates:
        raise TemplateError(f"none is named default, only {', '.join(sorted(templates))}")
    messages = list(map(_as_templates_expect, messages))
    fill = partial(
        compiled(templates[name]).render,
        variables,
        tools=tools,
        documents=None,
        add_generation_prompt=add_generation_prompt,
    )
    try:
        return fill(messages=messages)
    except (TemplateError, TypeError):
        # Many templates take only strings. A server gives them OpenAI's other forms as such.
        plain = list(map(_with_string_content, messages))
        if plain == messages:
            raise
        return fill(messages=plain)


def _with_string_content(message: dict[str, Any]) -> dict[str, Any]:
    """No content is an empty string, and parts that are all text are joined a line apart."""
    parts = message.get("content", [])
    if isinstance(parts, list):
        texts: list[Any] = [part.get("text") if isinstance(part, dict) else part for part in parts]
        if all(isinstance(text, str) for text in texts):
            return message | {"content": "\n".join(texts)}
    return message


def _as_templates_expect(message: dict[str, Any]) -> dict[str, Any]:
    """A null field is no field, and reasoning is there under both names that templates read."""
    if None in message.values():
        message = {key: value for key, value in message.items() if value is not None}
    for name in _REASONING:
        if name in message:
            return {"thinking": message[name], **message, "reasoning_content": message[name]}
    return message


@lru_cache(32)
def compiled(source: str) -> Template:
    sandbox = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols])
    sandbox.filters["tojson"] = _to_json
    sandbox.globals.update(
        raise_exception=_refuse,
        strftime_now=lambda format: datetime.now().strftime(format),
        dict=_DictMaker(),
        namespace=_Namespace,
    )
    template = sandbox.from_string(source)
    template.globals = dict(template.globals)  # Each render copies them, slowly if a ChainMap.
    return template


class _Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's sandbox, which answers at once where its checks are known to pass.

    Those checks are most of the time that a chat takes to render.
    """

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if kind is dict:
            if attribute not in _DICT_ATTRIBUTES:
                if attribute in obj:
                    return obj[attribute]
                return self.undefined(obj=obj, name=attribute)
        elif kind is _Namespace:
            if attribute in (fields := _fields_of(obj)):
                return fields[attribute]
        elif (kind is str and attribute in _TEXT_METHODS) or (
            kind is LoopContext and attribute in _LOOP_FIELDS
        ):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(function) is BuiltinMethodType and type(function.__self__) is str:
            kwargs.pop("_loop_vars", None)
            kwargs.pop("_block_vars", None)
            return function(*args, **kwargs)
        return super().call(context, function, *args, **kwargs)


class _Generation(Extension):
    """`{% generation %}` marks the assistant's words for training, and adds no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_body"), [], [], body, lineno=line)

    def _body(self, caller: Callable[[], str]) -> str:
        return caller()


class _Namespace(Namespace):
    """It holds no name that begins with an underscore, so it cannot pose as another object."""

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        Namespace.__init__(self)
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if str(name).startswith("_"):
            raise SecurityError(f"a namespace may not hold {name!r}")
        _fields_of(self)[name] = value


def _fields_of(namespace: Namespace) -> dict[str, Any]:
    return object.__getattribute__(namespace, "_Namespace__attrs")


class _DictMaker:
    """`dict`, without the methods through which a template could change its input."""

    __call__: Any = staticmethod(dict)
    fromkeys = staticmethod(dict.fromkeys)


def _to_json(
    value: object,
    ensure_ascii: bool = False,
    indent: int | str | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter sorts keys and escapes HTML."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
