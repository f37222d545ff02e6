"""The report's data, files and command. page/ has the tests that read it in a browser."""

import pytest
from reports import SECTIONS, TEXT, write_pair
from support import flores, real

import tokwright
from tokwright.commands.report.axes import Axis, compact
from tokwright.commands.report.languages import is_indic, names_of
from tokwright.commands.report.page import short_names


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return write_pair(tmp_path_factory.mktemp("tokenizers"))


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
    assert short_names(["x/a/t.json", "x/b/t.json"]) == ["a", "b"]
    assert short_names(["x/a", "x/a/a"]) == ["a", "a/a"]


@pytest.mark.parametrize(
    ("axis", "ticks"),
    [
        (Axis("", 0, 8), [(0, "0"), (25, "2"), (50, "4"), (75, "6"), (100, "8")]),
        (Axis("", 0.15, 0.55), [(12.5, "0.2"), (37.5, "0.3"), (62.5, "0.4"), (87.5, "0.5")]),
        (Axis("", 1, 1e4, 100, compact), [(0, "1"), (50, "100"), (100, "10k")]),
        (Axis("", 1, 4096, 2), [(0, "1"), (25, "8"), (50, "64"), (75, "512"), (100, "4,096")]),
    ],
)
def test_an_axis_is_marked_at_round_values(axis, ticks):
    assert axis.ticks() == ticks
