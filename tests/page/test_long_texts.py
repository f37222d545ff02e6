"""The box holds a long text whole, and the panels show the part around the caret."""

import threading

import pytest
from playwright.sync_api import expect
from support import hf_encoder, path_of, real

from .actions import copied, panel, paste, reload, select, settle, visit, wait_for_link, wait_to_see

LONG = "".join(f"Line {i} of a long and plain text.\n" for i in range(8_400))


@pytest.fixture
def pasted(page):
    visit(page, "", tok="gpt2")
    paste(page, LONG)
    expect(page.locator(".pieces")).to_contain_text("Line 8399 ")
    return page


def test_deleting_the_part_on_show_deletes_only_that_and_can_be_undone(pasted):
    page = pasted
    part = page.text_content(".pieces")
    assert 1_000 < len(part) < 8_000 < 300_000 < len(LONG)
    start = LONG.index(part)
    select(page, start, start + len(part))
    page.keyboard.press("Backspace")
    assert page.input_value("#text") == LONG.replace(part, "")
    page.keyboard.press("ControlOrMeta+Z")
    assert page.input_value("#text") == LONG
    assert copied(page, "gpt2", "ids") == hf_encoder(path_of("gpt2"))(LONG)


def test_the_caret_stays_after_a_paste_and_backspace_works_at_a_parts_start(pasted):
    page = pasted
    page.keyboard.type("End")
    expect(page.locator(".cell").last).to_have_text("End")
    start = (LONG + "End").index(page.text_content(".pieces"))
    select(page, start)
    page.keyboard.press("Backspace")
    edited = LONG[: start - 1] + LONG[start:] + "End"
    assert page.input_value("#text") == edited
    expect(page.locator(".count")).to_have_text(f"{len(hf_encoder(path_of('gpt2'))(edited)):,}")
    assert edited[start - 50 : start + 50] in page.text_content(".pieces")


def test_the_panels_follow_the_caret_and_the_pager(pasted):
    page = pasted
    select(page, LONG.index("Line 4000 "))
    expect(page.locator(".pieces")).to_contain_text("Line 4000 ")
    first = page.text_content(".pieces")
    page.click("#next-part")
    settle(page)
    assert first + page.text_content(".pieces") in LONG
    assert page.input_value("#text") == LONG


def test_a_keystroke_shows_before_the_whole_text_is_encoded_again(pasted, monkeypatch):
    page, engine, release = pasted, real("gpt2").engine, threading.Event()
    encode = engine.encode

    def slowly(text, specials):
        if len(text) > 10_000:
            release.wait(120)
        return encode(text, specials)

    monkeypatch.setattr(engine, "encode", slowly)
    page.keyboard.type("Hi")
    expect(page.locator(".cell").last).to_have_text("Hi")
    expect(page.locator(".panel .figures")).to_have_css("opacity", "0.5")
    release.set()
    count = len(hf_encoder(path_of("gpt2"))(LONG + "Hi"))
    expect(page.locator(".count")).to_have_text(f"{count:,}")
    expect(page.locator(".panel .figures")).to_have_css("opacity", "1")


def test_a_megabyte_in_three_scripts_is_counted_whole(page):
    text = "".join(f"Line {i} says नमस्ते 🙂. " * 10 + "\n" for i in range(2_750))
    assert len(text.encode()) > 1_000_000
    visit(page, "", tok="gpt2")
    paste(page, text)
    count = len(hf_encoder(path_of("gpt2"))(text))
    expect(panel(page, "gpt2", ".count")).to_have_text(f"{count:,}")
    assert text.endswith(page.text_content(".pieces"))


def test_a_paste_past_the_limit_is_refused_and_changes_nothing(page):
    visit(page, "kept")
    paste(page, "x " * (3 << 20))
    expect(page.locator("#notices")).to_contain_text("limit of 4 MiB")
    assert page.input_value("#text") == "kept"
    page.keyboard.type("!")
    expect(page.locator(".notice")).to_have_count(0)


def test_a_text_too_long_for_the_link_says_so_and_survives_a_reload(page):
    text = LONG[:50_000]
    visit(page, text, tok="gpt2")
    assert page.locator(".notice").count() == 0
    page.keyboard.type("x")
    assert "the address no longer holds this text" in page.inner_text("#notices")
    wait_to_see(page, ".notice .words")
    wait_for_link(page, "long=")
    page.keyboard.type("y")
    reload(page)
    assert page.input_value("#text") == "xy" + text
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#notices")).to_contain_text("so this one has no text")
    assert other.input_value("#text") == ""
    page.fill("#text", "short")
    expect(page.locator(".notice")).to_have_count(0)
