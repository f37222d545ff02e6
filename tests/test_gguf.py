"""GGUF vocabularies, against llama.cpp's test vectors and the `gguf` library."""

import io
import json
import lzma
import pickle
import struct
import tracemalloc

import gguf
import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2
from support import content, flores, hub_file, path_of, shared

import tokwright
from tokwright import TokwrightError
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.formats import gguf_header
from tokwright.tokenizer.formats.gguf_splits import SPLITS
from tokwright.tokenizer.model.alphabet import ALPHABET, spell

NAMES = ["bert-bge", "deepseek-coder", "deepseek-llm", "falcon", "gemma-4", "gpt-2"]
NAMES += ["llama-bpe", "llama-spm", "mpt", "phi-3", "qwen2", "starcoder"]
END = "\n__ggml_vocab_test__\n"
TINY = {
    "model": "gpt2",
    "pre": "gpt-2",
    "tokens": [*ALPHABET, "12", "123", "<end>", "[tool]"],
    "token_type": [1] * 258 + [3, 4],
    "merges": ["1 2", "12 3"],
}


def vocab_file(name, suffix=".gguf"):
    path = shared("data/tokenizers/gguf") / f"ggml-vocab-{name}{suffix}"
    return path if path.exists() else path.with_name(path.name + ".xz")


def write(path, keys, **options):
    """A GGUF file from the library's writer, with these keys under tokenizer.ggml."""
    writer = gguf.GGUFWriter(path, "llama", **options)
    for key, value in keys.items():
        if value is not None:
            kinds = gguf.GGUFValueType
            kind = kinds.UINT32 if key.endswith("_id") else kinds.get_type(value)
            writer.add_key_value(f"tokenizer.ggml.{key}", value, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


@pytest.fixture
def tiny(tmp_path):
    return lambda **keys: write(tmp_path / "tiny.gguf", TINY | keys)


@pytest.fixture(scope="module", params=NAMES)
def published(request):
    texts = vocab_file(request.param, ".gguf.inp").read_bytes().decode()
    lines = vocab_file(request.param, ".gguf.out").read_text().split("\n")[:-1]
    ids = [[int(token_id) for token_id in line.split()] for line in lines]
    return tokwright.load(vocab_file(request.param)), texts.removesuffix(END).split(END), ids


def test_the_ids_are_llama_cpps(published):
    tokenizer, texts, ids = published
    assert len(texts) == 46
    assert [tokenizer.encode(text) for text in texts] == ids


def test_compare_counts_what_whole_documents_give(published):
    tokenizer, texts, _ = published
    added = list(tokenizer.vocabulary.added.values())
    edges = [f"a {token} b{token} c {token}d" for token in added[:20] + added[-5:]]
    edges += ["<b> </b> x", "über ü a", "1 2  3 \n 4 ! ? a", "a \u3000 中 文 ▁ b"]
    codes = ("eng_Latn", "deu_Latn", "hin_Deva", "zho_Hans", "arb_Arab", "kor_Hang")
    groups = {code: flores(code)[:40] for code in codes}
    groups |= {"vectors": list(filter(None, texts)), "edges": edges}
    rows = tokwright.compare(tokenizer, groups).rows
    assert {row["group"]: row["tokens"] for row in rows} == {
        group: sum(len(tokenizer.encode(text)) for text in documents)
        for group, documents in groups.items()
    }


def test_decoding_gives_the_text_back(published):
    tokenizer, texts, _ = published
    if tokenizer.model.kind == "WordPiece":
        texts = ["hello unbelievable world"]
    for text in [*texts, "uber" if len(texts) == 1 else "über"]:
        assert tokenizer.decode(tokenizer.encode(text)) == text


def test_wordpiece_is_respelled():
    bert = tokwright.load(vocab_file("bert-bge"))
    assert (bert.model.spellings["cat"], bert.model.spellings["##s"]) == (4937, 2015)
    assert bert.model.spellings == json.loads(content(hub_file("bert")))["model"]["vocab"]
    assert bert.wrapping == ([101], [102])


def test_phi3s_special_tokens_take_the_spaces_after_them():
    phi = tokwright.load(vocab_file("phi-3"))
    assert phi.encode("<|end|>\n a", "parse") == [32007, 263]
    assert 2 not in phi.encode("a</s>")
    assert phi.wrapping == ([1], [])


def test_a_unigram_model_gives_sentencepieces_ids(tmp_path):
    proto = sentencepiece_model_pb2.ModelProto.FromString(
        hub_file("t5", "spiece.model").read_bytes()
    )
    keys = {
        "model": "t5",
        "tokens": [piece.piece for piece in proto.pieces],
        "scores": [piece.score for piece in proto.pieces],
        "token_type": [piece.type for piece in proto.pieces],
        "precompiled_charsmap": list(proto.normalizer_spec.precompiled_charsmap),
        "add_space_prefix": True,
        "remove_extra_whitespaces": True,
    }
    loaded = tokwright.load(write(tmp_path / "t5.gguf", keys))
    judge = sentencepiece.SentencePieceProcessor(model_file=str(path_of("t5.model")))
    for text in ("Hello  world ", "ﬁne cafe\u0301 中", "a</s>b"):
        assert loaded.encode(text) == judge.encode(text)
    assert loaded.wrapping == ([], [1])
    keys |= {"add_eos_token": False, "add_bos_token": True, "bos_token_id": 0}
    assert tokwright.load(write(tmp_path / "t5.gguf", keys)).wrapping == ([0], [])


def test_the_header_gives_the_config(tmp_path):
    writer = gguf.GGUFWriter(path := tmp_path / "chat.gguf", "qwen2")
    writer.add_context_length(4096)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(TINY["tokens"])
    writer.add_token_merges(TINY["merges"])
    writer.add_eos_token_id(258)
    writer.add_eot_token_id(259)
    writer.add_pad_token_id(258)
    writer.add_chat_template(
        [{"name": "default", "template": "a"}, {"name": "tool_use", "template": "b"}]
    )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    config = tokwright.load(path).config
    assert config.special_tokens == {"eos_token": "<end>", "pad_token": "<end>"}
    assert config.chat_templates == {"default": "a", "tool_use": "b"}
    assert (config.stop_ids, config.context_length) == ((258, 259), 4096)


@pytest.mark.parametrize(
    ("name", "text", "pretokens"),
    [
        ("gpt-2", "it's 1234", ["it", "'s", " 1234"]),
        ("llama-bpe", "IT'S 1234", ["IT", "'S", " ", "123", "4"]),
        ("qwen2", "कि 12", ["क", "ि", " ", "1", "2"]),
        ("qwen35", "कि 12", ["कि", " ", "1", "2"]),
        ("smollm", "x =  42", ["x", " =", "  ", "4", "2"]),
        ("gpt-4o", "camelCase's малыйРост", ["camel", "Case's", " малыйРост"]),
        ("tekken", "'The' 12", ["'The", "'", " ", "1", "2"]),
        ("deepseek-v3", "a中文1234.b", ["a", "中文", "123", "4", ".b"]),
        ("deepseek-coder", "\u3000a", ["\u3000a"]),
        ("seed-coder", "a.\nb", ["a", ".", "\n", "b"]),
        ("bloom", "it's, ok", ["it's", ",", " ok"]),
        ("default", "a+1234", ["a", "+", "123", "4"]),
        # The installed llama.cpp is older than these names, so they are worked out by hand.
        ("ufakzeka", "Ali'de 12", ["Ali", "'de", " ", "1", "2"]),
        ("laguna", "a.\n\n b", ["a", ".", "\n\n", " b"]),
        ("k2-horizon", "कि\u200da 1234", ["कि\u200da", " ", "123", "4"]),
        ("inkling2", "किa aB", ["किa", " a", "B"]),
        ("tekken-num3", "a1234", ["a", "1", "234"]),
        ("cohere2moe", "aB 1234", ["aB", " ", "1", "234"]),
        ("flint", "aB's中文 ~1", ["aB's", "中文", " ~", "1"]),
        ("spark2_5", "a.\n\n12", ["a", ".", "\n", "\n", "1", "2"]),
        ("raon", "a e\u0301 中文1234", ["a é", " 中文", "1", "234"]),
        ("zonos3", "a b, c?! 1234", ["a b, c", "?!", " ", "123", "4"]),
        ("nemotron-3.5-embed", "<\u200cs", ["<s"]),
    ],
)
def test_names_split_as_in_llama_cpp(tiny, name, text, pretokens):
    split = tokwright.load(tiny(pre=name)).pretokenizer.split(Chunks.of([text]), "text")
    assert split.texts.to_bytes() == [pretoken.encode() for pretoken in pretokens]


def test_every_name_loads_and_keeps_the_text(tiny):
    text = " It's 1234,  中文 कि\n\n"
    for name in SPLITS:
        tokenizer = tokwright.load(tiny(pre=name))
        assert tokenizer.decode(tokenizer.encode(text)) == text


def test_mmbert_starts_each_line_with_a_marker(tiny):
    tokens = ["▁", "a", "\n", "▁a", "a▁"]
    mmbert = tokwright.load(
        tiny(pre="mmbert", tokens=tokens, token_type=None, merges=["a ▁", "▁ a"])
    )
    assert mmbert.encode("a a\na") == [3, 3, 2, 3]


def test_whitespace_merges_the_characters_of_each_word(tiny):
    tokens = ["a", "b", "ab", "中", "A", "i", "]", "-", "^", "\\"]
    keys = {"model": "whitespace", "pre": "whitespace", "token_type": None, "merges": ["a b"]}
    cased = tokwright.load(tiny(tokens=tokens, **keys))
    assert cased.encode(" ab\u3000a b\nAb中 a?b ]-^\\") == [2, 0, 1, 4, 1, 3, 0, 1, 6, 7, 8, 9]
    uncased = tokwright.load(tiny(tokens=tokens, **keys, **{"normalizer.lowercase": True}))
    assert uncased.encode("Ab İ") == [2, 5]
    with_bytes = tiny(tokens=[f"<0x{byte:02X}>" for byte in range(256)] + tokens, **keys)
    assert tokwright.load(with_bytes).encode("ab a?b") == [258, 256, ord("?"), 257]


def test_no_pattern_makes_soprano_byte_level(tiny):
    for pattern in (None, "gpt2"):
        with pytest.raises(TokwrightError, match=r"soprano.*tokenizer.json"):
            tokwright.load(tiny(pre="soprano"), pattern=pattern)


def test_bert_with_the_keys_of_later_builds(tiny):
    keys = {"model": "bert", "tokens": ["[UNK]", "▁É", "▁e"], "token_type": None}
    cased = tokwright.load(tiny(**keys, **{"normalizer.lowercase": False}))
    assert cased.encode("É e") == [1, 2]
    uncased = tokwright.load(tiny(**keys, **{"normalizer.lowercase": True}))
    assert uncased.encode("É e\u0301") == [2, 2]


@pytest.mark.parametrize(("name", "message"), [("gpt-9", "'gpt-9'"), (None, "missing")])
def test_an_unknown_name_is_an_error_and_not_a_guess(cli, tiny, name, message):
    status, out, err = cli("compare", path := tiny(pre=name))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err and "tiny.gguf" in err and "--pattern" in err
    assert tokwright.load(path, pattern="qwen").encode("123") == [49, 50, 51]
    assert tokwright.load(path, pattern="gpt2").encode("123") == [257]


def test_only_control_tokens_are_special(tiny):
    tokenizer = pickle.loads(pickle.dumps(tokwright.load(tiny())))
    assert tokenizer.encode("<end>[tool]") == [*b"<end>", 259]
    assert tokenizer.encode("<end>[tool]", "parse") == [258, 259]


def test_only_some_names_look_up_whole_words(tiny):
    keys = {"tokens": [*ALPHABET, "12", "123", spell(b" cat")], "token_type": None}
    assert tokwright.load(tiny(pre="llama-bpe", **keys)).encode(" cat") == [258]
    assert tokwright.load(tiny(pre="dbrx", **keys)).encode(" cat") == [*b" cat"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "rwkv"}, "'rwkv'"),
        ({"tokens": None}, "no vocabulary"),
        ({"tokens": [1, 2]}, "tokens"),
        ({"merges": None}, "no merges"),
        ({"token_type": [1]}, "fewer"),
        ({"tokens": ["a", "a"]}, "same text"),
        ({"tokens": [b"a", b"\xff"]}, "UTF-8"),
        ({"metaspace.prepend_scheme": "first"}, "prepend_scheme"),
    ],
)
def test_bad_vocabularies_are_refused(tiny, keys, message):
    with pytest.raises(TokwrightError, match=f"tiny.gguf: .*{message}"):
        tokwright.load(tiny(**keys))


def test_the_weights_are_neither_read_nor_hashed(tiny):
    path = tiny()
    small = tokwright.load(path)
    with path.open("r+b") as file:
        file.truncate(8 << 30)  # a hole, which takes no space
    tracemalloc.start()
    large = tokwright.load(path.parent)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 << 20
    assert (large.format, large.sha256) == ("gguf", small.sha256)
    assert tokwright.load(tiny(pre="qwen2")).sha256 != small.sha256


def test_a_compressed_file_is_found_by_its_content(tiny, tmp_path):
    (packed := tmp_path / "blob").write_bytes(lzma.compress(tiny().read_bytes()))
    assert tokwright.load(packed).encode("123") == [257]


@pytest.mark.parametrize("order", list(gguf.GGUFEndian))
def test_the_header_reads_as_in_the_library(tmp_path, order):
    writer = gguf.GGUFWriter(path := tmp_path / "all.gguf", "llama", endianess=order)
    for kind in ("uint8", "uint16", "uint32", "uint64"):
        getattr(writer, f"add_{kind}")(kind, 200)
        getattr(writer, f"add_{kind[1:]}")(kind[1:], -100)
    writer.add_float32("float32", 0.1)
    writer.add_float64("float64", 0.1)
    writer.add_bool("bool", True)
    writer.add_string("long", "é" * (1 << 20))
    writer.add_array("strings", ["a", "", "中"])
    writer.add_array("floats", [0.5, -2.0])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    fields = gguf.GGUFReader(path).fields
    expected = {k: field.contents() for k, field in fields.items() if not k.startswith("GGUF.")}
    assert gguf_header.read(path) == expected


def header(value, version=3):
    return struct.pack("<IQQQ", version, 0, 1, 1) + b"k" + value


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (header(b"", version=1), "version 1"),
        (header(struct.pack("<I", 8)), "ends inside"),
        (header(struct.pack("<I", 13)), "type 13"),
        (header(struct.pack("<IQ", 8, 1 << 62)), "limit"),
        (header(struct.pack("<IIQ", 9, 8, 1 << 62)), "limit"),
        (header(struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 5000), "nested"),
    ],
    ids=range(6),
)
def test_damaged_headers_are_refused(tmp_path, data, message):
    (path := tmp_path / "bad.gguf").write_bytes(b"GGUF" + data)
    with pytest.raises(TokwrightError, match=f"bad.gguf: .*{message}"):
        tokwright.load(path)


@pytest.fixture(scope="module")
def small_header(tmp_path_factory):
    keys = {"model": "llama", "tokens": ["a", "bc"], "scores": [0.5, 1.5], "add_bos_token": True}
    return write(tmp_path_factory.mktemp("gguf") / "small.gguf", keys).read_bytes()[4:]


@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, 250), st.integers(0, 255), max_size=4), st.integers(0, 600))
def test_any_damage_gives_metadata_or_a_message(small_header, changes, size):
    data = bytes(changes.get(i, byte) for i, byte in enumerate(small_header))[:size]
    try:
        metadata = gguf_header.parse(io.BytesIO(data))
    except TokwrightError as error:
        assert data != small_header and "\n" not in str(error)
    else:
        assert changes or metadata["tokenizer.ggml.tokens"] == ["a", "bc"]
