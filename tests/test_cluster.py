"""Other processes give the same results as local threads."""

import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import oracle
import pytest
from distributed import Client
from support import path_of, real

import tokwright
from tokwright.corpus.cluster import connect

DASK = [sys.executable, "-m", "dask"]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes on loopback: its address, and the workers."""
    file = tmp_path / "scheduler.json"
    common = [
        "--scheduler-file",
        file,
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path]
    commands = [["scheduler", "--port", "0"], worker, worker]
    processes = [
        subprocess.Popen([*DASK, *x, *common], stderr=subprocess.DEVNULL) for x in commands
    ]
    try:
        with Client(scheduler_file=str(file), timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_any_executor(tmp_path):
    (path := tmp_path / "bpe.json").write_text(json.dumps(oracle.textbook_file()))
    tokenizers = [real("llama3"), real("mistral.model"), path]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        remote = tokwright.compare(tokenizers, executor=pool)
    assert remote.to_dict() == tokwright.compare(tokenizers).to_dict()


def test_a_cluster_survives_losing_a_worker(cluster, cli):
    address, workers = cluster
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
