"""The report, read as a user reads it: in a real browser."""

import pytest
from playwright.sync_api import expect
from reports import SECTIONS, TEXT, write_bpe, write_pair
from support import real

import tokwright
from tokwright.tokenizer.model.alphabet import spell

from .actions import column, unfold

HOSTILE = "</script></svg><img src=x onerror=window.hit=1>\"'{{7*7}}&amp;"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return write_pair(tmp_path_factory.mktemp("tokenizers"))


@pytest.fixture(scope="module")
def small(pair):
    return tokwright.report(pair, TEXT, parallel=True)


def test_the_page_opens_offline_and_begins_with_the_verdict(small, visit):
    page = visit(small, bypass_csp=True)
    assert page.locator("h2").all_text_contents() == SECTIONS
    assert page.locator(".verdict p").first.text_content().startswith("Verdict:")
    assert page.locator("figure").count() == 14
    text = "".join(line for lines in TEXT.values() for line in lines).encode()
    merged = len(text) - text.count(b"at") - text.count(b"\xe0\xa4")
    assert column(page.locator("#verdict table"), 3) == [f"{len(text):,}", f"{merged:,}"]
    tips = page.locator("#cost svg title").all_text_contents()
    assert "German, bytes: 1.50×" in tips  # 27 bytes against 18


def test_tables_sort_by_number_and_by_name(small, visit):
    page = visit(small)
    details = page.locator("#cost details", has=page.get_by_text("Tokens", exact=True))
    details.locator("summary").click()
    heading = details.get_by_role("button", name="bytes")
    heading.click()
    assert column(details, 2) == ["18", "22", "27", "1,844"]
    heading.click()
    assert column(details, 1) == ["Hindi", "German", "French", "English"]
    details.locator("th").first.click()
    assert column(details, 1) == ["English", "French", "German", "Hindi"]


def test_charts_are_legible_in_light_and_dark(small, visit):
    contrasts = """() => {
      const light = (css) => {
        const [r, g, b] = css.match(/\\d+/g).map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
      };
      const paper = light(getComputedStyle(document.querySelector("figure")).backgroundColor);
      const marks = document.querySelectorAll(".axis text, circle:not(.hollow), rect");
      const ratios = [...marks].map((mark) => light(getComputedStyle(mark).fill) / paper);
      return [paper, Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)))];
    }"""
    day, night = (visit(small, color_scheme=x).evaluate(contrasts) for x in ("light", "dark"))
    assert day[0] > 10 * night[0]
    assert min(day[1], night[1]) > 3


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    tokenizers = {
        f"label{HOSTILE}": write_bpe(folder / "a.json", extra=[spell(b"<img/src=v>\x1b")]),
        "lossy": write_bpe(folder / "b.json", without="~"),
    }
    corpus = {f"group{HOSTILE}": ["<img/src=c>~", "b"], "\x1b[2J\u202e": ["c", "d"]}
    return tokwright.report(tokenizers, corpus, parallel=True, quote=True, words=[f"word{HOSTILE}"])


def test_hostile_text_stays_text(hostile, visit):
    page = visit(hostile, bypass_csp=True)  # so that it is the escaping that is tested
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    text = page.locator("main").text_content()
    for planted in (f"label{HOSTILE}", f"group{HOSTILE}", f"word{HOSTILE}"):
        assert planted in text
    assert "<img/src=c>~" in page.locator("#loss").text_content()
    assert r"<img/src=v>\x1b" in page.locator("#audit").text_content()
    assert any(HOSTILE in tip for tip in page.locator("svg title").all_text_contents())
    assert not set(text) & {"\x1b", "\u202e"}


def test_hostile_text_in_a_notebook_and_in_markdown(hostile, chromium, tmp_path):
    page = chromium.new_page(offline=True)
    page.set_content(hostile._repr_html_())
    assert page.frame_locator("iframe").locator("h1").text_content().startswith("label")
    assert page.locator("body *").count() == 1
    page.close()
    hostile.save(tmp_path / "r.md")
    assert not set((tmp_path / "r.md").read_text()) & {"<", "\x1b", "\u202e"}


def test_many_tokenizers_and_groups(pair, visit):
    base = tokwright.load(pair["bytes"])
    tokenizers = {f"models/a-rather-long-name-{i}/tokenizer.json": base for i in range(12)}
    corpus = {f"g{i}": ["a" * (i + 1), "b"] for i in range(60)}
    report = tokwright.report(tokenizers, corpus, parallel=True, speed=False)
    page = visit(report, viewport={"width": 420, "height": 800})
    assert page.locator("#cost .heat").first.locator("td[style]").count() == 12 * 60
    details = page.locator("#cost details").first
    details.locator("summary").click()
    assert details.locator("tbody tr:visible").count() == 60
    details.get_by_label("Filter rows").fill("G5")
    assert details.locator("tbody tr:visible").count() == 11


@pytest.mark.parametrize("corpus", [{"one": ["a"]}, {"zho_Hans": ["你好世界" * 30]}, {"x": ["~"]}])
def test_the_least_that_can_be_reported(corpus, visit, tmp_path):
    """One tokenizer and one document: no interval, no fertility, or no token at all."""
    report = tokwright.report(write_bpe(tmp_path / "t.json", without="~"), corpus, speed=False)
    text = visit(report).locator("main").text_content()
    assert "Fairness needs two or more groups" in text
    assert not any(word in text for word in ("NaN", "None", "null", "undefined"))


def test_the_filter_finds_a_language_by_any_name_and_says_when_nothing_matches(pair, visit):
    corpus = {name: ["a", "b"] for name in ("tel_Telu", "ben_Beng", *(f"g{i}" for i in range(20)))}
    table = unfold(visit(tokwright.report(pair, corpus, speed=False)), "#cost", "Tokens")
    names, status = table.locator("tbody tr:visible td:first-child"), table.get_by_role("status")
    for typed, found in [("tel_Telu", "Telugu"), ("Bengali", "Bangla"), (" bangla ", "Bangla")]:
        table.get_by_label("Filter rows").fill(typed)
        expect(names).to_have_text([found])
    table.get_by_label("Filter rows").fill("Klingon")
    expect(status).to_have_text("No row matches “Klingon”.")
    table.get_by_label("Filter rows").fill("")
    expect(names).to_have_count(22)
    expect(status).to_be_empty()


def test_severity_sorts_by_how_serious_it_is(visit):
    table = visit(tokwright.report(real("t5"), {"x": ["a"]}, speed=False)).locator("#audit table")
    for expected in (["serious", "warning", "note"], ["note", "warning", "serious"]):
        table.get_by_role("button", name="severity").click()
        assert list(dict.fromkeys(column(table, 2))) == expected


def test_it_says_by_how_much_one_tokenizer_beats_another_in_each_language(pair, visit):
    # Each document has the same ratio, so its interval is that ratio at both ends.
    corpus = {"eng_Latn": ["atxy"] * 9, "hin_Deva": ["पर"] * 9, "deu_Latn": ["ja"] * 9}
    for order, change in (
        (["bytes", "merged"], "−25.0% (−25.0 to −25.0)"),
        (["merged", "bytes"], "+33.3% (+33.3 to +33.3)"),
    ):
        tokenizers = {name: pair[name] for name in order}
        page = visit(tokwright.report(tokenizers, corpus, parallel=True, speed=False))
        leads = page.locator("#cost .table", has_text="by how much").locator("tbody tr")
        assert [row.locator("td").all_text_contents() for row in leads.all()] == [
            ["Hindi", "merged", "33.3% (33.3 to 33.3)", "bytes"],
            ["English", "merged", "25.0% (25.0 to 25.0)", "bytes"],
            ["German", order[0], "0% (a tie)", order[1]],
        ]
        against = unfold(page, "#cost", f"Tokens against {order[0]} (95% interval)")
        assert column(against, 3)[1] == change


def test_the_intervals_are_those_of_compare(small, pair, visit):
    row = tokwright.compare(pair, TEXT, parallel=True).rows[4]
    low, high = (f"{100 * (1 - row[end]):.1f}" for end in ("ratio_high", "ratio_low"))
    leads = visit(small).locator("#cost .table", has_text="by how much")
    assert low != high
    expect(leads.locator("tr", has_text="English")).to_contain_text(f"22.2% ({low} to {high})")


def test_green_marks_the_lowest_figure_of_its_own_table_and_has_a_key(small, visit):
    """Merging "at" saves 4 of 18 tokens in English and 2 of 27 in German."""
    page = visit(small)
    for title, best in (("Premium (95% interval)", "1.50"), ("Tokens", "25")):
        table = unfold(page, "#cost", title)
        assert table.locator("tr", has_text="German").locator(".good").inner_text().startswith(best)
        expect(table.locator(".key")).to_have_text("In bold: the lowest in its row.")
    assert page.locator(".table:has(td.good):not(:has(.key))").count() == 0


def test_the_lengths_of_documents_and_the_context(tmp_path, visit):
    write_bpe(tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 64}')
    corpus = {"x": ["a" * length for length in range(1, 101)]}
    section = visit(tokwright.report({"m": tmp_path}, corpus, speed=False)).locator("#lengths")
    assert section.locator("td").all_text_contents() == ["m", "50", "90", "99", "100", "64", "36"]
    bars = section.locator("rect").evaluate_all(
        "bars => bars.map((bar) => [bar.textContent, bar.getBoundingClientRect().x])"
    )
    counts = [(int(tip.split(": ")[1].split()[0]), x) for tip, x in bars]
    line = section.locator("line.limit").evaluate("line => line.getBoundingClientRect().x")
    assert sum(count for count, _ in counts) == 100
    assert sum(count for count, x in counts if x > line - 2) == 36
    expect(section).to_contain_text("BOS, EOS and a chat template add to them")
