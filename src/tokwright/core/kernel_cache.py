"""Compiled kernels on disk, each named by a digest of all that went into it.

Numba's own cache watches only a kernel's own file, so it misses a change to a helper or a constant
elsewhere. It also fails where no folder is writable, and on a damaged file. With this one, a file
that is missing, damaged or cannot be written costs only the time to compile.
"""

import os
import pickle
import sys
import uuid
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from tokwright.core.hashing import sha256, sha256_bytes
from tokwright.core.source import PACKAGE, source_digest

# A release fills less than a fifth of these. The files that were used longest ago go first.
MAX_FILES = 500

_CHECKSUM_BYTES = 32
_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
# What comes from these is known by its name, since their versions are in every digest.
_LIBRARIES = sys.stdlib_module_names | {"numba", "numpy"}
_SCALARS = (int, float, complex, str, bytes, type(None), type(...), np.generic, np.dtype)


class KernelCache(NullCache):
    """One kernel's cache, with the two methods that Numba's dispatcher calls."""

    def __init__(
        self, function: Callable[..., Any], helpers: Container[object], options: object
    ) -> None:
        self._function = function
        self._helpers = helpers
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Compiled code needs only Numba's runtime, which loads far sooner than its compiler.
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in folders():
            if payload := _read(folder / name):
                return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # The code holds addresses of this process.
            return
        name = self._file_name(signature, compiled.codegen)
        payload = dumps(compiled._reduce())
        for folder in folders():
            with suppress(OSError):
                _write(folder / name, payload)
                _prune(folder)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        # Settings such as NUMBA_BOUNDSCHECK change the code.
        settings = sorted(
            item
            for item in os.environ.items()
            if item[0].startswith("NUMBA_") and item[0] != "NUMBA_CACHE_DIR"
        )
        facts = [_VERSIONS, codegen.magic_tuple(), settings, self._options]
        facts += _type_facts(signature)
        facts += _function_facts(self._function, self._helpers, set())
        digest = sha256(repr(facts).encode())[:32]
        return f"{self._function.__name__}-{digest}.kernel"


def folders() -> list[Path]:
    """Where kernels are looked for. A new one goes into the first folder that takes it."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "tokwright")]
    installed = PACKAGE / "__pycache__" / "kernels"
    try:
        own = platformdirs.user_cache_path("tokwright", appauthor=False) / "kernels"
    except RuntimeError:  # The user has no home.
        return [installed]
    # A relative path would load code from whatever folder the command is run in.
    return [own, installed] if own.is_absolute() else [installed]


def _type_facts(types: Any) -> Iterator[object]:
    for numba_type in types:
        yield str(numba_type), getattr(numba_type, "fields", None)
        if isinstance(numba_type, numba.types.BaseTuple):
            yield from _type_facts(numba_type)


def _function_facts(
    function: Any, helpers: Container[object], seen: set[object]
) -> Iterator[object]:
    """All that Numba reads to compile the function: its code, and the values that it names.

    Paths, line numbers and comments are left out, so equal code in two places shares its files.
    """
    yield function.__module__, function.__qualname__
    if function in seen:
        return
    seen.add(function)
    names = sorted(_names_in(function.__code__))

    def named_in(space: dict[str, Any]) -> list[tuple[str, Any]]:
        return [(name, space[name]) for name in names if name in space]

    def facts(value: Any) -> Iterator[object]:
        if isinstance(value, _SCALARS):
            yield type(value).__name__, value
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.shape, sha256_bytes(value.tobytes())
        elif isinstance(value, tuple | list | frozenset):
            yield type(value).__name__, len(value), getattr(value, "_fields", None)
            for item in sorted(value, key=repr) if isinstance(value, frozenset) else value:
                yield from facts(item)
        elif isinstance(value, type) and hasattr(value, "_field_defaults"):  # A named tuple.
            yield value.__module__, value.__qualname__, value._fields  # type: ignore[attr-defined]
            yield from facts(list(value._field_defaults.items()))
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_exceptiontable, value.co_argcount
            yield value.co_names, value.co_varnames, value.co_freevars
            yield from facts(value.co_consts)
        elif isinstance(value, FunctionType) and value in helpers:
            yield from _function_facts(value, helpers, seen)
        elif library_name := _library_name(value):
            yield library_name
        elif isinstance(value, ModuleType) and value not in modules_entered:
            modules_entered.append(value)
            yield from facts(named_in(vars(value)))
        elif isinstance(value, ModuleType):
            yield value.__name__
        else:  # What it compiles to cannot be told from the value, as with an intrinsic.
            yield source_digest()

    modules_entered: list[ModuleType] = []
    yield from facts(function.__code__)
    yield from facts([function.__defaults__, sorted((function.__kwdefaults__ or {}).items())])
    yield from facts([cell.cell_contents for cell in function.__closure__ or ()])
    yield from facts(named_in(function.__globals__))


def _names_in(code: CodeType) -> set[str]:
    nested = (_names_in(value) for value in code.co_consts if isinstance(value, CodeType))
    return set(code.co_names).union(*nested)


def _library_name(value: Any) -> str | None:
    name = getattr(value, "__name__", None)
    module = name if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if name and module and module.partition(".")[0] in _LIBRARIES:
        return f"{module}:{name}"
    return None


def _checksum(path: Path, payload: bytes) -> bytes:
    return sha256_bytes(path.name.encode() + payload)


def _read(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    payload = content[_CHECKSUM_BYTES:]
    if content[:_CHECKSUM_BYTES] != _checksum(path, payload):
        return None
    with suppress(OSError):
        os.utime(path)  # This tells `_prune` that the file is in use.
    return payload


def _write(path: Path, payload: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{uuid.uuid4().hex}.kernel")
    try:
        temporary.write_bytes(_checksum(path, payload) + payload)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    with suppress(FileNotFoundError):  # Another process is at work in the folder.
        files = sorted(folder.glob("*.kernel"), key=lambda path: path.stat().st_mtime)
        for path in files[:-MAX_FILES]:
            path.unlink()
