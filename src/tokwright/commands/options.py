"""The arguments that several commands share: their types, their help and their checks.

A command's own options are declared by its function alone, in the signature and under `Args:`.
"""

import os
from collections.abc import Callable, Iterable, Mapping

from tokwright.core.errors import TokwrightError
from tokwright.tokenizer.loading import TokenizerSpec

StrPath = str | os.PathLike[str]
Tokenizers = TokenizerSpec | Iterable[TokenizerSpec] | Mapping[str, TokenizerSpec]
"""One tokenizer, several, or `{label: tokenizer}`."""
TokenizerOrPort = TokenizerSpec | Callable[[str], Iterable[int]]
"""A tokenizer, `cmd:PROGRAM ARGS`, or a function from text to ids."""
Strings = str | Iterable[str]

_ONE_TOKENIZER = "A Hugging Face id, a tiktoken name, a file or a folder. LABEL=TOK names it."
# What an argument of this name means, unless the function's docstring says otherwise.
SHARED_HELP = {
    "tokenizer": _ONE_TOKENIZER,
    "tokenizers": _ONE_TOKENIZER,
    "pattern": "The split pattern for a file that holds none: a regex, or a name such as gpt2.",
    "specials": "Whether a special token's string is ordinary text or becomes its id.",
    "unit": "Fertility's denominator.",
    "unit_pattern": "Count the matches of this regex as the units.",
    "reference": "The group that premiums are measured against. Default: English, else the first.",
    "corpus": "A file, a folder, a glob, - or LABEL=PATH. Each file is a group.",
    "documents": "What one document is. auto: a line, a record, or a whole source file.",
    "text_field": "The text's field in a record, or a dotted path to it. Default: text, or a chat.",
    "group_field": "Make groups from this field.",
    "encoding": "The encoding of the files.",
    "parallel": "Document N means the same in every group.",
    "force": "Write into a folder that holds someone's model, and replace its tokenizer.",
    "counter": "What counts: the tokenizer's own library, or our kernels, which give the same ids. "
    "auto: the kernels, from 1 MiB of text on.",
    "jobs": "How many shards to work on at once. Default: one per core.",
}


def list_strings(what: str, given: Strings) -> list[str]:
    """One string or several, as a list. `what` is what an error calls one of them."""
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    strings = []
    for number, item in enumerate(given if several else [given], 1):
        if not isinstance(item, str):
            raise TokwrightError(f"{what} {number} is {type(item).__name__}, not str")
        strings.append(item)
    return strings
