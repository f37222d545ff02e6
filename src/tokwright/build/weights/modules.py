"""The modules that sentence-transformers puts around a model: pooling, dense layers and so on."""

import msgspec

from tokwright.build.weights.placement import unplaced
from tokwright.build.weights.source import PICKLED, SINGLE, Source, refuse_pickled
from tokwright.build.weights.tensors import read_header
from tokwright.core.errors import TokwrightError, blame

MODULES = "modules.json"
_CONFIG = "config_sentence_transformers.json"
_SETTINGS = (MODULES, _CONFIG, "sentence_*_config.json")
# The E5 models need these, but say so only in their model cards.
_USUAL_PROMPTS = ("query: ", "passage: ")
_TAKE_TOKENS = {"Transformer", "MLMTransformer", "StaticEmbedding"}
# These take vectors, and hold no token's id.
_TAKE_VECTORS = {
    *("Pooling", "Dense", "Normalize", "LayerNorm", "Dropout", "WeightedLayerPooling"),
    *("CNN", "LSTM", "SpladePooling"),
}


class _Module(msgspec.Struct):
    path: str
    type: str


class _Config(msgspec.Struct):
    prompts: dict[str, str | None] | None = None


def prompts_of(source: Source) -> list[str]:
    """What sentence-transformers may put before a text, such as `query: `."""
    prompts = source.read_json(_CONFIG, _Config).prompts if _CONFIG in source.names else None
    stated = list(filter(None, (prompts or {}).values()))
    return stated or ([*_USUAL_PROMPTS] if MODULES in source.names else [])


def module_files(source: Source, rows: int) -> list[str]:
    """The files that go with the model, if it is one of sentence-transformers."""
    if MODULES not in source.names:
        return []
    names, gives_logits = source.matching(*_SETTINGS), False
    for module in source.read_json(MODULES, list[_Module]):
        kind, folder = module.type.rpartition(".")[2], module.path.removeprefix(".").strip("/")
        with blame(f"{MODULES}: the module {module.type}"):
            if kind in _TAKE_TOKENS and folder:
                raise TokwrightError(f"it has its own tokenizer in {folder}", "name that folder")
            if kind not in _TAKE_TOKENS | _TAKE_VECTORS:
                raise TokwrightError("it is not a known one, and may depend on the tokens' ids")
            if folder:
                names += _files_in(source, folder, rows if gives_logits else None)
        gives_logits |= kind == "SpladePooling"
    return names


def _files_in(source: Source, folder: str, logits: int | None) -> list[str]:
    """`logits` is the length of the vectors that reach the module, if tokens index those."""
    if f"{folder}/{SINGLE}" not in source.names:
        refuse_pickled(source.matching(*PICKLED, inside=folder))
    else:
        for tensor in read_header(source.fetch(f"{folder}/{SINGLE}")).tensors:
            if logits in tensor.shape:
                raise unplaced(tensor, "it takes a number for each token")
    return source.matching("*.json", SINGLE, inside=folder)
