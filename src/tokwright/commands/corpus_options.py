"""The arguments of the commands that read a corpus. Their help is in `options.py`."""

from collections.abc import Iterable, Mapping
from typing import Literal, Protocol, TypedDict

from tokwright.commands.options import StrPath
from tokwright.core.errors import TokwrightError
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.readers import Reading


class Table(Protocol):
    """A pandas or polars data frame, or an Arrow table."""

    def __arrow_c_stream__(self) -> object: ...


Texts = Iterable[object] | Table
"""Strings, records or chats: a list, a Series, a table or a `datasets.Dataset`."""
CorpusSpec = StrPath | Iterable[StrPath] | Texts | Mapping[str, StrPath | Texts] | Corpus
"""A path, several, texts, `{label: path or texts}`, or a corpus that another command has opened."""
UnitName = Literal["words", "whitespace", "icu", "chars", "bytes", "documents"]


class ReadingOptions(TypedDict, total=False):
    """How a corpus's files are read. The defaults are those of `Reading`."""

    documents: Literal["auto", "line", "file"]
    text_field: str | Iterable[str]
    group_field: str | None
    encoding: str


class CorpusOptions(ReadingOptions, total=False):
    """The same, for a command that weighs the groups against one another."""

    parallel: bool


CORPUS_DEFAULTS: dict[str, object] = {**vars(Reading()), "parallel": False}


def check_corpus_options(options: ReadingOptions, *corpora: CorpusSpec | None) -> None:
    """Refuse a keyword that is no option, and a way of reading where there is nothing to read.

    Python does not check the names that `**options` collects, so each function that has it
    starts with this or with one of the two below.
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
    return corpus if isinstance(corpus, Corpus) else Corpus(corpus, **options)


def open_corpus_if_given(corpus: CorpusSpec | None, options: ReadingOptions) -> Corpus | None:
    """The user's corpus, for a command that does without one."""
    check_corpus_options(options, corpus)
    return None if corpus is None else open_corpus(corpus, options)
