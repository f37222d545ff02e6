"""Numba kernels that import Numba only when they first run compiled."""

import threading
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# Below this many elements the interpreter finishes before Numba could load.
SMALL = 4096

_lock = threading.Lock()
_unregistered: list[Callable[..., Any]] = []


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a plain function as callable from kernels."""
    _unregistered.append(function)
    return function


class Kernel(Generic[P, R]):
    """A function that runs compiled, cached on disk and without the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._plain = function
        self._compiled: Callable[P, R] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return (self._compiled or self._compile())(*args, **kwargs)

    def sized(self, size: int) -> Callable[P, R]:
        """The quicker way to run on `size` elements. Only for code that is right interpreted."""
        return self._plain if size < SMALL and self._compiled is None else self

    def _compile(self) -> Callable[P, R]:
        with _lock:
            import numba
            from numba.extending import register_jitable

            while _unregistered:
                register_jitable(forceinline=True, _nrt=False)(_unregistered.pop())
            if self._compiled is None:
                self._compiled = numba.njit(cache=True, nogil=True)(self._plain)
            return self._compiled


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    return Kernel(function)
