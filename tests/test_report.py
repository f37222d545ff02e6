"""The report, read as a user reads it: in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import flores, real, unavailable

import tokwright
from tokwright.commands.report.charts import short_names
from tokwright.commands.report.languages import is_indic, names_of
from tokwright.tokenizer.model.alphabet import ALPHABET, spell

HOSTILE = "</script></svg><img src=x onerror=window.hit=1>\"'{{7*7}}&amp;"
TEXT = {
    "eng_Latn": ["the cat", "a cat sat", "at"],
    "deu_Latn": ["die Katze", "eine Katze sass", "bei"],
    "hin_Deva": ["बिल्ली" * 100, "एक बिल्ली बैठी", "पर"],
    "fra_Latn": ["le chat", "un chat assis", "à"],
}
SECTIONS = [
    *("Cost by language", "Fairness against cost", "Compression by domain", "Loss", "Vocabulary"),
    *("Token distribution", "Indic languages", "Unusual inputs", "Word segmentation"),
    *("Audit findings", "Speed", "Signature"),
]


def write_bpe(path, merges=(), extra=(), without=""):
    """A byte-level BPE with no pre-tokenizer: with no merges, a text costs its bytes."""
    spellings = [c for c in ALPHABET if c not in without] + [a + b for a, b in merges] + [*extra]
    stage = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": False,
    }
    model = {"type": "BPE", "vocab": {x: i for i, x in enumerate(spellings)}, "merges": merges}
    document = {"version": "1.0", "pre_tokenizer": stage, "decoder": stage, "model": model}
    path.write_text(json.dumps(document))
    return path


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizers")
    merges = [["a", "t"], [ALPHABET[0xE0], ALPHABET[0xA4]]]
    return {"bytes": write_bpe(folder / "a.json"), "merged": write_bpe(folder / "b.json", merges)}


@pytest.fixture(scope="module")
def small(pair):
    return tokwright.report(pair, TEXT, parallel=True)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report. The test fails on any other request, any error or any planted script."""
    pages, events = [], []

    def open_report(report, **options):
        report.save(path := tmp_path / f"{len(pages)}.html")
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda r: r.url == path.as_uri() or events.append(r.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        assert page.evaluate("window.hit") is None
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.close()
    assert events == []


def column(table, index):
    return table.locator(f"tbody td:nth-child({index})").all_text_contents()


def test_the_page_opens_offline_and_begins_with_the_verdict(small, visit):
    page = visit(small, bypass_csp=True)
    assert page.locator("h2").all_text_contents() == SECTIONS
    assert page.locator(".verdict p").first.text_content().startswith("Verdict:")
    assert page.locator("svg").count() == 13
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
      const marks = document.querySelectorAll(".role-axis text, path[aria-label]");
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
    return tokwright.report(tokenizers, corpus, parallel=True, words=[f"word{HOSTILE}"])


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


def test_hostile_text_in_a_notebook_and_in_markdown(hostile, browser, tmp_path):
    page = browser.new_page(offline=True)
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
    assert page.locator("#cost figure").first.locator("[aria-label]").count() == 12 * 40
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


def test_text_that_can_be_read_only_once(pair):
    corpus = {"code": iter(["x = 1"]), "hin_Deva": iter(["पर"])}
    report = tokwright.report(pair, corpus, speed=False)
    assert [row["tokens"] for row in report.rows] == [5, 6, 5, 4]
    assert "Judging fairness needs --parallel text." in report.render()


def test_real_tokenizers_in_markdown(tmp_path):
    corpus = {code: flores(code) for code in ("eng_Latn", "hin_Deva", "khm_Khmr")}
    target = tmp_path / "new/report.md"
    tokwright.report(
        [real("gpt2"), real("mbert")], corpus, parallel=True, output=target, speed=False
    )
    text = target.read_text()
    assert [line[3:] for line in text.split("\n") if line[:3] == "## "] == ["Verdict", *SECTIONS]
    assert "| Hindi | 200,483 |" in text  # the reference count
    assert "Not ranked: mbert loses over 1% of Khmer." in text
    assert "| mbert | unknown token |" in text


def test_without_speed_the_page_is_reproducible(pair, tmp_path):
    for name in ("a.html", "b.html"):
        tokwright.report(pair, TEXT, parallel=True, speed=False, output=tmp_path / name)
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_the_command(cli, pair, tmp_path):
    (gold := tmp_path / "gold.tsv").write_text("cats\tcat @@s\n")
    labelled = [f"{label}={path}" for label, path in pair.items()]
    done = cli("report", *labelled, "-o", tmp_path / "r.md", "--gold", gold, "--skip-speed")
    assert (done.status, "Verdict: choose merged" in done.out) == (0, True)
    text = (tmp_path / "r.md").read_text()
    assert "model-written built-in sample" in text
    assert "| merged | 0.500 | 1.000 |" in text  # c|at|s against cat|s


@pytest.mark.parametrize("name", ["r.pdf", "folder.html"])
def test_a_bad_output_is_refused_before_any_work(cli, tmp_path, name):
    (tmp_path / "folder.html").mkdir()
    done = cli("report", tmp_path / "missing.json", "-o", tmp_path / name)
    assert (done.status, done.err.count("\n"), name in done.err) == (2, 1, True)


def test_the_corpus_is_never_overwritten(cli, pair, tmp_path):
    (notes := tmp_path / "notes.md").write_text("mine")
    done = cli("report", pair["bytes"], "--corpus", tmp_path, "-o", notes)
    assert (done.status, "part of the input" in done.err, notes.read_text()) == (2, True, "mine")


def test_names_stay_distinct():
    groups = [
        "hin_Deva",
        "zho_Hans",
        "zho_Hant",
        "deu_Latn",
        "German",
        "qqq_Latn",
        "probe:code",
        "code",
    ]
    assert list(names_of(groups).values()) == [
        *("Hindi", "Chinese (Simplified)", "Chinese (Traditional)", "German (Latin)", "German"),
        *("qqq_Latn", "probe:code", "code"),
    ]
    assert [is_indic(x) for x in ("tam_Taml", "urd_Arab", "arb_Arab")] == [True, True, False]
    assert list(short_names(["x/a/t.json", "x/b/t.json"]).values()) == ["a", "b"]
    assert list(short_names(["x/a", "x/a/a"]).values()) == ["a", "a/a"]
