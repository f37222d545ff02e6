"""Superwords, against a plain trainer written here and against `tokenizers`."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from itertools import pairwise
from multiprocessing import get_context

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from support import flores, hf_encoder
from test_train import document, learned, sample

import tokwright
from tokwright.commands.train.sample import Sampled
from tokwright.corpus import corpus as corpus_module

WORDS = r" ?[abé]+| ?[.]+|\p{N}{1,3}|\s+"
PHRASES = r"\p{N}{1,3}|[\r\n]+|[^\p{N}\r\n]+[\r\n]*"
PARTS = st.sampled_from([" a", " a", " a", " b", "ab", "é", ".", " ", "1", "\n"])
TEXTS = st.lists(st.lists(PARTS, min_size=1, max_size=25).map("".join), min_size=1, max_size=4)


def merged(word, pair, token):
    word = list(word)
    for at in range(len(word)):
        if tuple(word[at : at + 2]) == pair:
            word[at : at + 2] = [token]
    return word


def plain_superwords(groups, first_stage, total):
    """Each stage splits the text afresh and applies all the merges so far, one after another."""
    tokens, merges = [bytes([byte]) for byte in range(256)], []

    def allowed(token):
        return len(token.split()) <= 4 and not regex.search(rb"\n[^\n]", token)

    for pattern, stop in ((WORDS, first_stage), (PHRASES, total)):
        words = [[list(x.encode()) for t in g for x in regex.findall(pattern, t)] for g in groups]
        for token, pair in enumerate(merges, 256):
            words = [[merged(word, pair, token) for word in group] for group in words]
        while len(merges) < stop:
            pairs = [
                Counter(p for x in g for p in pairwise(x) if allowed(tokens[p[0]] + tokens[p[1]]))
                for g in words
            ]
            costs = [Fraction(sum(map(len, x)), len(g)) for x, g in zip(words, groups, strict=True)]
            if not (open_groups := [g for g in range(len(groups)) if pairs[g]]):
                break
            counts = pairs[max(open_groups, key=costs.__getitem__)]
            pair = min(counts, key=lambda pair: (-counts[pair], pair))
            words = [[merged(word, pair, len(tokens)) for word in group] for group in words]
            merges.append(pair)
            tokens.append(tokens[pair[0]] + tokens[pair[1]])
    return tokens[256:]


@settings(max_examples=25)
@given(TEXTS, TEXTS, st.integers(0, 6), st.sampled_from(["compression", "fair"]))
def test_a_plain_trainer_finds_the_same_merges(tmp_path_factory, x, y, first_stage, objective):
    folder, corpus = tmp_path_factory.mktemp("super"), {"x": x, "y": y}
    result = tokwright.train(
        corpus,
        output=folder,
        vocab_size=280,
        superword=True,
        transition=(256 + first_stage) / 280,
        objective=objective,
        unit="documents",
        pattern=WORDS,
    )
    groups = [x, y] if objective == "fair" else [x + y]
    assert learned(folder) == plain_superwords(groups, first_stage, 24)
    encode = hf_encoder(folder / "tokenizer.json")
    tokens = [sum(len(encode(text)) for text in group) for group in (x, y)]
    assert [row["tokens"] for row in result.rows] == tokens


@pytest.mark.parametrize(("digits", "longest"), [(None, 3), (1, 1)])
def test_what_no_token_crosses(tmp_path, digits, longest):
    text = "go a a a a a a a a 1234567 up;\n// to here<|end|> and on\r\n\n  x = 12 apples"
    options = {"superword": True, "digits": digits, "eos": "<|end|>", "transition": 0.3}
    tokwright.train({"x": [text] * 3}, output=tmp_path, vocab_size=999, **options)
    tokens = [token.decode() for token in learned(tmp_path)]
    assert max(len(token.split()) for token in tokens) == 4
    assert not [t for t in tokens if regex.search(r"\d\D|\D\d|[\r\n][^\r\n]|[<|>]", t)]
    assert max(map(len, filter(str.isdigit, tokens)), default=1) == longest


def test_no_token_holds_a_special_token_that_is_read_as_text(tmp_path):
    options = {"superword": True, "special": "<e>", "specials": "text", "transition": 0}
    tokwright.train({"x": ["a b<e>c d"]}, output=tmp_path, vocab_size=999, **options)
    assert learned(tmp_path) and not any(b"<e>" in token for token in learned(tmp_path))


def test_superwords_shorten_unseen_text_and_read_alike_everywhere(tmp_path):
    seen, unseen = flores("eng_Latn", "dev"), flores("eng_Latn")[:200]
    options = {"corpus": {"en": seen}, "vocab_size": 4000, "held_out": {"en": unseen}}
    *_, row = tokwright.train(output=tmp_path / "super", superword=True, **options).rows
    tokwright.train(output=tmp_path / "plain", **options)
    ours, plain = (hf_encoder(tmp_path / name / "tokenizer.json") for name in ("super", "plain"))
    assert row["tokens"] == sum(len(ours(text)) for text in unseen)
    assert row["tokens"] < row["plain_tokens"] == sum(len(plain(text)) for text in unseen)
    assert b" of the" in learned(tmp_path / "super")
    loaded = tokwright.load(tmp_path / "super")
    for text in [*unseen[:20], "  a\tb \r\n\n 12345 of the\u2028x\x85٣٤٥٦ "]:
        assert loaded.encode(text) == ours(text) and loaded.decode(ours(text)) == text


def test_each_size_of_a_sweep_is_what_that_size_alone_gives(tmp_path):
    options = {"corpus": {"en": sample("eng_Latn")}, "superword": True}
    tokwright.train(output=tmp_path, vocab_size=[400, 600], **options)
    for size in (400, 600):
        tokwright.train(output=tmp_path / "alone", vocab_size=size, **options)
        assert document(tmp_path / str(size)) == document(tmp_path / "alone")


def test_a_large_text_is_sampled_and_the_run_says_so(tmp_path):
    lines = sample("eng_Latn")

    def run(**options):
        corpus = {"en": iter(lines)}  # It can be read only once.
        result = tokwright.train(corpus, output=tmp_path, vocab_size=600, superword=True, **options)
        return result, learned(tmp_path)

    (whole, all_merges), (part, merges) = run(), run(sample_mb=0.002)
    assert not whole.notes and [row["split"] for row in whole.rows] == ["corpus"]
    assert f"of the {len(''.join(lines).encode()):,} bytes (seed 0)" in part.notes[-1]
    assert [row["split"] for row in part.rows] == ["sample"] and "sample" in part.render()
    assert merges[:224] == all_merges[:224] and merges != all_merges
    assert run(sample_mb=0.002)[1] == merges != run(sample_mb=0.002, seed=1)[1]


def test_the_sample_is_even_and_spares_a_small_group(tmp_path, monkeypatch):
    texts = {"large": [f"{i:09}" for i in range(9000)], "small": [f"{i:09}" for i in range(100)]}

    def kept():
        corpus = Sampled(texts, 9900, 0)
        list(corpus.shards())
        found = {group: [] for group in texts}
        for shard in corpus.sample().shards():
            found[shard.group] += shard.strings()
        return found

    first = kept()
    assert first["small"] == texts["small"] and len(set(first["large"])) == 1000
    thirds = Counter(int(text) // 3000 for text in first["large"])
    assert all(280 < count < 390 for count in thirds.values())
    monkeypatch.setattr(corpus_module, "SHARD_BYTES", 2000)
    assert kept() == first


def test_a_sampled_group_keeps_its_weight(tmp_path):
    corpus = {"large": ["a b"] * 1000, "small": ["c d"] * 100, "smaller": ["c d"] * 99}
    options = {"superword": True, "transition": 0, "sample_mb": 0.0009}
    tokwright.train(corpus, output=tmp_path, vocab_size=258, **options)
    assert learned(tmp_path) == [b" b", b"a b"]


def test_fair_superwords_follow_the_dev_set_on_any_workers(tmp_path):
    corpus = {"en": flores("eng_Latn", "dev"), "de": flores("deu_Latn", "dev")[:500]}
    dev = {"en": flores("eng_Latn")[:100], "de": flores("deu_Latn")[:100]}
    options = {"dev": dev, "vocab_size": 1500, "superword": True, "sample_mb": 0.1}
    result = tokwright.train(corpus, output=tmp_path / "a", jobs=1, **options)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        tokwright.train(corpus, output=tmp_path / "b", executor=pool, **options)
    assert document(tmp_path / "a") == document(tmp_path / "b")
    encode = hf_encoder(tmp_path / "a/tokenizer.json")
    costs = [sum(len(encode(text)) for text in texts) / 100 for texts in dev.values()]
    assert [row["cost"] for row in result.rows[2:]] == costs and max(costs) < 1.01 * min(costs)
