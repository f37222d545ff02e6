"""The corpus as a vocabulary is weighed against it: each group's distinct pre-tokens."""

from tokwright.build.costs import compared_groups
from tokwright.build.draft import Draft
from tokwright.core.errors import TokwrightError
from tokwright.core.ragged import Array
from tokwright.corpus.corpus import Corpus
from tokwright.corpus.pretokens import PretokenCounts, count_pretokens
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer
from tokwright.tokenizer.model.definition import Definition

# Each deletion from a pre-token splits all of it anew.
MAX_PRETOKEN_BYTES = 64 << 10


def count_words(
    tokenizer: Tokenizer, corpus: Corpus, specials: str, workers: Workers
) -> PretokenCounts:
    cut = tokenizer.cut(specials)
    counts = count_pretokens(corpus, tokenizer.pretokenizer, cut, specials, workers)
    return PretokenCounts(counts.texts, {x: counts.groups[x] for x in compared_groups(corpus)})


def draft_of(definition: Definition, words: PretokenCounts, fixed: Array) -> Draft:
    """The BPE over these words. `fixed` tells for each id whether its token must stay."""
    for name, group in words.groups.items():
        if words.texts.lengths[group.rows].max(initial=0) > MAX_PRETOKEN_BYTES:
            raise TokwrightError(
                f"{name} has a pre-token longer than the limit of {MAX_PRETOKEN_BYTES >> 10} KiB"
            )
    stays = fixed.tolist()
    spellings = [token for token, i in definition.model.spellings.items() if stays[i]]
    # Where nothing splits the text, we see its words but not what lies between them.
    return Draft(definition, words.texts, list(words.groups.values()), spellings, within_words=True)
