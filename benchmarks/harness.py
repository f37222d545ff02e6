"""Whole-process timing, side by side. The other scripts here are built on it."""

import compileall
import json
import lzma
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("TOKWRIGHT_SHARED", ROOT.parent / "shared"))
FLORES = SHARED / "data/flores"
WORK = Path(os.environ.get("TOKWRIGHT_BENCH", Path(tempfile.gettempdir()) / "tokwright-bench"))
RUNS = int(os.environ.get("RUNS", "3"))
TOKWRIGHT = [sys.executable, "-m", "tokwright"]

_HUB = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "mbert": "google-bert/bert-base-multilingual-cased",
    "xlmr": "FacebookAI/xlm-roberta-base",
}

# An install compiles the sources, and a checkout may have been told not to.
compileall.compile_dir(ROOT / "src", quiet=1)

Command = list[str | Path]


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    peak_mb: float
    output: bytes

    def json(self) -> dict:
        return json.loads(self.output)


def tokenizer(name: str) -> Path:
    """An uncompressed tokenizer.json: gpt2, smollm2, mbert, xlmr, qwen3, gemma3 or deepseek-v4."""
    path = WORK / "tokenizers" / f"{name}.json"
    if not path.exists():
        if name in _HUB:
            data = Path(hf_hub_download(_HUB[name], "tokenizer.json")).read_bytes()
        else:
            packed = SHARED / "data/tokenizers" / name / "tokenizer.json.xz"
            data = lzma.decompress(packed.read_bytes())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return path


def sentencepiece_model() -> Path:
    """XLM-R's own `.model` file."""
    return Path(hf_hub_download(_HUB["xlmr"], "sentencepiece.bpe.model"))


def large_corpus() -> Path:
    """About 258 MB in 54 languages, built from Debian packages on first use."""
    if not (folder := WORK / "corpus").exists():
        draft = WORK / "corpus.partial"
        subprocess.run([sys.executable, SHARED / "tools/make_corpus.py", draft], check=True)
        draft.rename(folder)
    return folder


def python_with(*requirements: str) -> Path:
    """The interpreter of a separate environment that holds a peer."""
    folder = WORK / "peers" / "".join(filter(str.isalnum, "".join(requirements)))
    python = folder / "bin/python"
    if not (folder / "ready").exists():
        subprocess.run(["uv", "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "-p", python, *requirements], check=True)
        (folder / "ready").touch()
    return python


def run(command: Command, ok: tuple[int, ...] = (0,), env: dict[str, str] | None = None) -> Timing:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | (env or {}))
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in ok:
            sys.exit(f"{command} failed:\n{err.read().decode()[-2000:]}")
        return Timing(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read())


def chosen(*parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or else all of them."""
    for part in parts:
        if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
            part()


def race(
    title: str, contenders: dict[str, Command], runs: int = RUNS, ok: tuple[int, ...] = (0,)
) -> dict[str, Timing]:
    """Take turns, and print each median run and its ratio to the first contender's."""
    rounds = [{name: run(command, ok) for name, command in contenders.items()} for _ in range(runs)]
    medians = {}
    for name in contenders:
        wall = statistics.median_low(timings[name].wall for timings in rounds)
        medians[name] = next(timings[name] for timings in rounds if timings[name].wall == wall)
    print(f"\n{title}")
    first = next(iter(medians.values()))
    for name, t in medians.items():
        figures = f"{t.wall:7.2f} s wall {t.cpu:7.2f} s CPU {t.peak_mb:6.0f} MB"
        print(f"  {name:40} {figures} {t.wall / first.wall:6.2f}x", flush=True)
    return medians
