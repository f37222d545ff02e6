"""`train`, against plain trainers written here and against the trainers of `tokenizers`."""

import json
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import pytest
import regex
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LINE_1, flores, hf_encoder

import tokwright
from tokwright import TokwrightError
from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.model.alphabet import unspell

WORDS = r" ?\S+|\s+"
TEXTS = st.lists(
    st.text("aab c é", min_size=1, max_size=30).filter(str.strip), min_size=1, max_size=4
)


def sample(code):
    return (SAMPLE / "parallel" / f"{code}.txt").read_text(encoding="utf-8").splitlines()


def document(folder):
    return json.loads((folder / "tokenizer.json").read_bytes())


def learned(folder):
    return unspell(["".join(merge) for merge in document(folder)["model"]["merges"]])


def plain_training(groups, dev, merges):
    """Each merge is the commonest pair of the group with most `dev` tokens per document."""
    tokens = [bytes([byte]) for byte in range(256)]

    def words_of(texts):
        return [list(word.encode()) for text in texts for word in regex.findall(WORDS, text)]

    words, judged = list(map(words_of, groups)), list(map(words_of, dev))
    for _ in range(merges):
        pairs = [Counter(pair for word in group for pair in pairwise(word)) for group in words]
        costs = [
            Fraction(sum(map(len, x)), len(texts)) for x, texts in zip(judged, dev, strict=True)
        ]
        if not (open_groups := [g for g in range(len(groups)) if pairs[g]]):
            break
        counts = pairs[max(open_groups, key=costs.__getitem__)]
        pair = min(counts, key=lambda pair: (-counts[pair], pair))
        for word in (word for group in words + judged for word in group):
            for at in range(len(word)):
                if tuple(word[at : at + 2]) == pair:
                    word[at : at + 2] = [len(tokens)]
        tokens.append(tokens[pair[0]] + tokens[pair[1]])
    return tokens[256:]


@settings(max_examples=15)
@given(TEXTS, TEXTS, st.integers(0, 25))
def test_compression_is_classic_bpe(tmp_path_factory, first, second, merges):
    folder = tmp_path_factory.mktemp("classic")
    corpus, size = {"x": first, "y": second}, 256 + merges
    tokwright.train(corpus, output=folder, vocab_size=size, objective="compression", pattern=WORDS)
    assert learned(folder) == plain_training([first + second], [first], merges)


@settings(max_examples=15)
@given(TEXTS, TEXTS, TEXTS, st.integers(0, 25))
def test_fair_serves_the_group_that_is_costliest_on_dev(tmp_path_factory, x, y, dev, merges):
    folder = tmp_path_factory.mktemp("fair")
    judged = {"y": [text[::-1] + "b" for text in dev], "x": dev}
    tokwright.train(
        {"x": x, "y": y}, dev=judged, output=folder, vocab_size=256 + merges, pattern=WORDS
    )
    assert learned(folder) == plain_training([x, y], [judged["x"], judged["y"]], merges)


def test_fair_evens_out_what_compression_leaves_uneven(tmp_path):
    corpus = {"eng": sample("eng_Latn") * 20, "tam": sample("tam_Taml"), "fra": sample("fra_Latn")}
    worst = {}
    for objective in ("compression", "fair"):
        result = tokwright.train(
            corpus, output=tmp_path, vocab_size=900, objective=objective, unit="documents"
        )
        encode = hf_encoder(tmp_path / "tokenizer.json")
        tokens = {group: sum(len(encode(text)) for text in corpus[group]) for group in corpus}
        assert {row["group"]: row["tokens"] for row in result.rows} == tokens
        costs = [tokens[group] / len(corpus[group]) for group in corpus]
        worst[result.signature["objective"]] = max(costs)
    assert [row["cost"] for row in result.rows] == costs
    assert max(costs) < 1.01 * min(costs) and worst["fair"] < 0.8 * worst["compression"]


def test_the_default_pattern_keeps_marks_and_any_text_survives(tmp_path):
    result = tokwright.train({"hi": ["किताबें किताबें"]}, output=tmp_path, vocab_size=1000)
    trained = tokwright.load(tmp_path)
    assert len(trained.encode("किताबें")) == 1
    assert trained.decode(trained.encode(text := "a\x00\t🙂  Ω\r\n")) == text
    assert result.vocab_size < 300 and "nothing more to merge" in result.notes[0]


def test_special_tokens_come_last_and_no_merge_spells_one(tmp_path):
    corpus = {"x": ["<s> <s> <s> abc<e>"] * 3}
    tokwright.train(
        corpus, output=tmp_path, vocab_size=262, pattern=r"\S+| ", special=["<s>", "<e>"]
    )
    assert b"<s>" not in learned(tmp_path) and len(learned(tmp_path)) == 4
    assert hf_encoder(tmp_path / "tokenizer.json", "parse")("<e><s>") == [261, 260]
    tokwright.train(
        corpus, output=tmp_path, vocab_size=999, special=["<s>", "<e>"], specials="parse"
    )
    assert learned(tmp_path) == [b" a", b"bc", b" abc"]


def test_the_file_is_the_same_for_any_number_of_jobs(tmp_path, cli):
    for jobs in (1, 3):
        outcome = cli("train", "--vocab-size", 700, "--jobs", jobs, "-o", tmp_path / str(jobs))
        assert outcome.status == 0
        assert "700 tokens, objective fair" in " ".join(outcome.out.split())
    assert document(tmp_path / "1") == document(tmp_path / "3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": 256, "special": "<s>"}, "--vocab-size must be from 257"),
        ({"special": ["<s>", "<s>"]}, "given twice"),
        ({"special": ["a"]}, "byte tokens"),
        ({"pattern": "(a"}, "--pattern"),
        ({"objective": "best"}, "--objective must be one of"),
        ({"dev": {"en": ["a"], "fr": ["b"]}}, "--dev has fr, but the groups of --corpus are en"),
        ({"dev": {"en": ["a"], "zh": ["b", "c"]}}, "equal counts"),
        ({"objective": "fair"}, "zh has no cost under the unit words.*--unit icu"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(tmp_path, options, message):
    corpus = {"en": ["one two"], "zh": ["你好世界"]}
    with pytest.raises(TokwrightError, match=message):
        tokwright.train(corpus, output=tmp_path / "out", **{"vocab_size": 300} | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(LINE_1, reason="tokenizers 1.x has no trainers")
def test_fair_is_as_good_as_the_parity_trainer(tmp_path):
    codes = ["eng_Latn", "kor_Hang", "kat_Geor"]
    texts = {code: flores(code, "dev")[:400] for code in codes}
    tokwright.train(texts, parallel=True, output=tmp_path, vocab_size=2256)
    blank = document(tmp_path) | {"model": {"type": "BPE", "vocab": {}, "merges": []}}
    peer = tokenizers.Tokenizer.from_str(json.dumps(blank))
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    tokenizers.trainers.ParityBpeTrainer(
        num_merges=2000, initial_alphabet=alphabet, show_progress=False
    ).train_from_iterator(peer, list(map(iter, texts.values())), list(map(iter, texts.values())))
    ours, theirs = (
        max(sum(len(encode(text)) for text in flores(code)) for code in codes)
        for encode in (hf_encoder(document(tmp_path)), lambda text: peer.encode(text).ids)
    )
    assert ours <= 1.005 * theirs
