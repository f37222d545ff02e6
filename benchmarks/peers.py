"""`compare` on FLORES devtest against the other tokenizer-analysis tools on PyPI."""

import shlex

from harness import FLORES, TOKWRIGHT, WORK, python_with, race, tokenizer

NAMES = ["gpt2", "smollm2", "xlmr", "mbert"]
DEVTEST = FLORES / "devtest"

# Its command line takes one file a run. One process that loads each tokenizer once is kinder.
TOKSCOPE = """
import pathlib, sys, tokscope
folder = pathlib.Path(sys.argv[1])
for spec in sys.argv[2:]:
    tokenizer = tokscope.load("hf:" + spec)
    for file in folder.iterdir():
        tokscope.analyze(file.read_text(), tokenizer)
"""


def glotscope() -> list[str]:
    """It takes one tokenizer a run, and a corpus in its own layout."""
    link = WORK / "glotscope/flores_plus/local/devtest"
    if not link.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(DEVTEST)
    options = ["--corpus", "flores_plus", "--corpus-root", str(WORK / "glotscope")]
    options += ["--corpus-version", "local", "--normalization", "none"]
    options += ["--languages", ",".join(sorted(path.stem for path in DEVTEST.iterdir()))]
    options += ["--parity-reference", "eng_Latn", "--gini", "--renyi-alpha", "2.5"]
    # It fails on `tokenizers` 1.x.
    program = str(python_with("glotscope", "tokenizers<1").with_name("glotscope"))
    # It refuses word metrics for mBERT, which doesn't know Amharic.
    words = {name: ["--segmenter", "whitespace"] * (name != "mbert") for name in NAMES}
    runs = ([program, "analyze", str(tokenizer(name)), *options, *words[name]] for name in NAMES)
    return ["sh", "-c", " && ".join(map(shlex.join, runs))]


def folder_of(name: str) -> str:
    (folder := WORK / "folders" / name).mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_bytes(tokenizer(name).read_bytes())
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
    return str(folder)


def main() -> None:
    folders = list(map(folder_of, NAMES))
    race(
        "FLORES devtest, 42 languages, four tokenizers",
        {
            "tokwright compare": [
                *TOKWRIGHT,
                "compare",
                *folders,
                "--corpus",
                DEVTEST,
                "--parallel",
            ],
            "glotscope": glotscope(),
            "tokscope": [python_with("tokscope[hf]"), "-c", TOKSCOPE, DEVTEST, *folders],
        },
    )


if __name__ == "__main__":
    main()
