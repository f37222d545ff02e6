"""Our kernels give the real libraries' ids, id by id."""

import functools
import json
import tarfile
import unicodedata

import numpy as np
import oracle
import pytest
import regex
import sentencepiece
import support
import tiktoken
from documents import added_token, document_with, from_document
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import hf_encoder, real

import tokwright
from tokwright.core.json_strings import strings_in
from tokwright.core.ragged import Ragged
from tokwright.corpus.documents import Documents
from tokwright.corpus.lexicon import Lexicon
from tokwright.tokenizer.encode.automaton import compile_pattern
from tokwright.tokenizer.encode.spans import Spans
from tokwright.tokenizer.encode.splitter import as_pretokens
from tokwright.tokenizer.encode.splitting import Split
from tokwright.tokenizer.encode.syntax import Unsupported
from tokwright.tokenizer.engines import runner
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, replace_step, split_step

REAL = [
    *("gpt2", "smollm2", "qwen3", "gemma3", "deepseek", "mbert", "bert", "xlmr", "base"),
    *("cl100k", "o200k", "qwen", "xlmr.model", "mistral7.model"),
]


def ids_of(tokenizer, texts, specials="text"):
    fast = tokenizer.on_kernels
    assert fast.encoder.uses_kernels(specials)
    return fast.encode_chunks(Chunks.of(texts), specials).to_lists()


def check(tokenizer, encode, texts, specials="text"):
    for text, ids in zip(texts, ids_of(tokenizer, texts, specials), strict=True):
        assert ids == encode(text), text


def declined(tokenizer, texts):
    return tokenizer.on_kernels.encoder._splitter("text").split(Chunks.of(texts)).declined


@functools.cache
def all_of_flores():
    """Every tenth line of each of the 204 languages."""
    with tarfile.open(support.shared("data/flores/all.tar.xz")) as archive:
        files = [member for member in archive if member.isfile() and "devtest" in member.name]
        lines = [archive.extractfile(file).read().decode().split("\n") for file in files]
    assert len(lines) == 204
    return [line for language in lines for line in language[::10]]


@pytest.mark.parametrize("name", REAL)
def test_every_language_of_flores(name):
    check(real(name), oracle.engine(name), all_of_flores())
    assert declined(real(name), all_of_flores()).mean() < 0.2


@pytest.mark.parametrize("name", REAL)
def test_code_points_beside_letters_digits_and_spaces(name):
    """All below the Han characters, and a spread of the rest. benchmarks/exact.py tries all."""
    points = [*range(0x3400), *range(0x3400, 0x20000, 13), *range(0x20000, 0x110000, 997)]
    chars = [chr(point) for point in points if not 0xD800 <= point < 0xE000]
    check(real(name), oracle.engine(name), [f"x{c}y 7{c}8 {c} e{c}{c}" for c in chars])


@pytest.mark.parametrize("name", REAL)
def test_long_runs(name):
    units = [*"a 0=-.\n\t中ก🙂", "ab", " a", "\r\n", "e\u0301"]
    sizes = (*range(1, 70, 3), 100, 101, 257, 5000)
    texts = [f"{a}{unit * n}{a}" for unit in units for n in sizes for a in ("", "x")]
    check(real(name), oracle.engine(name), texts)


@pytest.mark.parametrize("name", REAL)
@given(texts=oracle.corpora)
def test_awkward_text(name, texts):
    check(real(name), oracle.engine(name), texts)
    parsed = [real(name).encode(text, "parse") for text in texts]
    assert ids_of(real(name), texts, "parse") == parsed


@pytest.mark.parametrize("name", ["gemma3", "qwen3", "deepseek", "smollm2", "roberta", "t5"])
def test_added_tokens(name):
    added = sorted(real(name).vocabulary.added.values(), key=len)
    added = [*added[:60], *added[-20:]]
    texts = [f"{a}{b} x {b} {a}y{a[:-1]}" for a, b in zip(added, added[::-1], strict=True)]
    check(real(name), hf_encoder(support.path_of(name), "parse"), texts, "parse")
    check(real(name), oracle.engine(name), texts)


@pytest.mark.parametrize("name", ["xlmr", "t5.model"])
def test_every_sentencepiece_rule(name):
    rules = sentencepiece.SentencePieceNormalizer(model_file=str(support.path_of("t5.model")))
    rewritten = [old for old, _ in rules.decompile()]
    assert not any(regex.search("[a-z]", old[1:]) for old in rewritten)
    chosen = [old for i, old in enumerate(rewritten) if len(old) == 1 or i % 20 == 0]
    texts = [text for old in chosen for text in (f"a{old}b", f"{old}\u0301 {old}\u200d")]
    check(real(name), oracle.engine(name), texts)


def test_everything_that_composes():
    composed = [c for c in map(chr, range(0x20000)) if unicodedata.normalize("NFD", c) != c]
    texts = [unicodedata.normalize("NFD", char) for char in composed[::3]]
    texts += [unicodedata.normalize("NFC", text[:-1]) + text[-1] for text in texts]
    texts += [text[:1] + text[:0:-1] for text in texts]
    for name in ("qwen3", "qwen", "bert"):
        check(real(name), oracle.engine(name), texts)


# Random patterns, vocabularies and pipelines, over few characters so that they meet often.
TEXTS = st.lists(st.text("aab A12 \n'.é\u0301中▁<>", max_size=14), min_size=8, max_size=16)
ATOMS = ["a", "b", " ", "'", r"\s", r"\S", r"\p{L}", r"\p{N}", "[ab]", r"[^\sa]", "(?i:a)", "."]
REPEATS = ["", "", "?", "*", "+", "{1,3}", "{2}", "{2,}", "+?", "*?", "{1,2}?"]


def patterns(extra_repeats=()):
    atoms = st.tuples(st.sampled_from(ATOMS), st.sampled_from([*REPEATS, *extra_repeats]))
    looks = st.sampled_from(["", "", "", r"(?!\S)", "(?=a)", "$"])

    def choices(items):
        series = st.tuples(st.lists(items, min_size=1, max_size=3).map("".join), looks)
        return st.lists(series.map("".join), min_size=1, max_size=3).map("|".join)

    plain = atoms.map("".join)
    group = st.tuples(choices(plain).map("(?:{})".format), st.sampled_from(["", "?", "+"]))
    return choices(plain | plain | group.map("".join))


@settings(max_examples=400)
@given(patterns(["++", "?+", "*+", "{1,3}+"]), TEXTS)
def test_a_table_finds_what_backtracking_finds(pattern, texts):
    try:
        split = Split(compile_pattern(pattern, "fancy"), "Removed", invert=True)
    except Unsupported:
        assume(False)
    found = as_pretokens(split(Spans.of(Ragged.of_strings(texts)))).texts.to_bytes()
    judge = regex.compile(pattern.replace("$", r"\Z"))
    assert [x.decode() for x in found] == [m[0] for text in texts for m in judge.finditer(text)]


@pytest.mark.parametrize("pattern", [r"(?<=a)b", r"\bcat", "a*", r"(a)\1", "(?i:ss)", "(?!ab)a"])
def test_other_patterns_are_left_to_the_library(pattern):
    with pytest.raises(Unsupported):
        compile_pattern(pattern)


@st.composite
def bpes(draw, alphabet):
    """Merges in any order, so that a token may rank before its parts."""
    tokens, merges = list(alphabet), []
    for _ in range(draw(st.integers(0, 25))):
        left, right = draw(st.tuples(*[st.sampled_from(tokens)] * 2))
        if [left, right] not in merges and len(left + right) < 9:
            merges.append([left, right])
            tokens += [] if left + right in tokens else [left + right]
    return tokens, draw(st.permutations(merges))


@settings(max_examples=150)
@given(bpes("ab ▁é1"), st.sampled_from(["drop", "unknown", "fuse", "bytes"]), st.booleans(), TEXTS)
def test_random_merges_of_characters(bpe, missing, whole, texts):
    tokens, merges = bpe
    tokens += ["?", *(f"<0x{byte:02X}>" for byte in range(256) if missing == "bytes")]
    model = {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges}
    model |= {"unk_token": None if missing == "drop" else "?", "fuse_unk": missing == "fuse"}
    model |= {"byte_fallback": missing == "bytes", "ignore_merges": whole}
    document = document_with([], [], [], model)
    long = "".join(tokens[: len(merges) + 6] * 8)
    check(from_document(document), hf_encoder(document), [*texts, *tokens[:40], long])


@settings(max_examples=100)
@given(bpes("abĠ1Ċ"), st.sampled_from([*PATTERNS.values(), r"[^\n]+|\n"]), st.randoms(), TEXTS)
def test_random_ranks(bpe, pattern, random, texts):
    made = [bytes(map(ALPHABET.index, token)) for token in bpe[0] if len(token) > 1]
    random.shuffle(made)
    ranks = {token: i for i, token in enumerate([*(bytes([b]) for b in range(256)), *made])}
    judge = tiktoken.Encoding("judge", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    long = b"".join(made * 9).decode()
    check(tokwright.load(judge), judge.encode_ordinary, [*texts, *map(bytes.decode, made), long])


PIECES = st.lists(st.text("ab▁1é", min_size=1, max_size=4), min_size=3, max_size=30, unique=True)


@settings(max_examples=150)
@given(PIECES, st.data(), st.booleans(), TEXTS)
def test_random_unigram_scores_with_many_ties(pieces, data, fallback, texts):
    scores = st.sampled_from([-1.0, -2.0, -3.0, -0.1, -0.2, -0.3, -7.7])
    vocab = [["<unk>", 0.0], *([piece, data.draw(scores)] for piece in pieces)]
    vocab += [[f"<0x{byte:02X}>", -1.0] for byte in range(256) if fallback]
    model = {"type": "Unigram", "unk_id": 0, "vocab": vocab, "byte_fallback": fallback}
    document = document_with([], [], [], model)
    texts = [*texts, "a<unk>b", "".join(pieces), "a" * 40, "ab" * 3000]
    check(from_document(document), hf_encoder(document), texts)


@settings(max_examples=100)
@given(PIECES, PIECES, st.sampled_from(["WordPiece", "WordLevel"]), TEXTS)
def test_random_word_pieces(starts, rests, kind, texts):
    tokens = ["[UNK]", *starts, *("##" + piece for piece in rests)]
    model = {"type": kind, "vocab": {x: i for i, x in enumerate(tokens)}, "unk_token": "[UNK]"}
    if kind == "WordPiece":
        model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 5}
    document = document_with([], [{"type": "WhitespaceSplit"}], [], model)
    words = [start + rest for start, rest in zip(starts, rests, strict=False)]
    check(from_document(document), hf_encoder(document), [*texts, *words, "##" + rests[0]])


BEHAVIORS = ["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
NORMALIZERS = [
    *({"type": kind} for kind in ("NFC", "NFD", "NFKC", "Lowercase", "StripAccents", "Nmt")),
    {"type": "Strip", "strip_left": True, "strip_right": True},
    {"type": "Strip", "strip_left": False, "strip_right": True},
    {"type": "Prepend", "prepend": "▁"},
    {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}
    | {"strip_accents": None, "lowercase": True},
    *(replace_step(old, new) for old, new in [(" ", "▁"), ("a", ""), ("b", " "), ("ab", "b")]),
    *(replace_step(old, new, "Regex") for old in (" {2,}", r"\s+") for new in " ▁"),
]
PRE_TOKENIZERS = st.one_of(
    st.sampled_from(["Whitespace", "WhitespaceSplit", "BertPreTokenizer"]).map(
        lambda x: {"type": x}
    ),
    st.booleans().map(lambda each: {"type": "Digits", "individual_digits": each}),
    st.sampled_from(BEHAVIORS).map(lambda x: {"type": "Punctuation", "behavior": x}),
    st.builds(
        lambda scheme, split: (
            {"type": "Metaspace", "replacement": "▁"} | {"prepend_scheme": scheme, "split": split}
        ),
        st.sampled_from(["always", "first", "never"]),
        st.booleans(),
    ),
    st.builds(
        lambda pattern, x, invert: (
            {"type": "Split", "pattern": pattern} | {"behavior": x, "invert": invert}
        ),
        st.sampled_from([{"String": " "}, {"String": "."}, {"Regex": r"\p{N}{1,2}+|a+$"}])
        | st.sampled_from([split_step(pattern)["pattern"] for pattern in PATTERNS.values()]),
        st.sampled_from(BEHAVIORS),
        st.booleans(),
    ),
)
ADDED = st.builds(
    lambda text, special, flags: added_token(0, text, special) | dict.fromkeys(flags, True),
    st.sampled_from(["<>", "<a", "<>>", ">b", "  ", "\n\n", "A1", "a b"]),
    st.booleans(),
    st.lists(st.sampled_from(["lstrip", "rstrip", "single_word", "normalized"]), max_size=1),
)


def spelling_model(byte_level):
    """Its ids spell the text, and show where most pre-tokens end."""
    letters = list(ALPHABET) if byte_level else [*"abAe12 \n'.é\u0301中▁<>"]
    met = "abA12Ġ.'Ċ<>" if byte_level else letters
    merges = [[a, b] for a in met for b in met]
    vocab = {token: i for i, token in enumerate([*letters, *(a + b for a, b in merges), "??"])}
    return {"type": "BPE", "vocab": vocab, "merges": merges, "unk_token": "??"}


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(NORMALIZERS), max_size=3),
    st.lists(PRE_TOKENIZERS, max_size=2),
    st.sampled_from([None, None, (False, False), (True, False), (True, True)]),
    st.lists(ADDED, max_size=3, unique_by=lambda token: token["content"]),
    st.sampled_from(["text", "parse"]),
    TEXTS,
)
def test_random_pipelines(normalizers, steps, byte_level, added, specials, texts):
    """Both the kernels and the cut keep the ids of whole documents."""
    if byte_level:
        steps = [
            *steps,
            BYTE_LEVEL | {"use_regex": byte_level[0], "add_prefix_space": byte_level[1]},
        ]
    document = document_with(normalizers, steps, added, spelling_model(byte_level))
    texts = [*filter(None, texts), "a \u0301 b", "b a b", "<> a <>> A1  a b", "1 \u0301a b 2"]
    try:
        encode = hf_encoder(document, specials)
        expected = list(map(encode, texts))
    except ValueError:  # `tokenizers` 1.x refuses some pipelines.
        assume(False)
    tokenizer = from_document(document)
    fast = tokenizer.on_kernels
    assert fast.encode_chunks(Chunks.of(texts), specials).to_lists() == expected, json.dumps(steps)
    lexicon = Lexicon([Documents.of(texts)], tokenizer.cut(specials))
    weights = np.random.default_rng(0).integers(1 << 40, size=len(tokenizer.vocabulary.tokens))
    for side in (tokenizer, fast):
        rows = [
            x for b in lexicon.batches() for x in side.encode_chunks(b.chunks, specials).to_lists()
        ]
        sums = lexicon.per_document(np.array([weights[row].sum() for row in rows]))
        assert sums.tolist() == [weights[ids].sum() for ids in expected]


@given(st.lists(st.text('a"\\,[] \né\x00😀', max_size=5), max_size=8), st.booleans())
def test_the_strings_of_json(strings, ascii_only):
    text = json.dumps([strings[:2], strings[2:]], ensure_ascii=ascii_only, indent=1).encode()
    assert strings_in(text).to_bytes() == [string.encode() for string in strings]


def test_counting_on_kernels_never_gives_the_library_the_model(monkeypatch):
    """That is what makes counting as quick on `tokenizers` 0.23 as on 1.x."""
    sizes, build = [], runner.Built.__init__

    def recording(self, definition, *arguments, **keywords):
        sizes.append(definition.model.size)
        build(self, definition, *arguments, **keywords)

    monkeypatch.setattr(runner.Built, "__init__", recording)
    texts = ["Tie\u0302\u0301ng Vie\u0323\u0302t，ok <s> <|endoftext|>", "ＡＢ \x04 🙂 ទៅ\u200bផ្ទះ"]
    paths = [support.path_of(name) for name in ("gpt2", "t5", "bert")]
    tokwright.compare(paths, {"g": texts}, counter="kernels")
    assert 0 < max(sizes) <= 512
