"""`show` against a bare engine load, and `diff` against `compare` on the same work."""

import sys

from harness import TOKWRIGHT, large_corpus, race, tokenizer

LINE = "Tokenization is deterministic, même en été 🙂"
BARE = """
import sys, tokenizers
engine = tokenizers.Tokenizer.from_file(sys.argv[1])
engine = engine.compile() if hasattr(engine, "compile") else engine
print(engine.encode(sys.argv[2], add_special_tokens=False).ids)
"""
EITHER = (0, 1)


def main() -> None:
    gemma, gpt2, qwen = map(tokenizer, ("gemma3", "gpt2", "qwen3"))
    for path in (gemma, gpt2, tokenizer("xlmr")):
        race(
            f"One line under {path.stem}",
            {
                "tokenizers: load and encode": [sys.executable, "-c", BARE, path, LINE],
                "show": [*TOKWRIGHT, "show", path, "--text", LINE],
            },
        )
    race(
        "Gemma 3 on the default inputs",
        {
            "compare, with Qwen3": [*TOKWRIGHT, "compare", gemma, qwen],
            "diff, with Qwen3": [*TOKWRIGHT, "diff", gemma, qwen],
            "diff, with itself": [*TOKWRIGHT, "diff", gemma, gemma],
            "diff, with Qwen3, on one line": [*TOKWRIGHT, "diff", gemma, qwen, "--text", LINE],
        },
        ok=EITHER,
    )
    corpus = ["--corpus", large_corpus()]
    for a, b in ((gpt2, gpt2), (gpt2, tokenizer("smollm2")), (gemma, qwen)):
        race(
            f"The large corpus under {a.stem} and {b.stem}",
            {name: [*TOKWRIGHT, name, f"a={a}", f"b={b}", *corpus] for name in ("compare", "diff")},
            ok=EITHER,
        )


if __name__ == "__main__":
    main()
