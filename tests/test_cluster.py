"""Other processes give the same results as local threads, or a clear error."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import oracle
import pytest
import tokenizers
from distributed import Client
from support import LINE_1, path_of, real

import tokwright
from tokwright import TokwrightError
from tokwright.corpus.cluster import connect

DASK = [sys.executable, "-m", "dask"]
ALLOWED_FAILURES = "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"


class Cluster:
    """A real scheduler and real worker processes on loopback."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.scheduler = self._start(["scheduler", "--port", "0"], {ALLOWED_FAILURES: "1"})

    def _start(self, command, settings):
        where = ["--scheduler-file", self.folder / "scheduler.json", "--host", "127.0.0.1"]
        dashboard = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [*DASK, *command, *where, *dashboard],
            env=os.environ | settings,
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def add_workers(self, count, first_on_path=None):
        """Start workers and wait for them. They import from the given folder before any other."""
        path = filter(None, [first_on_path, os.environ.get("PYTHONPATH")])
        settings = {"PYTHONPATH": os.pathsep.join(map(str, path))}
        command = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", self.folder]
        file = str(self.folder / "scheduler.json")
        with Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            self.address = client.scheduler.address
            present = len(client.nthreads())
            workers = [self._start(command, settings) for _ in range(count)]
            client.wait_for_workers(present + count, timeout=120)
        return workers


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


@pytest.fixture
def textbook(tmp_path):
    (path := tmp_path / "bpe.json").write_text(json.dumps(oracle.textbook_file()))
    return path


def without_tokwright(folder):
    (folder / "tokwright.py").write_text("raise ModuleNotFoundError('No module named tokwright')")
    return "cannot import this version of tokwright"


def with_other_code(folder):
    shutil.copytree(Path(tokwright.__file__).parent, folder / "tokwright")
    (folder / "tokwright" / "newer.py").write_text("# The version number is the same.")
    return f"has tokwright {tokwright.__version__} "


def with_the_other_line(folder):
    other = "0.23.3" if LINE_1 else "1.0.1"
    (info := folder / f"tokenizers-{other}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: tokenizers\nVersion: {other}\n")
    return f"has tokenizers {other}, but the client has {tokenizers.__version__}"


def deadly_shards(folder):
    """Workers that pass the check, and die as one does that runs out of memory."""
    (folder / "sitecustomize.py").write_text(
        "import os, tokwright.corpus.remote as remote\nremote._serve = lambda *_: os._exit(1)"
    )


def test_any_executor(textbook):
    three = [real("llama3"), real("mistral.model"), textbook]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        remote = tokwright.compare(three, executor=pool)
    assert remote.to_dict() == tokwright.compare(three).to_dict()


def test_a_cluster_survives_losing_a_worker(cluster, cli):
    workers = cluster.add_workers(2)
    address = cluster.address
    pair = [path_of("mistral.model"), path_of("mistral7.model")]
    for command in ("compare", "diff"):
        local = cli(command, *pair, "--format", "json")
        assert cli(command, *pair, "--format", "json", "--cluster", address) == local

    def kill_in_mid_run(done, total):
        if done > total / 3:
            workers[0].kill()

    with connect(address) as (executor, jobs):
        survived = tokwright.compare(pair, executor=executor, jobs=jobs, progress=kill_in_mid_run)
    assert workers[0].poll() is not None
    assert survived.to_dict() == tokwright.compare(pair).to_dict()


@pytest.mark.parametrize("spoil", [without_tokwright, with_other_code, with_the_other_line])
def test_an_unfit_worker_is_refused(spoil, cluster, cli, textbook, tmp_path_factory):
    cause = spoil(folder := tmp_path_factory.mktemp("install"))
    cluster.add_workers(1, folder)
    status, out, err = cli("diff", textbook, textbook, "--cluster", cluster.address)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err and err.count("tcp://127.0.0.1:") == 2

    # This is also how a worker is met that joins after the start.
    with (
        Client(cluster.address, set_as_default=False) as client,
        pytest.raises(TokwrightError, match=cause),
    ):
        tokwright.compare(textbook, executor=client.get_executor(pure=False))


def test_a_shard_that_kills_workers_is_an_error(cluster, cli, textbook, tmp_path_factory):
    deadly_shards(folder := tmp_path_factory.mktemp("install"))
    cluster.add_workers(2, folder)
    (corpus := folder / "en.txt").write_text("the cat\n")
    status, out, err = cli(
        "diff", textbook, textbook, "--corpus", corpus, "--cluster", cluster.address
    )
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "workers died" in err


def test_a_broken_process_pool_is_an_error(textbook):
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, os._exit, (1,)) as pool,
        pytest.raises(TokwrightError, match="workers died"),
    ):
        tokwright.compare(textbook, executor=pool)


def test_losing_the_scheduler_is_an_error(cluster, textbook, monkeypatch):
    monkeypatch.setattr("tokwright.corpus.cluster._TIMEOUT_SECONDS", 3)
    cluster.add_workers(1)
    with pytest.raises(TokwrightError, match="scheduler"), connect(cluster.address) as (pool, _):
        tokwright.compare(textbook, executor=pool, progress=lambda *_: cluster.scheduler.kill())
