"""Every measurement of the report. The user's corpus is read once."""

from typing import Any

from tokwright.commands.audit import measure as audit
from tokwright.commands.compare.measure import compare
from tokwright.commands.morphology.measure import morphology
from tokwright.core.files import read_bytes, split_lines
from tokwright.corpus.corpus import SAMPLE, Corpus
from tokwright.corpus.units import Unit
from tokwright.corpus.workers import Workers
from tokwright.tokenizer.base import Tokenizer

# The built-in sample's Indic languages, and the sentence of it whose splits are shown.
INDIC = (
    *("hin_Deva", "ben_Beng", "tam_Taml", "tel_Telu", "mar_Deva", "guj_Gujr"),
    *("urd_Arab", "kan_Knda", "ory_Orya", "mal_Mlym", "pan_Guru", "mai_Deva"),
)
_SENTENCE = 22


def beyond_compare(
    tokenizers: list[Tokenizer], compared: dict[str, Any], workers: Workers
) -> dict[str, Any]:
    """What the report adds to a result of `compare`, speed and morphology aside."""
    sample = compared
    if not compared["signature"]["built_in_sample"]:
        sample = compare(tokenizers, Corpus(), Unit.of("words", None), Workers(workers.jobs))
    return {
        "domains": [row for row in sample["rows"] if row["probe"]],
        "indic": [row for row in sample["rows"] if row["group"] in INDIC],
        "sentences": _sentences(tokenizers),
        "audit": audit.inspect(tokenizers, compared["rows"], workers),
    }


def _sentences(tokenizers: list[Tokenizer]) -> list[dict[str, Any]]:
    groups = {
        split_lines(read_bytes(SAMPLE / f"parallel/{group}.txt").decode())[_SENTENCE]: group
        for group in ("eng_Latn", *INDIC)
    }
    splits = morphology(tokenizers, words=list(groups))["words"]
    return [{"group": groups[split["word"]]} | split for split in splits]
