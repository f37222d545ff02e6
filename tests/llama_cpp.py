"""The real llama.cpp, through the adapter that the docs show."""

import ctypes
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


def stop_ids(path, size):
    """The ids at which llama.cpp ends a generation."""
    adapter, pointer = _adapter(), ctypes.c_void_p
    llama = ctypes.CDLL(adapter["find_library"]())
    llama.llama_log_set(adapter["log_errors"], None)
    llama.llama_model_default_params.restype = adapter["ModelParams"]
    llama.llama_model_load_from_file.restype = llama.llama_model_get_vocab.restype = pointer
    llama.llama_vocab_is_eog.restype = ctypes.c_bool
    params = llama.llama_model_default_params()
    params.vocab_only = True
    model = pointer(llama.llama_model_load_from_file(bytes(path), params))
    vocab = pointer(llama.llama_model_get_vocab(model))
    return {i for i in range(size) if llama.llama_vocab_is_eog(vocab, i)}


def program(path):
    """The same as a side for `diff`."""
    _adapter()
    return "cmd:" + shlex.join([sys.executable, str(ADAPTER), str(path)])
