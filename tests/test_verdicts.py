"""The verdict of `compare` and `report` is the advice that an expert would give."""

import statistics
from collections import Counter
from pathlib import Path

import oracle
import pytest
import regex
from documents import added_token, document_with, from_document
from hypothesis import example, given
from hypothesis import strategies as st
from support import real

import tokwright
from tokwright.commands.compare.advice import verdict
from tokwright.corpus.corpus import SAMPLE
from tokwright.corpus.documents import Documents
from tokwright.corpus.lexicon import Lexicon
from tokwright.corpus.markup import layout_chars, special_strings
from tokwright.tokenizer.encode.cuts import Cut

# Source files of many sizes and kinds, which every Python has.
SOURCES = sorted(Path(statistics.__file__).parent.glob("email/*.py"))
CODE = {path.stem: [path.read_text("utf-8")] for path in SOURCES}


def sample(code):
    return (SAMPLE / f"parallel/{code}.txt").read_text("utf-8").splitlines()


def compare(names, corpus, **options):
    result = tokwright.compare(list(map(real, names.split())), corpus, **options)
    grounds, advice = verdict(result.to_dict())
    return result, advice[0], " ".join(grounds + advice)


def test_parallel_groups_are_compared_on_the_documents_that_all_have():
    english, hindi = sample("eng_Latn"), sample("hin_Deva")
    holed = [line if i % 4 == 0 else "" for i, line in enumerate(hindi)]
    result, headline, text = compare("gpt2 xlmr", {"en": english, "hi": holed}, parallel=True)
    en, hi = (sum(len(oracle.engine("xlmr")(x)) for x in lines[::4]) for lines in (english, hindi))
    assert result.rows[3]["premium"] == hi / en
    assert result.rows[3]["premium_low"] < hi / en < result.rows[3]["premium_high"]
    assert (result.verdict["fairest"], headline) == ("xlmr", "Verdict: choose xlmr.")
    assert (result.verdict["shared_documents"], result.verdict["total_documents"]) == (6, 24)
    assert "6 of 24 documents" in text


@pytest.mark.parametrize("beside", [{}, {"notes": sample("eng_Latn")}])
def test_groups_of_one_document_are_drawn_from_one_pool(beside):
    result, headline, text = compare("gpt2 smollm2", CODE | beside)
    assert headline == "Verdict: choose smollm2."
    assert beside or f"fewer in each of the {len(CODE)} groups" in text
    a, b = ([len(oracle.engine(name)(x)) for [x] in CODE.values()] for name in ("gpt2", "smollm2"))
    [pair] = result.ratios
    residuals = [y - sum(b) / sum(a) * x for x, y in zip(a, b, strict=True)]
    normal = 3.92 * statistics.stdev(residuals) / len(a) ** 0.5 / statistics.mean(a)
    assert pair["ratio_high"] - pair["ratio_low"] == pytest.approx(normal, rel=0.3)


def test_a_lone_file_beside_many_documents_is_not_taken_as_certain():
    result, _, _ = compare("gpt2 smollm2", {"a": CODE["parser"], "en": sample("eng_Latn")})
    file = result.rows[0]["tokens"]
    assert result.summary[0]["tokens_high"] - result.summary[0]["tokens_low"] > file


def test_groups_of_two_documents_keep_their_variance():
    corpus = {f"g{i}": ["a", "a a a"] for i in range(50)}
    [entry] = tokwright.compare(real("gpt2"), corpus).summary
    # A hundred documents of 1 or 3 tokens: each pair estimates the variance as 2.
    assert entry["tokens_high"] - entry["tokens_low"] == pytest.approx(3.92 * 200**0.5, rel=0.15)


def test_one_document_has_a_winner_but_no_interval():
    result, headline, _ = compare("gpt2 smollm2", {"a": CODE["parser"]})
    assert result.verdict["cheapest_is_clear"] is None
    assert headline.startswith("Verdict: choose smollm2 for this very text")


@pytest.mark.parametrize("lines", [False, True])
def test_destroying_the_layout_of_code_does_not_win(lines):
    corpus = {"code": CODE["parser"][0].splitlines() if lines else CODE["parser"] + CODE["utils"]}
    result, headline, text = compare("gpt2 xlmr", corpus)
    assert result.summary[1]["tokens"] < result.summary[0]["tokens"]
    assert (result.verdict["cheapest"], result.verdict["excluded"]) == ("gpt2", ["xlmr"])
    assert headline == "Verdict: choose gpt2, the only one that keeps the text."
    assert "xlmr destroys the line breaks or indentation of code" in text


def test_rewriting_german_does_not_win():
    result, headline, text = compare("gpt2 bert", {"de": sample("deu_Latn")})
    assert result.summary[1]["tokens"] < result.summary[0]["tokens"]
    assert (result.verdict["cheapest"], result.rows[1]["altered"]) == ("gpt2", "rewritten")
    assert headline.startswith("Verdict: choose gpt2")
    german = "".join(sample("deu_Latn"))
    share = len(regex.findall(r"[\p{Lu}äöüé]", german)) / len(german)
    assert f"bert rewrites {share:.1%} of de" in text


def test_when_all_alter_the_text_the_headline_says_so():
    _, headline, _ = compare("xlmr mbert", {"code": CODE["parser"] + CODE["utils"]})
    assert headline.startswith("Verdict: none keeps this text, and ")
    assert "but rewrites" in compare("bert", {"de": sample("deu_Latn")})[1]


@pytest.mark.parametrize(
    ("name", "code", "change"),
    [
        ("xlmr", "zho_Hans", "normalizes"),
        ("xlmr", "pes_Arab", "normalizes"),
        ("mbert", "deu_Latn", "respaces"),
    ],
)
def test_a_light_change_is_a_condition_on_the_choice(name, code, change):
    _, headline, _ = compare(f"gpt2 {name}", {"g": sample(code)})
    assert headline.startswith(
        f"Verdict: choose {name}. If text must come back exactly, choose gpt2: {name} {change}"
    )


def test_loss_in_one_language_says_what_is_given_up():
    corpus = {code: sample(code) for code in ("amh_Ethi", "deu_Latn", "rus_Cyrl", "hin_Deva")}
    result, headline, text = compare("gpt2 mbert", corpus, parallel=True)
    assert (
        "loses over 1% of amh_Ethi. It is cheaper than gpt2 in each of the other 3 groups." in text
    )
    assert headline.endswith("If you can do without amh_Ethi, choose mbert.")
    assert result.verdict["exclusions"] == [
        {"tokenizer": "mbert", "kept_groups": 3, "cheaper_groups": 3, "best_elsewhere": True}
    ]
    page = tokwright.report([real("gpt2"), real("mbert")], corpus, parallel=True, speed=False)
    assert page.verdict == result.verdict
    assert "If you can do without Amharic, choose mbert." in " ".join(page.render().split())


def test_an_evenly_high_cost_is_not_offered_as_fairness(tmp_path):
    tokwright.train({"g": ["a"]}, output=tmp_path / "bytes", vocab_size=256)
    corpus = {code: sample(code) for code in ("eng_Latn", "deu_Latn")}
    result = tokwright.compare([real("gpt2"), f"b={tmp_path / 'bytes'}"], corpus, parallel=True)
    assert result.verdict["fairest"] == "b" and result.verdict["fairest_is_clear"]
    assert verdict(result.to_dict())[1][0] == "Verdict: choose gpt2."


def test_templated_text_gets_the_count_and_the_option():
    corpus = {"g": [f"<|im_start|>user\nHi {n}<|im_end|>\n<|im_start|>" for n in range(10)]}
    result, headline, _ = compare("gpt2 smollm2", corpus)
    assert [row["special_strings"] for row in result.rows] == [0, 30]
    [note] = result.notes
    assert "smollm2, such as <|im_start|>, occur 30 times" in note and "--specials parse" in note
    assert "--specials parse" in headline
    parsed, headline, _ = compare("gpt2 smollm2", corpus, specials="parse")
    assert parsed.notes == [] and "--specials" not in headline


SPECIALS = ["<a>", "<a>>", "<ab>", "<b", "[é]", ">>"]
MARKED = st.lists(st.sampled_from([*SPECIALS, *"<>ab[]é \n\t", "  "])).map("".join)


@given(st.lists(MARKED.filter(len), min_size=1), st.sampled_from([[], ["a b", "> <"]]))
@example(["a b> <a b"], ["a b", "> <"])
def test_markup_is_counted_as_a_regex_counts_it(texts, with_spaces):
    specials, blocks = SPECIALS + with_spaces, [Documents.of(texts)]
    added = [added_token(i + 1, content) for i, content in enumerate(specials)]
    model = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}
    tokenizer = from_document(document_with([], [], added, model))
    batches = list(Lexicon(blocks, Cut()).batches())
    longest_first = "|".join(map(regex.escape, sorted(specials, key=len, reverse=True)))
    expected = Counter(match for text in texts for match in regex.findall(longest_first, text))
    assert special_strings(tokenizer, batches, blocks) == expected
    assert layout_chars(batches) == sum(len(regex.findall(r"[\n\t]|(?<=^| ) ", x)) for x in texts)


@pytest.mark.parametrize(
    ("groups", "english"),
    [
        ("de-en.de de-en.en", "de-en.en"),
        ("en-de.de en-de.en", "en-de.en"),
        ("europarl-v7.fr-en.fr europarl-v7.fr-en.en", "europarl-v7.fr-en.en"),
        ("train.de-en.de news.en", "news.en"),
        ("hi-en hi en", "en"),
        ("de_DE en_US", "en_US"),
        ("dev.de dev.en.dev", "dev.en.dev"),
        ("deu_Latn eng_Latn", "eng_Latn"),
        ("fr de-en.de", "fr"),
    ],
)
def test_the_english_group(groups, english):
    corpus = dict.fromkeys(groups.split(), ("a",))
    assert tokwright.compare(real("gpt2"), corpus, parallel=True).signature["reference"] == english
