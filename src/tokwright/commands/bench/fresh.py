"""Any amount of text that never repeats, for timing engines that remember the words they meet.

Recombining the built-in sample would leave every word in an engine's cache. So a share of the
words, as in real text, is new: coined from the head of one word and the tail of another.
"""

import random
from collections.abc import Iterator
from itertools import cycle

import regex

from tokwright.corpus.corpus import SAMPLE, Corpus

# About the share of words that are new when an engine first reads a few thousand sentences.
NEW_WORDS = 0.25
_WORD = regex.compile(r"([\p{L}\p{M}]+)")
_SOURCES = {
    "english": ["parallel/eng_Latn.txt", "probes/prose.jsonl"],
    "hindi": ["parallel/hin_Deva.txt"],
    "code": ["probes/code.jsonl"],
    "mixed": [
        *(f"parallel/{code}.txt" for code in ("eng_Latn", "hin_Deva", "rus_Cyrl", "arb_Arab")),
        *("parallel/zho_Hans.txt", "probes/code.jsonl", "probes/hinglish.jsonl"),
    ],
}


class FreshText:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._met: set[str] = set()
        sources = {file: self._passages(file) for files in _SOURCES.values() for file in files}
        self._streams = {
            kind: cycle([sources[file] for file in files]) for kind, files in _SOURCES.items()
        }

    def take(self, kind: str, size: int) -> str:
        """At most `size` bytes, and at least `size - 3`, that were not given before."""
        while True:
            data = bytearray()
            while len(data) < size:
                data += next(next(self._streams[kind])).encode()
            if (text := data[:size].decode(errors="ignore")) not in self._met:
                self._met.add(text)
                return text

    def _passages(self, file: str) -> Iterator[str]:
        """Documents of the file at random, each with some of its longer words replaced."""
        shards = Corpus(SAMPLE / file).shards()
        documents = [_WORD.split(text) for shard in shards for text in shard.strings()]
        words = [word for parts in documents for word in parts[1::2]]
        self._met.update(words)
        long = [word for word in words if len(word) > 3]
        chance = NEW_WORDS * len(words) / len(long)
        letters = [regex.findall(r"\X", word) for word in dict.fromkeys(long)]
        heads = ["".join(word[:i]) for word in letters for i in range(1, len(word))]
        tails = ["".join(word[i:]) for word in letters for i in range(1, len(word))]
        draw, choice = self._random.random, self._random.choice
        while True:
            parts = choice(documents).copy()
            for i in range(1, len(parts), 2):
                if len(parts[i]) > 3 and draw() < chance:
                    parts[i] = choice(heads) + choice(tails)
                    while parts[i] in self._met:
                        parts[i] += choice(tails)
                    self._met.add(parts[i])
            yield "".join(parts) + ("\n" if "code" in file else " ")
