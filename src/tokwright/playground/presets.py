"""Texts to try, from the built-in sample."""

import json
from functools import cache

import langcodes

from tokwright.core.files import read_bytes, split_lines
from tokwright.corpus.corpus import SAMPLE

_SENTENCES = 3
_TOUR = ("eng_Latn", "hin_Deva", "arb_Arab", "zho_Hans")


@cache
def presets() -> dict[str, dict[str, str]]:
    """Texts by group and name. The first is what the page opens with."""
    lines = {
        path.stem: split_lines(read_bytes(path).decode())
        for path in sorted(SAMPLE.glob("*/*"))
        if path.suffix in (".txt", ".jsonl")
    }
    codes = [path.stem for path in sorted(SAMPLE.glob("parallel/*.txt"))]
    languages = {
        langcodes.get(code[:3]).display_name(): "\n".join(lines[code][:_SENTENCES])
        for code in codes
    }
    probes = {
        group.capitalize(): {probe["name"]: probe["text"] for probe in map(json.loads, records)}
        for group, records in lines.items()
        if group not in codes
    }
    side_by_side = {
        "Four scripts": "\n".join([*(lines[code][2] for code in _TOUR), probes["Edge"]["emoji"]]),
        "Every language": "\n".join(lines[code][2] for code in codes),
    }
    return {"One sentence": side_by_side, "Languages": dict(sorted(languages.items()))} | probes
