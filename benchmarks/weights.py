"""`--weights`: whole-process time and sizes, and with `quality`, bits per byte before and after.

Each tokenizer is fitted on FLORES dev. The target is 15 s for a model that is already downloaded.
`quality` needs torch and `transformers`, and reads the folders that `speed` wrote.
"""

import importlib.util
import math
import sys
from pathlib import Path

from harness import FLORES, RUNS, TOKWRIGHT, WORK, race
from huggingface_hub import hf_hub_download

OUT = WORK / "weights"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
THREE = ["eng_Latn", "deu_Latn", "hin_Deva"]
# By name: the command, the model, the corpus's languages and further options.
CASES = {
    "minilm": ("trim", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", THREE, []),
    "mbert": ("trim", "google-bert/bert-base-multilingual-cased", THREE, []),
    "smollm2-grown": (
        "equalize",
        SMOLLM2,
        ["eng_Latn", "tel_Telu"],
        ["--keep=eng_Latn", "--keep-marks"],
    ),
    "smollm2-trimmed": ("trim", SMOLLM2, ["eng_Latn"], []),
    "smollm2-16000": ("trim", SMOLLM2, ["eng_Latn"], ["--max-vocab=16000"]),
}
SENTENCES = 20


def speed() -> None:
    for name, (verb, model, codes, options) in CASES.items():
        source = Path(hf_hub_download(model, "model.safetensors"))
        corpus = [f"--corpus={FLORES / 'dev' / code}.txt" for code in codes]
        command = [*TOKWRIGHT, verb, model, *corpus, *options, "--format=json", "-o"]
        contenders = {
            "with --weights": [*command, OUT / name, "--weights"],
            "the tokenizer alone": [*command, OUT / f"{name}-tokenizer"],
        }
        sizes = race(name, contenders, RUNS)["with --weights"].json()["vocabulary"]
        before, after = (x.stat().st_size / 1e6 for x in (source, OUT / name / source.name))
        print(f"  {sizes['old_vocab_size']:,} -> {sizes['vocab_size']:,} tokens")
        print(f"  {before:.0f} -> {after:.0f} MB")


def bits_per_byte(folder: str | Path, codes: list[str]) -> None:
    """Each sentence of devtest is predicted alone, after the token that ends a document."""
    import torch
    from transformers import AutoModelForCausalLM

    import tokwright

    model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    tokenizer = tokwright.load(folder)
    for code in codes:
        texts = (FLORES / f"devtest/{code}.txt").read_text("utf-8").split("\n")[:SENTENCES]
        nats, tokens = 0.0, 0
        for text in texts:
            ids = torch.tensor(
                [tokenizer.encode("<|endoftext|>", "parse") + tokenizer.encode(text)]
            )
            with torch.no_grad():
                nats += model(ids, labels=ids).loss.item() * (ids.numel() - 1)
            tokens += ids.numel() - 1
        bits = nats / math.log(2) / len("".join(texts).encode())
        print(f"  {Path(folder).name:24} {code} {tokens:6,} tokens {bits:.4f} bits per byte")


def quality() -> None:
    if importlib.util.find_spec("transformers") is None:
        print("\nBits per byte need torch and transformers, which are not installed.")
        return
    print(f"\nThe first {SENTENCES} sentences of FLORES devtest, with no training")
    bits_per_byte(SMOLLM2, ["eng_Latn", "tel_Telu"])
    for name, (_, model, codes, _) in CASES.items():
        if model == SMOLLM2:
            bits_per_byte(OUT / name, codes)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "quality"]:
        {"speed": speed, "quality": quality}[part]()
