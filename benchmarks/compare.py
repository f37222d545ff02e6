"""`compare`, with all its default metrics, against scripts that only count and against peers."""

import random
import sys
from pathlib import Path

from harness import SHARED, TOKWRIGHT, WORK, large_corpus, python_with, race, run, tokenizer

SIX = ["gpt2", "smollm2", "qwen3", "gemma3", "mbert", "xlmr"]
FOUR = ["gpt2", "qwen3", "gemma3", "deepseek-v4"]


def against_baseline(
    title: str, corpus: Path, names: list[str], engine: str = "tokenizers"
) -> None:
    paths = [tokenizer(name) for name in names]
    python = python_with("gigatoken", "awkward") if engine == "gigatoken" else sys.executable
    ours, theirs = race(
        title,
        {
            "tokwright compare": [
                *TOKWRIGHT,
                "compare",
                *paths,
                "--corpus",
                corpus,
                "--format",
                "json",
            ],
            f"baseline.py {engine}": [python, SHARED / "tools/baseline.py", engine, corpus, *paths],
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


def main() -> None:
    run([*TOKWRIGHT, "compare", tokenizer("xlmr"), "--corpus", only("zh")])  # compile the kernels
    against_baseline("The large corpus, six tokenizers", large_corpus(), SIX)
    against_baseline("The large corpus, four tokenizers", large_corpus(), FOUR, "gigatoken")
    against_baseline("The large corpus, GPT-2", large_corpus(), ["gpt2"])
    for title, corpus in (
        ("Chinese, 9 MB", only("zh", "zh-Hant")),
        ("Random ids, 100 MB", random_ids(100)),
    ):
        against_baseline(f"{title}, six tokenizers", corpus, SIX)
        against_baseline(f"{title}, GPT-2", corpus, ["gpt2"])


if __name__ == "__main__":
    main()
