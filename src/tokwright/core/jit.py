"""Numba kernels that import Numba only when they first run compiled."""

import threading
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# Below this many elements the interpreter finishes before Numba could load.
SMALL = 4096

_KERNEL_OPTIONS: dict[str, Any] = {"nogil": True}
_HELPER_OPTIONS: dict[str, Any] = {"forceinline": True, "_nrt": False}

_lock = threading.Lock()
_helpers: set[Callable[..., Any]] = set()
_unregistered: list[Callable[..., Any]] = []


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a plain function as callable from kernels."""
    _helpers.add(function)
    _unregistered.append(function)
    return function


class Kernel(Generic[P, R]):
    """A function that runs compiled, cached on disk and without the GIL."""

    def __init__(self, function: Callable[P, R], options: dict[str, Any]) -> None:
        self.interpreted = function
        self._options = options
        self._compiled: Callable[P, R] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return (self._compiled or self._compile())(*args, **kwargs)

    def sized(self, size: int) -> Callable[P, R]:
        """The quicker way to run on `size` elements. Only for code that is right interpreted.

        Once a kernel is loaded, it is quicker at every size. Tests therefore choose the way
        themselves, with the `both_ways` fixture.
        """
        return self.interpreted if size < SMALL and self._compiled is None else self

    def _compile(self) -> Callable[P, R]:
        with _lock:
            import numba
            from numba.extending import register_jitable

            from tokwright.core.kernel_cache import KernelCache

            while _unregistered:
                register_jitable(**_HELPER_OPTIONS)(_unregistered.pop())
            if self._compiled is None:
                dispatcher = numba.njit(**self._options)(self.interpreted)
                options = (self._options, _HELPER_OPTIONS)
                dispatcher._cache = KernelCache(self.interpreted, _helpers, options)
                self._compiled = dispatcher
            return self._compiled


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    return Kernel(function, _KERNEL_OPTIONS)


def lean_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """A kernel that makes no array, and so need not count references to those that it is given.

    In a loop that hands arrays to helpers, the counting can take most of the time.
    """
    return Kernel(function, _KERNEL_OPTIONS | {"_nrt": False})
