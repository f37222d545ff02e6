"""The kernels that run interpreted on small inputs give the right answer both ways."""

import re
from pathlib import Path

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import hf_encoder, path_of, real

import tokwright
from tokwright.core.ragged import Ragged
from tokwright.core.unicode import decode


@given(st.lists(st.text(max_size=9), max_size=5))
def test_decoding_utf8(both_ways, texts):
    points = decode(Ragged.of_bytes([text.encode() for text in texts]))
    assert points.values.tolist() == [ord(char) for char in "".join(texts)]
    assert points.lengths.tolist() == [len(text) for text in texts]


@given(st.lists(st.binary(max_size=20), min_size=3, max_size=3), st.lists(st.integers(0, 2)))
def test_taking_rows(both_ways, rows, order):
    taken = Ragged.of_bytes(rows).take(np.array(order, np.int64))
    assert taken.to_bytes() == [rows[i] for i in order]


@pytest.fixture(scope="module")
def encode_gpt2():
    return hf_encoder(path_of("gpt2"))


@given(texts=st.lists(oracle.texts.filter(str.strip), min_size=1, max_size=4))
def test_counting(both_ways, encode_gpt2, texts):
    (row,) = tokwright.compare(real("gpt2"), {"g": texts}).rows
    assert row["tokens"] == sum(len(encode_gpt2(text)) for text in texts)
    assert row["lost_chars"] == 0


LOSSES = [
    ("bert", "the cat", {}),
    ("bert", "internationalization", {}),
    ("bert", "The Café", {"normalized": 3}),
    ("bert", "कुल", {"dropped": 1}),
    ("bert", "한국어", {}),
    ("t5", "a\n\n  b", {"spacing": 3}),
    ("t5", "Σ¨  the cat", {"unknown": 2, "spacing": 2}),
]


@pytest.mark.parametrize(("name", "text", "expected"), LOSSES)
def test_losses(both_ways, name, text, expected):
    found = {cause: len(places) for cause, places in real(name).losses(text).items() if places}
    assert found == expected


def test_where_two_tokenizers_part(both_ways):
    assert tokwright.diff(real("gpt2"), real("roberta"), text="a cat sat", by="pieces").same
    assert not tokwright.diff(real("gpt2"), real("roberta"), text="a cat sat").same
    assert not tokwright.diff(real("gpt2"), real("smollm2"), text="in 2024", by="pieces").same


def test_the_tests_above_reach_every_such_kernel(both_ways):
    """A kernel that is newly called through `sized` needs a test above, and a call here."""
    tokwright.compare(real("gpt2"), {"g": ["a cat", "sat"]})
    real("bert").losses("The Café")
    tokwright.diff(real("gpt2"), real("roberta"), text="a cat sat")
    source = "".join(p.read_text("utf-8") for p in Path(tokwright.__file__).parent.rglob("*.py"))
    reached = {kernel.interpreted.__name__ for kernel in both_ways}
    assert reached >= set(re.findall(r"(\w+)\.sized\(", source))
