"""The report gives the verdict of `compare`, and praises no tokenizer that spoils the text."""

from playwright.sync_api import expect
from reports import write_pair
from support import real

import tokwright

CODE = {
    "a": ["def f(x):\n        return x\n", "if x:\n        pass\n"],
    "b": ["for x in y:\n        print(x)\n", "while x:\n        break\n"],
}


def test_a_tokenizer_that_alters_the_text_is_cheaper_but_never_best(visit):
    tokenizers = [real("bert"), real("gpt2")]
    compared = tokwright.compare(tokenizers, CODE, parallel=True)
    assert compared.summary[0]["tokens"] < compared.summary[1]["tokens"]
    page = visit(tokwright.report(tokenizers, CODE, parallel=True))
    headline = page.locator(".verdict p").first.inner_text()
    assert headline == "Verdict: choose gpt2, the only one that keeps the text."
    assert headline in " ".join(compared.render().split())
    assert page.locator(".records tr:has-text('bert') .good").count() == 0
    assert page.locator(":is(#cost, #speed) .across td:nth-child(2).good").count() == 0
    assert page.locator(".cards :text('bert')").count() == 0
    expect(page.locator("#cost .list td:nth-child(2)")).to_have_text(["gpt2", "gpt2"])
    expect(page.locator("#fairness circle title")).to_contain_text(["gpt2"])
    expect(page.locator("#fairness circle")).to_have_count(1)
    expect(page.locator("#verdict td:nth-child(3)").first).to_contain_text("†")
    expect(page.locator("#verdict")).to_contain_text("† The tokenizer rewrites")


def test_when_all_alter_the_text_none_is_marked_best(visit):
    page = visit(tokwright.report([real("bert"), real("minilm"), real("mbert")], CODE, speed=False))
    expect(page.locator(".verdict p").first).to_contain_text("none keeps this text")
    assert page.locator(".cards, :is(#verdict, #cost) td.good").count() == 0


def test_it_says_how_many_documents_are_shared(tmp_path, visit):
    corpus = {"en": ["a", "b", "c", "d"], "hi": ["क", "", "", "ख"]}
    page = visit(tokwright.report(write_pair(tmp_path), corpus, parallel=True, speed=False))
    expect(page.locator(".verdict")).to_contain_text("the 2 of 4 documents that every group has")


def test_it_counts_the_strings_of_special_tokens(visit):
    page = visit(tokwright.report(real("gpt2"), {"x": ["Hi<|endoftext|>"] * 3}, speed=False))
    expect(page.locator(".verdict p").first).to_contain_text("--specials parse")
    expect(page.locator("#verdict")).to_contain_text("such as <|endoftext|>, occur 3 times")
