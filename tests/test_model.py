"""The typed model, judged by `tokenizers` itself."""

import json
import pickle

import pytest
import tokenizers
from documents import added_token, document_with, from_document, to_document
from hypothesis import given
from hypothesis import strategies as st
from support import content, hf_encoder, path_of, real

import tokwright
from tokwright import TokwrightError

TEXTS = ["Hello world", "", " a  b\n", "नमस्ते 🙂", "a</s>b<|endoftext|>", "x\x1f\x02y"]


@given(st.lists(st.sampled_from(["a", "b", "<x>", "<y>", "<z>"]), max_size=6), st.integers(0, 9))
def test_added_tokens_get_the_ids_that_the_library_gives(contents, stated):
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1, "c": 2}, "merges": []}
    added = [added_token(stated + i, text) for i, text in enumerate(dict.fromkeys(contents))]
    document = document_with([], [], added, model)
    encode = hf_encoder(document, "parse")
    expected = {encode(text)[0]: text for text in contents}
    assert from_document(document).vocabulary.added == expected


def test_ids_with_gaps():
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1, "c": 3}, "merges": []}
    tokenizer = from_document(document_with([], [], [], model, {"type": "Fuse"}))
    assert tokenizer.decode([0, 3, 1]) == "acb"
    assert tokenizer.encode_batch(["ac", "cb"]) == [[0, 3], [3, 1]]
    assert tokwright.compare(tokenizer, {"g": ["acc", "cb"]}).rows[0]["tokens"] == 5


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5"])
def test_a_file_is_written_as_the_library_reads_it(name):
    def as_read(text):
        document = json.loads(tokenizers.Tokenizer.from_str(text).to_str())
        return document | {"model": {key: x or None for key, x in document["model"].items()}}

    written = as_read(json.dumps(to_document(real(name))))
    original = as_read(content(path_of(name)).decode())
    assert hf_encoder(to_document(real(name)))(TEXTS[3]) == hf_encoder(path_of(name))(TEXTS[3])
    for key in ("added_tokens", "normalizer", "pre_tokenizer", "post_processor", "decoder"):
        assert written[key] == original[key]
    assert written["model"]["vocab"] == original["model"]["vocab"]


@pytest.mark.parametrize("name", ["gpt2", "t5", "mistral.model", "llama3"])
@pytest.mark.parametrize("specials", ["text", "parse"])
def test_a_batch_is_its_texts_one_by_one(name, specials):
    tokenizer = real(name)
    for texts in (TEXTS, TEXTS[:-1], []):
        expected = [tokenizer.encode(text, specials) for text in texts]
        assert tokenizer.encode_batch(iter(texts), specials) == expected
    with pytest.raises(TokwrightError, match="list of texts"):
        tokenizer.encode_batch("one text")


def test_a_tokenizer_travels_without_what_it_has_worked_out():
    tokenizer = tokwright.load(path_of("gpt2"))
    size = len(pickle.dumps(tokenizer))
    assert tokenizer.vocabulary.size == 50257 and len(tokenizer.model.merges) == 50000
    assert len(pickle.dumps(tokenizer)) == size
    assert pickle.loads(pickle.dumps(tokenizer)).encode("Hello world") == [15496, 995]


def test_an_unused_pattern_is_an_error():
    with pytest.raises(TokwrightError, match="holds its own"):
        tokwright.load(path_of("gpt2"), pattern="cl100k")


def test_tables_takes_a_vocabulary_of_characters(tmp_path):
    (tmp_path / "vocab.json").write_text(json.dumps({"▁": 0, "a": 1, "b": 2, "▁a": 3}))
    (tmp_path / "merges.txt").write_text("▁ a\n", encoding="utf-8")
    (tmp_path / "types.dict").write_text("Ġab 3\nĠa 1\n", encoding="utf-8")
    result = tokwright.tables(tmp_path / "vocab.json", dictionary=tmp_path / "types.dict")
    assert result.a[0]["fertility"] == (2 * 3 + 1) / 4
