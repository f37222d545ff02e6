"""Our reading of GGUF files, against llama.cpp itself."""

import random
from dataclasses import replace
from itertools import product
from unicodedata import normalize

import llama_cpp
import pytest
from support import content
from test_gguf import TINY, vocab_file, write

import tokwright
from tokwright.commands.audit import chat_checks
from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.base import tokenizer_of
from tokwright.tokenizer.formats import gguf_tokens
from tokwright.tokenizer.formats.gguf_splits import SPLITS_OF_BUILD
from tokwright.tokenizer.model.alphabet import ALPHABET

PARTS = [
    *"aB19 \t\n\r'./~$^`|_(é中かﾅ한ㄅก٣½🙂。…\u0301\u200d\xa0\u3000\x85\x1c",
    "Ab",
    "  ",
    "'s",
    "'LL",
]
PARTS += ["1234", "Рост", "कि", "\U00020000", "IMGIMGAZ", "<sentinel:1>"]
_draw = random.Random(0)
TEXTS = ["".join(_draw.choices(PARTS, k=40)) for _ in range(150)]
TEXTS += [" " * size + end for size in (3, 5, 9, 70, 600) for end in ("", "a")]


@pytest.fixture(scope="module")
def every_pair():
    """Any two bytes of the texts merge, so most places where a text is split show in its ids."""
    letters = [ALPHABET[byte] for byte in sorted(set("".join(TEXTS).encode()))]
    pairs = list(product(letters, repeat=2))
    random.Random(0).shuffle(pairs)
    tokens = [*ALPHABET, *map("".join, pairs), "xyz"]
    return {"model": "gpt2", "tokens": tokens, "merges": list(map(" ".join, pairs))}


@pytest.mark.parametrize("name", SPLITS_OF_BUILD)
def test_each_name_splits_and_wraps_as_in_llama_cpp(tmp_path, every_pair, name):
    path = write(tmp_path / "pairs.gguf", every_pair | {"pre": name})
    ours, theirs = tokwright.load(path), llama_cpp.encoder(path)
    first_of_its_family = next(x for x, y in SPLITS_OF_BUILD.items() if y == SPLITS_OF_BUILD[name])
    texts = [*(TEXTS if name == first_of_its_family else TEXTS[:20]), "xyz"]
    assert [row["text"] for row in tokwright.diff(ours, theirs, text=texts).differences] == []
    assert ours.wrapping == (theirs("", add_special=True), [])


@pytest.mark.parametrize("name", ["bert-bge", "phi-3", "mpt"])
def test_published_files_give_llama_cpps_ids_on_the_default_inputs(cli, tmp_path, name):
    (path := tmp_path / "vocab.gguf").write_bytes(content(vocab_file(name)))
    status, out, err = cli("diff", path, llama_cpp.program(path))
    assert status == 0, out + err
    before, after = tokwright.load(path).wrapping
    assert before + after == llama_cpp.encoder(path)("", add_special=True)


def test_bert_agrees_on_words_of_every_script_in_either_normal_form():
    ours, theirs = tokwright.load(path := vocab_file("bert-bge")), llama_cpp.encoder(path)
    lines = [
        line for file in SAMPLE.glob("parallel/*") for line in file.read_text("utf-8").split("\n")
    ]
    lines += [normalize("NFD", line) for line in lines]
    lines += TEXTS
    assert ours.encode_batch(lines) == list(map(theirs, lines))


@pytest.mark.parametrize("kind", [1, 3, 4])
@pytest.mark.parametrize(
    "names",
    [
        [name for name in gguf_tokens._ENDS.split() if name not in ("<|call|>", "<|calls|>")],
        ["<|end|>", "<|return|>", "<|call|>", "</s>", "<|start|>", "<|message|>", "<tool>"],
        ["<|fim_prefix|>", "<fim_suffix>", "<MID>", "[PAD]", "<reponame>", "<|file_sep|>"],
    ],
    ids=range(3),
)
def test_some_names_decide_a_tokens_type(tmp_path, names, kind):
    keys = {"tokens": TINY["tokens"][:258] + names, "token_type": [1] * 258 + [kind] * len(names)}
    path = write(tmp_path / "named.gguf", TINY | keys | {"fim_pre_token_id": 0})
    ours, theirs = tokwright.load(path), llama_cpp.encoder(path)
    for name, mode in product(names, ("text", "parse")):
        assert ours.encode(name, mode) == theirs(name, mode == "parse"), (name, mode)


@pytest.mark.parametrize(
    "names",
    [
        *([name] for name in gguf_tokens._ENDS.split()),
        *([name] for name in ("<|EOT|>", "<|eot|>", "<|end_of_turn|>", "<|END_OF_TURN_TOKEN|>")),
        ["<|end|>", "<|return|>", "<|call|>"],
        ["</s>", "<|tool_response>"],
    ],
    ids=lambda names: ascii(names[0]),
)
def test_a_turn_that_never_ends_is_serious_unless_llama_cpp_stops_at_it(tmp_path, names):
    keys = {
        "tokens": TINY["tokens"][:259] + names,
        "token_type": [1] * 258 + [3] * (len(names) + 1),
    }
    path = write(tmp_path / "chat.gguf", TINY | keys | {"eos_token_id": 258})
    template = "{% for m in messages %}{{ m.content }}" + names[0] + "{% endfor %}"
    loaded = tokwright.load(path)
    config = replace(loaded.config, chat_templates={"default": template})
    chat = tokenizer_of(replace(loaded.definition, config=config), "chat", loaded.origin)
    found = {x.check: x.severity for x in chat_checks.chat_template(chat)}
    stops = 259 in llama_cpp.stop_ids(path, 260)
    assert found["chat_eos"] == ("warning" if stops else "serious")
