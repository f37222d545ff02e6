"""llama.cpp's tokenizer as a program for `tokwright diff`. It needs only Python and libllama.

    tokwright diff MODEL 'cmd:python examples/llama_cpp_port.py model.gguf'

The library is looked for beside `llama-tokenize`, unless a second argument gives its path.
"""

import ctypes
import json
import shutil
import sys
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_void_p
from pathlib import Path

LOG_ERROR = 4


class ModelParams(ctypes.Structure):
    """`llama_model_params` as build 9222 has it. For another, compare it with llama.h."""

    _fields_ = (
        ("devices", c_void_p),
        ("tensor_buft_overrides", c_void_p),
        ("n_gpu_layers", c_int32),
        ("split_mode", c_int),
        ("main_gpu", c_int32),
        ("tensor_split", c_void_p),
        ("progress_callback", c_void_p),
        ("progress_callback_user_data", c_void_p),
        ("kv_overrides", c_void_p),
        ("vocab_only", c_bool),
        ("other_flags", c_bool * 7),
    )


@ctypes.CFUNCTYPE(None, c_int, c_char_p, c_void_p)
def log_errors(level, message, _):
    if level == LOG_ERROR:
        sys.stderr.write(message.decode(errors="replace"))


def find_library():
    if program := shutil.which("llama-tokenize"):
        folder = Path(program).resolve().parent
        for place in (folder, folder.parent / "lib"):
            for name in ("libllama.so", "libllama.dylib", "llama.dll"):
                if (place / name).exists():
                    return str(place / name)
    sys.exit("libllama was not found: give its path after the model's")


def load(model_path, library_path=None):
    """A function from a text to its ids."""
    llama = ctypes.CDLL(library_path or find_library())
    llama.llama_model_default_params.restype = ModelParams
    llama.llama_model_load_from_file.argtypes = (c_char_p, ModelParams)
    llama.llama_model_load_from_file.restype = c_void_p
    llama.llama_model_get_vocab.argtypes = (c_void_p,)
    llama.llama_model_get_vocab.restype = c_void_p
    tokenize = llama.llama_tokenize
    tokenize.argtypes = (c_void_p, c_char_p, c_int32, POINTER(c_int32), c_int32, c_bool, c_bool)

    llama.llama_log_set(log_errors, None)
    params = llama.llama_model_default_params()
    params.vocab_only = True
    if not (model := llama.llama_model_load_from_file(str(model_path).encode(), params)):
        sys.exit(f"llama.cpp could not load {model_path}")
    vocab = llama.llama_model_get_vocab(model)
    ids = (c_int32 * 1024)()

    def encode(text, parse_special=False, add_special=False):
        nonlocal ids
        data = text.encode()
        # A negative count is the room that the ids need.
        while (
            count := tokenize(vocab, data, len(data), ids, len(ids), add_special, parse_special)
        ) < 0:
            ids = (c_int32 * -count)()
        return ids[:count]

    return encode


if __name__ == "__main__":
    encode = load(*sys.argv[1:])
    for line in sys.stdin:
        request = json.loads(line)
        sys.stdout.write(f"{encode(request['text'], request['specials'] == 'parse')}\n")
        sys.stdout.flush()
