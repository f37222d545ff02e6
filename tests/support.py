"""Where the tests find reference data and real tokenizers, and the engines that judge us."""

import functools
import importlib.metadata
import json
import lzma
import os
from pathlib import Path
from types import FunctionType

import pytest
import tokenizers
from huggingface_hub import hf_hub_download

import tokwright

SHARED = Path(os.environ.get("TOKWRIGHT_SHARED", Path(__file__).parents[2] / "shared"))
LINE_1 = hasattr(tokenizers, "CompiledTokenizer")

HUB = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "roberta": "FacebookAI/roberta-base",
    "xlmr": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
    "mbert": "google-bert/bert-base-multilingual-cased",
    "bert": "google-bert/bert-base-uncased",
    "whisper": "openai/whisper-tiny",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "paraphrase": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
HUB_MODELS = {"t5.model": ("t5", "spiece.model"), "xlmr.model": ("xlmr", "sentencepiece.bpe.model")}
IN_SHARED = {
    "qwen3": "data/tokenizers/qwen3/tokenizer.json.xz",
    "gemma3": "data/tokenizers/gemma3/tokenizer.json.xz",
    "deepseek": "data/tokenizers/deepseek-v4/tokenizer.json.xz",
    "cl100k": "data/tokenizers/tiktoken/cl100k_base.tiktoken",
    "p50k": "data/tokenizers/tiktoken/p50k_base.tiktoken",
    "o200k": "data/tokenizers/tiktoken/o200k_base.tiktoken.xz",
    "base": "data/equalize/base.json",
    "nanochat": "traps/nanochat/tokenizer.pkl",
    "nanochat-hf": "traps/nanochat-hf/tokenizer.json",
}
IN_PACKAGES = {
    "llama3": ("llama-models", "llama_models/llama3/tokenizer.model"),
    "llama4": ("llama-models", "llama_models/llama4/tokenizer.model"),
    "qwen": ("qwen-agent", "qwen_agent/utils/qwen.tiktoken"),
    "tekken": ("mistral-common", "mistral_common/data/tekken_240718.json"),
    "mistral.model": ("mistral-common", "mistral_common/data/tokenizer.model.v1"),
    "mistral7.model": (
        "mistral-common",
        "mistral_common/data/mistral_instruct_tokenizer_241114.model.v7",
    ),
}


def unavailable(reason):
    """Skip, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(relative):
    if not (SHARED / relative).exists():
        unavailable(f"the reference data is not at {SHARED}; set TOKWRIGHT_SHARED")
    return SHARED / relative


@functools.cache
def hub_file(name, file="tokenizer.json"):
    try:
        return Path(hf_hub_download(HUB[name], file))
    except OSError as error:
        unavailable(f"could not download {file} of {HUB[name]}: {type(error).__name__}")


def path_of(name):
    """The file of a real tokenizer, by one of the short names above."""
    if name in IN_PACKAGES:
        package, file = IN_PACKAGES[name]
        return Path(importlib.metadata.distribution(package).locate_file(file))
    return shared(IN_SHARED[name]) if name in IN_SHARED else hub_file(*HUB_MODELS.get(name, [name]))


@functools.cache
def real(name):
    return tokwright.load(path_of(name), name=name)


def content(path):
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def flores(code, split="devtest"):
    return shared(f"data/flores/{split}/{code}.txt").read_bytes().decode().split("\n")[:-1]


def hf_encoder(document, specials="text"):
    """`text -> ids` straight from `tokenizers`, for a tokenizer.json as a path or a dict."""
    text = json.dumps(document) if isinstance(document, dict) else content(document).decode()
    engine = tokenizers.Tokenizer.from_str(text)
    options = {"add_special_tokens": False}
    if LINE_1:
        engine = engine.compile()
        options.update(padding=None, truncation=None, encode_special_tokens=specials == "text")
    else:
        engine.no_padding()
        engine.no_truncation()
        engine.encode_special_tokens = specials == "text"
    return lambda text: engine.encode(text, **options).ids


def public_members(properties=False):
    """Every name in `tokwright.__all__`, and the public methods of its classes."""
    members = {name: getattr(tokwright, name) for name in tokwright.__all__}
    classes = [member for member in members.values() if isinstance(member, type)]
    ours = [base for cls in classes for base in cls.__mro__ if "tokwright" in base.__module__]
    for owner in ours:
        for name, member in vars(owner).items():
            function = getattr(member, "__func__", member)
            if properties and isinstance(member, property | functools.cached_property):
                function = member.fget if isinstance(member, property) else member.func
            if not name.startswith("_") and isinstance(function, FunctionType):
                members[f"{owner.__name__}.{name}"] = function
    return members
