"""The playground's page, in real Chromium."""

import base64
import json
import pickle
import shutil
import threading
from urllib.parse import urlencode

import pytest
import tiktoken
from playwright.sync_api import expect, sync_playwright
from support import hf_encoder, path_of, real, unavailable

from tokwright.playground.server import listen, running
from tokwright.playground.shelf import Shelf
from tokwright.tokenizer.model.patterns import PATTERNS

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-quic", "--no-first-run", "--disable-gpu"]
BYTES = {bytes([byte]): byte for byte in range(256)}

# The width of a panel's text as drawn, and of the same text in one piece.
WIDTHS = """(pieces) => {
  const range = new Range();
  range.selectNodeContents(pieces);
  const drawn = range.getBoundingClientRect().width;
  const plain = Object.assign(document.createElement("span"), { textContent: pieces.textContent });
  pieces.append(document.createElement("br"), plain);
  return [drawn, plain.getBoundingClientRect().width];
}"""
RECORD_REPLIES = """() => {
  const { parse } = JSON;
  window.replies = [];
  JSON.parse = (line) => {
    const value = parse(line);
    if (value?.hex) window.replies.push(value);
    return value;
  };
}"""
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) {
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  }
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def context():
    if (chromium := shutil.which("chromium")) is None:
        unavailable("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with (
        running(Shelf([real("gpt2"), real("bert")]), listen(0)) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        permissions = ["clipboard-read", "clipboard-write"]
        context = browser.new_context(base_url=address, permissions=permissions)
        context.set_default_timeout(60_000)
        context.address = address
        yield context


@pytest.fixture
def page(context):
    """Also checks that the page raised nothing and asked for nothing from elsewhere."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith((context.address, "data:")) or faults.append(r))
    yield page
    page.close()
    assert faults == []


def visit(page, text, tok=("gpt2", "bert"), **switches):
    page.goto("/#" + urlencode({"text": text, "tok": tok, **switches}, doseq=True))
    settle(page)


def settle(page):
    page.wait_for_selector(".panel[aria-busy=false]")
    page.wait_for_selector("[aria-busy=true]", state="detached")


def panel(page, name, inside):
    return page.locator(f'.panel[data-name="{name}"] {inside}')


def ids(page, name):
    return list(map(int, panel(page, name, ".ids").inner_text().split()))


def paste(page, text):
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    page.locator("#text").press("ControlOrMeta+V")


def copied(page, name, what):
    panel(page, name, f".copy-{what}").click()
    panel(page, name, f".copy-{what}.done").wait_for()
    return json.loads(page.evaluate("() => navigator.clipboard.readText()"))


def test_typing_shows_pieces_ids_counts_and_losses(page):
    visit(page, "")
    page.keyboard.type("Hello world")
    settle(page)
    assert panel(page, "gpt2", ".cell").all_text_contents() == ["Hello", " world"]
    assert ids(page, "gpt2") == [15496, 995]
    assert panel(page, "gpt2", ".figures b").all_inner_texts() == ["2", "5.50"]
    assert panel(page, "gpt2", ".flag").all_inner_texts() == ["nothing lost"]
    page.keyboard.type(" 🙂")
    settle(page)
    assert panel(page, "bert", ".flag").all_inner_texts() == ["1 unknown", "1 normalised"]
    assert panel(page, "bert", ".cell.lost").all_text_contents() == [" 🙂"]
    page.keyboard.press("Home")
    page.keyboard.type("Oh, ")
    settle(page)
    assert panel(page, "gpt2", ".pieces").text_content() == "Oh, Hello world 🙂"
    assert ids(page, "gpt2") == hf_encoder(path_of("gpt2"))("Oh, Hello world 🙂")


def test_edits_that_join_and_part_lines_leave_no_stale_piece(page):
    visit(page, "one\ntwo\none\ntwo")
    for text in ["one\ntwo two\none\ntwo", "one\none\ntwo", "one one\ntwo\n\n", "\ntwo", "two"]:
        page.fill("#text", text)
        settle(page)
        assert page.locator(".pieces").all_text_contents() == [text, text]
        assert panel(page, "gpt2", ".cell").count() == len(hf_encoder(path_of("gpt2"))(text))


def test_pasted_markup_stays_text(page):
    text = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>&amp;"
    visit(page, "", tok=("gpt2", "<b id=bold>"))
    paste(page, text)
    expect(panel(page, "gpt2", ".pieces")).to_have_text(text)
    panel(page, "gpt2", ".cell").first.click()
    expect(page.locator(".excerpt")).to_contain_text("<script>")
    expect(page.locator("#notices")).to_contain_text("<b id=bold>")
    assert page.evaluate("() => window.ran") is None
    assert page.locator("body script, main img, footer img, #bold").count() == 0


@pytest.mark.parametrize(("text", "hexes"), [("क्षि", "E0 A4 95"), ("👩‍💻", "F0 9F")])
def test_a_split_character_is_shown_once_with_its_count_and_bytes(page, text, hexes):
    visit(page, text)
    assert panel(page, "gpt2", ".cell.split").all_text_contents() == [text]
    panel(page, "gpt2", ".cell").hover()
    count = len(hf_encoder(path_of("gpt2"))(text))
    expect(page.locator("#readout")).to_contain_text(f"{count} tokens")
    shown = [token.split()[1:] for token in page.locator("#readout .token").all_inner_texts()]
    assert " ".join(byte for token in shown for byte in token).startswith(hexes)
    assert bytes.fromhex("".join(byte for token in shown for byte in token)) == text.encode()


@pytest.mark.parametrize("text", ["हिन्दी में क्षत्रिय", "مرحبا بالعالم الجميل"])
def test_hindi_and_arabic_are_shaped_as_in_one_piece(page, text):
    visit(page, text, whitespace=1)
    assert panel(page, "gpt2", ".cell").count() > 5
    drawn, plain = panel(page, "gpt2", ".paragraph").evaluate(WIDTHS)
    assert drawn == pytest.approx(plain, abs=1)


def test_each_line_reads_in_its_own_direction(page):
    visit(page, "one two\nمرحبا بالعالم!", wrap=1)
    lefts = [cell.bounding_box()["x"] for cell in panel(page, "gpt2", ".cell").all()]
    assert lefts[:3] == sorted(lefts[:3])
    assert lefts[3:] == sorted(lefts[3:], reverse=True)


def test_whitespace_and_controls_can_be_seen(page):
    visit(page, "a b\u202ec\r\n")
    assert panel(page, "gpt2", ".mark").all_inner_texts() == ["U+202E", "CR"]
    space = panel(page, "gpt2", ".space")
    expect(space).to_have_css("background-image", "none")
    page.get_by_label("Whitespace").check()
    expect(space).not_to_have_css("background-image", "none")


def test_hovering_lights_the_same_span_everywhere(page):
    visit(page, "the lowest price")
    panel(page, "gpt2", ".cell").nth(1).hover()
    assert page.locator(".lit").all_text_contents() == [" lowest", " lowest"]


def test_the_keyboard_walks_differences_and_pieces_and_explains(page):
    # GPT-2 has `low est` and ` token izer`; BERT has `lowest` and `token ##izer`.
    visit(page, "lowest tokenizer is 2019x")
    assert panel(page, "gpt2", ".different").all_text_contents()[:2] == ["low", "est"]
    assert " token" not in page.locator(".different").all_text_contents()
    page.keyboard.press("F8")
    assert page.locator(".lit").all_text_contents() == ["low", "est", "lowest"]
    expect(page.locator("#differences")).to_contain_text("1 of")
    page.keyboard.press("ArrowRight")
    assert page.locator(".lit").all_text_contents() == ["est", "lowest"]
    page.keyboard.press("Enter")
    expect(page.locator(".merges tr").last.locator(".symbol")).to_have_text(["low", "est"])
    assert page.locator(".merges .made").all_inner_texts() == ["es", "ow", "est", "low"]
    page.keyboard.press("ArrowDown")
    expect(page.locator("#stages")).to_contain_text("WordPiece has no merges")
    page.keyboard.press("Escape")
    expect(page.locator("#inspector")).to_be_hidden()
    expect(panel(page, "bert", ".pieces")).to_be_focused()


def test_n_goes_round_the_differences(page):
    visit(page, "lowest and\nlowest")
    page.click("#next-difference")
    for key, expected in [("n", "2 of 2"), ("n", "1 of 2"), ("Shift+N", "2 of 2")]:
        page.keyboard.press(key)
        assert page.inner_text("#differences") == f"{expected} differences"


def test_switches_copying_and_the_link(page, context):
    visit(page, "a<|endoftext|>b")
    assert len(ids(page, "gpt2")) == 9
    page.get_by_label("Parse special tokens").check()
    page.get_by_label("BOS/EOS").check()
    settle(page)
    assert ids(page, "gpt2") == copied(page, "gpt2", "ids") == [64, 50256, 65]
    assert copied(page, "gpt2", "json")["pieces"][2] == {
        "id": 65,
        "bytes": "62",
        "start": 14,
        "end": 15,
        "text": "b",
    }
    assert panel(page, "bert", ".wrapping").all_inner_texts() == ["[CLS]", "[SEP]"]
    page.fill("#text", "cat & 100% +#\nहि")
    page.get_by_role("button", name="gpt2", exact=True).click()
    page.wait_for_function("() => !location.hash.includes('gpt2') && location.hash.includes('cat')")
    page.reload()
    settle(page)
    assert page.input_value("#text") == "cat & 100% +#\nहि"
    assert page.locator(".panel h2").all_inner_texts() == ["bert"]
    assert (ids(page, "bert")[:2], page.is_checked("#parse")) == ([101, 4937], True)


def test_a_preset_fills_the_text(page):
    visit(page, "")
    page.select_option("#presets", label="Hindi")
    expect(panel(page, "gpt2", ".pieces")).to_contain_text("अधिकारियों ने")


def test_a_dropped_pickle_and_textbook_file_appear_beside_gpt2(page):
    ranks = BYTES | {b"lo": 256, b"low": 257}
    encoding = tiktoken.Encoding(
        "mine", pat_str=PATTERNS["gpt2"], mergeable_ranks=ranks, special_tokens={}
    )
    vocab = dict(enumerate(["l", "o", "w", "Ġ", "ow", "low"]))
    textbook = {"vocab": vocab, "bpe_merges": {"(1, 2)": 4, "(0, 4)": 5}}
    textbook["inverse_vocab"] = {token: i for i, token in vocab.items()}
    visit(page, "low owl", tok="gpt2")
    page.evaluate(DROP, [["tokenizer.pkl", list(pickle.dumps(encoding))]])
    expect(page.locator(".panel")).to_have_count(2)
    file = {"name": "bpe.json", "mimeType": "text/plain", "buffer": json.dumps(textbook).encode()}
    page.set_input_files("#files", file)
    expect(page.locator(".panel h2")).to_have_text(["gpt2", "tokenizer.pkl", "bpe.json"])
    settle(page)
    assert ids(page, "gpt2") == hf_encoder(path_of("gpt2"))("low owl")
    assert ids(page, "tokenizer.pkl") == encoding.encode("low owl")
    assert ids(page, "bpe.json") == [5, 3, 4, 0]
    for name, made in [("tokenizer.pkl", ["lo", "low"]), ("bpe.json", ["ow", "low"])]:
        panel(page, name, ".cell").first.click()
        expect(page.locator(".merges .made")).to_have_text(made)
    page.get_by_label("Unload bpe.json").click()
    expect(page.locator(".panel")).to_have_count(2)


def test_an_unknown_rank_file_asks_for_its_pattern(page):
    ranks = b"".join(base64.b64encode(token) + b" %d\n" % rank for token, rank in BYTES.items())
    visit(page, "hi", tok="gpt2")
    page.evaluate(DROP, [["ranks", list(ranks)]])
    expect(page.locator("#pattern")).to_be_focused()
    page.keyboard.type("gpt2\n")
    expect(panel(page, "ranks", ".ids")).to_have_text("104 105")


def test_a_model_is_added_by_its_id(page):
    path_of("roberta")
    visit(page, "Hello world", tok="gpt2")
    page.fill("#add-name", "FacebookAI/roberta-base")
    page.keyboard.press("Enter")
    expect(panel(page, "FacebookAI/roberta-base", ".ids")).to_have_text("31414 232")
    expect(page.locator("#differences")).to_have_text("No differences")


def test_a_slow_reply_that_arrives_after_a_newer_one_is_ignored(page, monkeypatch):
    engine, release = real("gpt2").engine, threading.Event()
    encode = engine.encode

    def slowly(text, specials):
        if text == "slow":
            release.wait(60)
        return encode(text, specials)

    visit(page, "")
    monkeypatch.setattr(engine, "encode", slowly)
    page.evaluate(RECORD_REPLIES)
    page.fill("#text", "slow")
    expect(panel(page, "bert", ".pieces")).to_have_text("slow")
    page.fill("#text", "Hello")
    expect(panel(page, "gpt2", ".ids")).to_have_text("15496")
    release.set()
    page.wait_for_function("() => window.replies.length === 4")
    assert page.evaluate("() => window.replies.at(-1).hex") == b"slow".hex()
    page.wait_for_timeout(300)  # longer than the page would wait before drawing it
    assert page.locator(".pieces").all_text_contents() == ["Hello", "Hello"]


def test_a_megabyte_is_counted_whole_and_shown_in_parts(page):
    text = "".join(f"Line {i} says नमस्ते 🙂.\n" for i in range(26_500))
    expected = hf_encoder(path_of("gpt2"))
    visit(page, "", tok="gpt2")
    paste(page, text)
    expect(panel(page, "gpt2", ".count")).to_have_text(f"{len(expected(text)):,}")
    first = page.input_value("#text")
    assert len(first) < 8000 < 1_000_000 < len(text.encode())
    page.click("#next-part")
    settle(page)
    second = page.input_value("#text")
    assert text.startswith(first + second)
    assert panel(page, "gpt2", ".pieces").text_content() == second
    page.locator("#text").press("x")
    edited = first + "x" + text[len(first) :]
    assert copied(page, "gpt2", "ids") == expected(edited)
    page.locator("#text").press("ControlOrMeta+A")
    page.keyboard.type("Hello")
    expect(panel(page, "gpt2", ".count")).to_have_text("1")


def test_a_paste_past_the_limit_is_refused_and_changes_nothing(page):
    visit(page, "kept")
    paste(page, "x " * (3 << 20))
    expect(page.locator("#notices")).to_contain_text("limit of 4 MiB")
    assert page.input_value("#text") == "kept"


def test_phone_width_and_dark(page):
    page.set_viewport_size({"width": 340, "height": 700})
    visit(page, "unchanged " + "x" * 300)
    panel(page, "gpt2", ".cell").first.click()
    page.locator(".merges").wait_for()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 340
    for scheme, is_dark in [("light", False), ("dark", True)]:
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        assert (int(colour[4:].split(",")[0]) < 128) == is_dark
