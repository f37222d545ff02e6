"""How the files in this folder were made. They are a record, so do not make them again.

This was run in this folder with commit 1f2cfb0 of tokwright on the path.
"""

import contextlib
import io
import json
import lzma
import shutil
from pathlib import Path

import sentencepiece
from playwright.sync_api import sync_playwright

import tokwright
from tokwright.cli import run
from tokwright.playground.server import listen, running
from tokwright.playground.shelf import Shelf

SAMPLE = next(Path(tokwright.__file__).parent.rglob("parallel"))
LARGEST_PLAIN_FILE = 16 << 10


def make_inputs():
    inputs = Path("inputs")
    (inputs / "text").mkdir(parents=True)
    for name in ("eng_Latn.txt", "hin_Deva.txt"):
        lines = (SAMPLE / name).read_text("utf-8").splitlines(keepends=True)
        (inputs / "text" / name).write_text("".join(lines[:4]), "utf-8")
    (inputs / "gold.tsv").write_text("rethinking\tre @@think @@ing\nwent\tgo @@ed\n")
    (inputs / "morphemes.txt").write_text("the\ning\ner\n")
    # The first model knows only English letters, so it loses the Hindi text.
    make_model(inputs / "english.model", vocab_size=100)
    # No tokenizer.json has the second one's ids on every text, so convert lists differences.
    make_model(
        inputs / "symbols.model", vocab_size=320, byte_fallback=True, user_defined_symbols=["<sep>"]
    )


def make_model(path, **options):
    with path.open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter((SAMPLE / "eng_Latn.txt").read_text("utf-8").splitlines()),
            model_writer=model,
            model_type="bpe",
            normalization_rule_name="identity",
            minloglevel=2,
            **options,
        )


def make_input_with_nfc():
    """The trained tokenizer, with all that makes a rank file's config use its optional keys."""
    document = json.loads(Path("written/trained/tokenizer.json").read_bytes())
    document["normalizer"] = {"type": "NFC"}
    plain = {"id": 300, "content": "<think>", "special": False}
    document["added_tokens"].append(document["added_tokens"][0] | plain)
    Path("inputs/nfc.json").write_text(json.dumps(document, ensure_ascii=False), "utf-8")


def record(name, command):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = run([*command.replace("OUT/", "written/").split(), "--format", "json"])
    assert status in (0, 1), name
    printed = out.getvalue().encode()
    if len(printed) > LARGEST_PLAIN_FILE:
        Path(f"results/{name}.json.xz").write_bytes(lzma.compress(printed))
    else:
        Path(f"results/{name}.json").write_bytes(printed)


def make_link():
    tokenizers = [
        tokwright.load("written/trained", name="org/a b"),
        tokwright.load("written/equalized", name="other"),
    ]
    with (
        running(Shelf(tokenizers), listen(0)) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        ) as browser,
    ):
        page = browser.new_page()
        page.goto(address)
        page.wait_for_selector(".panel[aria-busy=false]")
        page.get_by_role("button", name="other", exact=True).click()
        for switch in ("whitespace", "wrap", "parse"):
            page.check(f"#{switch}")
        page.fill("#text", "the cat & 100% +#\nहि<|end|>")
        page.wait_for_function("() => location.hash.includes('cat')")
        Path("link.txt").write_text(page.evaluate("location.hash") + "\n")


if __name__ == "__main__":
    make_inputs()
    Path("results").mkdir()
    for name, command in json.loads(Path("commands.json").read_bytes()).items():
        record(name, command)
        if name == "train":
            make_input_with_nfc()
    make_link()
    Path("written/report.md").unlink()  # Nothing reads a page again.
