"""Going to differences and losses, and the explanation of a piece."""

import pytest
from playwright.sync_api import expect

from .actions import PHONE, panel, paste, select, settle, visit, wait_to_see

# GPT-2 and BERT cut this alike.
ALIKE = " the cat"
# This is one token in GPT-2, and several in BERT.
UNLIKE = " unbelievably"


def at(page, text):
    expect(page.locator("#differences")).to_have_text(text)


def test_the_keyboard_walks_differences_and_pieces_and_explains(page):
    # GPT-2 has `low est` and ` token izer`; BERT has `lowest` and `token ##izer`.
    visit(page, "lowest tokenizer is 2019x")
    assert panel(page, "gpt2", ".different").all_text_contents()[:2] == ["low", "est"]
    assert " token" not in page.locator(".different").all_text_contents()
    page.keyboard.press("F8")
    expect(page.locator("#differences")).to_contain_text("1 of")
    assert page.locator(".lit").all_text_contents() == ["low", "est", "lowest"]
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


def test_next_starts_from_the_caret_and_goes_round(page):
    text = "the" + (UNLIKE + ALIKE) * 3
    visit(page, text)
    at(page, "3 differences")
    select(page, text.index(ALIKE) + 2)
    page.click("#next-difference")
    at(page, "2 of 3 differences")
    for key, expected in [("n", 3), ("n", 1), ("Shift+N", 3), ("Shift+N", 2)]:
        page.keyboard.press(key)
        at(page, f"{expected} of 3 differences")


def test_next_misses_no_difference_of_a_long_text_and_goes_on_from_the_part_on_show(page):
    visit(page, "the" + (UNLIKE + ALIKE * 200) * 12)
    for number in range(1, 13):
        page.keyboard.press("F8")
        at(page, f"{number} of 12 differences")
        assert panel(page, "gpt2", ".lit").all_text_contents() == [UNLIKE]
    for _ in range(2):
        page.click("#previous-part")
    settle(page)
    first_on_show = int(page.input_value("#place"))
    page.click("#next-difference")
    passed = page.input_value("#text")[:first_on_show].count(UNLIKE)
    at(page, f"{passed + 1} of 12 differences")


def test_on_a_phone_next_stays_under_the_finger(page):
    page.set_viewport_size(PHONE)
    visit(page, "the" + (UNLIKE + ALIKE * 20) * 11)
    box = page.locator("#next-difference").bounding_box()
    for number in range(1, 12):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        at(page, f"{number} of 11 differences")
        wait_to_see(page, ".lit")
        assert page.locator("#next-difference").bounding_box() == box


def test_a_count_of_losses_leads_to_the_lost_text(page):
    visit(page, "")
    paste(page, "a 🙂" + ALIKE * 2_000 + " 𓂀" + ALIKE * 2_000)
    for lost in (" 🙂", " 𓂀", " 🙂"):
        page.get_by_role("button", name="2 unknown").click()
        expect(panel(page, "bert", ".lit.lost")).to_have_text(lost)
        wait_to_see(page, ".lit.lost")


def test_the_keyboard_scrolls_the_merges_and_tab_keeps_the_piece(page):
    page.set_viewport_size({"width": 1000, "height": 600})
    visit(page, "so unbelievable")
    panel(page, "gpt2", ".pieces").focus()
    for key in ("End", "Enter"):
        page.keyboard.press(key)
    # " unbelievable" is 13 bytes and one token, so 12 merges follow the start.
    expect(page.locator(".merges tr")).to_have_count(13)
    last = page.locator(".merges tr").last
    expect(last).not_to_be_in_viewport()
    for _ in range(3):
        page.keyboard.press("PageDown")
    expect(last).to_be_in_viewport()
    wait_to_see(page, "#close-inspector")
    page.keyboard.press("Tab")
    expect(page.locator("#inspector")).to_be_focused()
    page.keyboard.press("Home")
    expect(last).not_to_be_in_viewport()
    page.keyboard.press("Shift+Tab")
    expect(panel(page, "gpt2", ".pieces")).to_be_focused()
    panel(page, "bert", ".pieces").focus()
    expect(page.locator("#inspector-title")).to_have_text("unbelievable in gpt2")


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 720}])
def test_the_inspector_never_covers_its_piece(page, size):
    page.set_viewport_size(size)
    visit(page, "one\n" * 5 + "so unbelievable", tok="gpt2")
    page.locator(".cell").last.click()
    expect(page.locator(".merges tr")).to_have_count(13)
    wait_to_see(page, ".lit")
