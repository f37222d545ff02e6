"""What a report shows of the built-in sample, whatever the corpus."""

from typing import Any

from tokwright.commands.compare.command import compare
from tokwright.commands.compare.result import Comparison
from tokwright.commands.morphology.command import morphology
from tokwright.core.data import Row
from tokwright.core.files import read_bytes, split_lines
from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.base import Tokenizer

# The built-in sample's Indic languages, and the sentence of it whose splits are shown.
INDIC = (
    *("hin_Deva", "ben_Beng", "tam_Taml", "tel_Telu", "mar_Deva", "guj_Gujr"),
    *("urd_Arab", "kan_Knda", "ory_Orya", "mal_Mlym", "pan_Guru", "mai_Deva"),
)
_SENTENCE = 22


def sample_sections(tokenizers: list[Tokenizer], compared: Comparison, jobs: int | None) -> Row:
    """`compared` is the report's own comparison, which serves if it is of the sample."""
    sample = compared if compared.signature["built_in_sample"] else compare(tokenizers, jobs=jobs)
    return {
        "domains": [row for row in sample.rows if row["probe"]],
        "indic": [row for row in sample.rows if row["group"] in INDIC],
        "sentences": _sentences(tokenizers),
    }


def _sentences(tokenizers: list[Tokenizer]) -> list[dict[str, Any]]:
    groups = {
        split_lines(read_bytes(SAMPLE / f"parallel/{group}.txt").decode())[_SENTENCE]: group
        for group in ("eng_Latn", *INDIC)
    }
    splits = morphology(tokenizers, words=list(groups)).words
    return [{"group": groups[split["word"]], **split} for split in splits]
