"""The count-once path gives exactly what the real engine gives on whole documents."""

import base64
import functools
import hashlib
import json
from itertools import product
from pathlib import Path

import numpy as np
import oracle
import pytest
import regex
import sentencepiece
import support
import tokenizers
from documents import added_token, document_with
from hypothesis import given, settings
from icu4py.breakers import WordBreaker
from support import flores, hf_encoder, real

import tokwright
from tokwright.corpus import corpus, lexicon, readers
from tokwright.corpus.documents import Documents
from tokwright.tokenizer.encode import cuts
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.patterns import PATTERNS, at_a_space
from tokwright.tokenizer.model.pipeline import (
    BYTE_LEVEL,
    replace_step,
    split_step,
)

REAL = [
    *("gpt2", "smollm2", "xlmr", "t5", "mbert", "bert", "qwen3", "gemma3", "deepseek", "base"),
    *("cl100k", "p50k", "o200k", "llama3", "llama4", "qwen", "nanochat-hf"),
    *("t5.model", "mistral.model", "mistral7.model"),
]


def sample():
    files = sorted(corpus.SAMPLE.glob("parallel/*.txt"))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
    probes = [file.read_bytes().splitlines() for file in sorted(corpus.SAMPLE.glob("probes/*"))]
    return lines + [json.loads(line)["text"] for probe in probes for line in probe]


def check_every_chunk(tokenizer, encode, documents):
    """A histogram can't show whether each id went to the right chunk. Rebuilt documents do."""
    words = lexicon.Lexicon([Documents.of(documents)], tokenizer.cut())
    rows = []
    for batch in words.batches():
        ids = tokenizer.encode_chunks(batch.chunks)
        rows += [ids[i].tolist() for i in range(len(ids))]
    # With random weights, equal sums mean equal ids.
    weights = np.random.default_rng(0).integers(1 << 40, size=len(tokenizer.vocabulary.tokens))
    ours = words.per_document(np.array([weights[row].sum() for row in rows]))
    assert ours.tolist() == [weights[encode(document)].sum() for document in documents]


@pytest.mark.parametrize("name", REAL)
def test_prose_and_code(name):
    documents = [*sample(), *oracle.source_code(), "<p> <b> </b> </p>"]
    expected = oracle.histogram(oracle.engine(name), documents)
    assert oracle.our_histogram(real(name), documents) == expected
    check_every_chunk(real(name), oracle.engine(name), documents)
    assert (real(name).cut() is None) == (name == "t5.model")


@pytest.mark.parametrize("name", REAL)
def test_flores(name):
    codes = ("eng_Latn", "hin_Deva", "zho_Hans", "khm_Khmr", "yor_Latn", "pes_Arab")
    documents = [line for code in codes for line in flores(code)[:300]]
    expected = oracle.histogram(oracle.engine(name), documents)
    assert oracle.our_histogram(real(name), documents) == expected


@pytest.mark.parametrize("name", REAL)
@given(documents=oracle.corpora)
def test_awkward_text(name, documents):
    expected = oracle.histogram(oracle.engine(name), documents)
    assert oracle.our_histogram(real(name), documents) == expected
    check_every_chunk(real(name), oracle.engine(name), [x for x in documents if x])


@pytest.mark.parametrize("name", ["gpt2", "roberta", "t5", "bert", "nanochat-hf"])
@given(documents=oracle.corpora)
def test_parsed_specials(name, documents):
    expected = oracle.histogram(parsing_engine(name), documents)
    assert oracle.our_histogram(real(name), documents, "parse") == expected


@functools.cache
def parsing_engine(name):
    return hf_encoder(support.path_of(name), "parse")


def bpe(alphabet, merges, **settings):
    tokens = dict.fromkeys([*alphabet, *(left + right for left, right in merges)])
    vocab = {token: i for i, token in enumerate(tokens)}
    return {"type": "BPE", "vocab": vocab, "merges": merges, **settings}


def marked(extra=(), **settings):
    merges = [*extra, ["▁", "▁"], ["▁", "a"], ["a", "b"], ["▁", "b"], ["▁", "x"]]
    return bpe(["<unk>", *"▁abx<>/s,1"], merges, unk_token="<unk>", fuse_unk=True, **settings)


def byte_level(extra=()):
    return bpe(ALPHABET, [*extra, ["Ġ", "Ġ"], ["Ġ", "a"], ["a", "b"], ["Ġ", "b"], ["Ġ", "x"]])


def metaspace(scheme, split):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}


def added(content, **flags):
    return added_token(1000, content, special=False) | flags


GPT2 = BYTE_LEVEL | {"use_regex": True}
LLAMA2 = [{"type": "Prepend", "prepend": "▁"}, replace_step(" ", "▁")]
STRIP = {"type": "Strip", "strip_left": True, "strip_right": True}
SPANNING = [["a", "Ġ"], ["aĠ", "b"], [",", "Ġ"]]
# name: normalizers, pre-tokenizers, added tokens, model, whether it can be cut at all
PIPELINES = {
    "superword": ([], [BYTE_LEVEL], [], byte_level(SPANNING), False),
    "superword pattern": (
        [],
        [split_step(r"[^\n]+|\s+"), BYTE_LEVEL],
        [],
        byte_level(SPANNING),
        False,
    ),
    "trailing spaces": (
        [],
        [split_step(r"\S+ ?|\s+"), BYTE_LEVEL],
        [],
        byte_level(SPANNING),
        False,
    ),
    "superword marker": (LLAMA2, [], [], marked([["a", "▁"], ["a▁", "b"]]), True),
    "llama 2": (LLAMA2, [], [added("<s>")], marked(), True),
    "llama 2 normalized token": (LLAMA2, [], [added("<s>", normalized=True)], marked(), True),
    "first": ([], [metaspace("first", False)], [added("<s>")], marked(), True),
    "first split": ([], [metaspace("first", True)], [added("<s>")], marked(), True),
    "never": ([], [metaspace("never", True)], [], marked(), True),
    "always": ([{"type": "NFKC"}], [metaspace("always", False)], [added("<s>")], marked(), True),
    "space runs": (
        [{"type": "NFKC"}, replace_step(" {2,}", " ", "Regex")],
        [GPT2],
        [],
        byte_level(),
        True,
    ),
    "ignore merges": (LLAMA2, [], [], marked(ignore_merges=True), False),
    "drops characters": (LLAMA2, [], [], bpe("▁abx", [["▁", "▁"]]), False),
    "prefix space": ([], [GPT2 | {"add_prefix_space": True}], [added("<s>")], byte_level(), True),
    "token with a space": ([], [GPT2], [added("a b"), added(", ")], byte_level(), True),
    "token strips right": ([], [GPT2], [added("<s>", rstrip=True)], byte_level(), True),
    "token strips left": ([], [GPT2], [added("<s>", lstrip=True)], byte_level(), True),
    "token strips left, NFKC": (
        [{"type": "NFKC"}],
        [GPT2],
        [added("<s>", lstrip=True)],
        byte_level(),
        True,
    ),
    "token takes a space": ([{"type": "NFKC"}], [GPT2], [added(" <s>")], byte_level(), True),
    "single word": ([], [GPT2], [added("ab", single_word=True)], byte_level(), True),
    "lowercased token": (
        [{"type": "Lowercase"}],
        [GPT2],
        [added("o a", normalized=True)],
        byte_level(),
        False,
    ),
    "strip": ([STRIP], [GPT2], [], byte_level(), False),
    "replace across": ([replace_step("a b", "x")], [GPT2], [], byte_level(), False),
    "no markers": ([], [{"type": "Whitespace"}], [], marked(), True),
    "suffix": (
        [],
        [{"type": "Whitespace"}],
        [],
        bpe(["a", "a</w>", "b</w>"], [], end_of_word_suffix="</w>"),
        False,
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines_that_look_across_spaces(name, tmp_path):
    *stages, model, can_cut = PIPELINES[name]
    document = document_with(*stages, model)
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(document))
    tokenizer, encode = tokwright.load(path), hf_encoder(document)
    assert (tokenizer.cut() is not None) == can_cut
    words = ["a", "b", "ab", "<s>", ",", "Hello", "", "▁", "¨", "\x04", "é"]
    provoking = [f"{a} {b} {c}" for a in words for b in words for c in words]

    @settings(max_examples=15)
    @given(documents=oracle.corpora)
    def check(documents):
        assert oracle.our_histogram(tokenizer, documents) == oracle.histogram(encode, documents)

    check()
    assert oracle.our_histogram(tokenizer, provoking) == oracle.histogram(encode, provoking)
    for lost, gained in product(words, ["a¨", "a<s>b"]):
        check_every_chunk(tokenizer, encode, [f"x {lost} a {gained} b", "x a", f"x {gained}"])


@pytest.mark.parametrize(
    ("pattern", "effect"),
    [
        *((pattern, "splits") for pattern in PATTERNS.values()),
        (r"\p{N}{1,3}", "ignores"),
        (r"\p{L}+( \p{L}+)*|\s+", None),
        (r"[^a]+|\s+", None),
        (r"\p{L}+$|\p{L}|\s+", None),
        (r"(?<=a) b|\s+", None),
        (r"\bcat|\s+", None),
        (r" ?\p{L}+", None),
        (r"a*|\s+", None),
    ],
)
def test_what_a_pattern_does_at_a_space(pattern, effect):
    assert at_a_space(pattern) == effect


@pytest.mark.parametrize("rules", ["nmt_nfkc", "nfkc", "nmt_nfkc_cf", "nfkc_cf", "t5.model"])
def test_known_charsmaps_leave_every_cut_alone(rules):
    if rules == "t5.model":
        normalizer = sentencepiece.SentencePieceNormalizer(model_file=str(support.path_of(rules)))
        compiled = base64.b64decode(real("t5").pipeline.normalizers[0]["precompiled_charsmap"])
        assert hashlib.sha256(compiled).hexdigest()[:16] in cuts.KNOWN_CHARSMAPS
    else:
        normalizer = sentencepiece.SentencePieceNormalizer(rule_name=rules)
    fragile = regex.compile(cuts.FRAGILE)
    either = regex.compile(f"{cuts.FRAGILE}|{cuts.CLINGING}")
    listed = normalizer.decompile()
    assert len(listed) > 1000
    for old, new in listed:
        assert " " not in old
        assert fragile.match(old[-1]) or (new and not regex.match(r"[\s▁]", new[-1])), (old, new)
        assert either.match(old[0]) or (new and not regex.match(r"[\s▁]", new[0])), (old, new)


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "deepseek", "xlmr", "t5", "mbert", "cl100k"])
@pytest.mark.parametrize("counter", ["kernels", "library"])
def test_the_floor_counts_pre_tokens(name, counter):
    tokenizer, documents = real(name), sample()
    (row,) = tokwright.compare(tokenizer, {"g": documents}, counter=counter).rows
    assert row["floor"] == len(tokenizer.pretokenizer.split(Chunks.of(documents), "text").texts)
    if name == "gpt2":
        assert row["floor"] == sum(len(regex.findall(PATTERNS["gpt2"], x)) for x in documents)
    if not support.LINE_1 and name != "cl100k":
        engine = tokenizers.Tokenizer.from_str(support.content(support.path_of(name)).decode())
        normalize = engine.normalizer.normalize_str if engine.normalizer else str
        split = engine.pre_tokenizer.pre_tokenize_str
        assert row["floor"] == sum(len(split(normalize(x))) for x in documents)


@pytest.mark.parametrize("name", ["gemma3", "mistral.model"])
def test_no_pre_tokenizer_means_no_floor(name):
    assert tokwright.compare(real(name), {"g": ["a b"]}).rows[0]["floor"] is None


def test_sharding_and_company_change_nothing(monkeypatch):
    documents = {"a": sample(), "b": sample()[::-1]}
    alone = tokwright.compare(real("bert"), documents).rows
    monkeypatch.setattr(corpus, "SHARD_BYTES", 20_000)
    monkeypatch.setattr(corpus, "_SMALL_BLOCK_BYTES", 7_000)
    monkeypatch.setattr(readers, "BLOCK_BYTES", 3_000)
    monkeypatch.setattr(lexicon, "LEXICON_BYTES", 15_000)
    monkeypatch.setattr(lexicon, "BATCH_BYTES", 1_000)
    assert tokwright.compare([real("bert"), real("t5.model")], documents).rows[:2] == alone
    monkeypatch.setattr(tokwright.Tokenizer, "cut", lambda *_, **__: None)
    assert tokwright.compare(real("bert"), documents).rows == alone


@given(documents=oracle.corpora)
def test_icu_words_are_those_of_whole_documents(documents):
    documents = [*documents, "a ﾞb 1, 2 🇮🇳 🇮🇳 can' t ภาษาไทย 日本語です"]
    segments = (segment for text in documents for segment in WordBreaker(text, "und"))
    words = [segment for segment in segments if regex.search(r"[\p{L}\p{N}]", segment)]
    (row,) = tokwright.compare(real("gpt2"), {"g": documents}, unit="icu").rows
    assert row["units"] == len(words)
    tokens = sum(len(oracle.engine("gpt2")(" " + word)) for word in words)
    assert row["word_fertility"] == tokens / len(words)


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("specials", ["text", "parse"])
def test_every_figure_is_the_same_on_kernels(name, specials):
    documents = {"g": [*sample(), "a ▁b <s> <|endoftext|> [UNK] \x04 e\u0301 <mask> x"]}
    library, kernels = (
        tokwright.compare(real(name), documents, counter=counter, specials=specials)
        for counter in ("library", "kernels")
    )
    assert kernels.rows == library.rows
    assert [x.signature["tokenizers"][0]["counter"] for x in (library, kernels)] == [
        "library",
        "kernels",
    ]


def test_only_large_input_goes_to_the_kernels(tmp_path):
    def counted(corpus):
        result = tokwright.compare(real("gpt2"), corpus)
        return result.signature["tokenizers"][0]["counter"], result.rows[0]["tokens"]

    (tmp_path / "en.txt").write_text("Hello world\n" * 100_000)
    assert counted(tmp_path / "en.txt") == ("kernels", 200_000)
    assert counted({"en": iter(["Hello world"] * 100_000)}) == ("kernels", 200_000)
    assert counted({"en": iter(["Hello world"] * 10)}) == ("library", 20)


@pytest.mark.parametrize("counter", ["kernels", "library"])
def test_a_deleted_accent_between_two_spaces(counter):
    path = Path(__file__).parent / "cases/strip-then-replace/tokenizer.json"
    assert tokwright.compare(path, {"g": ["a \u0301 b"]}, counter=counter).rows[0]["tokens"] == 3


@pytest.mark.parametrize("name", ["t5.model", "xlmr.model"])
def test_sentencepiece_breaks_ties_by_all_the_text_before(name):
    """In one long document, SentencePiece splits some words otherwise than it does alone."""
    encode, lines = oracle.engine(name), flores("spa_Latn") + flores("deu_Latn")
    documents = [" ".join(lines), " ".join(lines[:200]), *lines[:300], "a ... 000000 www"]
    assert encode(documents[0]) != [i for word in documents[0].split() for i in encode(word)]
    fast = real(name).on_kernels
    assert fast.cut(mended=True) is not None
    assert oracle.our_histogram(fast, documents) == oracle.histogram(encode, documents)
