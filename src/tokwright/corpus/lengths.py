"""One pass over a corpus for each document's length, as its model is fed it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, starmap

import numpy as np

from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array, padded
from tokwright.corpus.chats import Chats
from tokwright.corpus.corpus import SHARD_BYTES, Corpus, Shard
from tokwright.corpus.distribution import Distribution, DocumentLengths
from tokwright.corpus.documents import Documents
from tokwright.corpus.lexicon import Lexicon, shared_cuts
from tokwright.corpus.markup import special_strings
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.chat.template import ChatTemplate, Conversation, TemplateFailed
from tokwright.tokenizer.encode.cuts import Cut


@dataclass(frozen=True, eq=False)
class Feed:
    """A tokenizer, and what its model is given beside the words of a document."""

    tokenizer: Tokenizer
    wrapping: int
    """How many tokens, such as BOS and EOS, go around a text. A chat gets none of them."""
    template: ChatTemplate | None
    """Without one, a chat is the texts of its messages."""


@dataclass(eq=False)
class GroupLengths:
    group: str
    chats: int
    distributions: list[Distribution]
    special_strings: list[Counter[str]]
    """For each feed, those that were counted as ordinary text."""

    def add(self, other: "GroupLengths") -> None:
        self.chats += other.chats
        for i in range(len(self.distributions)):
            self.distributions[i] += other.distributions[i]
            self.special_strings[i] += other.special_strings[i]


def measure_lengths(
    feeds: list[Feed],
    corpus: Corpus,
    specials: str,
    workers: Workers,
    per_document: Callable[[DocumentLengths], None] | None = None,
) -> list[GroupLengths]:
    """`corpus` must give its chats as conversations. `specials` is for what no template wrote."""
    task = _Task(
        feeds,
        specials,
        [feed.tokenizer.cut(specials) for feed in feeds],
        [feed.tokenizer.cut("parse") if feed.template else None for feed in feeds],
        per_document is not None,
    )
    groups: dict[str, GroupLengths] = {}
    for part, listed in workers.map(task, corpus):
        if per_document and listed:
            per_document(listed)
        if (whole := groups.setdefault(part.group, part)) is not part:
            whole.add(part)
    return [groups[group] for group in corpus.groups]


@dataclass(frozen=True)
class _Task:
    feeds: list[Feed]
    specials: str
    text_cuts: list[Cut | None]
    chat_cuts: list[Cut | None]
    per_document: bool

    def __call__(self, shard: Shard) -> tuple[GroupLengths, DocumentLengths | None]:
        chats = [block for block in shard.blocks if isinstance(block, Chats)]
        texts = [block for block in shard.blocks if not isinstance(block, Chats)]
        is_chat = np.concatenate([np.full(len(x), isinstance(x, Chats)) for x in shard.blocks])
        lengths = np.zeros((len(is_chat), len(self.feeds)), np.int64)
        strings = [Counter[str]() for _ in self.feeds]

        if texts:
            every = list(range(len(self.feeds)))
            self._fill(lengths, ~is_chat, strings, every, lambda: texts, is_rendered=False)
            lengths[~is_chat] += [feed.wrapping for feed in self.feeds]
        if chats:
            for members in _sharing_a_template(self.feeds):
                feed = self.feeds[members[0]]
                blocks = partial(_as_fed, chats, feed)
                self._fill(lengths, is_chat, strings, members, blocks, feed.template is not None)
        distributions = list(map(Distribution.of, lengths.T))
        part = GroupLengths(shard.group, int(is_chat.sum()), distributions, strings)
        listed = DocumentLengths(shard.group, shard.positions, lengths)
        return part, listed if self.per_document else None

    def _fill(
        self,
        lengths: Array,
        rows: Array,
        strings: list[Counter[str]],
        members: list[int],
        blocks: Callable[[], Iterable[Documents]],
        is_rendered: bool,
    ) -> None:
        """Count these rows for the feeds at `members`, which all see them as the same text."""
        cuts = self.chat_cuts if is_rendered else self.text_cuts
        specials = "parse" if is_rendered else self.specials
        for cut, sharing in shared_cuts([cuts[i] for i in members]).items():
            columns = [members[i] for i in sharing]
            counted, found = _count(
                [self.feeds[i].tokenizer for i in columns], blocks(), cut, specials
            )
            lengths[np.ix_(rows, np.array(columns))] = counted
            for i, own in zip(columns, found, strict=True):
                strings[i] += own


def _sharing_a_template(feeds: list[Feed]) -> Iterable[list[int]]:
    templates, members = [feed.template for feed in feeds], dict[int, list[int]]()
    for i, template in enumerate(templates):
        members.setdefault(templates.index(template), []).append(i)
    return members.values()


def _as_fed(chats: Sequence[Chats], feed: Feed) -> Iterator[Documents]:
    for block in chats:
        if feed.template is None:
            yield block.message_texts()
            continue
        try:
            for texts in feed.template.render_all(starmap(Conversation, block.conversations())):
                spans = Documents(padded(texts.values), texts.offsets[:-1], texts.offsets[1:])
                yield spans.grouped(np.arange(len(texts) + 1))
        except TemplateFailed as error:
            place = block.place(error.index or 0) + (" or later" if error.index is None else "")
            raise TokwrightError(
                f"{place}: the chat template of {feed.tokenizer.name} failed ({error.reason})",
                "give another with --chat-template, or count the text alone with --bare",
            ) from None


def _count(
    tokenizers: list[Tokenizer], blocks: Iterable[Documents], cut: Cut | None, specials: str
) -> tuple[Array, list[Counter[str]]]:
    """Each document's tokens for each tokenizer, and the special strings left unparsed."""
    parts, strings = [], [Counter[str]() for _ in tokenizers]
    blocks = iter(blocks)
    for first in blocks:
        taken: list[Documents] = []
        lexicon = Lexicon(_a_shard_of(chain([first], blocks), taken), cut, bounded=True)
        batches, columns = list(lexicon.batches()), []
        for tokenizer, found in zip(tokenizers, strings, strict=True):
            tokens = np.empty(len(lexicon), np.int32)
            for batch in batches:
                tokens[batch.rows] = tokenizer.encode_chunks(batch.chunks, specials).lengths
            columns.append(lexicon.per_document(tokens))
            if specials == "text":
                found += special_strings(tokenizer, batches, taken)
        parts.append(np.column_stack(columns))
        del lexicon, batches  # before the next one is built
    return np.concatenate(parts), strings


def _a_shard_of(blocks: Iterator[Documents], taken: list[Documents]) -> Iterator[Documents]:
    """A template may write far more than it is given, so its output is taken in parts too."""
    size = 0
    for block in blocks:
        taken.append(block)
        yield block
        size += len(block.data)
        if size > 2 * SHARD_BYTES:
            return
