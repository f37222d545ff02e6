"""CoNLL-U, the format of Universal Dependencies: a sentence is a document."""

import re
from collections.abc import Iterable, Iterator

from tokwright.core.errors import TokwrightError
from tokwright.corpus.documents import MAX_DOCUMENT_BYTES, TOO_LONG, Documents
from tokwright.corpus.readers import Block
from tokwright.corpus.readers.lines import Piece, line_blocks

_BLANK_LINE = re.compile(r"\n[ \t]*(?=\n)")
_TEXT = re.compile(r"^#[ \t]*text[ \t]*=(.*)", re.MULTILINE)
_WORD = re.compile(r"(\d+)(?:([-.])(\d+))?\t([^\t]*)(?:\t[^\t]*){7}\t(.*)")


def read_conllu(pieces: Iterable[Piece]) -> Iterator[Block]:
    unfinished, line = "", 1
    for _, block in line_blocks(pieces):
        lines = block.decode().replace("\r\n", "\n").replace("\r", "\n")
        *sentences, unfinished = _BLANK_LINE.split(unfinished + lines)
        if len(unfinished) > MAX_DOCUMENT_BYTES:
            raise TokwrightError(f"line {line}: {TOO_LONG}")
        texts = []
        for sentence in sentences:
            texts += _texts(sentence, line)
            line += sentence.count("\n") + 1
        yield Block(Documents.of(texts))
    yield Block(Documents.of(_texts(unfinished, line)))


def _texts(sentence: str, first_line: int) -> list[str]:
    """The sentence's `# text`. Without one, it is spelled from its words."""
    if stated := _TEXT.findall(sentence):
        # The format allows no space at either end of a sentence.
        return [text.strip(" \t") for text in stated]
    parts, covered = [], 0
    for number, line in enumerate(sentence.split("\n"), first_line):
        if not line.strip() or line.startswith("#"):
            continue
        if not (word := _WORD.fullmatch(line.rstrip(" "))):
            raise TokwrightError(
                f"line {number} is not CoNLL-U: a word has a number and ten fields"
            )
        start, mark, end, form, notes = word.groups()
        # A range such as 2-3 spells the words after it, and a decimal is a word that is not said.
        if mark != "." and int(start) > covered:
            covered = int(end or start)
            parts += [form, "" if "SpaceAfter=No" in notes.split("|") else " "]
    return ["".join(parts[:-1])] if parts else []
