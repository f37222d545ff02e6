"""What a file is: data, source code, a language's text, or something that lies beside a corpus."""

import glob
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from xopen import xopen

from tokwright.core.files import COMPRESSED, plain_name

STDIN = Path("-")


def _suffixes(names: str) -> set[str]:
    return {f".{name}" for name in names.split()}


TEXT = _suffixes("txt text log dev devtest")
JSON_LINES = _suffixes("jsonl ndjson jsonlines")
ARROW = _suffixes("arrow arrows feather")
RECORDS = JSON_LINES | ARROW | _suffixes("json csv tsv parquet")
DATA = TEXT | RECORDS | _suffixes("conllu tmx")
PACKED = _suffixes("tar tgz zip 7z rar xlsx docx")
MARKUP = _suffixes("htm html md rst tex xml")
SETTINGS = _suffixes("ini toml yaml yml")
PROGRAMS = _suffixes(
    """bash c cc clj cpp cs css cu cxx dart el erl ex go h hpp hs java jl js jsx kt lisp lua m ml
    php pl proto ps1 py pyi r rb rs scala scss sh sql svelte swift ts tsx vue zig"""
)
SOURCE_CODE = PROGRAMS | MARKUP | SETTINGS
# Polish, Czech, Malayalam, Greek and Tsonga, or Perl, C#, OCaml, Emacs Lisp and TypeScript.
_LANGUAGE_OR_PROGRAM = _suffixes("pl cs ml el ts")

_NEVER_TEXT = re.compile(
    r"(?i)(readme|licen[cs]e)\b.*|(dataset_(infos?|dict)|tokenizer(_config)?|changes)\.json"
    r"|desktop\.ini|~\$.*"
)
_A_HELPERS_NAME = re.compile(
    r"(?i)(download|fetch|get|prepare|prep|pre_?process|process|build|make|create|generate|convert"
    r"|clean|extract|split|filter|scrape|crawl|load|run|setup|scripts?|utils?|eval|evaluate"
    r"|report|changelog|citation|notice|copying|contributing|datasheet)([-_. ].*)?"
)
_DESCRIBES_DATA = re.compile(
    r"(?i)(.*[-_.])?(meta|metadata|config|info|stats|statistics|manifest|state|schema|summary"
    r"|croissant|datapackage|package|package-lock|tsconfig|vocab|added_tokens|special_tokens_map)"
    r"\.json|metadata([-_].*)?\.\w+"
    r"|(requirements.*|cmakelists|robots|merges|citation|notice|copying|(md5|sha\d+|check)sums?)\.txt"
)
_HOLDS_RECORDS = re.compile(rb'\A\W*\[|\[\s*[{"]|\}\s*\n\s*\{|"text"')
_HOLDS_TEXTS = re.compile(rb'(?:\A\W*\[\s*|\}\s*\n)\{[^{}]*"text"\s*:\s*"')
_OUR_OUTPUT = re.compile(rb'tokenizer report</title>|"signature":\s*\{\s*"version"')
_BUILDS_A_DATASET = re.compile(rb"(?m)^class \w+\(datasets\.\w*Builder\w*\)")
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})([-_](?:[A-Z][a-z]{3}|[A-Za-z]{2}))?")
_LINE_OF_CODE = re.compile(
    rb"[;{}]\s*$| = |:-|^\s*(#|//|;;|\(\*|\([a-z]+[- ]|(let|open|use|using|import|print)\b)"
)
_HEAD_BYTES = 16 << 10


@dataclass(frozen=True)
class File:
    path: Path
    is_source: bool = False
    """It is code or markup, and so one document."""
    language: str | None = None
    """Its suffix, if that names its language."""
    found: bool = False
    """It was found in a folder, and not named."""
    in_source_tree: bool = False
    part_of: Path | None = None
    """The folder that is its group, if one is."""

    def __hash__(self) -> int:
        """Files are hashed many times over, and a path's string keeps its hash."""
        return hash(str(self.path))

    @cached_property
    def plain(self) -> Path:
        """A path whose name is its own, less any suffix for compression."""
        return plain_name(self.path) if self.path.suffix.lower() in COMPRESSED else self.path

    @cached_property
    def suffix(self) -> str:
        return self.plain.suffix.lower()

    @property
    def is_stdin(self) -> bool:
        return str(self.path) == "-"

    @property
    def name(self) -> str:
        return "standard input" if self.is_stdin else str(self.path)


def with_kind(file: File, neighbours: Collection[str] | None = None) -> File:
    """`neighbours` are the suffixes of the files that share its folder and stem, if known."""
    if language := _language_of(file, neighbours):
        return replace(file, language=language)
    return replace(file, is_source=True) if file.suffix in SOURCE_CODE else file


def is_never_text(file: File) -> bool:
    """A README, a licence, or what the system or tokwright itself leaves in a folder."""
    if _NEVER_TEXT.fullmatch(file.path.name):
        return True
    return file.suffix in (".html", ".json") and bool(_OUR_OUTPUT.search(_head(file.path)))


def is_helper(file: File) -> bool:
    """Whether, beside data, it would be there to fetch or describe that data."""
    path, name, suffix = file.path, file.plain, file.suffix
    if suffix in SETTINGS or suffix in (".sh", ".bash", ".ps1"):
        return True
    if suffix in SOURCE_CODE or suffix == ".log":
        # A dataset's loading script has the name of its folder, unless that was renamed.
        loads = suffix == ".py" and (
            name.stem == path.absolute().parent.name or _loads_a_dataset(path)
        )
        return loads or bool(_A_HELPERS_NAME.fullmatch(name.stem))
    if _DESCRIBES_DATA.fullmatch(name.name):
        return not _HOLDS_TEXTS.search(_head(path))
    if suffix == ".json":
        # NUL bytes mean an encoding in which we cannot tell.
        head = _head(path)
        return 0 < len(head) < _HEAD_BYTES and b"\0" not in head and not _HOLDS_RECORDS.search(head)
    return False


def _loads_a_dataset(script: Path) -> bool:
    """Only a folder with a dataset's card is looked into, as a source tree has many scripts."""
    return script.with_name("README.md").exists() and bool(_BUILDS_A_DATASET.search(_head(script)))


def _language_of(file: File, neighbours: Collection[str] | None) -> str | None:
    """The language in a name such as `news.pl`, if the file is not Perl or the like."""
    path, name, suffix = file.path, file.plain, file.suffix
    tag = name.suffix[1:]
    if suffix in DATA or suffix in SOURCE_CODE - _LANGUAGE_OR_PROGRAM or not is_language(tag):
        return None
    if neighbours is None:
        if suffix not in _LANGUAGE_OR_PROGRAM:
            return tag
        names = map(plain_name, path.parent.glob(f"{glob.escape(name.stem)}.*"))
        neighbours = [other.suffix for other in names if other.stem == name.stem]
    others = {other for other in neighbours if other.lower() not in SOURCE_CODE | DATA}
    if any(is_language(other[1:]) for other in others - {name.suffix}):
        # No encoding of text has this, but libc.so beside libc.la does.
        return None if bytes(8) in _head(path) else tag
    # Alone, three letters are more often a format, as in .asm and .cat.
    return tag if len(tag) != 3 and suffix != ".ts" and _is_prose(_head(path)) else None


@cache
def is_language(tag: str) -> bool:
    """Whether it is a code such as `hi`, `hin`, `pt-BR` or `mai_Deva`."""
    if not (match := _LANGUAGE_TAG.fullmatch(tag)) or tag == "bak":
        return False
    import langcodes

    # Nearly any three letters are some language, so they need a script, or a two-letter form.
    return langcodes.tag_is_valid(tag) and (
        bool(match[2]) or len(tag) == 2 or len(langcodes.standardize_tag(tag)) == 2
    )


def _is_prose(head: bytes) -> bool:
    lines = [line for line in head.split(b"\n") if line.strip()]
    code = sum(1 for line in lines if _LINE_OF_CODE.search(line))
    return b"\0" not in head and 5 * code < len(lines)


def _head(path: Path) -> bytes:
    """How a regular file starts. A fault in it is reported when it is read."""
    with suppress(Exception):
        if path.is_file():
            with path.open("rb") as raw, xopen(raw, "rb", threads=0) as file:
                return file.read(_HEAD_BYTES)
    return b""
