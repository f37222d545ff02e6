"""`tokwright equalize` and `trim`: whole-process time, and what each does to unseen text.

Fitted on FLORES dev, with devtest held out; a cost is tokens per word.
"""

import sys
from pathlib import Path

from harness import FLORES, SHARED, TOKWRIGHT, WORK, large_corpus, race, run, tokenizer

OUT = WORK / "equalize"
BASE = SHARED / "data/equalize/base.json"
FOUR = ["eng_Latn", "hin_Deva", "tel_Telu", "mai_Deva"]
OTHERS = ["eng_Latn", "amh_Ethi", "kat_Geor", "yor_Latn", "fin_Latn", "urd_Arab"]
THREE = ["eng_Latn", "deu_Latn", "hin_Deva"]
KEEP = ["--keep=eng_Latn", "--keep-marks"]
TRADE = [*KEEP, "--max-vocab=same"]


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
            print("      {changed_share:.1%} of its documents changed".format(**row))
    dearest = max(result["sample"], key=lambda row: row["change"])
    print("  largest rise on the built-in sample: {group} {change:+.1%}".format(**dearest))


def trim_case(title: str, source: Path, *options: str) -> None:
    command = [*TOKWRIGHT, "trim", source, *options, "-o", OUT, "--format=json"]
    result = race(title, {"tokwright": command})["tokwright"].json()
    print("  {vocab_size:,} of {old_vocab_size:,} tokens".format(**result["vocabulary"]))
    if rows := [row for row in result["rows"] if row["split"] == "held_out"]:
        keys = ("changed_documents", "documents", "tokens", "tokens_before")
        changed, documents, after, before = (sum(row[key] for row in rows) for key in keys)
        print(f"  held out: {changed / documents:.1%} changed, {after / before - 1:+.2%} tokens")


def main(parts: list[str]) -> None:
    run([*TOKWRIGHT, "equalize", BASE, "--unit=chars", "-o", OUT])  # compiles the kernels
    if "flores" in parts:
        case("10,000 tokens, --exact", BASE, *on_flores(FOUR), "--exact")
        case("GPT-2, traded", tokenizer("gpt2"), *on_flores(FOUR), *TRADE)
        english = f"--corpus={large_corpus() / 'en.txt'}"
        compared = run([*TOKWRIGHT, "compare", tokenizer("gpt2"), OUT, english, "--format=json"])
        print(f"  the large en.txt: {compared.json()['rows'][1]['ratio'] - 1:+.2%} tokens")
        case("Qwen3, traded", tokenizer("qwen3"), *on_flores(FOUR), *TRADE)
        case("Gemma 3, traded", tokenizer("gemma3"), *on_flores(FOUR), *TRADE)
        case("GPT-2, grown", tokenizer("gpt2"), *on_flores(FOUR), *KEEP)
        telugu = on_flores(["eng_Latn", "tel_Telu"])
        case("SmolLM2, grown for Telugu", tokenizer("smollm2"), *telugu, *KEEP)
        grown = [*on_flores(OTHERS), *KEEP, "--max-vocab=56000"]
        case("SmolLM2 grown to 56,000 tokens, other languages", tokenizer("smollm2"), *grown)
    if "trim" in parts:
        for name in ("xlmr", "mbert", "qwen3", "gemma3"):
            trim_case(f"{name}, trimmed", tokenizer(name), *on_flores(THREE))
        for name in ("xlmr", "mbert", "qwen3"):
            smaller = [*on_flores(THREE), "--max-vocab=50000"]
            trim_case(f"{name}, trimmed to 50,000", tokenizer(name), *smaller)
    if "large" in parts:
        texts = [f"--corpus={large_corpus() / code}.txt" for code in ("en", "de", "ru", "el", "ta")]
        case("GPT-2 on 146 MB, --exact", tokenizer("gpt2"), *texts, "--keep-marks", "--exact")
        case("GPT-2 on 146 MB, grown", tokenizer("gpt2"), *texts, "--keep-marks")
        trim_case("XLM-R on 146 MB, trimmed", tokenizer("xlmr"), *texts)
        trim_case("XLM-R on 146 MB, to 50,000", tokenizer("xlmr"), *texts, "--max-vocab=50000")


if __name__ == "__main__":
    main(sys.argv[1:] or ["flores", "trim", "large"])
