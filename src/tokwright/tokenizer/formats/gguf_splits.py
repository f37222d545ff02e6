"""What llama.cpp does for each `tokenizer.ggml.pre`. A GGUF file holds only that name.

These are the splits that llama.cpp makes, which are not always those of the model's maker.
"""

from tokwright.core.data import Json
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import replace_step

# The build that we follow. A name that it does not know is read as the later build that added it.
BUILD = 9222

_GPT2, _LLAMA3, _QWEN = PATTERNS["gpt2"], PATTERNS["llama3"], PATTERNS["qwen"]
_DIGIT, _DIGITS, _THREE_DIGITS = r"\p{N}", r"\p{N}+", "[0-9][0-9][0-9]"
_UP_TO_THREE = r"\p{N}{1,3}"
_THOUSANDS = _UP_TO_THREE + r"(?=(?:\p{N}{3})*(?!\p{N}))"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD, _SYMBOLS = r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_HAN_AND_KANA = "\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff"

# llama.cpp tells upper from lower case only in ASCII, where the makers' patterns do so in every
# script. This build also ends a word at a combining mark, which later ones do not.
_NOT_LOWER, _NOT_UPPER = r"[^\P{L}a-z]", r"[^\P{L}A-Z]"
_GPT4O = PATTERNS["o200k"].replace(_UPPER, _NOT_LOWER).replace(_LOWER, _NOT_UPPER)
_LATER_GPT4O = (
    PATTERNS["o200k"]
    .replace(_UPPER, rf"(?:{_NOT_LOWER}|\p{{M}})")
    .replace(_LOWER, rf"(?:{_NOT_UPPER}|\p{{M}})")
)
_TEKKEN, _LATER_TEKKEN = (
    pattern.replace(_CONTRACTION + "?", "").replace(_UP_TO_THREE, _DIGIT)
    for pattern in (_GPT4O, _LATER_GPT4O)
)
# Where a pattern names Lu or Ll, llama.cpp takes any letter, so case never splits a word.
_ANY_CASE = _LEAD + r"[\p{L}\p{M}]+" + _CONTRACTION + "?"
_ANY_CASE_O200K = rf"{_ANY_CASE}|{_UP_TO_THREE}|{_SYMBOLS}[\r\n/]*|{_SPACES}"
# llama.cpp leaves the text before a number joined to the number's first group.
_BEFORE_THOUSANDS = rf"\P{{N}}*{_THOUSANDS}|\P{{N}}+"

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
_DEEPSEEK_WORDS = (
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# To this build `~` is no symbol.
_WORDS_WITHOUT_TILDE = _DEEPSEEK_WORDS.replace(
    r"[^\r\n\p{L}\p{P}\p{S}]", r"(?:~|[^\r\n\p{L}\p{P}\p{S}])"
).replace(r"[\p{P}\p{S}]+", r"(?:\p{P}|[^\P{S}~])+")
_BEFORE_DEEPSEEK_WORDS = (_UP_TO_THREE, f"[{_HAN_AND_KANA}]+")

_KIMI_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef"
    "\U0002f800-\U0002fa1f"
)
_KIMI = (
    rf"[{_KIMI_HAN}]+|{_LEAD}[^\P{{L}}{_KIMI_HAN}]+{_CONTRACTION}?"
    rf"|{_UP_TO_THREE}|{_SYMBOLS}[\r\n]*|{_SPACES}"
)
_JAIS_SPACES = "".join(rf"\s{{{run}}}(?!\S)|" for run in (512, 256, 128, 64, 32, 16, 8, 4, "1,2"))
_JAIS2 = _LLAMA3.removesuffix(r"\s+(?!\S)|\s+") + _JAIS_SPACES + r"\s"
_EXAONE_MOE = (
    rf"{_CONTRACTION}|{_LEAD}\p{{L}}\p{{M}}*(?: ?\p{{L}}\p{{M}}*)*"
    rf"|{_DIGIT}|{_SYMBOLS}[\r\n/]?|{_SPACES}"
)
_YOUTU_CJK = (
    "[\uac00-\ud7a3\u3131-\u318e]+"
    "|[\uff01\u2026\u201c\u201d\u2018\u2019\u2014\uff1a\uff1b\uff0c\u3001-\u303f\ufe30-\ufe4f]+"
    f"|[\u3105-\u312f]+|[{_HAN_AND_KANA}]+"
)
_AFMOE_ASIAN = (
    "[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf"
    "\u4e00-\u9fff\ua9e0-\ua9ff\uaa60-\uaa7f\uac00-\ud7af\uf900-\ufaff\uff65-\uff9f]+"
)
_CHAMELEON = (
    "<sentinel:[0-9]+>",
    "IMGIMG[A-I]{1,4}Z",
    r"[\t\n]|    |  ",
    _DIGIT,
    r"[\p{P}!-/:-@\[-`{-~]",
    _GPT2,
)
_RAON_LETTER = rf"[^\P{{L}}{_HAN_AND_KANA}]\p{{M}}*"
_RAON = rf" ?[{_HAN_AND_KANA}]+|(?: ?{_RAON_LETTER})+|{_THOUSANDS}|{_SYMBOLS}[\r\n/]*|{_SPACES}"

# Each pattern cuts the pieces that the one before it left. Of names that behave alike, the first
# is the one that we write.
_FAMILIES = {
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 mellum": (_GPT2,),
    "modern-bert roberta-bpe jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": (
        _GPT2,
    ),
    "smollm starcoder refact command-r codeshell exaone minerva-7b": (_DIGIT, _GPT2),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2 pixtral": (_LLAMA3,),
    "dbrx smaug-bpe chatglm-bpe glm4": (_LLAMA3,),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan solar-open megrez kormo grok-2": (_QWEN,),
    "bailingmoe bailingmoe2 llada-moe f2llmv2": (_QWEN,),
    "qwen35": (PATTERNS["qwen35"],),
    "seed-coder": (_QWEN.replace(r"\p{N}]+[\r\n]*", r"\p{N}]+"),),
    "gpt-4o llama4 minimax-m2 kanana2": (_GPT4O,),
    "tekken": (_TEKKEN,),
    "deepseek-llm": _DEEPSEEK_LLM,
    "deepseek-coder": (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_CJK, _DIGIT),
    "deepseek-v3 hunyuan-dense joyai-llm": (*_BEFORE_DEEPSEEK_WORDS, _WORDS_WITHOUT_TILDE),
    "falcon": (r"[\p{P}$+<=>^~|`]+", _GPT2, _THREE_DIGITS),
    "default": (r"[\p{P}$+<=>^~|]+", _GPT2, _DIGITS, _THREE_DIGITS),
    "bloom poro-chat gpt3-finnish": (_BLOOM,),
    "viking": (_BLOOM, _DIGIT),
    "kimi-k2": (_KIMI,),
    "jais-2": (_JAIS2,),
    "exaone-moe": (_EXAONE_MOE,),
    "youtu": (_YOUTU_CJK, _ANY_CASE_O200K.replace(_UP_TO_THREE, _DIGIT)),
    "tiny_aya": (_BEFORE_THOUSANDS, _ANY_CASE_O200K),
    "afmoe": (_BEFORE_THOUSANDS, _AFMOE_ASIAN, _WORDS_WITHOUT_TILDE),
    "superbpe": (_DIGITS, r"\p{N}+?(?=(?:[0-9]{3})+(?![0-9]))"),
    "chameleon": _CHAMELEON,
}
_LATER_FAMILIES = {
    "mellum2": (_DIGIT, _GPT2),
    "glm5": (_LLAMA3,),
    "domyn-edge": (_QWEN,),
    "ufakzeka": (_QWEN.removeprefix(_CONTRACTION + "|"),),
    "laguna": (r"\n+", _QWEN),
    "minicpm5": (_UP_TO_THREE, _LLAMA3.replace("{1,3}", "+")),
    "k2-horizon": (_LLAMA3.replace(r"?\p{L}+", "?[\\p{L}\\p{M}\u200c\u200d]+"),),
    "talkie inkling2 granite-embed-multi-97m": (_LATER_GPT4O,),
    "nemotron-3.5-embed": (_LATER_TEKKEN,),
    "tekken-num3": (_LATER_TEKKEN.replace(rf"|{_DIGIT}|", f"|{_THOUSANDS}|"),),
    "cohere2moe": (_BEFORE_THOUSANDS, _ANY_CASE_O200K),
    "hy_v4": (*_BEFORE_DEEPSEEK_WORDS, _DEEPSEEK_WORDS),
    "flint": (*_BEFORE_DEEPSEEK_WORDS, rf"{_ANY_CASE}| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}"),
    "spark2_5": (
        *_BEFORE_DEEPSEEK_WORDS,
        _DEEPSEEK_WORDS.replace(r"[\r\n]*|\s*[\r\n]+", r"|[\r\n]"),
        _DIGIT,
    ),
    "raon": (_RAON,),
    "zonos3": (_UP_TO_THREE + r"| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)",),
}


def _by_name(families: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    return {name: patterns for names, patterns in families.items() for name in names.split()}


SPLITS_OF_BUILD = _by_name(_FAMILIES)
SPLITS = SPLITS_OF_BUILD | _by_name(_LATER_FAMILIES)
# How later builds split for some of this build's names.
LATER_SPLITS: dict[str, tuple[str, ...]] = {
    "gpt-4o": (_LATER_GPT4O,),
    "tekken": (_LATER_TEKKEN,),
    "deepseek-v3": (*_BEFORE_DEEPSEEK_WORDS, _DEEPSEEK_WORDS),
    "afmoe": (_BEFORE_THOUSANDS, _AFMOE_ASIAN, _DEEPSEEK_WORDS),
}
NORMALIZERS: dict[str, tuple[Json, ...]] = {
    "raon": ({"type": "NFC"},),
    "nemotron-3.5-embed": (replace_step("[\u200c", "["), replace_step("<\u200c", "<")),
}

_LIKE_LLAMA3 = {"llama3", "llama-v3", "llama-bpe", "falcon3", "falcon-h1", "midm-2.0", "lfm2"}
_LIKE_LLAMA3 |= {"jina-v5-nano", "tekken", "pixtral", "tekken-num3", "nemotron-3.5-embed"}
# These start a text with BOS, unless the file says otherwise.
ADD_BOS = _LIKE_LLAMA3 | {"chameleon"}
# These look a whole pre-token up before they merge.
IGNORE_MERGES = _LIKE_LLAMA3 | {"youtu", "glm5", "minicpm5", "inkling2", "granite-embed-multi-97m"}
# Under these, `<mask>` takes the spaces before it.
STRIP_MASK = ("jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert")
# These merge characters, with ▁ for a space, and fall back on bytes.
MARKED = {"gemma4", "sarvam-moe", "granite-embed-multi-311m", "domyn-small", "mmbert"}
# These are not byte-level, so no pattern of the user's could stand in for them.
NOT_READ = {"soprano", "whitespace"}
