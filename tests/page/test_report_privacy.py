"""A report is made to be sent, so it holds no text of the corpus unless asked to."""

import json
import pickle

import pytest
from documents import from_document
from reports import write_bpe
from support import path_of, real

import tokwright

# BERT rewrites the first, loses the second and drops part of the third. GPT-2 has " password".
CORPUS = {"mail": ["Kowalski，SSN", "hunter2𓂀qz", "xylo\u200bphone", "a password password"] * 3}
SECRETS = ["kowalski", "，ssn", "hunter", "xylo", "password"]


def leaks(text):
    return [secret for secret in SECRETS if secret in text.lower()]


def every_output(report, folder):
    for name in ("r.html", "r.md"):
        report.save(folder / name)
        yield (folder / name).read_text("utf-8")
    yield report._repr_html_()
    yield pickle.dumps(report).decode("latin-1")
    yield from map(report.render, ("table", "json", "csv", "md", "latex"))


@pytest.fixture(scope="module")
def private():
    return tokwright.report([real("bert"), real("gpt2")], CORPUS, speed=False)


def test_no_output_quotes_the_corpus(private, tmp_path):
    assert [leak for text in every_output(private, tmp_path) for leak in leaks(text)] == []
    tops = [top for row in private.rows for top in row["top_tokens"]]
    assert {(top["id"], top["token"]) for top in tops} == {(-1, "")}
    assert tops[0]["count"] == 6


def test_the_page_shows_the_lost_characters_alone(private, visit):
    page = visit(private)
    assert leaks(page.content()) == []
    cells = page.locator("#loss tr", has_text="normalized").locator("td").all_text_contents()
    assert cells[-2:] == ["K (U+004B)", "k"]
    assert "--quote" in page.locator("#loss").inner_text()


def test_quote_shows_the_surroundings_and_the_frequent_tokens(cli, tmp_path, chromium):
    (tmp_path / "mail.txt").write_text("\n".join(CORPUS["mail"]), "utf-8")
    tokenizer, target = path_of("bert"), tmp_path / "r.html"
    arguments = ["--corpus", tmp_path / "mail.txt", "-o", target, "--skip-speed", "--quote"]
    assert cli("report", tokenizer, *arguments).status == 0
    with chromium.new_page(offline=True) as page:
        page.goto(target.as_uri())
        assert "Kowalski，SSN" in page.locator("#loss").text_content()
        assert "password" in page.locator("#distribution").text_content()


def test_a_finding_whose_only_example_is_in_the_corpus(tmp_path, visit):
    """None of the audit's own inputs has a ż, so its example can only come from the corpus."""
    replace = {"type": "Replace", "pattern": {"String": "ż"}, "content": "z"}
    document = json.loads(write_bpe(tmp_path / "t.json").read_text()) | {"normalizer": replace}
    tokenizer, corpus = from_document(document), {"x": ["hunterż2"]}
    quoted, private = (
        tokwright.report(tokenizer, corpus, speed=False, quote=quote) for quote in (True, False)
    )
    assert "hunterż2 → hunterz2" in visit(quoted).locator("#audit").inner_text()
    assert "ż → z" in visit(private).locator("#audit").inner_text()
    assert [leak for text in every_output(private, tmp_path) for leak in leaks(text)] == []
    assert private.audit["summary"] == quoted.audit["summary"]
