"""`audit` and `report` on small and large input, beside the `compare` that they build on."""

import sys

from harness import FLORES, TOKWRIGHT, WORK, large_corpus, race, run, tokenizer

API = "import sys, tokwright; tokwright.{}"


def main() -> None:
    gpt2, gemma, qwen = map(tokenizer, ("gpt2", "gemma3", "qwen3"))
    page, markdown = WORK / "report.html", WORK / "report.md"
    audit, compare, report = ([*TOKWRIGHT, name] for name in ("audit", "compare", "report"))
    flores = ["--corpus", FLORES / "devtest", "--parallel"]
    large = ["--corpus", large_corpus()]
    run([*report, gpt2, *flores, "-o", page])  # fills Numba's cache
    for name, path in (("GPT-2", gpt2), ("Gemma 3", gemma)):
        race(
            f"{name}, built-in sample",
            {
                "compare": [*compare, path],
                "audit": [*audit, path],
                "audit, API": [sys.executable, "-c", API.format("audit(sys.argv[1])"), path],
                "report": [*report, path, "-o", page],
            },
        )
    api = API.format("report(sys.argv[1:3], sys.argv[3], parallel=True, output=sys.argv[4])")
    race(
        "Gemma 3 and Qwen3, FLORES devtest",
        {
            "compare": [*compare, gemma, qwen, *flores],
            "report": [*report, gemma, qwen, *flores, "-o", page],
            "report, API": [sys.executable, "-c", api, gemma, qwen, FLORES / "devtest", page],
            "report --skip-speed": [*report, gemma, qwen, *flores, "--skip-speed", "-o", page],
            "report as Markdown": [*report, gemma, qwen, *flores, "-o", markdown],
        },
    )
    race(
        "Gemma 3, large corpus",
        {
            "compare": [*compare, gemma, *large],
            "audit": [*audit, gemma, *large],
            "report": [*report, gemma, *large, "-o", page],
        },
    )


if __name__ == "__main__":
    main()
