"""The real llama.cpp, through the adapter that the docs show."""

import functools
import runpy
import shlex
import shutil
import sys
from pathlib import Path

from support import unavailable

ADAPTER = Path(__file__).parents[1] / "examples/llama_cpp_port.py"


@functools.cache
def _adapter():
    if not shutil.which("llama-tokenize"):
        unavailable("llama.cpp is not on the PATH")
    return runpy.run_path(str(ADAPTER))


def encoder(path):
    """`encode(text, parse_special=False, add_special=False)` for a GGUF file, in this process."""
    return _adapter()["load"](path)


def program(path):
    """The same as a side for `diff`."""
    _adapter()
    return "cmd:" + shlex.join([sys.executable, str(ADAPTER), str(path)])
