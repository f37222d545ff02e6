import base64
import codecs
import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import folders
import oracle
import pytest
import sentencepiece
import support
import tiktoken
import tokenizers
from documents import document_with
from hypothesis import given, strategies
from support import hf_encoder, hub_file, path_of, real, shared

import tokwright
from tokwright import TokwrightError
from tokwright.core import files
from tokwright.tokenizer.formats import pickled
from tokwright.tokenizer.loading import load_all
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, split_step

TEXT = "Hello, wörld!  It's 2024\n\tनमस्ते 日本語 e\u0301 🙂"
RANKS = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256, b" a": 257, b"12": 258}


def small_encoding():
    return tiktoken.Encoding(
        "small", pat_str=r" ?\w+|\s+|.", mergeable_ranks=RANKS, special_tokens={"<e>": 259}
    )


def rank_file(folder):
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in RANKS.items())
    (path := folder / "mine.tiktoken").write_bytes(b"".join(lines))
    return path


def test_names_labels_and_revisions(tmp_path, monkeypatch):
    hub_file("gpt2")
    assert (
        tokwright.load("gpt2").sha256 == hashlib.sha256(hub_file("gpt2").read_bytes()).hexdigest()
    )
    assert tokwright.load("mine=openai-community/gpt2@main").name == "mine"
    monkeypatch.chdir(tmp_path)
    rank_file(tmp_path).rename("gpt2")
    assert tokwright.load("gpt2", pattern="gpt2").encode("ab") == [256]


@pytest.mark.parametrize("name", ["cl100k", "p50k", "o200k"])
def test_tiktoken_names(name, tmp_path, monkeypatch):
    url = f"https://openaipublic.blob.core.windows.net/encodings/{name}_base.tiktoken"
    (tmp_path / hashlib.sha1(url.encode()).hexdigest()).write_bytes(support.content(path_of(name)))
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    named, encoding = tokwright.load(f"{name}_base"), oracle.openai_encoding(name)
    text = TEXT + "".join(encoding.special_tokens_set)
    assert named.encode(text) == encoding.encode_ordinary(text)
    for tokenizer in (named, real(name)):
        assert tokenizer.encode(text, "parse") == encoding.encode(text, allowed_special="all")
    assert named.sha256 == real(name).sha256


@pytest.mark.parametrize("name", ["llama3", "llama4"])
def test_llama_special_tokens_are_the_makers(name):
    module = pytest.importorskip(f"llama_models.{name}.tokenizer")
    assert {t.content: t.id for t in real(name).pipeline.added_tokens} == module.Tokenizer(
        path_of(name)
    ).special_tokens


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "t5", "bert", "roberta", "base", "deepseek"])
def test_files_saved_by_either_line(name, tmp_path):
    live = tokenizers.Tokenizer.from_str(support.content(path_of(name)).decode())
    live.save(str(tmp_path / "tokenizer.json"))
    expected = hf_encoder(path_of(name), "parse")
    for spec in (tmp_path, live, *([live.compile()] if support.LINE_1 else [])):
        tokenizer = tokwright.load(spec)
        assert tokenizer.encode(TEXT + "</s>", "parse") == expected(TEXT + "</s>")
        assert tokenizer.wrapping == real(name).wrapping
        assert tokenizer.cut() is not None


def test_version_2_loads_on_both_lines(tmp_path):
    vocab = {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4}
    model = {"type": "BPE", "byte_level": True, "vocab": vocab, "merges": [["a", "b"], ["Ġ", "ab"]]}
    pattern = {"Regex": {"pattern": r" ?\w{1,2}+|\s+", "syntax": "fancy_regex"}}
    document = {
        "version": "2.0",
        "model": model,
        "pre_tokenizer": {"type": "Split", "pattern": pattern},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    assert tokwright.load(tmp_path).encode("bab ab") == [1, 0, 1, 4]


def test_live_objects():
    assert tokwright.load(small_encoding()).encode("ab<e>", "parse") == [256, 259]
    processor = sentencepiece.SentencePieceProcessor(model_file=str(path_of("mistral.model")))
    assert tokwright.load(processor).encode(TEXT) == processor.encode(TEXT)
    with pytest.raises(TokwrightError, match="expected a path"):
        tokwright.load(42)
    if not support.LINE_1:
        import transformers

        live = transformers.AutoTokenizer.from_pretrained(
            hub_file("bert", "vocab.txt") and support.HUB["bert"]
        )
        assert tokwright.load(live).encode(TEXT) == live.encode(TEXT, add_special_tokens=False)


@pytest.mark.parametrize("name", ["bert", "mbert"])
@pytest.mark.parametrize("config", [True, False])
def test_vocab_txt(name, config, tmp_path):
    data = hub_file(name, "vocab.txt").read_bytes()
    (tmp_path / "vocab.txt").write_bytes(
        data if config else codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n")
    )
    if config:
        shutil.copy(hub_file(name, "tokenizer_config.json"), tmp_path)
    assert tokwright.load(tmp_path).encode(TEXT) == oracle.engine(name)(TEXT)


def test_qwens_vocab_and_merges_by_hash(tmp_path):
    for file in ("vocab.json.xz", "merges.txt.xz", "tokenizer_config.json"):
        shutil.copy(shared(f"data/tokenizers/qwen3/{file}"), tmp_path)
    text = TEXT + "<think><|im_end|>"
    assert tokwright.load(tmp_path).encode(text) == oracle.engine("qwen3")(text)


def test_unknown_vocab_and_merges_need_a_config_or_a_pattern(tmp_path):
    (tmp_path / "vocab.json").write_text('{"a": 0, "1": 1, "Ġ": 2, "11": 3}')
    (tmp_path / "merges.txt").write_text("1 1\n")
    with pytest.raises(TokwrightError, match="--pattern"):
        tokwright.load(tmp_path)
    assert tokwright.load(tmp_path, pattern="gpt2").encode("a 11") == [0, 2, 3]
    assert tokwright.load(tmp_path, pattern=r"\d|\D+").encode("a 11") == [0, 2, 1, 1]
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "Qwen2TokenizerFast"}')
    assert tokwright.load(tmp_path).encode("a 11") == [0, 2, 1, 1]


def test_the_pattern_goes_to_the_file_that_needs_it(tmp_path):
    with pytest.raises(TokwrightError, match=r"mine\.tiktoken.*--pattern"):
        tokwright.load(rank_file(tmp_path))
    with pytest.raises(TokwrightError, match="matches empty text"):
        tokwright.load(rank_file(tmp_path), pattern=r"\w*")
    with pytest.raises(TokwrightError, match="not a regex or one of"):
        tokwright.load(rank_file(tmp_path), pattern="qwen2.5")
    known, mine = load_all([path_of("llama3"), rank_file(tmp_path)], pattern="qwen")
    assert (known.encode("123"), mine.encode("12")) == (oracle.engine("llama3")("123"), [49, 50])


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickled_encoding(protocol, tmp_path):
    (tmp_path / "tokenizer.pkl").write_bytes(pickle.dumps(small_encoding(), protocol))
    assert tokwright.load(tmp_path).encode("ab 12<e>", "parse") == [256, 32, 258, 259]


def test_a_pattern_with_the_dot_all_flag(tmp_path):
    tokenizer = tokwright.load(rank_file(tmp_path), pattern=r"(?s).{1,2}")
    (row,) = tokwright.compare(tokenizer, {"g": ["ab\n\n12"]}).rows
    assert (row["tokens"], row["floor"]) == (4, 3)


def test_a_pickle_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "tokenizer.pkl").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(TokwrightError, match="mkdir"):
        tokwright.load(tmp_path)
    assert not (tmp_path / "ran").exists()


@given(
    at=strategies.integers(0, 1500),
    junk=strategies.binary(max_size=4),
    size=strategies.integers(0, 9),
)
def test_a_damaged_pickle_is_an_error_or_still_a_tokenizer(at, junk, size):
    data = pickle.dumps(small_encoding())
    try:
        definition = pickled.read(data[:at] + junk + data[at + size :])
    except ValueError:
        return
    assert len(definition.model.ranks) >= 243


@pytest.mark.parametrize("first", ["<unk>", "!"])
def test_the_textbook_bpe(first, tmp_path):
    file = oracle.textbook_file(first)
    (path := tmp_path / "bpe.json").write_text(json.dumps(file))
    tokenizer = tokwright.load(path)
    assert tokenizer.encode("abc cat") == [2, 8, 1, 4, 2, 5]
    assert tokenizer.encode(" cat\n\nthe z") == [13, 1, 12, 1, 0]
    assert tokenizer.decode([12, 10, 8]) == "the abc"
    (row,) = tokwright.compare(tokenizer, {"g": ["the  zz\tab", "a b"]}).rows
    assert (row["unknown_tokens"], row["lost_chars"], row["spacing_chars"]) == (2, 2, 2)

    @given(documents=oracle.corpora)
    def check(documents):
        expected = oracle.histogram(lambda text: oracle.textbook_encode(file, text), documents)
        assert oracle.histogram(tokenizer.encode, documents) == expected
        assert oracle.our_histogram(tokenizer, documents) == expected

    check()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not in a tokenizer format"),
        (b'{"model": {"vocab": ', "truncated"),
        (b'{"model": {"type": "BPE"}}', "no vocab"),
        (b'{"model": {"vocab": {"a": 0}, "merges": ["a b"]}}', "out of vocabulary"),
        (b'{"model": {"vocab": {"a": 4000000000}, "merges": []}}', "limit"),
        (b'{"model": {"x": ' + b"[" * 10**5, "nested too deeply"),
        (b'{"model": {"vocab": [["%s", 0]]}}' % (b"a" * 300_000), "piece is longer"),
        (b'{"tokenizer_class": "X"}', "not a tokenizer"),
        (b'{"vocab": {"0": "a"}, "bpe_merges": {"__import__(1)": 1}}', "not a pair of ids"),
        (b"YQ== 0\n!! 1\n", "line 2"),
        (b"\x80\x04garbage", "pickle"),
        (b"\n\x0e\n\x05<unk>\x15\x00", "pars"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x1f\x8b\x08\x00", "ended before"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_gets_one_line(data, cause, tmp_path, cli):
    (path := tmp_path / "broken").write_bytes(data)
    status, out, err = cli("compare", path)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert str(path) in err and cause in err


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(TokwrightError, match="limit"):
        tokwright.load(rank_file(tmp_path))


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("spec", "offline", "way_out"),
    [
        ("org/gated", "0", "accept its terms"),
        ("org/absent", "0", "spelling"),
        ("org/any", "1", "network"),
    ],
)
def test_hub_failures_name_the_way_out(spec, offline, way_out, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        env = os.environ | {
            "HF_ENDPOINT": endpoint,
            "HF_HOME": str(tmp_path),
            "HF_HUB_OFFLINE": offline,
        }
        command = [sys.executable, "-m", "tokwright", "compare", spec]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        server.shutdown()
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert spec in done.stderr and way_out in done.stderr


@pytest.mark.parametrize("name", ["llama3", "mistral.model", "gpt2"])
@given(text=oracle.texts.filter(lambda text: "▁" not in text))
def test_lossless_tokenizers_round_trip(name, text):
    tokenizer = real(name)
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert b"".join(piece.bytes for piece in tokenizer.pieces(text)) == text.encode()
    assert not any(tokenizer.losses(text).values())


def test_a_pipeline_that_only_the_older_line_runs(tmp_path):
    steps = [{"type": "Digits", "individual_digits": True}, BYTE_LEVEL | {"add_prefix_space": True}]
    model = {"type": "BPE", "vocab": {"Ġ": 0, "a": 1, "1": 2}, "merges": []}
    (path := tmp_path / "t.json").write_text(json.dumps(document_with([], steps, [], model)))
    if support.LINE_1:
        with pytest.raises(TokwrightError, match=r"t\.json: .*cannot load.*tokenizers<0\.24"):
            tokwright.load(path)
    else:
        assert tokwright.load(path).encode("a1") == [0, 1, 0, 2]


@pytest.mark.parametrize(
    ("digits", "ids"), [("{1,2}", [5, 2, 3, 4]), ("+", [8, 4]), ("{1,3}", [6, 7])]
)
def test_llama_3s_pattern_with_other_runs_of_digits(tmp_path, digits, ids):
    vocab = {token: i for i, token in enumerate([*"12345", "12", "123", "45", "1234"])}
    vocab |= {letter: i for i, letter in enumerate(sorted({*ALPHABET} - {*vocab}), len(vocab))}
    merges = [["1", "2"], ["12", "3"], ["123", "4"], ["4", "5"]]
    steps = [split_step(PATTERNS["llama3"].replace("{1,3}", digits)), BYTE_LEVEL]
    document = document_with([], steps, [], {"type": "BPE", "vocab": vocab, "merges": merges})
    (path := tmp_path / "t.json").write_text(json.dumps(document))
    assert tokwright.load(path).encode("12345") == ids


def test_an_error_keeps_a_librarys_words_apart_from_ours(tmp_path):
    (path := tmp_path / "tokenizer.json").write_text('{"model": {"vocab": ')
    with pytest.raises(TokwrightError) as caught:
        tokwright.load(path)
    before, error = caught.value.quoted
    assert before == f"{path}: " and caught.value.fault == before + str(error)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_special_tokens_are_read_either_way_in_any_order(tmp_path):
    folders.write(tmp_path, {"tokenizer.json": folders.byte_level_document("<e>")})
    tokenizer = tokwright.load(tmp_path)
    as_text = [folders.VOCAB[character] for character in "<e>"]
    for specials, ids in [("parse", [263]), ("text", as_text), ("parse", [263])]:
        assert tokenizer.encode("<e>", specials) == ids
