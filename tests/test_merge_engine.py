"""The merge engine against a plain, slow BPE, and drafts against `tokenizers` itself."""

from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from documents import added_token, document_with, from_document, to_document
from hypothesis import given
from hypothesis import strategies as st
from support import hf_encoder

from tokwright.build.draft import Draft
from tokwright.build.leaves import Leaves
from tokwright.build.merger import Merger
from tokwright.build.renumber import applied, change_to_draft
from tokwright.core.ragged import Ragged
from tokwright.corpus import corpus as corpus_module
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.pretokens import count_pretokens
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL

ATOMS, GROUPS = 3, 2
WORDS = st.lists(
    st.tuples(
        st.lists(st.integers(0, ATOMS - 1), min_size=1, max_size=14),
        st.integers(1, 5),
        st.integers(0, GROUPS - 1),
    ),
    min_size=1,
    max_size=12,
)


def plain_bpe(word, merges):
    """Apply the earliest merge that fits, at its leftmost place, until none does."""
    word = list(word)
    while places := [
        (rank, at, token)
        for rank, (left, right, token) in enumerate(merges)
        for at, pair in enumerate(pairwise(word))
        if pair == (left, right)
    ]:
        _, at, token = min(places)
        word[at : at + 2] = [token]
    return word


def plain_totals(words, merges):
    return [
        sum(len(plain_bpe(word, merges)) * n for word, n, owner in words if owner == group)
        for group in range(GROUPS)
    ]


def plain_best(words, merges, group):
    counts = Counter()
    for word, n, owner in words:
        for pair in pairwise(plain_bpe(word, merges) if owner == group else ()):
            counts[pair] += n
    pair = min(counts, key=lambda pair: (-counts[pair], pair), default=(0, 0))
    return *pair, counts[pair]


def engine_of(words, merges=(), tokens=ATOMS):
    atoms, weights, groups = zip(*words, strict=True)
    table = np.array(merges, np.int64).reshape(-1, 3)
    return Merger(Ragged.of_ints(atoms), np.array(weights), np.array(groups), GROUPS, tokens, table)


@pytest.mark.parametrize("unfiled", [3, 1000])
@given(WORDS, st.lists(st.tuples(st.booleans(), st.integers(0, 99)), max_size=30))
def test_merging_and_deleting_agree_with_a_plain_bpe(unfiled, words, steps):
    with patch("tokwright.build.merger._MAX_UNFILED", unfiled):
        engine, merges = engine_of(words), []
    for deletes, choice in steps:
        parts = {part for merge in merges for part in merge[:2]}
        leaves = [merge for merge in merges if merge[2] not in parts]
        if deletes and leaves:
            before = plain_totals(words, merges)
            merges.remove(leaf := leaves[choice % len(leaves)])
            harm = np.subtract(plain_totals(words, merges), before)
            assert engine.harm(leaf[2]).tolist() == harm.tolist()
            engine.delete(leaf[2])
        else:
            left, right, count = engine.best(choice % GROUPS)
            assert (left, right, count) == plain_best(words, merges, choice % GROUPS)
            if count:
                merges.append((left, right, engine.merge(left, right)))
        assert engine.totals.tolist() == plain_totals(words, merges)


@given(WORDS, st.data())
def test_merges_in_any_order_apply_by_rank(words, data):
    merges = []
    for token in range(ATOMS, ATOMS + 8):
        pair = data.draw(st.tuples(*[st.integers(0, token - 1)] * 2))
        if all(pair != merge[:2] for merge in merges):
            merges.append((*pair, token))
    merges = data.draw(st.permutations(merges))
    assert engine_of(words, merges, ATOMS + 8).totals.tolist() == plain_totals(words, merges)


def test_a_deletion_does_not_always_cost_one_token_per_use():
    a, b, c, ab, bc, ca = range(6)
    merges = [(a, b, ab), (b, c, bc), (c, a, ca)]
    # ab c becomes a bc, at no cost; ab ca becomes a bc a, one more.
    engine = engine_of([([a, b, c], 7, 0), ([a, b, c, a], 5, 1)], merges, 6)
    assert engine.harm(ab).tolist() == [0, 5]


def test_a_run_merges_from_the_left_and_a_long_word_is_no_burden():
    engine = engine_of([([0] * 1_000_001, 1, 0)])
    for token in (0, *range(ATOMS, ATOMS + 19)):
        engine.merge(token, token)
    # Doubling leaves one token for each 1 in the binary length.
    assert engine.totals[0] == (1_000_001).bit_count()


def document_of(steps, characters, **model):
    vocab = {token: i for i, token in enumerate(characters)}
    return document_with([], steps, [], {"type": "BPE", "vocab": vocab, "merges": [], **model})


def every_split(document, tokens):
    """As a converted vocabulary has them: several merges a token, and some that reach none."""
    vocab = document["model"]["vocab"]
    vocab |= {token: i for i, token in enumerate(tokens, len(vocab))}
    document["model"]["merges"] = [
        [token[:cut], token[cut:]]
        for token in tokens
        for cut in range(1, len(token))
        if token[:cut] in vocab and token[cut:] in vocab
    ]
    return document


SPACES = [{"type": "WhitespaceSplit"}]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
MODELS = {
    "byte level": lambda: document_of([*SPACES, BYTE_LEVEL], ALPHABET),
    "ignore_merges": lambda: document_of([*SPACES, BYTE_LEVEL], ALPHABET, ignore_merges=True),
    "missing bytes": lambda: document_of([*SPACES, BYTE_LEVEL], "abc"),
    "byte fallback": lambda: document_of(SPACES, [*BYTES, *"abc"], byte_fallback=True),
    "unknown": lambda: document_of(SPACES, ["<unk>", *"abc"], unk_token="<unk>", fuse_unk=True),
    "suffix": lambda: document_of(
        [*SPACES, BYTE_LEVEL],
        [*ALPHABET, *(x + "</w>" for x in ALPHABET)],
        end_of_word_suffix="</w>",
    ),
}


@pytest.mark.parametrize("model", MODELS)
@given(
    st.lists(st.text("abc", min_size=2, max_size=4), unique=True, max_size=20),
    st.lists(st.text("aaabbc  éक", min_size=1, max_size=40), min_size=2, max_size=2),
    st.lists(st.integers(0, 3), max_size=16),
)
def test_a_draft_counts_as_tokenizers_does_after_any_edits(model, tokens, texts, steps):
    document = every_split(MODELS[model](), tokens)
    tokenizer = from_document(document)
    corpus = Corpus({str(i): [text] for i, text in enumerate(texts)})
    counts = count_pretokens(corpus, tokenizer.pretokenizer, None, "text", Workers(1))
    draft = Draft(tokenizer.definition, counts.texts, list(counts.groups.values()))
    leaves = Leaves(draft, np.ones(2))
    for step in steps:
        if step > 1:
            leaves.refill()
            leaves.delete_cheapest(np.full(2, 10**6))
        elif (token := draft.extend(step)) is not None:
            leaves.note_added(token)
    change = change_to_draft(tokenizer.definition, draft, draft.alive(), (), None)
    edited = to_document(applied(tokenizer.definition, change, draft.merges(draft.alive())))
    old, new, vocab = hf_encoder(document), hf_encoder(edited), edited["model"]["vocab"]
    assert draft.totals.tolist() == [len(new(text)) for text in texts]
    assert sorted(vocab.values()) == list(range(draft.size))
    if model != "suffix":
        assert all(new(x) == [vocab[x]] for x in tokens if x in vocab and len(old(x)) == 1)


def test_pretokens_are_counted_the_same_whatever_the_sharding(monkeypatch, tmp_path):
    stages = [], [BYTE_LEVEL | {"use_regex": True}], [added_token(256, "<s>")]
    document = document_with(*stages, MODELS["byte level"]()["model"])
    tokenizer = from_document(document)
    paths = {"x": [], "y": []}
    for i, (group, text) in enumerate([("x", "a b, b"), ("x", "c<s> b"), ("y", "c c"), ("x", "a")]):
        paths[group].append(tmp_path / f"{group}{i}.txt")
        paths[group][-1].write_text(text)

    def count(jobs):
        arguments = tokenizer.pretokenizer, tokenizer.cut("parse"), "parse", Workers(jobs), Unit()
        counts = count_pretokens(Corpus(paths), *arguments)
        texts = counts.texts.to_bytes()
        assert (counts.groups["x"].added, counts.groups["x"].text.bytes) == (1, 13)
        return [list(zip(texts, counts.total(group).tolist(), strict=True)) for group in "xy"]

    whole = count(1)
    assert dict(whole[0]) == {b"a": 2, b" b": 3, b",": 1, b"c": 1, b" c": 0}
    assert dict(whole[1]) == {b"a": 0, b" b": 0, b",": 0, b"c": 1, b" c": 1}
    monkeypatch.setattr(corpus_module, "SHARD_BYTES", 1)
    assert count(3) == whole
