"""`convert` and the GGUF reader, beside transformers' converter and the `gguf` library."""

import lzma
import sys

from harness import SHARED, TOKWRIGHT, WORK, large_corpus, python_with, race, tokenizer

OUT = WORK / "convert"
CL100K = SHARED / "data/tokenizers/tiktoken/cl100k_base.tiktoken"
# It writes without checking, and its default pattern is Llama 3's.
TRANSFORMERS = """
import sys
from transformers.convert_slow_tokenizer import TikTokenConverter
TikTokenConverter(sys.argv[1], extra_special_tokens=[]).converted().save(sys.argv[2])
"""
EXPORT = """
import sys, msgspec, tokwright
from tokwright.tokenizer.formats import portable, tokenizer_json
definition = portable.portable(tokwright.load(sys.argv[1]).definition)
open(sys.argv[2], "wb").write(tokenizer_json.write(definition))
"""
LOAD = "import sys, tokwright; tokwright.load(sys.argv[1]).encode('Hello')"
LIBRARY = (
    "import sys, gguf; gguf.GGUFReader(sys.argv[1]).fields['tokenizer.ggml.tokens'].contents()"
)


def convert(source, to, *more):
    return [*TOKWRIGHT, "convert", source, "--to", to, "-o", OUT / to, *more]


def main():
    OUT.mkdir(parents=True, exist_ok=True)
    peer = python_with("transformers", "tiktoken")
    race(
        "cl100k to tokenizer.json",
        {
            "tokwright convert": convert(CL100K, "hf"),
            "tokwright, without the check": [sys.executable, "-c", EXPORT, CL100K, OUT / "a"],
            "transformers, no check": [peer, "-c", TRANSFORMERS, CL100K, OUT / "b"],
        },
    )
    race(
        "Other conversions, each verified",
        {
            "Qwen3 to ranks": convert(tokenizer("qwen3"), "tiktoken"),
            "SmolLM2 to GGUF": convert(tokenizer("smollm2"), "gguf"),
            "Gemma 3 to tokenizer.json": convert(tokenizer("gemma3"), "hf"),
            "Gemma 3, on the large corpus too": convert(
                tokenizer("gemma3"), "hf", "--corpus", large_corpus()
            ),
        },
    )
    packed = SHARED / "data/tokenizers/gguf/ggml-vocab-llama-bpe.gguf.xz"
    model = OUT / "llama3.gguf"
    with model.open("wb") as file:
        file.write(lzma.decompress(packed.read_bytes()))
        file.truncate(8 << 30)  # a hole stands in for the weights
    race(
        "Llama 3's vocabulary from an 8 GiB GGUF file",
        {
            "tokwright.load, ready to encode": [sys.executable, "-c", LOAD, model],
            "gguf library, tokens only": [sys.executable, "-c", LIBRARY, model],
        },
    )
    model.unlink()


if __name__ == "__main__":
    main()
