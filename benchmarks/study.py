"""`tables`, `morphology` and `bench` on small and large input.

The large `tables` run is a family of 20 on 2 million types, which must fit in 2 GB.
"""

import json
import random
import sys
from itertools import islice
from pathlib import Path

from harness import (
    FLORES,
    SHARED,
    TOKWRIGHT,
    WORK,
    large_corpus,
    python_with,
    race,
    run,
    tokenizer,
)

FOLDER = WORK / "study"
MORPH = SHARED / "data/morph"
TYPES, FAMILY, MERGES = 2_000_000, 20, 64_000

# What one would write without tokwright, for fertility alone.
PLAIN = """
import sys, tokenizers
model = tokenizers.Tokenizer.from_file(sys.argv[1]).model
tokens = occurrences = 0
for line in open(sys.argv[2], encoding="utf-8"):
    word, count = line.split(" ")
    tokens += len(model.tokenize(word)) * int(count)
    occurrences += int(count)
print(round(tokens / occurrences, 4))
"""


def prepare() -> None:
    """The corpus's pre-tokens, and BPEs that each lack another 2% of Qwen3's merges."""
    import tokwright
    from tokwright.commands.tables.dictionary import count_types
    from tokwright.corpus.corpus import Corpus
    from tokwright.corpus.workers import Workers
    from tokwright.tokenizer.model.alphabet import ALPHABET, spell

    FOLDER.mkdir(parents=True, exist_ok=True)
    qwen = tokwright.load(tokenizer("qwen3"))
    counted = count_types(Corpus(large_corpus()), qwen, b" ", Workers())
    rows = (-counted.counts).argsort(kind="stable")
    words = counted.types.take(rows).to_bytes()
    counts = dict(zip(words, counted.counts[rows].tolist(), strict=True))
    for word in words:  # the corpus alone has too few
        counts.setdefault(word.decode().title().encode(), 1)
    lines = [f"{spell(word)} {count}\n" for word, count in islice(counts.items(), TYPES)]
    (FOLDER / "large.txt").write_text("".join(lines), "utf-8")
    (FOLDER / "small.txt").write_text("".join(lines[:1000]), "utf-8")

    document = json.loads(tokenizer("qwen3").read_bytes()) | {"added_tokens": []}
    merges, chance = document["model"]["merges"], random.Random(0)
    for number in range(FAMILY):
        vocab, kept = {char: i for i, char in enumerate(ALPHABET)}, []
        for left, right in merges:
            usable = len(kept) < MERGES and left in vocab and right in vocab
            if usable and (number == 0 or chance.random() > 0.02):
                vocab.setdefault(left + right, len(vocab))
                kept.append([left, right])
        document["model"] |= {"vocab": vocab, "merges": kept}
        (FOLDER / f"{number}.json").write_text(json.dumps(document))
    gold = (MORPH / "sigmorphon2022/ces.word.dev.tsv").read_text("utf-8").splitlines()
    morphemes = {part for line in gold for part in line.split("\t")[1].split(" @@")}
    (FOLDER / "morphemes.txt").write_text("\n".join(sorted(morphemes)), "utf-8")


def tables(size: int, *source: str | Path) -> list[str | Path]:
    family = [FOLDER / f"{number}.json" for number in range(size)]
    options = ["--morphemes", FOLDER / "morphemes.txt", "-o", FOLDER / "out", "--format=json"]
    return [*TOKWRIGHT, "tables", *family, *source, *options]


def main() -> None:
    if not (FOLDER / "morphemes.txt").exists():
        run([sys.executable, __file__, "prepare"])  # apart, or its memory would count as theirs
    small, large = ("--dict", FOLDER / "small.txt"), ("--dict", FOLDER / "large.txt")
    run(tables(2, *small))  # fill Numba's cache
    plain = [python_with("tokenizers==0.23.3"), "-c", PLAIN, FOLDER / "0.json", large[1]]
    timings = race(
        "tables",
        {
            "1 tokenizer, 2 million types": tables(1, *large),
            "the same in a plain loop, fertility only": plain,
            f"{FAMILY} tokenizers, 2 million types": tables(FAMILY, *large),
            "2 tokenizers, 1,000 types": tables(2, *small),
            "2 tokenizers, FLORES devtest": tables(2, "--corpus", FLORES / "devtest"),
            "2 tokenizers, the large corpus": tables(2, "--corpus", large_corpus()),
        },
    )
    one, loop, family, *_ = timings.values()
    (row,) = one.json()["rows"]
    print(f"  {row['types']:,} types; fertility {row['fertility']}, plain {float(loop.output)}")
    if row["types"] != TYPES or row["fertility"] != float(loop.output) or family.peak_mb > 1907:
        sys.exit("tables had too few types, disagreed with the plain loop, or took over 2 GB")

    three = [tokenizer(name) for name in ("gpt2", "xlmr", "mbert")]
    morphology, bench = ([*TOKWRIGHT, command, *three] for command in ("morphology", "bench"))
    every = [f"--gold={path}" for path in sorted(MORPH.glob("*/*.[ct]sv*"))]
    english = MORPH / "morphscore/english_morph_data.csv"
    race(
        "morphology: GPT-2, XLM-R and mBERT",
        {
            "the built-in words": morphology,
            "2,000 gold words": [*morphology, "--gold", english],
            f"all {len(every)} gold files": [*morphology, *every],
        },
    )
    race(
        "bench: GPT-2, XLM-R and mBERT",
        {
            "--quick": [*bench, "--quick"],
            "default": bench,
            "the large corpus": [*bench, "--corpus", large_corpus()],
        },
    )


if __name__ == "__main__":
    prepare() if sys.argv[1:] == ["prepare"] else main()
