"""`compare`, with all its default metrics, against scripts that only count and against peers."""

import random
import sys
from pathlib import Path

from harness import (
    ROOT,
    SHARED,
    TOKWRIGHT,
    WORK,
    chosen,
    large_corpus,
    python_with,
    race,
    run,
    sentencepiece_model,
    tokenizer,
)

SIX = ["gpt2", "smollm2", "qwen3", "gemma3", "mbert", "xlmr"]
FOUR = ["gpt2", "qwen3", "gemma3", "deepseek-v4"]


def comparing(paths: list[Path], corpus: Path, program: list = TOKWRIGHT) -> list:
    return [*program, "compare", *paths, "--corpus", corpus, "--format", "json"]


def against_baseline(
    title: str, corpus: Path, names: list[str], engine: str = "tokenizers", **others: list
) -> None:
    """`others` are more ways to run tokwright."""
    paths = [tokenizer(name) for name in names]
    python = python_with("gigatoken", "awkward") if engine == "gigatoken" else sys.executable
    ours, theirs, *_ = race(
        title,
        {
            "tokwright compare": comparing(paths, corpus),
            f"baseline.py {engine}": [python, SHARED / "tools/baseline.py", engine, corpus, *paths],
            **{name: comparing(paths, corpus, program) for name, program in others.items()},
        },
    ).values()
    totals = theirs.json()
    for row in ours.json()["rows"]:
        # The baselines read some special tokens' strings as their ids; tokwright never does.
        if gap := row["tokens"] - totals[row["tokenizer"]][row["group"]]:
            print(f"    {Path(row['tokenizer']).stem} on {row['group']}: {gap:+} tokens")


def only(*codes: str) -> Path:
    folder = WORK / "-".join(codes)
    folder.mkdir(exist_ok=True)
    for code in codes:
        (folder / f"{code}.txt").write_bytes((large_corpus() / f"{code}.txt").read_bytes())
    return folder


def random_ids(megabytes: int) -> Path:
    """Text in which no word occurs twice."""
    path = WORK / f"ids-{megabytes}" / "ids.txt"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draw = random.Random(0).randbytes
        with path.with_suffix(".partial").open("w") as file:
            for _ in range(megabytes * 10**6 // 170):
                file.write(draw(80).hex(" ", 8) + "\n")
        path.with_suffix(".partial").rename(path)
    return path.parent


def beside_transformers() -> list:
    """tokwright in an environment where `transformers` holds `tokenizers` to 0.23."""
    return [python_with("transformers", "--editable", str(ROOT)), "-m", "tokwright"]


def with_no_kernels_compiled() -> list:
    return ["bash", "-c", 'NUMBA_CACHE_DIR=$(mktemp -d -p "$0") "$@"', WORK, *TOKWRIGHT]


def four() -> None:
    others = {"transformers": beside_transformers(), "first_run": with_no_kernels_compiled()}
    against_baseline("The large corpus, four BPEs", large_corpus(), FOUR, "gigatoken", **others)


def six() -> None:
    against_baseline(
        "The large corpus, six", large_corpus(), SIX, transformers=beside_transformers()
    )


def shapes() -> None:
    against_baseline("The large corpus, GPT-2", large_corpus(), ["gpt2"])
    against_baseline("Chinese, 9 MB, GPT-2", only("zh", "zh-Hant"), ["gpt2"])
    against_baseline("Random ids, 100 MB, GPT-2", random_ids(100), ["gpt2"])


def formats() -> None:
    ranks, converted = (
        SHARED / "data/tokenizers/tiktoken/cl100k_base.tiktoken",
        WORK / "cl100k.json",
    )
    if not converted.exists():
        run([*TOKWRIGHT, "convert", ranks, "--to", "hf", "-o", converted])
    for paths in ([tokenizer("xlmr"), sentencepiece_model()], [converted, ranks]):
        contenders = {path.name: comparing([path], large_corpus()) for path in paths}
        race("The large corpus, one tokenizer in two formats", contenders)


if __name__ == "__main__":
    for program in (TOKWRIGHT, beside_transformers()):  # This compiles the kernels.
        run(comparing([*map(tokenizer, ("qwen3", "xlmr", "mbert"))], only("zh"), program))
    chosen(four, six, shapes, formats)
