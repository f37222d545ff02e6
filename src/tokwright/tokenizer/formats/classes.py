"""What the tokenizer classes of `transformers` mean for a folder's ids.

A tokenizer.json holds its whole pipeline. Every other file leaves part of it to the class that
the config names, so we run such a file only under a class that is listed here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tokwright.core.data import Json
from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.formats.side_files import SideFiles


@dataclass(frozen=True)
class TokenizerClass:
    runs: str | None = None
    """Which of our readers gives its pipeline, if it has no tokenizer.json."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The special tokens that it has unless the config says otherwise."""
    wraps: tuple[str, str] | None = None
    """The roles that it always puts before and after a text. If None, the config decides."""
    name: str = ""
    """Its name, less the ending `Tokenizer`. It is empty if no config names a class."""
    stated: str = ""
    """The words by which the config names it."""

    def refusal(self, file: str, way_out: str | None = None) -> TokwrightError:
        fault = f"its config names {self.stated}, whose rules for {file} we do not follow"
        return TokwrightError(fault, way_out)


def _roles(**tokens: str) -> dict[str, str]:
    return {f"{role}_token": token for role, token in tokens.items()}


_END = "<|endoftext|>"
_LLAMA = _roles(bos="<s>", eos="</s>", unk="<unk>")
_INFILLING = _roles(
    prefix="▁<PRE>", middle="▁<MID>", suffix="▁<SUF>", eot="▁<EOT>", fill="<FILL_ME>"
)
_GEMMA = _roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")
_T5 = _roles(eos="</s>", unk="<unk>", pad="<pad>")
_GPT2 = _roles(bos=_END, eos=_END, unk=_END)
_QWEN = _roles(eos=_END, unk=_END, pad=_END)
_ROBERTA = _LLAMA | _roles(sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_BERT = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_DEBERTA = _BERT | _roles(bos="[CLS]", eos="[SEP]")
_ESM = _roles(eos="<eos>", unk="<unk>", pad="<pad>", cls="<cls>", mask="<mask>")
_CLS_SEP, _BOS_EOS = ("cls_token", "sep_token"), ("bos_token", "eos_token")
_EOS, _NOTHING = ("", "eos_token"), ("", "")

_BERTS = "Bert DistilBert Electra ConvBert MobileBert SqueezeBert LayoutLM Lxmert"
_BERTS += " DPRContextEncoder DPRQuestionEncoder"
# The names here lack the ending `Tokenizer` or `TokenizerFast`.
_KNOWN = {
    "Llama": TokenizerClass("llama", _LLAMA),
    "CodeLlama": TokenizerClass("llama", _LLAMA | _INFILLING),
    "Gemma": TokenizerClass("sentencepiece", _GEMMA),
    "InternLM2 InternLM3": TokenizerClass("sentencepiece", _LLAMA),
    "T5 MT5": TokenizerClass("t5", _T5, _EOS),
    "XLMRoberta": TokenizerClass("fairseq", _ROBERTA, _BOS_EOS),
    "DebertaV2": TokenizerClass("sentencepiece", _DEBERTA, _CLS_SEP),
    "Marian": TokenizerClass("marian", _T5, _EOS),
    "GPT2 CodeGen": TokenizerClass("gpt2", _GPT2),
    "Roberta Bart Longformer LED Mvp": TokenizerClass("gpt2", _ROBERTA, _CLS_SEP),
    "Deberta": TokenizerClass("gpt2", _DEBERTA, _CLS_SEP),
    "Qwen2": TokenizerClass("qwen2", _QWEN),
    "CLIP": TokenizerClass("clip", _QWEN | _roles(bos="<|startoftext|>"), _BOS_EOS),
    _BERTS: TokenizerClass("bert", _BERT, _CLS_SEP),
    "MPNet": TokenizerClass("bert", _ROBERTA | _roles(unk="[UNK]"), _CLS_SEP),
    "Wav2Vec2CTC": TokenizerClass("ctc", _LLAMA | _roles(pad="<pad>"), _NOTHING),
    "Esm": TokenizerClass("protein", _ESM, ("cls_token", "eos_token")),
    # These need their tokenizer.json.
    "Whisper": TokenizerClass(None, _GPT2),
    "Qwen3_5": TokenizerClass(None, _QWEN),
    "Siglip2": TokenizerClass(None, _GEMMA),
    "GPTNeoX": TokenizerClass(None, _GPT2 | _roles(pad="<|padding|>")),
    "Barthez Camembert MBart Nllb": TokenizerClass(None, _ROBERTA),
    "Albert RemBert": TokenizerClass(None, _DEBERTA | _roles(unk="<unk>", pad="<pad>")),
}
KNOWN = {name: known for names, known in _KNOWN.items() for name in names.split()}
# These classes add no rules of their own.
_GENERIC = ("", "PreTrained", "TokenizersBackend", "PythonBackend", "MistralCommonBackend")
# These do their work in Python, so a tokenizer.json beside them is at best an imitation.
_IN_PYTHON = """
    Bartpho BertJapanese Bertweet BioGpt BlenderbotSmall ByT5 Canine Clvp Cpm CpmAnt CTRL Dia
    FastSpeech2Conformer Flaubert FSMT GPTNeoXJapanese M2M100 Mgpstr MyT5 Perceiver Phobert
    Pop2Piano ProphetNet RoCBert RoFormer Speech2Text Tapas Vits Wav2Vec2PhonemeCTC XLM
"""
IN_PYTHON = frozenset(_IN_PYTHON.split())
# The class of a model type, for the older folders that name only that.
_OF_MODEL_TYPE = {
    "Albert": "albert",
    "DistilBert": "distilbert",
    "Bert": "bert convbert dpr electra ernie layoutlm mobilebert squeezebert",
    "Camembert": "camembert",
    "CLIP": "clip",
    "Deberta": "deberta",
    "DebertaV2": "deberta-v2",
    "Esm": "esm",
    "Gemma": "gemma gemma2 gemma3 gemma3_text",
    "GPT2": "gpt2 gpt_neo gptj opt codegen phi starcoder2",
    "GPTNeoX": "gpt_neox",
    "Llama": "llama",
    "Marian": "marian",
    "MBart": "mbart",
    "MPNet": "mpnet",
    "Qwen2": "qwen2 qwen2_moe qwen3 qwen3_moe",
    "Roberta": "roberta bart longformer led",
    "T5": "t5 mt5",
    "TokenizersBackend": "mistral mixtral",
    "Wav2Vec2CTC": "wav2vec2 hubert",
    "Whisper": "whisper",
    "XLMRoberta": "xlm-roberta",
}
BY_MODEL_TYPE = {kind: name for name, kinds in _OF_MODEL_TYPE.items() for kind in kinds.split()}
# `transformers` distrusts the class that the configs of these models name. If it has a class of
# its own for the model type, that builds a pipeline in place of the one in tokenizer.json.
_DISTRUSTED = """
    arctic chatlm cohere_asr ernie4_5 ernie4_5_moe fuyu h2ovl_chat hyperclovax hyperclovax_vlm
    internlm2 internlm3 iquestcoder jamba llava llava_next minicpm3 minicpmv minimax_m2 modernbert
    modernbert-decoder molmo molmo2 nemotron nvfp4 opencua openvla paddleocr_vl phi3 phi3_v phimoe
    smolvlm step3_vl vipllava
"""
_FORCING = "hyperclovax_vision_v2 qwen2 qwen3_5 qwen3_5_moe qwen3_5_moe_text qwen4_exp siglip2"
FORCING = frozenset(_FORCING.split())
DISTRUSTED = FORCING.union(_DISTRUSTED.split())
# These classes choose a language or take a page's layout, which the generic class cannot do.
_MORE = "Whisper Nllb MBart MBart50 SeamlessM4T LayoutLMv2 LayoutLMv3 LayoutXLM Luke MarkupLM Udop"
MORE_THAN_A_PIPELINE = frozenset(_MORE.split())
_PADS_LEFT = ("Llama", "CodeLlama", "Gemma", "Cohere", "Siglip2", "XLNet")
_GIVES_TYPE_IDS = {*_BERTS.split(), "Deberta", "DebertaV2", "FNet"} - {"DistilBert"}


def class_of(side: SideFiles) -> TokenizerClass:
    """The class that the folder's configs name, or else that of their model type."""
    stated = str(side.settings.get("tokenizer_class") or side.model.get("tokenizer_class") or "")
    name = stated.removesuffix("Fast").removesuffix("Tokenizer")
    if not stated and (kind := str(side.model.get("model_type") or "")):
        stated, name = f"the model type {kind}", BY_MODEL_TYPE.get(kind, kind)
    known = TokenizerClass("generic") if name in _GENERIC else KNOWN.get(name, TokenizerClass())
    return replace(known, name=name, stated=stated)


def forcing_type(model: Json) -> str | None:
    """The name in a config.json for which `AutoTokenizer` may take a class of its own choice."""
    if str(model.get("model_type")) in FORCING:
        return model["model_type"]
    return model["model_name"] if str(model.get("model_name")) in DISTRUSTED else None


def implied_settings(named: TokenizerClass) -> Json:
    """What a class does by default that the generic class must be told."""
    settings: Json = {"padding_side": "left"} if named.name in _PADS_LEFT else {}
    if named.name in _GIVES_TYPE_IDS:
        settings["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    return settings
