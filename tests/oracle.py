"""Plain, slow versions of what tokwright computes, and text that is hard on them."""

import base64
import functools
import json
import sysconfig
import unicodedata
from collections import Counter
from pathlib import Path

import sentencepiece
import support
import tiktoken
from hypothesis import strategies
from tiktoken_ext import openai_public

from tokwright.corpus.corpus import Corpus
from tokwright.corpus.tally import tally
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers

FRAGMENTS = [
    *[" "] * 12,
    *("the", "cat", "Hello", "I'm", "'s", "a", "b", "ab", "x", "12345", "000", "...", ",", "!"),
    *(
        ">",
        "</",
        "<",
        "<b>",
        "</s>",
        "<s>",
        "<mask>",
        "[MASK]",
        "<|endoftext|>",
        "<think>",
        "[REF]",
    ),
    *(
        "  ",
        "\n",
        "\r\n",
        "\t",
        "\xa0",
        "\u3000",
        "\u2028",
        "\x85",
        "▁",
        "Ġ",
        "##",
        "\x1f",
        "\x1f\x02",
        "\x00",
    ),
    *(
        "\x04",
        "\u200b",
        "\u200d",
        "\ufeff",
        "\ufffd",
        "\u0301",
        "¨",
        "é",
        "e\u0323\u0302",
        "ﬁ",
        "Σ",
    ),
    *("नमस्ते", "ि", "日本語", "，", "한", "\u1112\u1161", "ภาษา", "ำ", "ភាសា", "🙂", "🏽", "\u0600"),
]
texts = strategies.lists(
    strategies.one_of(*[strategies.sampled_from(FRAGMENTS)] * 5, strategies.text(max_size=3)),
    max_size=24,
).map("".join)
corpora = strategies.lists(texts, min_size=1, max_size=12).filter(any)


def source_code():
    folder = Path(sysconfig.get_path("stdlib"))
    return [(folder / name).read_text("utf-8") for name in ("textwrap.py", "json/decoder.py")]


def read_ranks(path):
    pairs = map(bytes.split, support.content(path).splitlines())
    return {base64.b64decode(token): int(rank) for token, rank in pairs}


def makers_constant(package, file, name):
    """A string constant from a maker's own source, which is not imported."""
    source = support.path_of(package).with_name(file).read_text()
    line = next(line for line in source.splitlines() if line.strip().startswith(f"{name} = "))
    return line.split("  # ")[0].split(" = r", 1)[1].strip('"')


def openai_encoding(name):
    """tiktoken's own definition of an encoding, with its ranks read from the reference data."""
    original = openai_public.load_tiktoken_bpe
    openai_public.load_tiktoken_bpe = lambda *_, **__: read_ranks(support.path_of(name))
    try:
        return tiktoken.Encoding(**getattr(openai_public, f"{name}_base")())
    finally:
        openai_public.load_tiktoken_bpe = original


@functools.cache
def engine(name):
    """`text -> ids` for a whole document, from the tokenizer's own library, specials as text."""
    path = support.path_of(name)
    makers = {
        "llama3": ("tokenizer.py", "pat_str"),
        "llama4": ("tokenizer.py", "O200K_PATTERN"),
        "qwen": ("tokenization_qwen.py", "PAT_STR"),
    }
    if name.endswith(".model"):
        return sentencepiece.SentencePieceProcessor(model_file=str(path)).encode
    if name in ("cl100k", "p50k", "o200k"):
        return openai_encoding(name).encode_ordinary
    if name in makers:
        encode = tiktoken.Encoding(
            name,
            pat_str=makers_constant(name, *makers[name]),
            mergeable_ranks=read_ranks(path),
            special_tokens={},
        ).encode_ordinary
        return (lambda x: encode(unicodedata.normalize("NFC", x))) if name == "qwen" else encode
    document = json.loads(support.content(path))
    if isinstance(pieces := document["model"]["vocab"], list):
        # The engine finds special pieces in plain text, so it must not know them.
        special = {token["content"] for token in document["added_tokens"]}
        document["model"]["vocab"] = [
            [f"\ue000\uf8ff{p}" * (p in special) or p, s] for p, s in pieces
        ]
        document |= {"added_tokens": [], "post_processor": None}
    return support.hf_encoder(document)


def histogram(encode, documents):
    return Counter(token for document in documents for token in encode(document))


def our_histogram(tokenizer, documents, specials="text"):
    """From the count-once path."""
    (group,) = tally([tokenizer], Corpus({"g": documents}), Unit(), specials, Workers())
    (counted,) = group.tokenizers
    assert counted.blocks.sum() == counted.counts.sum()
    return dict(zip(counted.ids.tolist(), counted.counts.tolist(), strict=True))


def textbook_encode(file, text):
    ids = []
    merges = {
        tuple(map(int, pair.strip("()").split(","))): i for pair, i in file["bpe_merges"].items()
    }
    for position, word in enumerate(text.split()):
        word = "Ġ" * (position > 0) + word
        if word in file["inverse_vocab"]:
            ids.append(file["inverse_vocab"][word])
            continue
        parts = [file["inverse_vocab"].get(char, 0) for char in word]
        while found := [
            (merges[p], i) for i in range(len(parts)) if (p := tuple(parts[i : i + 2])) in merges
        ]:
            merged, i = min(found)
            parts[i : i + 2] = [merged]
        ids += parts
    return ids


def textbook_file(first="<unk>"):
    """`bc` merges before `ab`, so left-to-right encoders disagree on `abc`."""
    tokens = [first, "Ġ", "a", "b", "c", "t", "h", "e", "bc", "ab", "Ġa", "th", "the", "cat"]
    merges = {"(2, 3)": 9, "(3, 4)": 8, "(1, 2)": 10, "(5, 6)": 11, "(11, 7)": 12}
    inverse = {token: i for i, token in enumerate(tokens)}
    return {"vocab": dict(enumerate(tokens)), "inverse_vocab": inverse, "bpe_merges": merges}
