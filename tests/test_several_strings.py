"""A document of several strings: each is encoded on its own, and it is still one document."""

import json

import pytest
from support import hf_encoder, path_of, real

import tokwright

CHATS = [["Hello wor", "ld, again"], [], ["a", "", "b\x04c"], ["one two three"]]


@pytest.fixture
def chats(tmp_path):
    records = [{"messages": [{"role": "user", "content": x} for x in chat]} for chat in CHATS]
    (tmp_path / "g.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tmp_path / "g.jsonl"


@pytest.mark.parametrize(
    ("options", "units"), [({}, 12), ({"unit": "documents"}, 3), ({"unit_pattern": r"\w+"}, 10)]
)
def test_compare_counts_each_string_alone(chats, options, units):
    encode = hf_encoder(path_of("smollm2"))
    result = tokwright.compare(real("smollm2"), chats, per_document=True, **options)
    expected = [sum(len(encode(text)) for text in chat) for chat in CHATS if chat]
    assert [x["tokens"]["smollm2"] for x in result.documents] == expected
    [row] = result.rows
    assert (row["documents"], row["tokens"], row["units"]) == (3, sum(expected), units)


def test_diff_numbers_documents_and_shows_the_string_that_differs(chats):
    # Of these strings, the two split only the one with a byte that SmolLM2 lacks differently.
    gpt2, smollm2 = real("gpt2"), real("smollm2")
    result = tokwright.diff(gpt2, smollm2, corpus=chats, by="pieces").to_dict()
    [group] = result["groups"]
    assert (group["documents"], group["pieces_differ"]) == (3, 1)
    assert [row["document"] for row in result["rows"]] == [2]
