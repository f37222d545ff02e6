"""A pickled `tiktoken.Encoding`, such as nanochat's tokenizer.pkl, read as data.

`pickle.load` would run whatever the file names. This walks the opcodes instead, builds only
strings, numbers, tuples and dicts, and never imports or calls anything.
"""

import pickletools
from typing import Any

import msgspec

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.formats import ranks
from tokwright.tokenizer.model.definition import Definition

_ENCODING, _ENCODE, _BYTES, _INSTANCE = object(), object(), object(), object()
_NAMES = {
    "tiktoken.core Encoding": _ENCODING,
    "_codecs encode": _ENCODE,
    "__builtin__ bytes": _BYTES,
}
_LITERALS = {"BININT", "BININT1", "BININT2", "LONG1"}
_LITERALS |= {"BINUNICODE", "SHORT_BINUNICODE", "BINBYTES", "SHORT_BINBYTES"}
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2}


class _State(msgspec.Struct):
    pat_str: str
    mergeable_ranks: dict[bytes, int]
    special_tokens: dict[str, int]


def read(data: bytes) -> Definition:
    try:
        state = _state_of(data)
    except TokwrightError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise TokwrightError("the pickle is damaged") from error
    if isinstance(state, str):  # a built-in encoding is pickled as its name
        return ranks.named(state)
    fields = msgspec.convert(state, _State, builtin_types=(bytes,))
    return ranks.define(fields.mergeable_ranks, fields.pat_str, fields.special_tokens)


def _state_of(data: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def pop(count: int) -> list[Any]:
        return [stack.pop() for _ in range(count)][::-1]

    for opcode, argument, _ in pickletools.genops(data):
        match opcode.name:
            case name if name in _LITERALS:
                stack.append(argument)
            case "MEMOIZE" | "BINPUT" | "LONG_BINPUT":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "MARK":
                marks.append(len(stack))
            case "EMPTY_DICT":
                stack.append({})
            case "SETITEM" | "SETITEMS" as name:
                items = pop(2 if name == "SETITEM" else len(stack) - marks.pop())
                for key, value in zip(items[::2], items[1::2], strict=True):
                    if not isinstance(key, str | bytes) or not isinstance(stack[-1], dict):
                        raise TypeError
                    stack[-1][key] = value
            case name if name in _TUPLES:
                stack.append(pop(_TUPLES[name]))
            case "GLOBAL" | "STACK_GLOBAL":
                stack.append(_named(argument or " ".join(pop(2))))
            case "NEWOBJ" | "REDUCE":
                stack.append(_stand_in(*pop(2)))
            case "BUILD" if stack[-2] is _INSTANCE:
                return stack[-1]
            case "PROTO" | "FRAME" | "STOP":
                pass
            case name:
                raise TokwrightError(f"it is not a pickled tiktoken.Encoding (it uses {name})")
    raise TokwrightError("it is not a pickled tiktoken.Encoding")


def _named(name: str) -> object:
    if name not in _NAMES:
        raise TokwrightError(
            f"the pickle names {name[:80]!r}, not a tiktoken.Encoding; nothing was run"
        )
    return _NAMES[name]


def _stand_in(function: object, arguments: Any) -> object:
    """What the call would give. Protocol 2 writes bytes as a call on a Latin-1 string."""
    match arguments:
        case [] if function is _ENCODING:
            return _INSTANCE
        case [] if function is _BYTES:
            return b""
        case [str(text), "latin1"] if function is _ENCODE and len(text) < 1 << 12:
            return text.encode("latin-1")
    raise TypeError
