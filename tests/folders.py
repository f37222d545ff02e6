"""Small model folders, and `transformers` as the judge of what they mean."""

import io
import json
import shutil
from pathlib import Path

import pytest
import sentencepiece
from documents import document_with

from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL

CASES = Path(__file__).parent / "cases"
CHAT = [{"role": "user", "content": "the cat"}, {"role": "assistant", "content": "sat on a mat"}]
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}{{ eos_token }}\n{% endfor %}"
)
TWO_GROUPS = {"en": ["the cat sat on the mat"] * 3, "pl": ["żółw i żółty żuk"] * 3}
_SENTENCES = ["the cat sat on a mat", "a user and an assistant", "the river by the old road"]


def auto_tokenizer(folder):
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(folder)


def write(folder, files):
    """Write bytes, text or JSON by name, and give the folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def read(folder, name):
    return json.loads((folder / name).read_bytes())


def case(name, folder, **settings):
    """A copy of a case's folder, with more settings in its config."""
    shutil.copytree(CASES / name, folder)
    config = read(folder, "tokenizer_config.json") | settings
    return write(folder, {"tokenizer_config.json": config})


def listed(first_id, *contents, special=True, **flags):
    """Tokens as `added_tokens_decoder` holds them."""
    return {
        str(token_id): {"content": text, "special": special, "normalized": False} | flags
        for token_id, text in enumerate(contents, first_id)
    }


def sentencepiece_file(**options):
    """A BPE of 300 pieces with Llama's settings, unless `options` say otherwise."""
    settings = {"model_type": "bpe", "vocab_size": 300, "byte_fallback": True, "minloglevel": 2}
    settings |= {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_SENTENCES * 5), model_writer=file, **settings | options
    )
    return file.getvalue()


MERGES = [["t", "h"], ["th", "e"], ["a", "t"], ["Ġ", "c"], ["Ġc", "at"], ["q", "q"], ["z", "z"]]
VOCAB = {token: i for i, token in enumerate([*ALPHABET, *map("".join, MERGES)])}


def byte_level_document(*specials):
    """GPT-2's pipeline with 263 tokens, and then the special ones."""
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [
        {"id": i, "content": text, "special": True} | flags
        for i, text in enumerate(specials, len(VOCAB))
    ]
    model = {"type": "BPE", "vocab": VOCAB, "merges": MERGES}
    document = document_with([], [BYTE_LEVEL | {"use_regex": True}], added, model)
    return document | {"decoder": BYTE_LEVEL}


def assert_as_transformers(ours, theirs, texts):
    """The same ids with and without BOS and EOS, and the same special tokens and templates."""
    before, after = ours.wrapping
    for text in texts:
        ids = ours.encode(text, "parse")
        assert ids == theirs.encode(text, add_special_tokens=False), text
        assert before + ids + after == theirs.encode(text), text
    roles = dict(theirs.special_tokens_map)
    roles.pop("word_delimiter_token", None)
    assert ours.config.special_tokens == roles
    templates = theirs.chat_template or {}
    templates = {"default": templates} if isinstance(templates, str) else templates
    assert ours.config.chat_templates == templates
