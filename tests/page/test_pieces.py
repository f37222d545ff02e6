"""Typing, and what the panels then show."""

import threading
from itertools import pairwise

import pytest
from playwright.sync_api import expect
from support import hf_encoder, path_of, real

import tokwright

from .actions import copied, ids, panel, paste, reload, settle, visit

# The width of a panel's text as drawn, and of the same text in one piece.
WIDTHS = """(pieces) => {
  const range = new Range();
  range.selectNodeContents(pieces);
  const drawn = range.getBoundingClientRect().width;
  const plain = Object.assign(document.createElement("span"), { textContent: pieces.textContent });
  pieces.append(document.createElement("br"), plain);
  return [drawn, plain.getBoundingClientRect().width];
}"""
LIT_IDS = """() => {
  const [range] = CSS.highlights.get("lit");
  const { x, y, width, height } = range.getBoundingClientRect();
  return [`${range}`, x + width / 2, y + height / 2];
}"""
RECORD_REPLIES = """() => {
  const { parse } = JSON;
  window.replies = [];
  JSON.parse = (line) => {
    const value = parse(line);
    if (value?.hex || value?.spans) window.replies.push(value);
    return value;
  };
}"""
# The middle and the level of each count that is drawn under a piece.
COUNTS = """(cells) => cells.map((cell) => {
  const { x, width } = cell.getBoundingClientRect();
  return [x + width / 2, getComputedStyle(cell).backgroundPositionY];
})"""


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


def test_a_typed_unknown_token_is_cut_as_show_cuts_it_and_loses_nothing(page, server):
    server.start("mbert")
    visit(page, "a [UNK] b", tok="mbert", parse=1)
    [row] = tokwright.show(real("mbert"), "a [UNK] b", specials="parse").rows
    shown = panel(page, "mbert", ".cell").all_text_contents()
    assert shown == [piece["text"] for piece in row["pieces"]] == ["a", " [UNK]", " b"]
    assert (page.locator(".flag").all_inner_texts(), row["losses"]) == (["nothing lost"], {})


def test_the_box_gives_lines_their_own_direction_only_while_one_may_need_it(page):
    visit(page, "one नमस्ते 🙂")
    box = page.locator("#text")
    expect(box).to_have_css("unicode-bidi", "normal")
    paste(page, "مرحبا\n")
    expect(box).to_have_css("unicode-bidi", "plaintext")
    page.keyboard.press("ControlOrMeta+Z")
    expect(box).to_have_css("unicode-bidi", "normal")


def test_ids_and_pieces_light_each_other_far_into_an_edited_text(page):
    text = "".join(f"Line {i} is plain.\n" for i in range(200)) + "so unbelievable"
    visit(page, text, tok="gpt2")
    page.keyboard.type("New\n")
    settle(page)
    assert ids(page, "gpt2") == hf_encoder(path_of("gpt2"))("New\n" + text)
    page.locator(".pieces").press("End")
    page.locator(".ids").scroll_into_view_if_needed()
    shown, x, y = page.evaluate(LIT_IDS)
    assert [int(shown)] == hf_encoder(path_of("gpt2"))(" unbelievable")
    page.locator(".pieces").blur()
    expect(page.locator(".lit")).to_have_count(0)
    page.mouse.move(x, y)
    expect(page.locator(".lit")).to_have_text([" unbelievable"])


def test_counts_under_narrow_pieces_stand_apart(page):
    visit(page, "ìíîïıİ ľĺļłįĩ ΐΐ ।।।। اإآأ", tok="gpt2")
    counts = panel(page, "gpt2", ".split").evaluate_all(COUNTS)
    assert min(b - a for a, b in pairwise(sorted(x for x, _ in counts))) < 8
    for level in {level for _, level in counts}:
        middles = sorted(x for x, own in counts if own == level)
        assert min(b - a for a, b in pairwise(middles)) >= 8  # A digit is 6 wide.


def test_hiding_and_showing_a_panel_keeps_its_place(page):
    visit(page, "a", tok=("bert", "gpt2"))
    for expected in (["gpt2"], ["bert", "gpt2"]):
        page.get_by_role("button", name="bert", exact=True).click()
        expect(page.locator(".panel h2")).to_have_text(expected)
    assert page.locator(".chip").all_inner_texts() == ["bert", "gpt2"]


def test_switches_copying_and_the_link(page):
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
    reload(page)
    assert page.input_value("#text") == "cat & 100% +#\nहि"
    assert page.locator(".panel h2").all_inner_texts() == ["bert"]
    assert (ids(page, "bert")[:2], page.is_checked("#parse")) == ([101, 4937], True)


def test_a_sample_and_clear_can_be_undone(page):
    visit(page, "mine")
    page.select_option("#presets", label="Hindi")
    expect(panel(page, "gpt2", ".pieces")).to_contain_text("अधिकारियों ने")
    hindi = page.input_value("#text")
    page.click("#clear")
    expect(panel(page, "gpt2", ".count")).to_have_text("0")
    for expected in (hindi, "mine"):
        page.keyboard.press("ControlOrMeta+Z")
        expect(page.locator("#text")).to_have_value(expected)
    expect(panel(page, "gpt2", ".pieces")).to_have_text("mine")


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
    page.wait_for_function("() => window.replies.length === 6")
    assert page.evaluate("() => window.replies.at(-2).hex") == b"slow".hex()
    assert page.locator(".pieces").all_text_contents() == ["Hello", "Hello"]


def test_phone_width_and_dark(page):
    page.set_viewport_size({"width": 340, "height": 700})
    visit(page, "unchanged " + "x" * 300)
    panel(page, "gpt2", ".cell").first.click()
    page.locator(".merges").wait_for()
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 340
    for part in ("#page", "footer"):
        assert page.locator(part).evaluate("(part) => part.scrollWidth") <= 340
    for scheme, is_dark in [("light", False), ("dark", True)]:
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        assert (int(colour[4:].split(",")[0]) < 128) == is_dark
