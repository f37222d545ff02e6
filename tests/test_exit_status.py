"""Status 0 and 1 are answers. However a command fails, its status is another."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import oracle
import pytest

import tokwright
from tokwright.cli import run

TOKWRIGHT = [sys.executable, "-m", "tokwright"]


@pytest.fixture
def textbook(tmp_path):
    (path := tmp_path / "bpe.json").write_text(json.dumps(oracle.textbook_file()))
    return path


@pytest.fixture
def differing(textbook, tmp_path):
    """The arguments of a `diff` whose answer is that they differ."""
    file = oracle.textbook_file()
    file["bpe_merges"] = {}
    (other := tmp_path / "other.json").write_text(json.dumps(file))
    return ["diff", textbook, other, "--text", "abc"]


def start(arguments, settings=(), **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    env = os.environ | {"TOKWRIGHT_TRACEBACK": ""} | dict(settings)
    return subprocess.run([*TOKWRIGHT, *arguments], env=env, timeout=300, **pipes | options)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_closed_pipe_is_quiet_and_keeps_the_answer(closed_pipe, differing, textbook):
    same = ["diff", textbook, textbook, "--text", "the cat"]
    for arguments, status in ((differing, 1), (same, 0), (["--help"], 0)):
        done = start(arguments, stdout=closed_pipe)
        assert (done.returncode, done.stderr) == (status, b"")


def test_an_error_that_nobody_reads_is_still_an_error(closed_pipe):
    assert start(["--nonsense"], stderr=closed_pipe).returncode == 2
    done = start(["--nonsense"], preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout) == (2, b"")


def test_a_closed_output_is_an_error():
    done = start(["--version"], preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (2, b"error: output: bad file descriptor\n")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error(differing):
    with Path("/dev/full").open("wb") as full:
        done = start(differing, stdout=full)
        assert (done.returncode, done.stderr) == (2, b"error: output: no space left on device\n")
        assert start(["--help"], stdout=full, stderr=full).returncode == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_disk_that_fills_up_midway_is_an_error(unbuffered, textbook, tmp_path):
    """Under a limit on a file's size, as on a full disk, the first write takes only a part."""
    with (path := tmp_path / "out.csv").open("wb") as file:
        done = start(
            ["show", textbook, "--text", "the cat " * 50, "--format", "csv"],
            {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=file,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert path.stat().st_size == 1000
    assert (done.returncode, done.stderr) == (2, b"error: output: file too large\n")


class Panic(BaseException):
    """What a Rust library raises."""


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (IndexError("two\nlines \x1b[2J"), r"unexpected IndexError: two lines \x1b[2J"),
        (Panic("in Rust"), "unexpected Panic: in Rust"),
        (SystemExit(1), "unexpected SystemExit"),
        (SystemExit(0), "unexpected SystemExit"),
        (BrokenPipeError(32, "Broken pipe"), "broken pipe"),
        (MemoryError(), "out of memory"),
    ],
)
def test_any_error_is_status_2_and_one_line(error, message, capsys, monkeypatch):
    def fail(arguments):
        raise error

    monkeypatch.delenv("TOKWRIGHT_TRACEBACK", raising=False)
    monkeypatch.setattr(sys.modules["tokwright.cli.main"], "_dispatch", fail)
    assert run([]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith(f"error: {message}")


@pytest.mark.parametrize("library", ["cyclopts", "regex"])
def test_a_broken_install_is_an_error(library, differing, tmp_path):
    (tmp_path / f"{library}.py").write_text(f"raise ImportError('{library} is damaged')")
    done = start(differing, cwd=tmp_path)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
    assert f"{library} is damaged".encode() in done.stderr
    assert b"Traceback" in start(differing, {"TOKWRIGHT_TRACEBACK": "1"}, cwd=tmp_path).stderr


def test_an_install_with_nowhere_to_write_runs(cli, textbook, tmp_path):
    """Root may write anywhere, so a file stands wherever a cache's folder could be made."""
    package = tmp_path / "tokwright"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(tokwright.__file__).parent, package, ignore=ignore)
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    (corpus := tmp_path / "en.txt").write_text("the cat\n" * 1000)
    arguments = ["diff", textbook, textbook, "--corpus", corpus, "--format", "json"]
    settings = {"HOME": str(home), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    before = set(tmp_path.rglob("*"))
    done = start(arguments, settings, cwd=tmp_path)
    assert (done.returncode, done.stdout.decode()) == (0, cli(*arguments).out)
    assert set(tmp_path.rglob("*")) == before


def test_ctrl_c_stops_without_a_traceback_or_a_total(textbook):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*TOKWRIGHT, "compare", textbook, "--corpus", "-"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as process:
        process.stdin.write(b"the cat\n" * 100_000)  # more than a pipe holds, so it is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == 130
