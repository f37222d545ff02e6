"""A report on many tokenizers with long names, most of all on a phone."""

import pytest
from playwright.sync_api import expect
from reports import TEXT, write_pair

import tokwright

PHONE = {"viewport": {"width": 390, "height": 800}}
ENDS = ("cased", "uncased", "cased-v2", "uncased-v2", "a", "b", "c", "d")
NAMES = [f"google-bert/bert-base-multilingual-{end}" for end in ENDS]
OPEN_ALL = "document.querySelectorAll('details').forEach((details) => (details.open = true))"
# Each takes the elements that a selector found, and gives the text of those at fault.
OUTSIDE_THE_CARD = """found => found.filter((part) => {
  const card = part.closest("figure, .table, .splits").getBoundingClientRect();
  const box = part.getBoundingClientRect();
  return box.left < card.left - 1 || box.right > card.right + 1;
}).map((part) => part.textContent)"""
CUT_OFF = """found => found.filter((part) => part.scrollWidth > part.clientWidth + 1)
  .map((part) => part.textContent)"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    pair = list(map(tokwright.load, write_pair(tmp_path_factory.mktemp("tokenizers")).values()))
    return {
        count: tokwright.report(
            {name: pair[i % 2] for i, name in enumerate(NAMES[:count])}, TEXT, parallel=True
        )
        for count in (2, 8)
    }


@pytest.mark.parametrize("count", [2, 8])
def test_every_chart_is_whole_with_text_of_full_size(reports, visit, count):
    page = visit(reports[count], **PHONE)
    parts = page.locator("figure :is(text, circle, rect, bdi, .plot > span), .heat td, .records td")
    assert parts.count() > 100
    assert parts.evaluate_all(OUTSIDE_THE_CARD) == []
    assert page.locator(".heat td").evaluate_all(CUT_OFF) == []
    sizes = "found => found.map((x) => x.getBoundingClientRect())"
    assert min(box["height"] for box in page.locator("svg text").evaluate_all(sizes)) >= 11
    assert min(box["width"] for box in page.locator(".lane").evaluate_all(sizes)) >= 200


def test_a_pinned_name_stays_in_view_and_leaves_room_for_the_figures(reports, visit):
    page = visit(reports[8], **PHONE)
    page.evaluate(OPEN_ALL)
    wide = page.locator(".scroll").evaluate_all(
        """found => found.filter((x) => x.scrollWidth > x.clientWidth).map((scroll) => {
          scroll.scrollLeft = scroll.scrollWidth;
          const name = scroll.querySelector("td").getBoundingClientRect();
          return [name.left - scroll.getBoundingClientRect().left, name.width / scroll.clientWidth];
        })"""
    )
    assert wide
    assert all(abs(offset) < 1 and share < 0.3 for offset, share in wide)


@pytest.mark.parametrize("width", [390, 1280])
def test_names_that_differ_only_at_the_end_are_whole_everywhere(reports, visit, width):
    page = visit(reports[8], viewport={"width": width, "height": 800})
    names = page.locator("#cost .heat").first.locator(".legend .who" if width < 600 else "th .who")
    expect(names).to_have_text(NAMES)
    expect(names.last).to_be_visible()
    expect(page.locator("#speed figure").first.locator(".who")).to_have_text(NAMES)
    assert page.locator(":is(figure, .splits, .legend) .who").evaluate_all(CUT_OFF) == []


def test_a_stronger_colour_is_worse_in_every_heat_map(reports, visit):
    """The first tokenizer has no merges, so it is worse, but for its lower premium in German."""
    page = visit(reports[8])
    opacity = "cell => +(getComputedStyle(cell).backgroundColor.match(/[/] (.*)\\)/)?.[1] ?? 1)"
    for title, label, worse, better in (
        ("Premium", "German", 2, 1),
        ("Cost", "Hindi", 1, 2),
        ("Built-in probes", "prose", 1, 2),
        ("By script", "Latin", 1, 2),
    ):
        heat = page.locator(".heat", has=page.locator("h3", has_text=title)).first
        cells = heat.locator("tr", has_text=label).locator("td")
        assert cells.nth(worse).evaluate(opacity) > cells.nth(better).evaluate(opacity)
        expect(heat.locator(".key").first).to_contain_text("A stronger colour is worse")
