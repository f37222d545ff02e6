from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from tokwright.cli import run
from tokwright.core import jit

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process, in a terminal of 80 columns."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TOKWRIGHT_TRACEBACK", "1")

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        outcome = Outcome(status, *capsys.readouterr())
        # A crash is status 2 as well, and must not pass for a refusal.
        if "\nerror: unexpected " in outcome.err:
            pytest.fail(outcome.err)
        return outcome

    return call


@pytest.fixture(params=["interpreted", "compiled"])
def both_ways(request, monkeypatch):
    """Run the test twice: with small inputs to `Kernel.sized` interpreted, then compiled.

    Without this, the way depends on which tests ran before. The value is a set that gathers the
    kernels which were given a small input.
    """
    ran = set()

    def sized(kernel, size):
        if size >= jit.SMALL:
            return kernel
        ran.add(kernel)
        return kernel.interpreted if request.param == "interpreted" else kernel

    monkeypatch.setattr(jit.Kernel, "sized", sized)
    return ran


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Put a file in the working folder, which is a new one, and return its name."""
    monkeypatch.chdir(tmp_path)

    def put(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return name

    return put
