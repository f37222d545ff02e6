"""The arguments that several commands share: their types, their help and their checks.

A command's own options are declared by its function alone, in the signature and under `Args:`.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, Protocol, TypedDict

from tokwright.core.errors import TokwrightError
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.readers import Reading
from tokwright.tokenizer.base import Tokenizer


class Encodes(Protocol):
    """A live tokenizer of `transformers`, `tokenizers`, `tiktoken` or `sentencepiece`."""

    @property
    def encode(self) -> object: ...


class Serializes(Protocol):
    """A `tokenizers.Tokenizer`, which in 1.x cannot encode until it is compiled."""

    def to_str(self) -> str: ...


StrPath = str | os.PathLike[str]
TokenizerSpec = StrPath | Tokenizer | Encodes | Serializes
"""A Hugging Face id, a tiktoken name, a file, a folder or a live tokenizer."""
Tokenizers = TokenizerSpec | Iterable[TokenizerSpec] | Mapping[str, TokenizerSpec]
"""One tokenizer, several, or `{label: tokenizer}`."""
CorpusSpec = StrPath | Iterable[StrPath] | Mapping[str, StrPath | Iterable[str]]
"""A path, several, or `{label: path or texts}`."""
Strings = str | Iterable[str]
UnitName = Literal["words", "whitespace", "icu", "chars", "bytes", "documents"]


class ReadingOptions(TypedDict, total=False):
    """How a corpus's files are read. The defaults are those of `Reading`."""

    documents: Literal["auto", "line", "file"]
    text_field: str
    group_field: str | None
    encoding: str


class CorpusOptions(ReadingOptions, total=False):
    """The same, for a command that weighs the groups against one another."""

    parallel: bool


CORPUS_DEFAULTS: dict[str, object] = {**vars(Reading()), "parallel": False}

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
    "text_field": "The text's field in JSONL, CSV and Parquet.",
    "group_field": "Make groups from this field.",
    "encoding": "The encoding of the files.",
    "parallel": "Document N means the same in every group.",
    "jobs": "How many shards to work on at once. Default: one per core.",
}


def check_corpus_options(options: ReadingOptions, *corpora: CorpusSpec | None) -> None:
    """Refuse a keyword that is no option, and a way of reading where there is nothing to read.

    Python does not check the names that `**options` collects, so each function that has it
    starts with this or with `open_corpus`.
    """
    for name in options:
        if name not in CORPUS_DEFAULTS:
            raise TypeError(f"unexpected keyword argument {name!r}")
    if any(corpus is not None for corpus in corpora):
        return
    for name, value in options.items():
        if name in ReadingOptions.__annotations__ and value != CORPUS_DEFAULTS[name]:
            raise TokwrightError(f"--{name.replace('_', '-')} needs --corpus")


def open_corpus(corpus: CorpusSpec | None, options: ReadingOptions) -> Corpus:
    """The user's corpus, or the built-in sample if there is none."""
    check_corpus_options(options, corpus)
    return Corpus(corpus, **options)


def list_strings(what: str, given: Strings) -> list[str]:
    """One string or several, as a list. `what` is what an error calls one of them."""
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    strings = []
    for number, item in enumerate(given if several else [given], 1):
        if not isinstance(item, str):
            raise TokwrightError(f"{what} {number} is {type(item).__name__}, not str")
        strings.append(item)
    return strings
