"""Run every command once, with the Python of an install that has the `cluster` extra.

CI does this at the lowest version of each direct dependency, to prove the floors in pyproject.toml.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pyarrow as pa
import pyarrow.parquet as pq
from distributed import LocalCluster
from huggingface_hub import hf_hub_download

TOKWRIGHT = [sys.executable, "-m", "tokwright"]
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENGLISH = ["The cat sat on the mat.", "Unbelievably, it rained for 40 days."]
HINDI = ["बिल्ली चटाई पर बैठी।", "चालीस दिन तक बारिश हुई।"]

# Between them they use each dependency. The number is the exit status.
RUNS = [
    (0, "compare gpt2 google-t5/t5-small {spiece} --metrics all"),
    (0, "compare gpt2 --corpus text --corpus rows.parquet --unit icu --format csv"),
    (0, "compare gpt2 --corpus text --cluster {cluster}"),
    (0, f"count gpt2 {SMOL} --corpus text --corpus chats.jsonl --price 0.15"),
    (0, f"show gpt2 {SMOL} {{spiece}} --text 'Hello, world'"),
    (1, f"diff gpt2 {SMOL}"),
    (0, "audit gpt2"),
    (0, "convert gpt2 --to tiktoken -o gpt2.tiktoken"),
    (0, "convert gpt2.tiktoken --to hf -o converted/"),
    (0, "convert gpt2 --to gguf -o gpt2.gguf"),
    (0, "train --corpus text --vocab-size 280 -o trained"),
    (0, f"equalize {SMOL} --corpus text -o equalized"),
    (0, f"trim {SMOL} --corpus text -o trimmed"),
    (0, f"tables gpt2 {SMOL} --corpus text -o tables"),
    (0, "morphology gpt2 --word unbelievably"),
    (0, "bench trained --corpus text"),
    (0, "report gpt2 trained --skip-speed -o report.html"),
]


def write_corpus() -> None:
    Path("text").mkdir()
    Path("text/eng_Latn.txt").write_text("\n".join(ENGLISH * 20), "utf-8")
    Path("text/hin_Deva.txt").write_text("\n".join(HINDI * 20), "utf-8")
    Path("chats.jsonl").write_text('{"messages": [{"role": "user", "content": "Hi"}]}\n')
    pq.write_table(pa.table({"text": ENGLISH}), "rows.parquet")


def ends_with(status: int, line: str) -> bool:
    done = subprocess.run([*TOKWRIGHT, *shlex.split(line)], stdout=subprocess.DEVNULL, timeout=600)
    print("ok    " if done.returncode == status else "FAILED", line, flush=True)
    return done.returncode == status


def check_serve() -> None:
    command = [*TOKWRIGHT, "serve", "gpt2", "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            with build_opener(ProxyHandler({})).open(f"{address}/api/state", timeout=60) as answer:
                assert "gpt2" in json.dumps(json.load(answer))
        finally:
            server.kill()
    print("ok     serve")


def check_none_is_left_out() -> None:
    from tokwright.cli.app import COMMANDS

    missing = set(COMMANDS) - {line.split()[0] for _, line in RUNS} - {"serve"}
    assert not missing, f"add a run of {sorted(missing)} to {__file__}"


def main() -> int:
    check_none_is_left_out()
    write_corpus()
    spiece = shlex.quote(hf_hub_download("google-t5/t5-small", "spiece.model"))
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        passed = [
            ends_with(status, line.format(spiece=spiece, cluster=cluster.scheduler_address))
            for status, line in RUNS
        ]
    check_serve()
    return 0 if all(passed) else 1


if __name__ == "__main__":
    os.environ["TOKWRIGHT_TRACEBACK"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main())
