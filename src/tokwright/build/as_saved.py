"""Making `AutoTokenizer` follow tokenizer.json beside a model type that it would overrule.

For a type such as qwen2 it takes a class of its own, which rebuilds the old split, whatever class
the config names. It does not if the config has an `auto_map`. Then it takes the class that is
named or, under `trust_remote_code=True`, the one that the map points to, so that must exist.
"""

from tokwright.build.carried import Carried
from tokwright.core.data import Json
from tokwright.tokenizer.model.definition import Definition

_MODULE = "tokenization_as_saved"
_CODE = b'''\
"""This is only imported under trust_remote_code=True. It loads tokenizer.json as it is."""

from transformers import PreTrainedTokenizerFast


class AsSavedTokenizer(PreTrainedTokenizerFast):
    pass
'''
_AUTO_MAP = {"AutoTokenizer": [None, f"{_MODULE}.AsSavedTokenizer"]}
SETTINGS: Json = {"auto_map": _AUTO_MAP}
FILES = {f"{_MODULE}.py": _CODE}
NOTE = (
    "So that AutoTokenizer keeps the new split, tokenizer_config.json has an auto_map to "
    f"{_MODULE}.py. Keep both with the model. Loading needs no trust_remote_code."
)


def is_needed(definition: Definition, carried: Carried) -> bool:
    """Whether the split is not the class's own: it changes now, or did in an earlier run."""
    if _MODULE in str(carried.side.settings.get("auto_map")):
        return True
    return bool(carried.forced_class) and not carried.splits_as(definition)
