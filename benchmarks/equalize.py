"""`tokwright equalize`: whole-process time, and costs before and after.

Fitted on FLORES dev, with devtest held out; a cost is tokens per word.
"""

import sys
from pathlib import Path

from harness import FLORES, SHARED, TOKWRIGHT, WORK, large_corpus, race, run, tokenizer

OUT = WORK / "equalize"
BASE = SHARED / "data/equalize/base.json"
FOUR = ["eng_Latn", "hin_Deva", "tel_Telu", "mai_Deva"]
OTHERS = ["eng_Latn", "amh_Ethi", "kat_Geor", "yor_Latn", "fin_Latn", "urd_Arab"]
KEEP = ["--keep=eng_Latn", "--keep-marks"]


def on_flores(codes: list[str]) -> list[str]:
    splits = {"--corpus": "dev", "--held-out": "devtest"}
    return [f"{option}={FLORES / splits[option] / code}.txt" for option in splits for code in codes]


def case(title: str, source: Path, *options: str) -> None:
    command = [*TOKWRIGHT, "equalize", source, *options, "-o", OUT, "--format=json"]
    result = race(title, {"tokwright": command})["tokwright"].json()
    print("  {removed:,} removed, {added:,} added, {moved:,} moved".format(**result["vocabulary"]))
    for summary in result["summary"]:
        print(
            "  {split:8} worst {worst_cost_before:.4f} -> {worst_cost:.4f}, "
            "spread {spread_before:.3g} -> {spread:.3g}".format(**summary)
        )
    for row in result["rows"]:
        if row["split"] == "held_out":
            print("    {group} {cost_before:.3f} -> {cost:.3f} ({change:+.2%})".format(**row))
    dearest = max(result["sample"], key=lambda row: row["change"])
    print("  largest rise on the built-in sample: {group} {change:+.1%}".format(**dearest))


def main(parts: list[str]) -> None:
    run([*TOKWRIGHT, "equalize", BASE, "--unit=chars", "-o", OUT])  # compiles the kernels
    if "flores" in parts:
        case("10,000 tokens, --exact", BASE, *on_flores(FOUR), "--exact")
        case("GPT-2, English kept", tokenizer("gpt2"), *on_flores(FOUR), *KEEP)
        english = f"--corpus={large_corpus() / 'en.txt'}"
        compared = run([*TOKWRIGHT, "compare", tokenizer("gpt2"), OUT, english, "--format=json"])
        print(f"  the large en.txt: {compared.json()['rows'][1]['ratio'] - 1:+.2%} tokens")
        case("Qwen3, English kept", tokenizer("qwen3"), *on_flores(FOUR), *KEEP)
        case("Gemma 3, English kept", tokenizer("gemma3"), *on_flores(FOUR), *KEEP)
        grown = [*on_flores(OTHERS), *KEEP, "--max-vocab=56000"]
        case("SmolLM2 grown to 56,000 tokens, other languages", tokenizer("smollm2"), *grown)
    if "large" in parts:
        texts = [f"--corpus={large_corpus() / code}.txt" for code in ("en", "de", "ru", "el", "ta")]
        case("GPT-2 on 146 MB, --exact", tokenizer("gpt2"), *texts, "--keep-marks", "--exact")


if __name__ == "__main__":
    main(sys.argv[1:] or ["flores", "large"])
