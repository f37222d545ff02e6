"""`tokwright audit`: the whole process, and the checks of added tokens, templates and weights."""

import time
from collections.abc import Callable, Iterable

from harness import TOKWRIGHT, race, run, tokenizer

import tokwright
from tokwright.commands.audit.added_checks import added_tokens
from tokwright.commands.audit.chat_checks import chat_template

MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]


def alone(check: Callable[[tokwright.Tokenizer], Iterable[object]], spec: object) -> str:
    """The time of one check on a tokenizer that was just loaded."""
    loaded = tokwright.load(spec)
    added = len(loaded.vocabulary.added)
    start = time.perf_counter()
    list(check(loaded))
    return f"  {check.__name__} alone: {time.perf_counter() - start:.2f} s ({added:,} added tokens)"


def main() -> None:
    for model in MODELS:
        command = [*TOKWRIGHT, "audit", model]
        run([*command, "--weights"])  # downloads the model and compiles the kernels
        race(model, {"audit": command, "audit --weights": [*command, "--weights"]})
    print(alone(chat_template, MODELS[1]))
    for name in ("qwen3", "gemma3"):
        race(name, {"audit": [*TOKWRIGHT, "audit", tokenizer(name)]})
        print(alone(added_tokens, tokenizer(name)))


if __name__ == "__main__":
    main()
