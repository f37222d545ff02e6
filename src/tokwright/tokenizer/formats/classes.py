"""What the tokenizer classes of `transformers` mean for a folder's ids.

A tokenizer.json holds its whole pipeline. Every other file leaves part of it to the class that
the config names, so we run such a file only under a class that is listed here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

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
    "CodeLlama": TokenizerClass("llama", _LLAMA),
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
    "Bert": "bert convbert distilbert dpr electra ernie layoutlm mobilebert squeezebert",
    "Camembert": "camembert",
    "CLIP": "clip",
    "Deberta": "deberta",
    "DebertaV2": "deberta-v2",
    "Esm": "esm",
    "Gemma": "gemma gemma2 gemma3 gemma3_text",
    "GPT2": "gpt2 gpt_neo gptj opt codegen",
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
# Beside these model types `AutoTokenizer` takes the class given here, whatever the configs name,
# and that class builds its own pipeline in place of the one in tokenizer.json.
FORCED = {
    "hyperclovax_vision_v2": "GPT2",
    "qwen2": "Qwen2",
    "qwen3_5": "Qwen3_5",
    "qwen3_5_moe": "Qwen3_5",
    "qwen3_5_moe_text": "Qwen3_5",
    "qwen4_exp": "Qwen3_5",
    "siglip2": "Siglip2",
}


def class_of(side: SideFiles) -> TokenizerClass:
    """The class that the folder's configs name, or else that of their model type."""
    stated = str(side.settings.get("tokenizer_class") or side.model.get("tokenizer_class") or "")
    name = stated.removesuffix("Fast").removesuffix("Tokenizer")
    if not stated and (kind := str(side.model.get("model_type") or "")):
        stated, name = f"the model type {kind}", BY_MODEL_TYPE.get(kind, kind)
    known = TokenizerClass("generic") if name in _GENERIC else KNOWN.get(name, TokenizerClass())
    return replace(known, name=name, stated=stated)
