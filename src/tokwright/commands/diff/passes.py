"""Which inputs the two sides are given, and how they read special tokens in each."""

from dataclasses import dataclass, replace

from tokwright.commands.diff.differences import Pass, tally_texts
from tokwright.commands.diff.inputs import chats, in_context, lookalikes, provoking
from tokwright.commands.diff.pair import Pair, special_tokens
from tokwright.commands.diff.ports import FunctionPort
from tokwright.commands.diff.tally import DiffTally, tally
from tokwright.commands.diff.vectors import Vectors
from tokwright.core.data import Row
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.lexicon import shared_cuts
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.encode.cuts import Cut

_UNSHARED = "Special tokens that only one side has were read as text: --specials parse counts them."
_FUNCTION = (
    "Special tokens were read only as text, since a function cannot be told to parse them. "
    'For one that does, pass specials="parse".'
)


@dataclass(frozen=True)
class Run:
    pair: Pair
    workers: Workers
    top: int
    vectors: Vectors | None

    def on_given(self, texts: list[str], corpus: Corpus | None) -> Pass:
        whole = DiffTally()
        if texts:
            whole.add(self._on_texts("--text", texts), len(texts))
        if corpus is not None:
            whole.add(self._on_corpus(corpus, self._cut()), len(texts) + self.top)
        return Pass(self.pair, whole)

    def on_made_inputs(self, overlap: Row | None, both_ways: bool) -> tuple[list[Pass], list[str]]:
        """The passes, and notes on what they left out."""
        pair, whole = self.pair, DiffTally()
        for corpus in (Corpus(), Corpus(provoking(pair.tokenizers))):
            whole.add(self._on_corpus(corpus), self.top)
        # A corpus leaves empty documents out.
        whole.add(self._on_texts("provoke:empty", [""]), self.top)
        passes = [Pass(pair, whole)]
        if not both_ways:
            return passes, []
        if any(isinstance(port, FunctionPort) for port in pair.ports):
            return passes, [_FUNCTION]

        # A port must have all its source's special tokens, while another model has its own.
        of_each = list(map(special_tokens, pair.tokenizers))
        is_port = not overlap or overlap["same_id"] == overlap["shared"] or of_each[0] == of_each[1]
        tokens = set().union(*of_each) if is_port else of_each[0] & of_each[1]
        others = sorted(lookalikes(pair.tokenizers) - tokens) if pair.ports else []
        if texts := in_context(tokens) + others:
            groups = {"provoke:specials-parsed": texts}
            if is_port and (rendered := chats(pair.tokenizers)):
                groups["provoke:chats"] = rendered
            parsing = replace(self, pair=replace(pair, specials="parse"))
            passes.append(Pass(parsing.pair, parsing._on_corpus(Corpus(groups))))
        return passes, [] if is_port else [_UNSHARED]

    def _cut(self) -> Cut | None:
        """Nothing says where a port may be cut, so it gets whole documents."""
        if self.pair.ports:
            return None
        cuts = shared_cuts([side.cut(self.pair.specials) for side in self.pair.tokenizers])
        return None if None in cuts else next(iter(cuts))

    def _on_texts(self, group: str, texts: list[str]) -> DiffTally:
        if self.vectors:
            self.vectors.write(self.pair, group, texts)
        return tally_texts(self.pair, group, texts)

    def _on_corpus(self, corpus: Corpus, cut: Cut | None = None) -> DiffTally:
        return tally(self.pair, corpus, cut, self.workers, self.top, self.vectors)
