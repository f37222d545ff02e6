"""`convert`, judged by the engines that will read its files."""

import base64
import functools
import io
import json
import os
import tarfile
import unicodedata

import pytest
import sentencepiece
import tiktoken
from documents import added_token, document_with, from_document, to_document
from hypothesis import given
from hypothesis import strategies as st
from support import content, flores, hf_encoder, path_of, real, shared

import tokwright
from tokwright import TokwrightError
from tokwright.commands.convert import command
from tokwright.commands.convert.to_ranks import to_ranks
from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.formats.charsmap_steps import is_guard
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL

GPT2 = BYTE_LEVEL | {"use_regex": True}


@functools.cache
def flores_lines():
    """A few lines of 42 languages. With TOKWRIGHT_FULL=1, all of all 204, which takes minutes."""
    if not os.environ.get("TOKWRIGHT_FULL"):
        paths = sorted(shared("data/flores/devtest").glob("*.txt"))
        return [line for path in paths for line in flores(path.stem)[:20]]
    with tarfile.open(shared("data/flores/all.tar.xz")) as archive:
        files = [archive.extractfile(file).read() for file in archive if file.name.endswith(".txt")]
    lines = [line for file in files for line in file.decode().split("\n")[:-1]]
    assert len(lines) == 204 * (997 + 1012)
    return lines


def encoding_of(path, pattern=None):
    """A rank file in tiktoken itself, by default as docs/convert.md sets it up."""
    ranks = {base64.b64decode(t): int(r) for t, r in map(bytes.split, content(path).splitlines())}
    config = {"pat_str": pattern, "special_tokens": {}}
    if pattern is None:
        config = json.loads(path.with_name(path.name + ".config.json").read_bytes())
    arguments = {key: config[key] for key in ("pat_str", "special_tokens")}
    return tiktoken.Encoding("judge", mergeable_ranks=ranks, **arguments)


def split(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def write_bpe(path, merges=("a b", "ab c"), steps=(GPT2,), normalizers=(), added=(), **model):
    tokens = dict.fromkeys([*ALPHABET, *(merge.replace(" ", "") for merge in merges)])
    model = {"vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges} | model
    path.write_text(
        json.dumps(document_with(normalizers, steps, added, {"type": "BPE"} | model, BYTE_LEVEL))
    )
    return path


@pytest.fixture
def source(tmp_path):
    return write_bpe(tmp_path / "source.json", added=[added_token(258, "<end>")])


@pytest.fixture(scope="module")
def as_json(tmp_path_factory):
    @functools.cache
    def convert(name):
        path = tmp_path_factory.mktemp(name) / "tokenizer.json"
        return tokwright.convert(real(name), "hf", path), path

    return convert


@pytest.mark.parametrize("name", ["cl100k", "o200k", "llama3"])
def test_converted_ranks_give_the_sources_ids_on_flores(as_json, name):
    result, path = as_json(name)
    assert (result.same, result.differing, result.notes) == (True, 0, [])
    encode, judge = hf_encoder(path), encoding_of(path_of(name), PATTERNS[name])
    assert [line for line in flores_lines() if encode(line) != judge.encode_ordinary(line)] == []


def test_every_split_is_a_merge_and_whole_words_are_looked_up(as_json):
    document = json.loads(as_json("llama3")[1].read_bytes())
    assert (document["version"], len(document["model"]["merges"])) == ("1.0", 280_147)
    assert hf_encoder(as_json("llama3")[1])(" Việt") == [101798]


def test_possessive_repeats_and_ids_after_a_gap(as_json):
    encode = hf_encoder(as_json("cl100k")[1], "parse")
    assert encode("2024") == [2366, 19]
    assert encode("<|endoftext|><|endofprompt|>") == [100257, 100276]


def test_tekkens_special_tokens_come_first():
    assert hf_encoder(to_document(real("tekken")), "parse")("<s>'The'") == [1, 1039, 1784, 1039]


def test_the_post_processor_keeps_its_ids():
    converted = to_document(real("roberta"))
    assert converted["post_processor"] == json.loads(content(path_of("roberta")))["post_processor"]
    assert converted["model"]["merges"][0] == ["Ġ", "t"]


def test_an_id_with_two_names_keeps_the_first(tmp_path):
    """As in o200k_harmony, where <|endofprompt|> is also <|reserved_200018|>."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    specials = {"<|end|>": 257, "<|reserved_256|>": 256, "<|reserved_257|>": 257}
    judge = tiktoken.Encoding(
        "two", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens=specials
    )
    result = tokwright.convert(judge, "hf", tmp_path / "t.json")
    assert {difference["cause"] for difference in result.differences} == {"second name"}
    text = "a<|end|><|reserved_256|>"
    assert hf_encoder(tmp_path / "t.json", "parse")(text) == judge.encode(
        text, allowed_special="all"
    )
    assert tokwright.load(judge).decode([257]) == "<|end|>"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("roberta", "order of the ids"),
        ("smollm2", "no token for .* bytes"),
        ("bert", "WordPiece"),
        ("mistral.model", "merges characters"),
    ],
)
def test_what_ranks_cannot_express_is_refused(tmp_path, name, reason):
    with pytest.raises(TokwrightError, match=f"{name} cannot be tiktoken ranks: .*{reason}"):
        tokwright.convert(real(name), "tiktoken", tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"merges": ["b c", "a b", "ab c"]}, "'abc' in two parts"),
        ({"normalizers": [{"type": "Lowercase"}]}, "Lowercase"),
        ({"steps": [GPT2 | {"add_prefix_space": True}]}, "a space before"),
        ({"steps": [split(r"\d"), GPT2]}, "Split, then ByteLevel"),
        ({"added": [added_token(258, "<mask>") | {"lstrip": True}]}, "lstrip"),
        ({"added": [added_token(258, "<a>"), added_token(259, "<a>>")]}, "may match either"),
    ],
)
def test_other_pipelines_are_refused(cli, tmp_path, options, reason):
    path = write_bpe(tmp_path / "source.json", **options)
    status, out, err = cli("convert", path, "--to", "tiktoken", "-o", tmp_path / "out")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert reason in err and list(tmp_path.iterdir()) == [path]


def test_gpt2_as_ranks_is_openais_file(tmp_path):
    result = tokwright.convert(real("gpt2"), "tiktoken", path := tmp_path / "gpt2.tiktoken")
    # The hash that tiktoken expects of r50k_base.
    assert result.rows[0]["sha256"].startswith("306cd27f03c1a714eca7108e03d66b7d")
    assert encoding_of(path).encode("Hello<|endoftext|>", allowed_special="all") == [15496, 50256]


def test_nfc_and_added_tokens_that_are_not_special(tmp_path):
    added = [added_token(258, "<end>"), added_token(259, "<think>", special=False)]
    path = write_bpe(tmp_path / "source.json", normalizers=[{"type": "NFC"}], added=added)
    result = tokwright.convert(path, "tiktoken", tmp_path / "out")
    assert "NFC" in result.notes[0] and "always_allowed" in result.notes[1]
    text, expected = "<think>e\u0301<end>", [259, *"é<end>".encode()]
    assert tokwright.load(tmp_path / "out").encode(text) == expected
    options = {"allowed_special": {"<think>"}, "disallowed_special": ()}
    composed = unicodedata.normalize("NFC", text)
    assert encoding_of(tmp_path / "out").encode(composed, **options) == expected
    tokwright.convert(tmp_path / "out", "hf", tmp_path / "back.json")
    assert hf_encoder(tmp_path / "back.json")(text) == expected


@pytest.mark.parametrize("pattern", [r"\d{1,2}+|.", r"(?:ab){1,2}+|(?:c)", r"a$|^c|[abc]+", "b"])
def test_patterns_keep_their_meaning_in_tiktoken(tmp_path, pattern):
    merges = ["a b", "ab ab", "abab ab", "1 2", "12 3", "c a"]
    path = write_bpe(tmp_path / "source.json", merges, [split(pattern), BYTE_LEVEL])
    ranked = to_ranks(tokwright.load(path))
    judge = tiktoken.Encoding(
        "judge",
        pat_str=ranked.pipeline.pattern,
        mergeable_ranks=ranked.model.ranks,
        special_tokens={},
    )
    for text in ("123", "ababab ca\nca\n", "x\ncab é"):
        assert judge.encode(text) == hf_encoder(path)(text)


@given(
    st.lists(st.text("abc", min_size=2, max_size=5), unique=True, max_size=25),
    st.lists(st.text("abc ", max_size=20), min_size=10),
)
def test_any_ranks_become_merges(tokens, texts):
    ranked = [*(bytes([byte]) for byte in range(256)), *map(str.encode, tokens)]
    ranks = {token: rank for rank, token in enumerate(ranked)}
    judge = tiktoken.Encoding("x", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={})
    encode = hf_encoder(to_document(tokwright.load(judge)))
    assert [encode(text) for text in texts] == [judge.encode(text) for text in texts]


def test_mistrals_model_converts_exactly(as_json):
    result, path = as_json("mistral.model")
    assert result.same and result.notes == []
    judge = sentencepiece.SentencePieceProcessor(model_file=str(path_of("mistral.model")))
    encode, converted = hf_encoder(path), tokwright.load(path)
    for text in [*flores_lines(), *(" " * size + "a" for size in range(40))]:
        assert encode(text) == judge.encode(text)
    assert converted.decode(judge.encode(" a  🙂\n")) == " a  🙂\n"


def test_a_user_defined_symbol_gets_no_second_prefix():
    judge = sentencepiece.SentencePieceProcessor(model_file=str(path_of("mistral7.model")))
    encode = hf_encoder(to_document(real("mistral7.model")))
    for text in ("[REF]", "a[REF]b [/REF] c"):
        assert encode(text) == judge.encode(text)


def test_t5_converts_and_says_where_it_cannot_be_the_same(as_json):
    result, path = as_json("t5.model")
    assert not result.same and 0 < result.differing < result.texts / 1000
    assert {row["cause"] for row in result.differences} == {"tied scores"}
    assert "Not identical" in result.render() and "NFD" not in result.render()
    judge = sentencepiece.SentencePieceProcessor(model_file=str(path_of("t5.model")))
    encode = hf_encoder(path)
    assert [line for line in flores("eng_Latn") if encode(line) != judge.encode(line)] == []


def test_the_marks_of_decomposed_text_are_kept():
    judge = sentencepiece.SentencePieceProcessor(model_file=str(path_of("xlmr.model")))
    encode = hf_encoder(to_document(real("xlmr.model")))
    # The Arabic marks are not in Unicode's order, and SentencePiece leaves them so.
    for text in ("Tiếng Việt", "한국어", "がぎ", "\u0628\u0651\u064e", "ê\u0301"):
        for spelled in (text, unicodedata.normalize("NFD", text)):
            assert encode(spelled) == judge.encode(spelled)


@pytest.fixture(scope="module", params=["nmt_nfkc", "nfkc"])
def normalizers(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "m.model"
    judge = train(path, normalization_rule_name=request.param, remove_extra_whitespaces=False)
    converted = from_document(to_document(tokwright.load(path)))
    assert sum(map(is_guard, converted.pipeline.normalizers)) in (3, 4)
    return converted, judge


MARKED = (
    "aeＡªﬁ ê\u0301\u0302\u0323\u0344\u200d\x01\ufdd0\r\n\xa0´かｶﾞ\u3099\u1100\u1161\u11a8가ㄱㅏ"
)
MARKED += "\u0651\u064e\u0654ا\u09c7\u09be\u0958\u093cनำ\ufe0f🏽\u0f73\u212b"


@given(st.lists(st.text(MARKED, min_size=1, max_size=6), min_size=30))
def test_the_rules_apply_to_letters_and_marks_as_in_sentencepiece(normalizers, texts):
    converted, judge = normalizers
    texts = [f"{text}x" for text in texts]
    normalized = converted.engine.normalize(Chunks.of(texts)).to_bytes()
    assert list(map(bytes.decode, normalized)) == list(map(judge.normalize, texts))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"user_defined_symbols": ["<sep>"]}, "reserved name"),
        ({"remove_extra_whitespaces": False}, "emptied text"),
    ],
)
def test_a_difference_that_remains_is_written_with_status_1(cli, tmp_path, options, cause):
    train(tmp_path / "m.model", model_type="bpe", **options)
    (corpus := tmp_path / "c.txt").write_text("<sep><unk>\n")
    arguments = ("--to", "hf", "-o", tmp_path / "t.json", "--corpus", corpus, "--format", "json")
    status, out, _ = cli("convert", tmp_path / "m.model", *arguments)
    assert (status, {row["cause"] for row in json.loads(out)["differences"]}) == (1, {cause})
    assert tokwright.load(tmp_path / "t.json").encode("the")


def test_a_result_of_equalize_is_not_replaced(tmp_path):
    (tmp_path / "changes.json").write_text("{}")
    with pytest.raises(tokwright.TokwrightError, match="result of equalize"):
        tokwright.convert(real("llama3"), "hf", tmp_path / "tokenizer.json")


def test_xlmr_keeps_the_ids_of_its_model_file():
    assert hf_encoder(to_document(real("xlmr.model")))("Hello world") == [35377, 8998]


def train(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        input=str(SAMPLE / "parallel/eng_Latn.txt"),
        model_writer=model,
        vocab_size=450,
        hard_vocab_limit=False,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "options",
    [
        {"byte_fallback": True, "user_defined_symbols": ["<sep>"]},
        {"add_dummy_prefix": False, "user_defined_symbols": ["<sep>"]},
        {  # as Gemma's
            "add_dummy_prefix": False,
            "remove_extra_whitespaces": False,
            "normalization_rule_name": "identity",
            "user_defined_symbols": ["<sep>", "▁▁", "\n"],
        },
        {"normalization_rule_name": "identity", "split_by_whitespace": False},
    ],
)
def test_sentencepieces_options_carry_over(tmp_path, kind, options):
    judge = train(tmp_path / "m.model", model_type=kind, **options)
    checks = tokwright.convert(tmp_path / "m.model", "hf", tmp_path).checks
    assert [check for check in checks if check["status"] == "different"] == []
    encode = hf_encoder(tmp_path / "tokenizer.json")
    for text in ("", " of  the<sep>moon <sep> ", "中文 <0x41>", "▁a▁"):
        assert encode(text) == judge.encode(text)


@pytest.mark.parametrize("options", [{"model_type": "char"}, {"treat_whitespace_as_suffix": True}])
def test_other_sentencepiece_models_are_refused(tmp_path, options):
    train(tmp_path / "m.model", **options)
    with pytest.raises(TokwrightError, match=r"cannot be a tokenizer\.json"):
        tokwright.convert(tmp_path / "m.model", "hf", tmp_path)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_a_faulty_conversion_is_never_written(tmp_path, monkeypatch, kind):
    def lowercasing(tokenizer):
        document = to_document(tokenizer)
        document["normalizer"]["normalizers"].append({"type": "Lowercase"})
        return document

    train(tmp_path / "m.model", model_type=kind)
    (old := tmp_path / "tokenizer.json").write_text("old")
    monkeypatch.setattr(
        command, "_tokenizer_json", lambda source: json.dumps(lowercasing(source)).encode()
    )
    with pytest.raises(TokwrightError, match=r"not converted: .* normalizer"):
        tokwright.convert(tmp_path / "m.model", "hf", old)
    assert old.read_text() == "old"


def test_stored_settings_are_left_out_and_named(tmp_path):
    path = write_bpe(tmp_path / "source.json", dropout=0.9)
    result = tokwright.convert(path, "hf", tmp_path / "out.json")
    assert "dropout" in result.notes[0]
    assert hf_encoder(tmp_path / "out.json")("abc") == [257]


def test_the_command_writes_a_folder_that_loads(cli, source, tmp_path):
    (corpus := tmp_path / "c.txt").write_text("abc\nab\n")
    arguments = ("convert", source, "--to", "tiktoken", "-o", f"{tmp_path}/new/", "--format")
    plain = json.loads(cli(*arguments, "json").out)
    assert (
        json.loads(cli(*arguments, "json", "--corpus", corpus).out)["texts"] == plain["texts"] + 2
    )
    assert "Identical ids" in cli(*arguments, "table").out
    assert cli(*arguments, "csv").out.splitlines()[0] == "file,bytes,sha256,same,texts,differing"
    loaded = tokwright.load(tmp_path / "new")
    assert loaded.encode("abc<end>", "parse") == [257, 258]
    assert loaded.sha256 == plain["signature"]["tokenizers"][1]["sha256"]


def test_the_input_is_never_overwritten(source, tmp_path):
    tokwright.convert(source, "tiktoken", ranks := tmp_path / "r")
    (link := tmp_path / "link").symlink_to(source)
    (corpus := tmp_path / "c.txt").write_text("abc\n")
    (vocab := tmp_path / "vocab.json").write_text(
        json.dumps({c: i for i, c in enumerate(ALPHABET)})
    )
    (merges := tmp_path / "merges.txt").write_text("#version: 0.2\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    config = tmp_path / "r.config.json"
    for read, output in [(source, source), (link, source), (ranks, config), (source, corpus)]:
        with pytest.raises(TokwrightError, match="part of the input"):
            tokwright.convert(read, "hf", output, corpus=corpus)
    with pytest.raises(TokwrightError, match="part of the input"):
        tokwright.convert(vocab, "hf", merges, pattern="gpt2")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_config_belongs_to_its_ranks(source, tmp_path):
    tokwright.convert(source, "tiktoken", ranks := tmp_path / "r")
    ranks.write_bytes(ranks.read_bytes().replace(b"\n", b"\r\n"))
    assert tokwright.load(ranks).encode("abc") == [257]
    assert tokwright.load(ranks, pattern=r"\S|\s").encode("abc") == [*b"abc"]
    with pytest.raises(TokwrightError, match="name the rank file"):
        tokwright.load(tmp_path / "r.config.json")
    ranks.write_bytes(ranks.read_bytes() + b"eHk= 300\n")
    with pytest.raises(TokwrightError, match=r"r\.config\.json: it was written for other ranks"):
        tokwright.load(ranks)
