"""`show` against a bare engine load, `diff` against `compare` on the same work, and `diff` with a
program against that program alone. The llama.cpp race needs `llama-tokenize` on the PATH."""

import shlex
import shutil
import sys

from harness import ROOT, TOKWRIGHT, WORK, large_corpus, race, run, tokenizer

LINE = "Tokenization is deterministic, même en été 🙂"
BARE = """
import sys, tokenizers
engine = tokenizers.Tokenizer.from_file(sys.argv[1])
engine = engine.compile() if hasattr(engine, "compile") else engine
print(engine.encode(sys.argv[2], add_special_tokens=False).ids)
"""
PORT = """
import json, sys, tokenizers
engine = tokenizers.Tokenizer.from_file(sys.argv[1])
engine = engine.compile() if hasattr(engine, "compile") else engine
for line in sys.stdin:
    request = json.loads(line)
    as_text = request["specials"] == "text"
    if hasattr(tokenizers, "CompiledTokenizer"):
        options = {"add_special_tokens": False, "encode_special_tokens": as_text}
        ids = engine.encode(request["text"], **options)
    else:
        engine.encode_special_tokens = as_text
        ids = engine.encode(request["text"], add_special_tokens=False)
    print(f"{ids.ids}\\n", end="", flush=True)
"""
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
EITHER = (0, 1)


def with_programs() -> None:
    gpt2, vectors, gguf = tokenizer("gpt2"), WORK / "vectors.jsonl", WORK / "gpt2.gguf"
    run([*TOKWRIGHT, "diff", gpt2, gpt2, "--save-vectors", vectors])
    run([*TOKWRIGHT, "convert", gpt2, "--to", "gguf", "-o", gguf])
    programs = {"a Python program": [sys.executable, "-c", PORT, str(gpt2)]}
    if shutil.which("llama-tokenize"):
        programs["llama.cpp"] = [
            sys.executable,
            str(ROOT / "examples/llama_cpp_port.py"),
            str(gguf),
        ]
    for name, words in programs.items():
        program = shlex.join(words)
        alone = f"{program} < {shlex.quote(str(vectors))}"
        race(
            f"GPT-2 and {name}, on {len(vectors.read_bytes().splitlines()):,} texts",
            {
                "the program alone, from a file": ["sh", "-c", alone],
                "diff with the program": [*TOKWRIGHT, "diff", gpt2, f"cmd:{program}"],
                "diff with the file itself": [*TOKWRIGHT, "diff", gpt2, gpt2],
            },
        )
    # Another file's ids differ on most texts, so this times the shrinking.
    faulty = shlex.join([sys.executable, "-c", PORT, str(tokenizer("smollm2"))])
    race("A faulty program", {"diff": [*TOKWRIGHT, "diff", gpt2, f"cmd:{faulty}"]}, ok=(1,))


def beside_the_ids() -> None:
    gguf = WORK / "smollm2.gguf"
    run([*TOKWRIGHT, "convert", SMOLLM2, "--to", "gguf", "-o", gguf])
    gpt2, smollm2 = tokenizer("gpt2"), tokenizer("smollm2")
    race(
        "One line, with BOS and EOS, decoding and the chat template",
        {
            "show, which compares nothing": [*TOKWRIGHT, "show", gpt2, smollm2, "--text", LINE],
            "diff, two decoders": [*TOKWRIGHT, "diff", gpt2, smollm2, "--text", LINE],
            "diff, a model and its GGUF": [*TOKWRIGHT, "diff", SMOLLM2, gguf, "--text", LINE],
        },
        ok=EITHER,
    )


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
    with_programs()
    beside_the_ids()
    corpus = ["--corpus", large_corpus()]
    for a, b in ((gpt2, gpt2), (gpt2, tokenizer("smollm2")), (gemma, qwen)):
        race(
            f"The large corpus under {a.stem} and {b.stem}",
            {name: [*TOKWRIGHT, name, f"a={a}", f"b={b}", *corpus] for name in ("compare", "diff")},
            ok=EITHER,
        )


if __name__ == "__main__":
    main()
