"""Loss around added tokens. The judge is the library's own decoder."""

import json
from pathlib import Path

import pytest
from documents import added_token, document_with, from_document
from hypothesis import given
from hypothesis import strategies as st

import tokwright

CASES = Path(__file__).parent / "cases"
LLAMA = json.loads((CASES / "added-token-false-spacing/tokenizer.json").read_bytes())
WORDPIECE = document_with(
    [{"type": "Lowercase"}],
    [{"type": "BertPreTokenizer"}],
    [],
    {
        "type": "WordPiece",
        "vocab": {"[UNK]": 0, "a": 1, "b": 2},
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    },
    {"type": "WordPiece", "prefix": "##", "cleanup": False},
)


def with_token(document, content, **flags):
    token = added_token(len(document["model"]["vocab"]), content, special=False) | flags
    return from_document(document | {"added_tokens": [token]})


def lost(tokenizer, text):
    return {cause: at for cause, at in tokenizer.losses(text, "parse").items() if at}


def test_a_token_that_takes_its_space_loses_nothing():
    folder = CASES / "added-token-false-spacing"
    tokenizer = tokwright.load(folder / "tokenizer.json")
    assert tokenizer.decode(tokenizer.encode("a Zorvak b")) == "a Zorvak b"
    (row,) = tokwright.compare(tokenizer, folder / "en.txt").rows
    assert (row["spacing_chars"], row["lost_chars"], row["loss_examples"]) == (0, 0, {})
    pieces = tokenizer.pieces("a Zorvak b")
    assert [piece.text for piece in pieces] == ["a", " Zorvak", " b"]
    assert [piece.bytes for piece in pieces] == [b"a", b" Zorvak", b" b"]


@pytest.mark.parametrize(
    ("document", "content", "flags", "text", "expected"),
    [
        (LLAMA, "Zorvak", {}, "a Zorvak b", {"spacing": [8]}),
        (LLAMA, "Zorvak", {"normalized": True, "special": True}, "a Zorvak b", {}),
        (LLAMA, "a b", {"normalized": True}, "b a b a", {}),
        (LLAMA, "b", {"normalized": True}, "a b a", {}),
        (WORDPIECE, "Zorvak", {"normalized": True}, "a zorvak b", {}),
        (WORDPIECE, "Zorvak", {"normalized": True}, "a Zorvak b", {"normalized": [2]}),
        (WORDPIECE, "[SEP]", {"special": True}, "a [SEP] b", {}),
        (WORDPIECE, "zorvak", {}, "azorvak", {"spacing": [1]}),
    ],
)
def test_loss_by_hand(document, content, flags, text, expected):
    assert lost(with_token(document, content, **flags), text) == expected


@pytest.mark.parametrize("document", [LLAMA, WORDPIECE], ids=["llama", "wordpiece"])
@given(
    flags=st.fixed_dictionaries(
        dict.fromkeys(["normalized", "lstrip", "rstrip", "single_word"], st.booleans())
    ),
    words=st.lists(st.sampled_from(["a", "b", "Zorvak", "zorvak"]), min_size=1, max_size=4),
)
def test_loss_is_reported_exactly_when_decoding_differs(document, flags, words):
    tokenizer, text = with_token(document, "Zorvak", **flags), " ".join(words)
    assert bool(lost(tokenizer, text)) == (tokenizer.decode(tokenizer.encode(text)) != text)
