"""Time and peak memory as the corpus grows to 2.5 GB. This takes about 20 minutes."""

from compare import SIX, random_ids
from harness import TOKWRIGHT, large_corpus, race, tokenizer


def copies(count: int) -> list[str]:
    """The large corpus again and again, each copy a group of its own."""
    return [f"--corpus=copy{i}={large_corpus()}" for i in range(count)]


def main() -> None:
    commands = {
        "compare, six tokenizers": [*TOKWRIGHT, "compare", *map(tokenizer, SIX)],
        "diff, Gemma 3 and Qwen3": [*TOKWRIGHT, "diff", tokenizer("gemma3"), tokenizer("qwen3")],
    }
    for title, command in commands.items():
        real = {f"{258 * n} MB": [*command, *copies(n)] for n in (1, 10)}
        race(f"{title}, real text", real, runs=1, ok=(0, 1))
        ids = {f"{size} MB": [*command, "--corpus", random_ids(size)] for size in (250, 2500)}
        race(f"{title}, text that never repeats", ids, runs=1, ok=(0, 1))


if __name__ == "__main__":
    main()
