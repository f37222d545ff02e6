"""The loading, counting and pieces traps of the reference data, with its right answers."""

import functools
import json
import shutil

import pytest
import support
from support import SHARED, flores, hub_file, real, shared

import tokwright

CASES = SHARED / "traps/cases.jsonl"
load = functools.cache(tokwright.load)


@pytest.mark.parametrize(
    "line", range(len(CASES.read_bytes().splitlines()) if CASES.exists() else 1)
)
def test_case(line):
    case = json.loads(shared("traps/cases.jsonl").read_bytes().splitlines()[line])
    spec = case["tokenizer"]
    tokenizer = load(SHARED / spec if spec.startswith("traps/") else spec)
    assert tokenizer.encode(case["text"], case["specials"]) == case["ids"], case["why"]
    if case["text"]:
        result = tokwright.compare(tokenizer, {"g": [case["text"]]}, specials=case["specials"])
        assert result.rows[0]["tokens"] == len(case["ids"]), case["why"]


def vocab_and_merges(name, folder, *others):
    for file in ("vocab.json", "merges.txt", *others):
        shutil.copy(hub_file(name, file), folder)
    return tokwright.load(folder)


def test_vocab_and_merges_keep_the_digits_step(tmp_path):
    tokenizer = vocab_and_merges("smollm2", tmp_path, "tokenizer_config.json")
    assert tokenizer.encode("x =  42") == [104, 446, 256, 36, 34]
    assert tokenizer.encode("<|im_start|>", "parse") == [1]


def test_only_a_leading_version_line_is_a_header(tmp_path):
    tokenizer = vocab_and_merges("gpt2", tmp_path)
    assert [tokenizer.encode(x) for x in ("####", " the", "Hello")] == [[4242], [262], [15496]]
    merges = tmp_path / "merges.txt"
    merges.write_bytes(merges.read_bytes().partition(b"\n")[2].replace(b"\n", b"\r\n"))
    assert tokwright.load(merges).encode(" the") == [262]


def test_a_known_rank_file_gets_its_own_pattern():
    assert real("cl100k").encode("2024") == [2366, 19]
    assert real("cl100k").encode("<|endoftext|>", "parse") == [100257]
    assert tokwright.load(support.path_of("cl100k"), pattern="gpt2").encode("2024") == [508, 1187]


def test_stored_dropout_is_off(tmp_path):
    document = json.loads(hub_file("gpt2").read_bytes())
    document["model"]["dropout"] = 0.3
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    tokenizer = tokwright.load(tmp_path)
    assert {len(tokenizer.encode("Tokenization is deterministic")) for _ in range(30)} == {5}


@pytest.mark.parametrize("name", ["t5", "t5.model"])
def test_unigram_does_not_find_a_special_piece_in_text(name):
    assert real(name).encode("a</s>b") == [3, 9, 2, 87, 7, 3155, 115]
    assert real(name).encode("Hello</s>world", "parse") == [8774, 1, 296]


def test_unknown_tokens_are_not_compression():
    corpus = {code: flores(code) for code in ("eng_Latn", "khm_Khmr", "amh_Ethi")}
    result = tokwright.compare([real("mbert"), real("xlmr")], corpus, parallel=True)
    _, khmer, amharic, _, sound, _ = result.rows
    assert round(khmer["unknown_tokens"] / khmer["tokens"], 2) == 0.66
    assert (round(khmer["premium"], 2), round(sound["premium"], 2)) == (0.31, 1.59)
    assert khmer["lossy"] and amharic["lossy"] and not sound["lossy"]
    assert result.summary[0]["tokens"] < result.summary[1]["tokens"]
    assert result.verdict["cheapest"] == result.verdict["fairest"] == "xlmr"
    assert "!8.8" in result.render()


def test_the_unicode_form_is_left_alone():
    forms = {"nfc": ["caf\xe9"], "nfd": ["cafe\u0301"]}
    rows = tokwright.compare([real("gpt2"), real("xlmr")], forms).rows
    assert [(row["tokens"], row["lost_chars"]) for row in rows] == [(3, 0), (4, 0), (1, 0), (1, 0)]


def test_a_text_can_have_no_tokens():
    result = tokwright.compare(real("t5"), {"g": ["\n"]})
    (row,) = result.rows
    assert (row["tokens"], row["bytes_per_token"], row["spacing_chars"]) == (0, None, 1)
    assert "Verdict" in result.render()


def test_long_whitespace_does_not_overflow_tiktoken():
    assert len(real("llama3").encode(" " * 10**6)) == 7813
    assert tokwright.compare(real("llama3"), {"g": [" " * 10**6]}).rows[0]["tokens"] == 7813
    text = " " * 10**6 + "a<|endoftext|>"
    ids = real("cl100k").encode(text, "parse")
    assert ids[-2:] == [264, 100257]
    assert real("cl100k").decode(ids) == text


def test_a_token_can_be_part_of_a_character():
    pieces = real("gpt2").pieces("🙂")
    assert [(p.bytes, p.start, p.end) for p in pieces] == [(b"\xf0\x9f", 0, 1), (b"\x99\x82", 0, 1)]
    tokens = real("gpt2").vocabulary.tokens
    assert sum(token.decode(errors="ignore").encode() != token for token in tokens) == 344


def test_pieces_keep_word_markers():
    assert [piece.bytes for piece in real("t5").pieces("Hello world")] == [b"Hello", b" world"]


def test_decode_keeps_special_tokens():
    assert real("gpt2").decode([64, 50256, 65]) == "a<|endoftext|>b"
    assert real("t5").decode(real("t5").encode("a\n\n  b")) == "a b"
    assert real("t5.model").decode([8774, 1]) == "Hello</s>"


@pytest.mark.parametrize("name", ["gpt2", "p50k", "t5", "mistral.model"])
def test_a_lone_surrogate_is_a_replacement_character(name, tmp_path):
    ids = real(name).encode("a\ud800b")
    assert ids == real(name).encode("a\ufffdb")
    assert name not in ("gpt2", "p50k") or ids == [64, 4210, 65]
    (tmp_path / "g.jsonl").write_text('{"text": "a\\ud800b"}\n')
    for corpus in (tmp_path, {"g": ["a\ud800b"]}):
        (row,) = tokwright.compare(real(name), corpus).rows
        assert (row["tokens"], row["bytes"]) == (len(ids), 5)


def test_a_bom_and_line_ends_are_not_content(tmp_path):
    (tmp_path / "g.txt").write_bytes(b"\xef\xbb\xbfHello\r\nHello\r\n")
    (row,) = tokwright.compare(real("gpt2"), tmp_path).rows
    assert row["top_tokens"] == [{"id": 15496, "token": "Hello", "count": 2}]


def test_a_source_file_is_one_document(tmp_path):
    (tmp_path / "code.py").write_bytes(b"a\n    b")
    assert tokwright.compare(real("smollm2"), tmp_path).rows[0]["tokens"] == 3
