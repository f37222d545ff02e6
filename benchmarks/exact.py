"""Our kernels against the real libraries, id by id. It takes about five minutes.

The tests run a part of this. Name `large`, `flores` or `points` to run one set of texts.
"""

import sys
import tarfile
from collections.abc import Iterator
from itertools import islice

import numpy as np
from compare import FOUR, SIX
from harness import FLORES, SHARED, large_corpus, sentencepiece_model, tokenizer

import tokwright
from tokwright.core.ragged import Ragged
from tokwright.corpus.documents import Documents
from tokwright.corpus.lexicon import Lexicon
from tokwright.tokenizer.engines.chunks import Chunks

BATCH = 100_000


def large() -> Iterator[str]:
    for path in sorted(large_corpus().glob("*.txt")):
        yield from filter(None, path.read_bytes().decode().split("\n"))


def flores() -> Iterator[str]:
    with tarfile.open(FLORES / "all.tar.xz") as archive:
        for member in archive:
            if file := archive.extractfile(member):
                yield from filter(None, file.read().decode().split("\n"))


def points() -> Iterator[str]:
    for point in (*range(0xD800), *range(0xE000, 0x110000)):
        yield "x{0}y 7{0}8 {0} e{0}{0}".format(chr(point))


def through_the_lexicon(subject: tokwright.Tokenizer, texts: list[str]) -> Ragged:
    """Each text's ids, joined from those that the kernels give its chunks."""
    lexicon = Lexicon([Documents.of(texts)], subject.cut())
    ids = Ragged.of_ints([])
    for batch in lexicon.batches():
        ids += subject.on_kernels.encode_chunks(batch.chunks)
    return lexicon.chunks_of(np.arange(len(texts))).expand(ids)


def main() -> None:
    paths = [*map(tokenizer, dict.fromkeys(SIX + FOUR)), sentencepiece_model()]
    paths.append(SHARED / "data/tokenizers/tiktoken/cl100k_base.tiktoken")
    differing = 0
    for source in (large, flores, points):
        if sys.argv[1:] and source.__name__ not in sys.argv:
            continue
        subjects = [tokwright.load(path, name=path.name) for path in paths]
        totals, texts = np.zeros((len(subjects), 3), np.int64), source()
        while batch := list(islice(texts, BATCH)):
            for subject, total in zip(subjects, totals, strict=True):
                theirs = subject.engine.encode_chunks(Chunks.of(batch), "text")
                same = through_the_lexicon(subject, batch).equals(theirs)
                total += len(batch), len(theirs.values), np.count_nonzero(~same)
                for row in np.flatnonzero(~same)[:3]:
                    print(f"    {subject.name}: {batch[row][:80]!a}")
        print(f"\n{source.__name__}")
        for subject, (count, ids, wrong) in zip(subjects, totals.tolist(), strict=True):
            print(
                f"  {subject.name:24} {count:10,} texts {ids:13,} ids {wrong:6,} differ", flush=True
            )
        differing += totals[:, 2].sum()
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
