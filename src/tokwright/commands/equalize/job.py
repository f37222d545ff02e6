"""What growing and trading both start from, and what both give back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tokwright.build.change import Change
from tokwright.build.draft import Draft
from tokwright.build.positions import Positions
from tokwright.build.repertoire import single_characters
from tokwright.commands.editing.words import count_words, draft_of
from tokwright.commands.equalize.balance import Goal
from tokwright.commands.equalize.request import Request
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.pretokens import PretokenCounts
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import tokenizer_of
from tokwright.tokenizer.model.definition import Definition

Reach = Literal["nothing", "own scripts", "other scripts", "any text"]
"""The texts whose pieces can change. The other scripts are all but Latin."""


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    definition: Definition
    positions: Positions
    corpus: Corpus
    request: Request
    goal: Goal
    workers: Workers

    @cached_property
    def changes_split(self) -> bool:
        """Whether `--keep-marks` is given, and has something to do."""
        pretokenizer = tokenizer_of(self.definition, self.name).pretokenizer
        return self.request.keep_marks and pretokenizer.word_split_at_marks() is not None

    def words(self, definition: Definition) -> PretokenCounts:
        tokenizer = tokenizer_of(definition, self.name)
        return count_words(tokenizer, self.corpus, self.request.specials, self.workers)

    def draft(self, definition: Definition, words: PretokenCounts) -> Draft:
        fixed = single_characters(self.definition)
        fixed[list(self.positions.named)] = True
        return draft_of(definition, words, fixed)


@dataclass(frozen=True, eq=False)
class Edit:
    definition: Definition
    change: Change
    notes: list[str]
    """What stood in the way."""
    kept: list[str]
    reach: Reach = "any text"
    scripts: list[str] = field(default_factory=list)
    signs: list[str] = field(default_factory=list)
    """These two are described under `Scope`."""
