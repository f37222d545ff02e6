import csv
import functools
import io
import json
from collections import Counter
from itertools import pairwise

import pytest
import regex
import tiktoken
import tokenizers
from documents import added_token, from_document
from hypothesis import given
from hypothesis import strategies as st
from support import hf_encoder, path_of, real, shared

import tokwright
from tokwright.commands.audit import file_checks, reach_checks
from tokwright.commands.audit.census import census
from tokwright.tokenizer.model.alphabet import ALPHABET, spell

TEXT = {"text": ["The cat sat."]}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def tiny(merges=(), extra=(), without=b"", **fields):
    """A byte-level BPE: ids 0 to 255 are the bytes, then come the merges' results and `extra`."""
    spellings = [c for byte, c in enumerate(ALPHABET) if byte not in without]
    spellings += dict.fromkeys([*(a + b for a, b in merges), *extra])
    vocab = {spelling: i for i, spelling in enumerate(spellings)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": BYTE_LEVEL | {"use_regex": False},
        "decoder": BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocab, "merges": [list(pair) for pair in merges]},
    } | fields


def wrap(document):
    return from_document(document)


def by_check(result):
    return {row["check"]: row for row in result.rows}


def findings(document, corpus=TEXT):
    return by_check(tokwright.audit(wrap(document), corpus))


@functools.cache
def audited(name):
    return tokwright.audit(real(name), TEXT)


def document_of(name):
    return json.loads(path_of(name).read_bytes())


def test_a_plain_byte_tokenizer_has_no_findings():
    result = tokwright.audit(wrap(tiny([("a", "t"), ("c", "at")])))
    assert (result.rows, result.passed) == ([], True)
    tokens = {row["input"]: row["tokens"] for row in result.unusual}
    assert (tokens["empty"], tokens["NUL"], tokens["a million spaces"]) == (0, 3, 10**6)


def test_census_by_hand():
    words = ["कि", "aб", "।", "12"]
    extra = [*(spell(word.encode()) for word in words), spell("क".encode() + b"\xe0")]
    added = [added_token(261, "<eos>"), added_token(262, "<tool>", special=False)]
    found = census(wrap(tiny(extra=extra, added_tokens=added)))
    assert (found["size"], found["model_size"]) == (263, 261)
    assert (found["added_tokens"], found["special_tokens"], found["byte_tokens"]) == (2, 1, 256)
    assert found["partial_tokens"] == 128 + 1
    assert found["scripts"] == {"Latin": 52 + 1, "Devanagari": 3, "Cyrillic": 1}
    assert found["scriptless_tokens"] == 256 - 52 + 1
    assert found["token_lengths"] == {"1": 256, "2": 1, "3": 2, "4": 1, "6": 1}
    assert found["longest_token"] == "कि"


def test_the_script_census_undoes_the_byte_alphabet():
    scripts = census(real("llama3"))["scripts"]
    assert scripts["Devanagari"] == 1018
    texts = [token.decode(errors="ignore") for token in real("llama3").model.ranks]
    assert scripts["Hangul"] == sum(bool(regex.search(r"\p{Hangul}", text)) for text in texts)
    assert census(real("gpt2"))["partial_tokens"] == 344


@pytest.mark.parametrize(
    "name", ["gpt2", "cl100k", "llama3", "qwen3", "gemma3", "nanochat", "nanochat-hf"]
)
def test_healthy_tokenizers_pass(name):
    assert audited(name).passed
    warned = {row["check"] for row in audited(name).rows if row["severity"] != "note"}
    assert warned <= {"cuts_at_marks", "tiktoken_overflow", "engine_error"}
    failed = [row["input"] for row in audited(name).unusual if row["error"]]
    assert failed in ([], ["a million spaces"])


def test_gpt2_without_one_merge():
    document = document_of("gpt2")
    document["model"]["merges"].remove("Ġ t")
    (found,) = reach_checks.unreachable_tokens(wrap(document))
    assert (found.severity, found.check, found.count) == ("serious", "unreachable_model", 998)
    assert 262 in found.ids  # " the"
    assert hf_encoder(document)(found.text) != [found.ids[0]]
    assert not list(reach_checks.unreachable_tokens(real("gpt2")))


def plain_bpe(word, merges):
    parts = list(word)
    while pairs := [(merges.index(p), i) for i, p in enumerate(pairwise(parts)) if p in merges]:
        i = min(pairs)[1]
        parts[i : i + 2] = [parts[i] + parts[i + 1]]
    return parts


@given(st.data())
def test_unreachable_tokens_match_a_plain_bpe(data):
    """With bytes that are parts of characters too."""
    known, merges = ["a", "b", ALPHABET[0xE0], ALPHABET[0xA4]], []
    for _ in range(data.draw(st.integers(1, 10))):
        pair = data.draw(st.tuples(st.sampled_from(known), st.sampled_from(known)))
        if "".join(pair) not in known:
            known.append("".join(pair))
            merges.append(pair)
    document = tiny(merges)
    expected = [
        i for word, i in document["model"]["vocab"].items() if plain_bpe(word, merges) != [word]
    ]
    assert [
        i for found in reach_checks.unreachable_tokens(wrap(document)) for i in found.ids
    ] == expected


def test_unreachable_tokens_name_the_stage():
    merges = [("A", "b"), ("a", "1"), ("x", "y"), ("xy", "z")]
    found = findings(
        tiny(
            merges,
            normalizer={"type": "Replace", "pattern": {"String": "Ab"}, "content": "ab"},
            pre_tokenizer=BYTE_LEVEL | {"use_regex": True},
            added_tokens=[added_token(258, "xy", special=False)],
        )
    )
    stages = {check: row["ids"] for check, row in found.items() if "unreachable" in check}
    assert stages == {
        "unreachable_normalizer": [256],
        "unreachable_pre_tokenizer": [257],
        "unreachable_added": [259],
    }


@pytest.mark.parametrize("name", ["t5", "minilm", "qwen3", "mistral.model"])
def test_no_token_that_text_gives_is_called_unreachable(name):
    called = {i for row in audited(name).rows if "unreachable" in row["check"] for i in row["ids"]}
    texts = [path.read_text() for path in shared("data/flores/devtest").glob("[det-z]*.txt")]
    used = Counter(i for text in texts for i in real(name).encode(text[:20_000]))
    assert len(used) > 3000
    assert not called & set(used)


def test_smollm2_misses_bytes():
    row = by_check(audited("smollm2"))["missing_bytes"]
    assert (row["severity"], row["count"]) == ("serious", 21)
    assert (row["text"], row["decoded"]) == ("a\x04b", "ab")


@pytest.mark.parametrize("byte", [0x00, 0x80, 0xBF, 0xC2, 0xE0, 0xED, 0xF0, 0xF4])
def test_the_example_holds_the_missing_byte(byte):
    (found,) = file_checks.missing_bytes(wrap(tiny(without=bytes([byte]))))
    assert byte in found.text.encode()


def test_bytes_that_no_text_holds_may_be_missing():
    assert findings(tiny(without=b"\xc0\xc1\xf5\xff")) == {}


def test_placeholders_are_no_fault():
    found = findings(tiny(extra=[f"<unused{i}>" for i in range(9)]))
    assert [(check, row["severity"], row["count"]) for check, row in found.items()] == [
        ("unreachable_reserved", "note", 9)
    ]


def test_an_added_token_that_the_decoder_takes_for_a_byte():
    document = tiny(added_tokens=[added_token(0xFA, "ú", special=False)])
    tokenizer = wrap(document)
    assert tokenizer.decode(hf_encoder(document)("ú")) == "\ufffd"
    assert findings(document)["garbled_added"]["ids"] == [0xFA]


def test_stored_padding_and_truncation():
    found = by_check(audited("minilm"))
    engine = tokenizers.Tokenizer.from_file(str(path_of("minilm")))
    engine = engine.compile() if hasattr(engine, "compile") else engine
    for check in ("padding", "truncation"):
        text = found[check]["text"] * found[check]["repeat"]
        assert len(engine.encode(text).ids) == found[check]["count"] == 128
        assert len(real("minilm").encode(text)) != 128
        assert found[check]["severity"] == "serious"


def test_stored_dropout():
    document = tiny([("a", "t")])
    document["model"]["dropout"] = 0.3
    assert {check: row["severity"] for check, row in findings(document).items()} == {
        "dropout": "serious"
    }


def test_robertas_post_processor_goes_stale():
    document = document_of("roberta")
    assert not list(file_checks.stored_settings(wrap(document)))
    document["model"]["vocab"] |= {"</s>": 1, "<pad>": 2}
    for token in document["added_tokens"]:
        token["id"] = document["model"]["vocab"][token["content"]]
    (found,) = file_checks.stored_settings(wrap(document))
    assert (found.severity, found.check, found.ids) == ("serious", "stale_ids", [2])
    assert "gives </s> as 2, but its id is 1" in found.message


@pytest.mark.parametrize(("stated", "stale"), [(256, False), (7, True), (999, True)])
def test_template_ids(stated, stale):
    bos, text = (
        {"SpecialToken": {"id": "<s>", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    )
    template = {
        "type": "TemplateProcessing",
        "single": [bos, text],
        "pair": [bos, text, {"Sequence": {"id": "B", "type_id": 0}}],
        "special_tokens": {"<s>": {"id": "<s>", "ids": [stated], "tokens": ["<s>"]}},
    }
    processor = {"type": "Sequence", "processors": [template]}
    document = tiny(added_tokens=[added_token(256, "<s>")], post_processor=processor)
    assert ("stale_ids" in findings(document)) == stale


def test_an_added_tokens_stated_id_is_ignored_after_a_gap():
    document = tiny(added_tokens=[added_token(300, "<eos>")])
    row = findings(document)["stale_ids"]
    assert hf_encoder(document, "parse")(row["text"]) == [256]
    assert row["ids"] == [300]


def test_gaps_and_duplicates():
    document = tiny([("Ġ", "Ġ")], added_tokens=[added_token(257, "  ", special=False)])
    row = findings(document)["duplicates"]
    assert (row["text"], row["ids"]) == ("  ", [257])

    document = tiny([("a", "t")])
    document["model"]["vocab"]["at"] = 260
    row = findings(document)["id_gaps"]
    assert (row["severity"], row["ids"]) == ("warning", [256, 257, 258, 259])

    document = tiny(extra=["at"])
    document["model"]["vocab"]["at"] = 97
    assert findings(document)["shared_ids"]["ids"] == [97]


def test_words_cut_at_marks():
    row = by_check(audited("gpt2"))["cuts_at_marks"]
    assert row["count"] == len(regex.findall(r"\p{L}+|\P{L}+", row["text"]))
    for name in ("gemma3", "t5", "minilm"):
        assert "cuts_at_marks" not in by_check(audited(name))


def test_round_trips_fail_by_cause():
    tried = {row["input"]: row for row in audited("t5").unusual}
    assert tried["mixed whitespace"]["causes"] == ["spacing"]
    assert tried["emoji"]["causes"][0] == "unknown"
    assert tried["compatibility forms"]["causes"][-1] in ("normalized", "spacing")
    assert tried["capitals"]["causes"] == []
    lowered = by_check(audited("minilm"))["round_trip_normalized"]
    assert (lowered["severity"], lowered["decoded"]) == ("warning", "hello world")
    assert by_check(audited("qwen3"))["round_trip_normalized"]["severity"] == "note"


def test_a_missing_decoder_is_serious():
    assert findings(tiny(decoder=None))["missing_decoder"]["severity"] == "serious"
    model = {"type": "BPE", "vocab": {c: i for i, c in enumerate("▁HeloWrd")}, "merges": []}
    marker = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    row = findings(tiny(model=model, pre_tokenizer=marker, decoder=None))["round_trip_decoder"]
    assert row["severity"] == "serious"
    assert "▁" in row["decoded"]


def test_the_corpus_shows_what_the_unusual_inputs_miss():
    document = tiny(normalizer={"type": "Replace", "pattern": {"String": "ж"}, "content": ""})
    row = findings(document, {"ru": ["да", "уже жарко"]})["round_trip_dropped"]
    assert (row["count"], row["text"], row["decoded"]) == (2, "уже", "уе")


def test_a_failing_engine_is_a_finding():
    model = {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "[UNK]"}
    result = tokwright.audit(
        {"bad": wrap(tiny(model=model, pre_tokenizer=None, decoder=None)), "good": wrap(tiny())},
        TEXT,
    )
    assert [entry["serious"] > 0 for entry in result.summary] == [True, False]
    assert by_check(result)["engine_error"]["tokenizer"] == "bad"


def test_a_rust_panic_is_a_finding():
    """tiktoken panics on an empty match."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding(
        "e", pat_str="[^ ]|(?= )", mergeable_ranks=ranks, special_tokens={}
    )
    with pytest.raises(BaseException, match="out of range") as caught:
        encoding.encode_ordinary("a  b")
    assert not isinstance(caught.value, Exception)
    result = tokwright.audit(encoding, TEXT)
    assert by_check(result)["engine_error"]["severity"] == "serious"
    assert "engine fails" in result.render()


def test_a_panic_on_the_corpus_alone_is_a_finding():
    ranks = {bytes([byte]): byte for byte in range(256)}
    pattern = r"[^ж]|(?=ж)"
    encoding = tiktoken.Encoding("e", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    assert tokwright.audit(encoding, TEXT).passed
    row = tokwright.audit(encoding, {"ru": ["ж"]}).rows[0]
    assert (row["severity"], row["check"]) == ("serious", "engine_error")


def test_strict_and_formats(cli, tmp_path):
    good, bad = tmp_path / "good.json", tmp_path / "bad.json"
    good.write_text(json.dumps(tiny()))
    bad.write_text(json.dumps(tiny(extra=[spell(b"\x1b[2J")], without=b"\x04")))
    assert cli("audit", good, "--strict").status == 0
    table = cli("audit", f"bad={bad}")
    assert (table.status, "\x1b" in table.out) == (0, False)
    assert r"a\x04b → ab" in table.out
    assert max(map(len, table.out.splitlines())) <= 80
    strict = cli("audit", bad, "--strict", "--format", "csv")
    assert strict.status == 1
    assert next(csv.DictReader(io.StringIO(strict.out)))["check"] == "missing_bytes"
    missing = cli("audit", tmp_path / "none.json")
    assert (missing.status, missing.err.count("\n")) == (2, 1)
