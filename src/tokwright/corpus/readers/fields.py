"""Dotted paths into a record, which pass through its lists."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from tokwright.core.errors import TokwrightError
from tokwright.corpus.chats import conversation_of, is_chat, texts_of

Record = dict[str, Any]
_NAMES_SHOWN = 12


class NoSuchField(TokwrightError):
    @staticmethod
    def of(path: str, found: Iterable[str], option: str = "--text-field") -> "NoSuchField":
        fault = f"no field {path!r} (found {listed(found)})"
        return NoSuchField(fault, f"choose one with {option}")


def listed(names: Iterable[str]) -> str:
    shown = list(islice(names, _NAMES_SHOWN + 1))
    text = ", ".join(repr(str(name)[:60]) for name in shown[:_NAMES_SHOWN]) or "none"
    return f"{text} and more" if shown[_NAMES_SHOWN:] else text


def paths_in(value: Any, prefix: str = "", depth: int = 6) -> list[str]:
    """The paths that a user could name, for an error. Those that lead to text come first."""
    leaves = dict(_leaves(value, prefix, depth))
    return sorted(leaves, key=lambda path: not isinstance(leaves[path], str))


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth and value and isinstance(value, list) and not (path and is_chat(value)):
        yield from _leaves(value[0], path, depth - 1 if isinstance(value[0], list) else depth)
    elif depth and value and isinstance(value, dict):
        for key, inner in islice(value.items(), 100):
            yield from _leaves(inner, f"{path}.{key}" if path else str(key), depth - 1)
    elif path:
        yield path, value


def first_step(names: Collection[str], path: str) -> tuple[str, str] | None:
    """The field that the path starts with, and the rest. A field's own name may have dots."""
    end = len(path)
    while end >= 0:
        if path[:end] in names:
            return path[:end], path[end + 1 :]
        end = path.rfind(".", 0, end)
    return None


def _step(record: Any, path: str, above: str, option: str = "--text-field") -> tuple[str, str]:
    if isinstance(record, dict) and (step := first_step(record, path)):
        return step
    raise NoSuchField.of(above + path, paths_in(record, above[:-1]), option)


def innermost(
    record: Any, paths: Sequence[str], group_path: str | None, group: Any = None, above: str = ""
) -> Iterator[tuple[Record | None, Sequence[str], Any, str]]:
    """The innermost records that hold all of `paths`. Each is one document.

    With each come what is left of the paths, its group, and the path that led to it. A record
    gets its group from the nearest one around it that has the group's field.
    """
    if record is None:
        yield None, paths, group, above
        return
    if isinstance(record, list):
        for item in record:
            yield from innermost(item, paths, group_path, group, above)
        return
    steps = [_step(record, path, above) for path in paths]
    key = steps[0][0]
    goes_on = all(name == key and rest for name, rest in steps)
    if group_path is not None:
        name, rest = _step(record, group_path, above, "--group-field")
        if goes_on and name == key and rest:
            group_path = rest
        else:
            group, group_path = _group_at(record, group_path, above), None
    if goes_on:
        rests = [rest for _, rest in steps]
        yield from innermost(record[key], rests, group_path, group, f"{above}{key}.")
    else:
        yield record, paths, group, above


def _group_at(value: Any, path: str, above: str) -> Any:
    while path and isinstance(value, dict):
        key, path = _step(value, path, above, "--group-field")
        value, above = value[key], f"{above}{key}."
    return None if path else value


def strings_at(value: Any, path: str, above: str) -> list[str]:
    """Every string at the end of the path. A null is none, and a chat is what it says."""
    if value is None:
        return []
    if isinstance(value, list) and (path or not is_chat(value)):
        return [text for item in value for text in strings_at(item, path, above)]
    if path:
        key, rest = _step(value, path, above)
        inner = value[key]
        if not rest and isinstance(inner, str):
            return [inner]
        return strings_at(inner, rest, f"{above}{key}.")
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return texts_of(conversation_of({"messages": value}, "messages").messages)
    if isinstance(value, float) and value != value:
        return []
    fault = f"the field {above[:-1]!r} is not text"
    if isinstance(value, dict) and value:
        found = listed(paths_in(value, above[:-1]))
        raise TokwrightError(f"{fault} (found {found})", "choose one with --text-field")
    raise TokwrightError(fault)
