"""Format version 1 is what commit 1f2cfb0 printed and stored. format_1/ holds its real output.

Every key of then is still there with the same kind of value, and what was stored then still loads.
"""

import base64
import json
import shutil
import unicodedata
from pathlib import Path

import pytest
import tiktoken
from playwright.sync_api import expect, sync_playwright
from support import content, hf_encoder, unavailable

import tokwright
from tokwright.playground.server import listen, running
from tokwright.playground.shelf import Shelf

THEN = Path(__file__).parent / "format_1"
WRITTEN = THEN / "written"
# In each command, OUT stands for the folder that it writes to.
COMMANDS = json.loads((THEN / "commands.json").read_bytes())
# A larger --max-vocab now deletes only if it is told to.
COMMANDS["equalize-model"] += " --max-delete 8"
# The keys of these objects are data, such as tokens or lengths, and no part of the format.
MAPS = {"vocab", "token_lengths", "scripts", "added_tokens_decoder"}
# Which steps a written pipeline takes may change. Their keys are those of `tokenizers`.
STEPS = ".decoder.decoders[]"
TEXTS = ["", "The train is late.", " हिन्दी  cafe\u0301\n🙂", "a<|end|>b<think>c <sep> </s>"]


def kinds(value, path=""):
    """Each path in a JSON value, alone and with each kind of value other than null that it has."""
    found = {path} if value is None else {path, f"{path}: {type(value).__name__}"}
    if isinstance(value, list) and f"{path}[]" != STEPS:
        for item in value:
            found |= kinds(item, f"{path}[]")
    elif isinstance(value, dict):
        is_map = path.rpartition(".")[2] in MAPS
        for key, item in value.items():
            found |= kinds(item, f"{path}.{'*' if is_map else key}")
    return found


def missing(then, now):
    return sorted(kinds(json.loads(then)) - kinds(json.loads(now)))


def test_only_a_lost_key_or_a_changed_kind_is_missing():
    then = '{"rows": [{"a": 1, "b": null}]}'
    assert missing(then, '{"rows": [{"a": 2, "b": "x", "new": 0}]}') == []
    assert missing(then, '{"rows": [{"a": "1"}]}') == [".rows[].a: int", ".rows[].b"]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints_and_writes_every_key_of_then(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(THEN)
    words = COMMANDS[name].split()
    outcome = cli(*(word.replace("OUT/", f"{tmp_path}/") for word in words), "--format", "json")
    assert outcome.status == (1 if name in ("diff", "convert-hf") else 0), outcome.err
    [printed] = THEN.glob(f"results/{name}.json*")
    assert missing(content(printed), outcome.out) == []
    for old in stored_by(words):
        new = tmp_path / old.relative_to(WRITTEN)
        assert new.is_file()
        if old.suffix == ".json":
            assert missing(old.read_bytes(), new.read_bytes()) == [], old.name
        if old.suffix == ".csv":
            columns = old.read_text("utf-8").splitlines()[0].split(",")
            assert new.read_text("utf-8").splitlines()[0].split(",")[: len(columns)] == columns


def stored_by(words):
    if "-o" not in words:
        return []
    target = WRITTEN / words[-1].removeprefix("OUT/")
    return list(target.iterdir() if target.is_dir() else WRITTEN.glob(f"{target.name}*"))


@pytest.mark.parametrize("specials", ["text", "parse"])
@pytest.mark.parametrize("name", ["trained", "equalized", "equalized-model", "symbols.json"])
def test_a_stored_tokenizer_has_the_ids_of_tokenizers(name, specials):
    path = WRITTEN / name
    encode = hf_encoder(path / "tokenizer.json" if path.is_dir() else path, specials)
    loaded = tokwright.load(path)
    assert [loaded.encode(text, specials) for text in TEXTS] == list(map(encode, TEXTS))


@pytest.mark.parametrize("specials", ["text", "parse"])
def test_stored_ranks_and_their_config_have_the_ids_of_tiktoken(specials):
    config = json.loads((WRITTEN / "nfc.tiktoken.config.json").read_bytes())
    assert (config["normalizer"], config["always_allowed"]) == ("NFC", ["<think>"])
    lines = map(bytes.split, (WRITTEN / "nfc.tiktoken").read_bytes().splitlines())
    encoding = tiktoken.Encoding(
        "stored",
        pat_str=config["pat_str"],
        mergeable_ranks={base64.b64decode(token): int(rank) for token, rank in lines},
        special_tokens=config["special_tokens"],
    )
    allowed = "all" if specials == "parse" else {"<think>"}
    loaded = tokwright.load(WRITTEN / "nfc.tiktoken")
    for text in TEXTS:
        composed = unicodedata.normalize("NFC", text)
        expected = encoding.encode(composed, allowed_special=allowed, disallowed_special=())
        assert loaded.encode(text, specials) == expected


@pytest.mark.parametrize("name", ["equalized", "equalized-model"])
def test_stored_changes_describe_the_tokenizer_as_it_loads_now(name):
    changes = json.loads((WRITTEN / name / "changes.json").read_bytes())
    source = WRITTEN / "trained" if name == "equalized" else THEN / "inputs/english.model"
    old, new = tokwright.load(source), tokwright.load(WRITTEN / name)
    assert old.vocabulary.size == changes["old_vocab_size"]
    assert new.vocabulary.size == changes["vocab_size"]
    assert changes["added"] or changes["moved"]
    for token in changes["added"]:
        assert new.decode([token["id"]]) == old.decode(token["old_ids"])
    for token in changes["moved"]:
        assert new.decode([token["id"]]) == old.decode([token["old_id"]])


def test_a_stored_link_restores_the_playground():
    if (chromium := shutil.which("chromium")) is None:
        unavailable("chromium is not on PATH")
    text = "the cat & 100% +#\nहि<|end|>"
    ids = hf_encoder(WRITTEN / "trained/tokenizer.json", "parse")(text)
    tokenizers = [
        tokwright.load(WRITTEN / "trained", name="org/a b"),
        tokwright.load(WRITTEN / "equalized", name="other"),
    ]
    with (
        running(Shelf(tokenizers), listen(0)) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        ) as browser,
    ):
        page = browser.new_page(base_url=address)
        page.goto("/" + (THEN / "link.txt").read_text().strip())
        page.wait_for_selector(".panel[aria-busy=false]", timeout=60_000)
        expect(page.locator(".panel h2")).to_have_text(["org/a b"])
        assert page.input_value("#text") == text
        assert all(page.is_checked(f"#{switch}") for switch in ("whitespace", "wrap", "parse"))
        assert list(map(int, page.locator(".panel .ids").inner_text().split())) == ids
