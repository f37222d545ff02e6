"""What llama.cpp does for each `tokenizer.ggml.pre`. A GGUF file holds only that name."""

from tokwright.tokenizer.model.patterns import PATTERNS

_GPT2, _LLAMA3, _QWEN = PATTERNS["gpt2"], PATTERNS["llama3"], PATTERNS["qwen"]
_DIGIT, _DIGITS, _THREE_DIGITS = r"\p{N}", r"\p{N}+", "[0-9][0-9][0-9]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"

# In these two, llama.cpp tells upper from lower case only in ASCII. The makers' patterns, and so
# their tokenizer.json files, do so in every script.
_GPT4O = (
    PATTERNS["o200k"]
    .replace(_UPPER, r"(?:[^\P{L}a-z]|\p{M})")
    .replace(_LOWER, r"(?:[^\P{L}A-Z]|\p{M})")
)
_TEKKEN = _GPT4O.replace(_CONTRACTION + "?", "").replace("{1,3}", "")

_QWEN35 = _QWEN.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
_BLOOM = " ?[^(\\s|.,!?\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c)]+"
# DeepSeek's range starts at U+0800. In llama.cpp no range matches a space outside ASCII.
_DEEPSEEK_CJK = (
    "[\u0800-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff"
    "\u3001-\u9fa5\uac00-\ud7ff]+"
)
# The cased letters of an older Unicode version, so no property matches exactly these.
_DEEPSEEK_CASED = (
    "A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    "\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    "\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd"
    "\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d"
    "\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4"
    "\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec"
    "\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    "\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    "\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    "\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    "\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)
_DEEPSEEK_LLM = (
    r"[\r\n]",
    rf"\s?[{_DEEPSEEK_CASED}]+",
    "\\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+",
    r"\s+$",
    _DEEPSEEK_CJK,
    _DIGITS,
)
_DEEPSEEK_V3 = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
)

# Each pattern cuts the pieces that the one before it left.
_FAMILIES = {
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 mellum": (_GPT2,),
    "modern-bert roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": (
        _GPT2,
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": (_DIGIT, _GPT2),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2": (_LLAMA3,),
    "dbrx smaug-bpe chatglm-bpe glm4 glm5": (_LLAMA3,),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan solar-open megrez kormo grok-2": (_QWEN,),
    "bailingmoe bailingmoe2 llada-moe f2llmv2 domyn-edge": (_QWEN,),
    "qwen35": (_QWEN35,),
    "seed-coder": (_QWEN.replace(r"\p{N}]+[\r\n]*", r"\p{N}]+"),),
    "gpt-4o llama4 minimax-m2 kanana2 talkie": (_GPT4O,),
    "minicpm5": (r"\p{N}{1,3}", _LLAMA3.replace("{1,3}", "+")),
    "tekken pixtral": (_TEKKEN,),
    "deepseek-llm": _DEEPSEEK_LLM,
    "deepseek-coder": (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_CJK, _DIGIT),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": _DEEPSEEK_V3,
    "falcon": (r"[\p{P}$+<=>^~|`]+", _GPT2, _THREE_DIGITS),
    "default": (r"[\p{P}$+<=>^~|]+", _GPT2, _DIGITS, _THREE_DIGITS),
    "bloom poro-chat gpt3-finnish": (_BLOOM,),
    "viking": (_BLOOM, _DIGIT),
}
SPLITS = {name: patterns for names, patterns in _FAMILIES.items() for name in names.split()}

# These start a text with BOS, unless the file says otherwise.
ADD_BOS = {"llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "midm-2.0", "lfm2"}
ADD_BOS |= {"jina-v5-nano", "tekken", "pixtral"}
# These look a whole pre-token up before they merge.
IGNORE_MERGES = ADD_BOS | {"glm4", "glm5", "minicpm5"}
# These merge characters, with ▁ for a space, and fall back on bytes.
MARKED = {"gemma4", "granite-embed-multi-311m", "sarvam-moe"}
