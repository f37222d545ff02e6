"""Adding, naming and losing tokenizers, and what the page says when that fails."""

import json
import os
import pickle
import shutil

import gguf
import pytest
import tiktoken
from documents import document_with
from playwright.sync_api import expect
from support import hf_encoder, hub_file, path_of

from tokwright.core.errors import HubUnavailable
from tokwright.playground import intake
from tokwright.tokenizer.model.patterns import PATTERNS

from .actions import (
    BYTES,
    PHONE,
    copied,
    drop,
    ids,
    panel,
    rank_file,
    reload,
    settle,
    visit,
    wait_for_link,
    wait_to_see,
    write,
)


@pytest.fixture(autouse=True)
def no_trial(monkeypatch):
    """The trial in a second process takes seconds, and tests/test_playground.py covers it."""
    monkeypatch.setattr(intake, "_load_after_trial", intake._load)


def letters(folder, alphabet):
    """A tokenizer.json in which each letter's id is its place in the alphabet."""
    model = {"type": "BPE", "vocab": {letter: i for i, letter in enumerate(alphabet)}, "merges": []}
    return write(folder / "tokenizer.json", document_with([], [], [], model))


def gguf_with_weights(path):
    """Its tokens are a, b and ab. It is larger than an upload may be, though sparse on disk."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(["a", "b", "ab"])
    writer.add_token_merges(["a b"])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    os.truncate(path, intake.MAX_UPLOAD_BYTES + 1)
    return path


def headings(page, *names):
    expect(page.locator(".panel h2")).to_have_text(list(names))
    settle(page)


def test_a_dropped_pickle_and_textbook_file_appear_beside_gpt2(page, tmp_path):
    ranks = BYTES | {b"lo": 256, b"low": 257}
    encoding = tiktoken.Encoding(
        "mine", pat_str=PATTERNS["gpt2"], mergeable_ranks=ranks, special_tokens={}
    )
    vocab = dict(enumerate(["l", "o", "w", "Ġ", "ow", "low"]))
    textbook = {"vocab": vocab, "bpe_merges": {"(1, 2)": 4, "(0, 4)": 5}}
    textbook["inverse_vocab"] = {token: i for i, token in vocab.items()}
    visit(page, "low owl", tok="gpt2")
    drop(page, write(tmp_path / "tokenizer.pkl", pickle.dumps(encoding)))
    headings(page, "gpt2", "tokenizer.pkl")
    page.set_input_files("#files", write(tmp_path / "bpe.json", textbook))
    headings(page, "gpt2", "tokenizer.pkl", "bpe.json")
    assert ids(page, "gpt2") == hf_encoder(path_of("gpt2"))("low owl")
    assert ids(page, "tokenizer.pkl") == encoding.encode("low owl")
    assert ids(page, "bpe.json") == [5, 3, 4, 0]
    for name, made in [("tokenizer.pkl", ["lo", "low"]), ("bpe.json", ["ow", "low"])]:
        panel(page, name, ".cell").first.click()
        expect(page.locator(".merges .made")).to_have_text(made)
    page.get_by_label("Unload bpe.json").click()
    headings(page, "gpt2", "tokenizer.pkl")


def test_a_model_is_added_by_its_id(page):
    path_of("roberta")
    visit(page, "Hello world", tok="gpt2")
    page.fill("#add-name", "FacebookAI/roberta-base")
    page.keyboard.press("Enter")
    expect(panel(page, "FacebookAI/roberta-base", ".ids")).to_have_text("31414 232")
    expect(page.locator("#differences")).to_have_text("No differences")


def test_files_dropped_together_each_give_a_tokenizer_or_a_reason(page, tmp_path):
    sources = [("gpt2", "vocab.json"), ("gpt2", "merges.txt"), ("t5", "spiece.model")]
    paths = [shutil.copy(hub_file(model, name), tmp_path / name) for model, name in sources]
    visit(page, "ab", tok="bert")
    weights = write(tmp_path / "model.safetensors", b"")
    drop(page, *paths, gguf_with_weights(tmp_path / "big.gguf"), weights)
    headings(page, "bert", "big.gguf", "spiece.model", "vocab.json")
    assert ids(page, "big.gguf") == [2]
    assert ids(page, "vocab.json") == hf_encoder(path_of("gpt2"))("ab")
    assert ids(page, "spiece.model") == hf_encoder(path_of("t5"))("ab")
    expect(page.locator(".notice")).to_contain_text("Left out model.safetensors")


@pytest.mark.parametrize("how", ["dropped", "chosen"])
def test_a_folder_loads_as_the_model_without_its_weights(page, tmp_path, how):
    folder = letters(tmp_path / "my model", "ab").parent
    added = {"2": {"content": "<go>", "special": True}}
    write(folder / "tokenizer_config.json", {"added_tokens_decoder": added})
    write(folder / "chat_template.jinja", b"<go>{{ messages[0].content }}")
    os.truncate(write(folder / "model.safetensors", b""), intake.MAX_UPLOAD_BYTES + 1)
    visit(page, "ba", tok="gpt2", chat=1)
    if how == "dropped":
        drop(page, folder)
    else:
        page.set_input_files("#folder", folder)
    headings(page, "gpt2", "my model")
    assert ids(page, "my model") == [2, 1, 0]
    expect(page.locator(".notice")).to_have_count(0)


def test_a_folder_of_the_hugging_face_cache_leads_to_a_way_that_works(page, tmp_path):
    cached = tmp_path / "models--me--mine"
    link = cached / "snapshots/0123/tokenizer.json"
    link.parent.mkdir(parents=True)
    link.symlink_to(letters(cached / "blobs", "ab"))
    visit(page, "ba", tok="gpt2")
    page.set_input_files("#folder", link.parent)
    expect(page.locator(".notice")).to_contain_text("skips symbolic links")
    drop(page, cached)
    expect(page.locator(".notice")).to_contain_text("Add me/mine by name")
    drop(page, link.parent)
    expect(page.locator(".notice")).to_contain_text("drop the files themselves")
    drop(page, link)
    headings(page, "gpt2", "tokenizer.json")
    expect(page.locator(".notice")).to_have_count(0)


def test_files_of_one_name_are_told_apart_and_can_be_renamed(page, tmp_path):
    visit(page, "ab", tok="gpt2")
    drop(page, letters(tmp_path / "1", "ab"))
    headings(page, "gpt2", "tokenizer.json")
    drop(page, letters(tmp_path / "2", "cba"))
    headings(page, "gpt2", "tokenizer.json", "tokenizer.json (BPE, 3 ids)")
    page.get_by_role("button", name="Rename").last.click()
    page.keyboard.type("gpt2\n")
    expect(page.locator(".notice")).to_contain_text("Another tokenizer is named gpt2")
    page.keyboard.type("-like\n")
    headings(page, "gpt2", "tokenizer.json", "gpt2-like")
    expect(page.locator(".notice")).to_have_count(0)
    assert copied(page, "gpt2-like", "json")["tokenizer"]["name"] == "gpt2-like"
    wait_for_link(page, "gpt2-like")
    reload(page)
    assert ids(page, "gpt2-like") == [2, 1]


def test_a_second_tab_never_shows_another_file_under_its_heading(page, tmp_path):
    visit(page, "ab", tok="gpt2")
    drop(page, letters(tmp_path / "1", "ab"))
    wait_for_link(page, "tokenizer.json")
    other = page.context.new_page()
    other.goto(page.url)
    headings(other, "gpt2", "tokenizer.json")
    page.get_by_label("Unload tokenizer.json").click()
    headings(page, "gpt2")
    drop(page, letters(tmp_path / "2", "ba"))
    headings(page, "gpt2", "tokenizer.json")
    other.fill("#text", "abb")
    for _ in ("as it is", "after a reload"):
        headings(other, "gpt2")
        expect(other.locator(".notice")).to_contain_text("tokenizer.json, which is not loaded")
        reload(other)


def test_after_a_restart_a_dropped_file_is_asked_for_and_never_fetched(page, server, tmp_path):
    visit(page, "ab", tok="gpt2")
    drop(page, path := letters(tmp_path / "org", "ba"))
    wait_for_link(page, "tokenizer.json")
    server.start("gpt2")
    reload(page)
    expect(page.locator(".notice")).to_contain_text("drop that on this page")
    assert page.get_by_role("button", name="Fetch it").count() == 0
    drop(page, path)
    headings(page, "gpt2", "tokenizer.json")
    expect(page.locator(".notice")).to_have_count(0)


def test_a_links_unloaded_tokenizer_is_remembered_until_it_is_dismissed(page):
    visit(page, "a", tok=("gpt2", "org/model", "tokenizer.json (2)", "spiece.model"))
    wait_for_link(page, "from=")
    reload(page)
    assert page.locator(".notice").count() == 3
    offered = page.locator(".notice", has=page.get_by_role("button", name="Fetch it"))
    expect(offered).to_contain_text("org/model")
    offered.get_by_label("Dismiss").click()
    page.wait_for_function("() => !location.hash.includes('org')")
    reload(page)
    assert page.locator(".notice").count() == 2


def test_the_pattern_form_can_be_closed_corrected_and_answered(page, tmp_path):
    visit(page, "hi", tok="gpt2")
    field, ranks = page.get_by_label("Split pattern"), rank_file(tmp_path / "ranks")
    for close in (lambda: page.keyboard.press("Escape"), page.get_by_label("Dismiss").click):
        drop(page, ranks)
        expect(field).to_be_focused()
        assert "--pattern" not in page.inner_text("#notices")
        close()
        expect(page.locator(".notice")).to_have_count(0)
    drop(page, ranks)
    field.fill("(unclosed")
    field.press("Enter")
    expect(page.locator(".notice")).to_contain_text("not a valid regex")
    field.fill("gpt2")
    field.press("Enter")
    expect(panel(page, "ranks", ".ids")).to_have_text("104 105")
    expect(page.locator(".notice")).to_have_count(0)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{"model": {"type": "BPE", "vocab": {"a', "it is not valid JSON, and may be cut short."),
        (
            json.dumps(
                document_with(
                    [{"type": "Odd"}], [], [], {"type": "BPE", "vocab": {"a": 0}, "merges": []}
                )
            ).encode(),
            "the library that reads and runs it refused.",
        ),
        (b"version https://git-lfs.github.com/spec/v1\n", "it is a Git LFS pointer."),
    ],
)
def test_an_error_is_in_sight_in_the_pages_words_and_goes_when_mended(
    page, tmp_path, content, said
):
    page.set_viewport_size(PHONE)
    visit(page, "ab\n" * 30)
    page.locator(".ids").last.scroll_into_view_if_needed()
    drop(page, write(tmp_path / "bad.json", content))
    expect(page.locator(".notice.bad")).to_be_visible()
    wait_to_see(page, ".notice.bad .words")
    assert page.inner_text(".notice.bad .words").splitlines()[0] == f"bad.json: {said}"
    drop(page, letters(tmp_path, "ab"))
    headings(page, "gpt2", "bert", "tokenizer.json")
    expect(page.locator(".notice")).to_have_count(0)


def test_a_failure_at_start_up_has_the_pages_advice_and_goes_once_it_is_fetched(page, server):
    path_of("roberta")
    failure = HubUnavailable("Hugging Face could not be reached", "pass a local file")
    server.shelf.failures["FacebookAI/roberta-base"] = failure
    visit(page, "a")
    assert page.inner_text(".notice .words") == (
        "Hugging Face could not be reached. Try again later, or drop its files on this page."
    )
    page.get_by_role("button", name="Try again").click()
    headings(page, "gpt2", "bert", "FacebookAI/roberta-base")
    expect(page.locator(".notice")).to_have_count(0)
    reload(page)
    assert page.locator(".notice").count() == 0


def test_the_page_catches_up_by_itself_when_the_server_is_back(page, server):
    visit(page, "", tok="gpt2")
    server.close()
    page.keyboard.type("Hello")
    expect(page.locator(".notice")).to_contain_text("The server does not answer")
    server.start("gpt2")
    expect(page.locator(".ids")).to_have_text("15496")
    expect(page.locator(".notice")).to_have_count(0)
