"""The options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

Tokenizers = Annotated[
    str,
    Parameter(
        name="TOK",
        help="A Hugging Face id, a tiktoken name, a file or a folder. LABEL=TOK names it.",
    ),
]
Format = Annotated[
    Literal["table", "json", "csv", "md", "latex"], Parameter(help="How to print the result.")
]
Specials = Annotated[
    Literal["text", "parse"],
    Parameter(help="Whether a special token's string is ordinary text or becomes its id."),
]
Pattern = Annotated[
    str | None,
    Parameter(
        help="The split pattern for a file that holds none: a regex, or a name such as gpt2."
    ),
]
UnitName = Annotated[
    Literal["words", "whitespace", "icu", "chars", "bytes", "documents"],
    Parameter(help="Fertility's denominator."),
]
UnitPattern = Annotated[str | None, Parameter(help="Count the matches of this regex as the units.")]
Parallel = Annotated[
    bool, Parameter(help="Document N means the same in every group.", group="Corpus")
]


@Parameter(name="*", group="Corpus")
@dataclass(frozen=True)
class CorpusFlags:
    corpus: Annotated[
        tuple[str, ...],
        Parameter(
            allow_leading_hyphen=True,
            show_default=False,
            help="A file, a folder, a glob, - or LABEL=PATH. Repeatable. Each file is a group.",
        ),
    ] = ()
    documents: Annotated[
        Literal["auto", "line", "file"],
        Parameter(help="What one document is. auto: a line, a record, or a whole source file."),
    ] = "auto"
    text_field: Annotated[str, Parameter(help="The text's field in JSONL, CSV and Parquet.")] = (
        "text"
    )
    group_field: Annotated[str | None, Parameter(help="Make groups from this field.")] = None
    encoding: Annotated[str, Parameter(help="The encoding of the files.")] = "utf-8"

    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"corpus": self.corpus or None}


@Parameter(name="*", group="Work")
@dataclass(frozen=True)
class WorkFlags:
    jobs: Annotated[
        int | None, Parameter(help="How many shards to work on at once. Default: one per core.")
    ] = None
    cluster: Annotated[
        str | None, Parameter(help="Run the shards on the Dask scheduler at this address.")
    ] = None

    @contextmanager
    def keywords(self, label: str) -> Iterator[dict[str, Any]]:
        """The API's `jobs`, `executor` and `progress`."""
        from tokwright.corpus.cluster import connect
        from tokwright.render.progress import progress_bar

        with connect(self.cluster) as (executor, threads), progress_bar(label) as progress:
            jobs = threads if self.jobs is None else self.jobs
            yield {"jobs": jobs, "executor": executor, "progress": progress}


DEFAULT_CORPUS = CorpusFlags()
DEFAULT_WORK = WorkFlags()
