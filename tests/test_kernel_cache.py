"""A kernel from the cache is the kernel in the source, and the cache can only change the time."""

import os
import runpy
import sys
from collections import namedtuple
from types import ModuleType

import pytest

from tokwright.core import kernel_cache
from tokwright.core.jit import kernel

PARTS = """
import numpy as np
from tokwright.core.jit import helper

BASE = 100
TABLE = np.array([10, 20])
OTHER = 1000
UNUSED = 7

@helper
def inner(x, step=1):
    return x + BASE + step

@helper
def outer(x):
    return inner(x) + TABLE[1]
"""
KERNEL = """
import parts
from parts import outer
from tokwright.core.jit import kernel

@kernel
def total(x):
    return outer(x) + parts.OTHER
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tokwright"


@pytest.fixture
def run(tmp_path_factory, monkeypatch):
    """Load the two files afresh from a new folder: `total(0)`, and whether it was in the cache."""

    def call(parts=PARTS):
        folder = tmp_path_factory.mktemp("checkout")
        module = ModuleType("parts")
        exec(compile(parts, folder / "parts.py", "exec"), vars(module))
        monkeypatch.setitem(sys.modules, "parts", module)
        (folder / "sums.py").write_text(KERNEL)
        total = runpy.run_path(str(folder / "sums.py"), run_name=__name__)["total"]
        return total(0), bool(total._compiled.stats.cache_hits)

    return call


def test_equal_code_in_another_place_is_not_compiled_again(cache, run):
    assert run() == (1121, False)
    assert run("# Moved down.\n" + PARTS.replace("UNUSED = 7", "UNUSED = 8")) == (1121, True)


def test_a_change_in_another_file_takes_effect(cache, run):
    assert run() == (1121, False)
    for old, new, expected in [
        ("x + BASE", "x - BASE", 921),
        ("BASE = 100", "BASE = 200", 1221),
        ("step=1", "step=2", 1122),
        ("[10, 20]", "[10, 30]", 1131),
        ("OTHER = 1000", "OTHER = 2000", 2121),
    ]:
        assert run(PARTS.replace(old, new)) == (expected, False)
    assert run() == (1121, True)


def _first(pair):
    return pair.first


def test_the_order_of_an_arguments_fields_counts(cache):
    assert kernel(_first)(namedtuple("Pair", "first second")(1, 2)) == 1
    assert kernel(_first)(namedtuple("Pair", "second first")(1, 2)) == 2


def test_a_damaged_file_is_replaced(cache, run):
    run()
    (path,) = cache.iterdir()
    good = path.read_bytes()
    for damaged in (b"", good[:-9], good[:999] + bytes([good[999] ^ 1]) + good[1000:]):
        path.write_bytes(damaged)
        assert run() == (1121, False)
    assert run() == (1121, True)


def test_a_folder_that_cannot_be_written_costs_only_time(cache, run):
    cache.parent.write_text("A file is in the way, even for root.")
    assert run() == (1121, False)


def test_the_files_used_longest_ago_are_removed(cache, run, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_FILES", 2)
    run()
    (in_use,) = cache.iterdir()
    (stale := cache / "stale.kernel").touch()
    os.utime(in_use, (1, 1))
    os.utime(stale, (2, 2))
    run()
    run(PARTS.replace("BASE = 100", "BASE = 200"))
    assert (in_use.exists(), stale.exists(), len(list(cache.iterdir()))) == (True, False, 2)


def test_no_code_is_loaded_from_the_working_folder(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", "relative")
    assert all(folder.is_absolute() for folder in kernel_cache.folders())
