import csv
import statistics
from collections import Counter

import oracle
import pytest
import regex
from hypothesis import given
from support import flores, real, shared

import tokwright
from tokwright import TokwrightError

# GPT-2 on FLORES devtest, English then Hindi, from the published reference values.
REFERENCE = {
    "tokens": (27044, 200483),
    "units": (21901, 25643),
    "bytes": (132096, 337094),
    "chars": (131966, 131079),
    "fertility": (1.234829, 7.818235),
    "word_fertility": (1.229761, 7.817377),
    "continued_share": (0.169170, 0.990719),
    "bytes_per_token": (4.884485, 1.681409),
    "chars_per_token": (4.879678, 0.653816),
    "premium": (1, 7.413216),
    "distinct_tokens": (6938, 357),
    "entropy": (10.183617, 4.408111),
    "renyi_efficiency_seen": (0.484057, 0.369993),
    "renyi_efficiency": (0.395511, 0.200900),
    "vocabulary_use": (0.138050, 0.007103),
    "type_token_ratio": (0.256545, 0.001781),
    "partial_tokens": (72, 189306),
    "broken_chars": (36, 94653),
    "multibyte_chars": (81, 103012),
}


def test_reference_values():
    corpus = [shared(f"data/flores/devtest/{code}.txt") for code in ("eng_Latn", "hin_Deva")]
    result = tokwright.compare(real("gpt2"), corpus, parallel=True, unit="whitespace")
    for key, expected in REFERENCE.items():
        assert [row[key] for row in result.rows] == pytest.approx(expected, abs=1e-6), key
    ranks = [row["mean_token_rank"] for row in result.rows]
    assert ranks == pytest.approx([1157.953, 9.6046], abs=5e-4)
    assert result.summary[0]["gini"] == pytest.approx(0.381139, abs=1e-6)
    for code, share in (("eng_Latn", 0.662390), ("hin_Deva", 0.008735)):
        words = " ".join(flores(code)).split()
        bare = tokwright.compare(real("gpt2"), {"g": words}, per_document=True).documents
        assert statistics.mean(x["tokens"]["gpt2"] == 1 for x in bare) == pytest.approx(
            share, abs=1e-6
        )


@pytest.mark.parametrize(
    ("name", "column"), [("cl100k", "cl100k_base"), ("p50k", "p50k_base"), ("qwen", "Qwen")]
)
def test_published_totals(name, column):
    folder = shared("data/flores/published")
    with (folder / "flores_language_map.csv").open(encoding="utf-8") as file:
        codes = {row[0].strip(): row[1].strip() for row in csv.reader(file)}
    with (folder / "tokenization_lengths.csv").open(encoding="utf-8") as file:
        published = {codes.get(row["Language"]): int(row[column]) for row in csv.DictReader(file)}
    corpus = {
        path.stem: [" ".join([*flores(path.stem, "dev"), "", *flores(path.stem), ""])]
        for path in shared("data/flores/dev").iterdir()
    }
    rows = tokwright.compare(real(name), corpus).rows
    assert len(rows) == 42
    assert {row["group"]: row["tokens"] for row in rows} == {
        code: published[code] for code in corpus
    }


@pytest.mark.parametrize("name", ["gpt2", "xlmr", "qwen3", "gemma3", "llama3"])
def test_the_sample_is_a_fair_first_look(name):
    rows = [row for row in tokwright.compare(real(name)).rows if not row["probe"]]
    assert len(rows) >= 30 and rows[0]["documents"] >= 20
    corpus = [shared(f"data/flores/devtest/{row['group']}.txt") for row in rows]
    truth = tokwright.compare(real(name), corpus, parallel=True).rows
    assert (
        statistics.median(
            abs(a["premium"] / b["premium"] - 1) for a, b in zip(rows, truth, strict=True)
        )
        < 0.1
    )


def test_probes_stay_out_of_the_fairness_figures():
    result = tokwright.compare(real("llama3"))
    probes = [row for row in result.rows if row["probe"]]
    costs = [row["cost"] for row in result.rows if not row["probe"]]
    assert len(probes) == 6 and all(row["premium"] is None for row in probes)
    gaps = sum(abs(a - b) for a in costs for b in costs)
    assert result.summary[0]["gini"] == pytest.approx(gaps / (2 * len(costs) * sum(costs)))
    assert result.summary[0]["spread"] == pytest.approx(max(costs) - min(costs))


WORDS = r"[\p{L}\p{M}\p{N}\u200c\u200d]+|[^\s\p{L}\p{M}\p{N}]"


@pytest.mark.parametrize(
    ("unit", "pattern"),
    [("words", WORDS), ("whitespace", r"\S+"), ("chars", r"(?s)."), ("documents", r"(?s).+")],
)
@given(documents=oracle.corpora)
def test_units(unit, pattern, documents):
    (row,) = tokwright.compare(real("llama3"), {"g": documents}, unit=unit).rows
    assert row["units"] == sum(len(regex.findall(pattern, text)) for text in documents)
    assert (row["chars"], row["bytes"]) == (
        len("".join(documents)),
        len("".join(documents).encode()),
    )


@pytest.mark.parametrize("name", ["llama3", "mistral.model"])
def test_words_encoded_alone(name):
    text = "Antidisestablishmentarianism, they said: the cat's naïve. The cat!"
    (row,) = tokwright.compare(real(name), {"g": [text]}).rows
    space = " " * (name == "llama3")  # SentencePiece adds its own
    sizes = [len(oracle.engine(name)(space + word)) for word in regex.findall(WORDS, text)]
    assert row["word_fertility"] == pytest.approx(statistics.mean(sizes))
    assert row["continued_share"] == pytest.approx(statistics.mean(size > 1 for size in sizes))


def test_token_lengths_and_top_tokens():
    (row,) = tokwright.compare(real("llama3"), {"g": ["the cat the cat the", "a"]}).rows
    assert row["token_lengths"] == {"1": 1, "3": 1, "4": 4}
    counts = Counter({top["token"]: top["count"] for top in row["top_tokens"]})
    assert counts == {" the": 2, " cat": 2, "the": 1, "a": 1}


def test_text_without_spaces_has_no_fertility():
    corpus = {"en": ["I can't go, sadly."], "th": ["ภาษาไทย"], "de": ["Donaudampfschiff fährt"]}
    result = tokwright.compare(real("llama3"), corpus)
    en, thai, de = result.rows
    assert (thai["fertility"], thai["cost"], result.summary[0]["left_out"]) == (None, None, ["th"])
    assert result.summary[0]["spread"] == de["fertility"] - en["fertility"]
    assert result.verdict["fairest"] is None
    assert "--unit icu" in " ".join(result.render().split())
    assert [row["units"] for row in tokwright.compare(real("llama3"), corpus, unit="icu").rows] == [
        4,
        2,
        2,
    ]
    spanning = tokwright.compare(real("llama3"), corpus, unit_pattern=r"(\w) \w").rows
    assert [row["units"] for row in spanning] == [2, 0, 1]


def test_the_reference_group():
    corpus = {"de": ["a b c d"], "flores.en": ["a b"], "fr": ["a"]}

    def premiums(**options):
        return [row["premium"] for row in tokwright.compare(real("llama3"), corpus, **options).rows]

    assert premiums() == [None] * 3
    assert premiums(parallel=True) == [2, 1, 0.5]
    assert premiums(parallel=True, reference="fr") == [4, 2, 1]
    with pytest.raises(TokwrightError, match="not a group"):
        premiums(parallel=True, reference="xx")


def test_intervals_match_the_normal_approximation():
    lines = {code: flores(code) for code in ("eng_Latn", "deu_Latn")}
    result = tokwright.compare([real("gpt2"), real("llama3")], lines, parallel=True)
    a, b = ([len(oracle.engine(name)(x)) for x in lines["deu_Latn"]] for name in ("gpt2", "llama3"))
    row, n = result.rows[3], len(a)
    assert row["cost_high"] - row["cost_low"] == pytest.approx(
        3.92 * statistics.stdev(b) / n**0.5, rel=0.15
    )
    residuals = [y - row["ratio"] * x for x, y in zip(a, b, strict=True)]
    paired = 3.92 * statistics.stdev(residuals) / n**0.5 / statistics.mean(a)
    assert row["ratio_high"] - row["ratio_low"] == pytest.approx(paired, rel=0.15)
    assert (result.rows[0]["premium_low"], result.rows[0]["premium_high"]) == (1, 1)
    assert result.verdict["cheapest"] == "llama3" and result.verdict["cheapest_is_clear"]


def test_the_bootstrap_is_seeded_and_admits_doubt():
    pair = {"a": real("llama3"), "b": real("qwen")}
    corpus = {"g": ["1234", "龘龘", *(f"the cat {'sat ' * n}" for n in range(30))]}
    first, again, other = (tokwright.compare(pair, corpus, seed=seed) for seed in (1, 1, 2))
    assert first.to_dict() == again.to_dict()
    assert first.rows[0]["cost_low"] != other.rows[0]["cost_low"]
    assert first.verdict["cheapest_is_clear"] is False
    assert "does not separate" in first.render()
    assert tokwright.compare(pair, {"g": ["one document"]}).rows[0]["cost_low"] is None
