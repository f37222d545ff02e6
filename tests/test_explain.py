import json

import numpy as np
import pytest
import regex
from documents import document_with
from hypothesis import given
from hypothesis import strategies as st
from support import hub_file, real

import tokwright
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.spans.explain import Explainer

WORDS = ["the", " lowest", " Việt", "  ", "\n", "हिन्दी", "🙂", " 2024", "'s", "مرحبا", "\x04", "é"]
WORDS += ["e\u0301", "<s>", "</s>", "<|endoftext|>", "[SEP]", "▁", "Ġ", "##", "\x1f", "𓂀", "aaaaa"]
TEXTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=8).map("".join)
_explainers = {}


def explain(tokenizer, text, first=0, stop=None, specials="text"):
    ids = np.array(tokenizer.encode(text, specials), np.int32)
    explainer = _explainers.setdefault(tokenizer, Explainer(tokenizer.engine))
    return explainer.explain(text, ids, first, len(ids) if stop is None else stop, specials)


def small_bpe(tmp_path, vocab, merges, **settings):
    ids = {token: i for i, token in enumerate(vocab)}
    model = {"type": "BPE", "vocab": ids, "merges": [m.split() for m in merges], **settings}
    document = document_with([], [{"type": "WhitespaceSplit"}], [], model)
    (tmp_path / "t.json").write_text(json.dumps(document))
    return tokwright.load(tmp_path / "t.json")


def test_merges_go_by_rank_and_then_from_the_left(tmp_path):
    tokenizer = small_bpe(tmp_path, ["a", "b", "ab", "aa", "aaab"], ["a b", "a a", "aa ab"])
    (story,) = explain(tokenizer, "b aaabab", first=1, stop=2)
    assert (story.pretoken, story.first, story.stop) == (b"aaabab", 1, 3)
    assert [(m.rank, m.at, b" ".join(m.parts)) for m in story.merges] == [
        (0, 2, b"a a ab a b"),
        (0, 3, b"a a ab ab"),
        (1, 0, b"aa ab ab"),
        (2, 0, b"aaab ab"),
    ]


@pytest.mark.parametrize(
    ("vocab", "merges", "settings"),
    [
        (["a", "##b", "##bb", "abb"], ["##b ##b", "a ##bb"], {"continuing_subword_prefix": "##"}),
        (
            ["a", "b", "b</w>", "bb</w>", "abb</w>"],
            ["b b</w>", "a bb</w>"],
            {"end_of_word_suffix": "</w>"},
        ),
    ],
)
def test_word_affixes_take_part_in_merges(tmp_path, vocab, merges, settings):
    (story,) = explain(small_bpe(tmp_path, vocab, merges, **settings), "abb")
    assert [(merge.rank, merge.at) for merge in story.merges] == [(0, 1), (1, 0)]


def test_gpt2_ranks_are_the_lines_of_its_merges_file():
    lines = hub_file("gpt2", "merges.txt").read_text("utf-8").split("\n")[1:]
    (story,) = explain(real("gpt2"), "lowest")
    assert story.merges[-1].parts == [b"low", b"est"]
    assert [lines[merge.rank] for merge in story.merges] == ["e s", "o w", "es t", "l ow"]


def test_a_token_that_no_merges_reach_is_a_lookup():
    (story,) = explain(real("llama3"), " Việt")
    assert (story.origin, story.merges) == ("lookup", ())


def test_merges_that_give_other_ids_than_the_engine_are_not_shown(tmp_path):
    tokenizer = small_bpe(tmp_path, ["a", "b", "ab"], ["a b"])
    explainer = Explainer(tokenizer.engine)
    (story,) = explainer.explain("ab", np.array([0, 1]), 0, 2, "text")
    assert (story.origin, story.pretoken, story.merges) == ("unexplained", None, ())


@pytest.mark.parametrize("name", ["gpt2", "llama3"])
@given(text=TEXTS)
def test_pretokens_are_the_matches_of_the_published_pattern(name, text):
    expected = [match.encode() for match in regex.findall(PATTERNS[name], text)]
    assert [story.pretoken for story in explain(real(name), text)] == expected


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "llama3", "mistral.model", "bert", "t5"])
@given(text=TEXTS, specials=st.sampled_from(["text", "parse"]))
def test_every_token_is_explained_once(name, text, specials):
    tokenizer = real(name)
    ids = tokenizer.encode(text, specials)
    stories = explain(tokenizer, text, specials=specials)
    assert [i for story in stories for i in range(story.first, story.stop)] == list(range(len(ids)))
    for story in stories:
        assert story.origin != "unexplained"
        assert (story.pretoken is None) == (name == "mistral.model")
        if story.origin == "merges":
            parts = story.merges[-1].parts if story.merges else list(story.symbols)
            assert parts == [tokenizer.vocabulary.tokens[i] for i in ids[story.first : story.stop]]


def test_a_special_token_is_added_only_when_parsed():
    text = "a<|endoftext|>"
    assert explain(real("gpt2"), text, 1, 2, "parse")[0].origin == "added"
    assert explain(real("gpt2"), text, 1, 2, "text")[0].pretoken == b"<|"


def test_a_long_pretoken_is_narrowed_to_the_tokens_asked_about():
    (story,) = explain(real("gpt2"), "a" * 100_000, 50, 51)
    assert (story.first, story.stop, story.symbols) == (50, 51, (b"a",) * 4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gpt2", ("The", " Ｃafé", " ﬁn")),
        ("bert", ("the", " ｃafe", " ﬁn")),
        ("t5", ("The", " Café", " fin")),
        ("t5.model", ("▁The", "▁Café", "▁fin")),
    ],
)
def test_the_normalised_text_in_its_surroundings(name, expected):
    assert Explainer(real(name).engine).normalized("The Ｃafé ﬁn", 3, 8, "text") == expected
