"""Time and peak memory as the corpus grows to 2.5 GB. This takes about ten minutes."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from compare import SIX, random_ids
from harness import TOKWRIGHT, WORK, chosen, large_corpus, race, tokenizer


def copies(count: int) -> list[str]:
    """The large corpus again and again, each copy a group of its own."""
    return [f"--corpus=copy{i}={large_corpus()}" for i in range(count)]


def six() -> list:
    return [*TOKWRIGHT, "compare", *map(tokenizer, SIX)]


def real() -> None:
    race(
        "compare, six, real text", {f"{258 * n} MB": [*six(), *copies(n)] for n in (1, 10)}, runs=1
    )


def unrepeating() -> None:
    sizes = {f"{size} MB": [*six(), "--corpus", random_ids(size)] for size in (250, 2500)}
    race("compare, six, text that never repeats", sizes, runs=1)


def line_of(code: str) -> Path:
    text = "".join((large_corpus() / f"{code}.txt").read_text("utf-8").split())
    path = WORK / f"line-{code}.txt"
    path.write_text((text.encode() * 5)[:20_000_000].decode(errors="ignore"), "utf-8")
    return path


def one_line() -> None:
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's.
        paths = list(pool.map(line_of, ("en", "zh")))
    command = [*TOKWRIGHT, "compare", tokenizer("xlmr"), "--corpus"]
    contenders = {path.stem: [*command, path] for path in paths}
    race("compare, XLM-R, one line of 20 MB without spaces", contenders, runs=1)


def diff() -> None:
    command = [*TOKWRIGHT, "diff", tokenizer("gemma3"), tokenizer("qwen3")]
    sizes = {f"{258 * n} MB": [*command, *copies(n)] for n in (1, 10)}
    race("diff, Gemma 3 and Qwen3, real text", sizes, runs=1, ok=(0, 1))


if __name__ == "__main__":
    chosen(real, unrepeating, one_line, diff)
