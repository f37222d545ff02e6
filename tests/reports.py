"""Tiny tokenizers and a tiny corpus, whose reports can be worked out by hand."""

import json

from tokwright.tokenizer.model.alphabet import ALPHABET

TEXT = {
    "eng_Latn": ["the cat", "a cat sat", "at"],
    "deu_Latn": ["die Katze", "eine Katze sass", "bei"],
    "hin_Deva": ["बिल्ली" * 100, "एक बिल्ली बैठी", "पर"],
    "fra_Latn": ["le chat", "un chat assis", "à"],
}
SECTIONS = [
    *("Cost by language", "Fairness against cost", "Document lengths", "Compression by domain"),
    *("Loss", "Vocabulary"),
    *("Token distribution", "Indic languages", "Unusual inputs", "Word segmentation"),
    *("Audit findings", "Speed", "Signature"),
]


def write_bpe(path, merges=(), extra=(), without=""):
    """A byte-level BPE with no pre-tokenizer: with no merges, a text costs its bytes."""
    spellings = [c for c in ALPHABET if c not in without] + [a + b for a, b in merges] + [*extra]
    stage = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": False,
    }
    model = {"type": "BPE", "vocab": {x: i for i, x in enumerate(spellings)}, "merges": merges}
    document = {"version": "1.0", "pre_tokenizer": stage, "decoder": stage, "model": model}
    path.write_text(json.dumps(document))
    return path


def write_pair(folder):
    merges = [["a", "t"], [ALPHABET[0xE0], ALPHABET[0xA4]]]
    return {"bytes": write_bpe(folder / "a.json"), "merged": write_bpe(folder / "b.json", merges)}
