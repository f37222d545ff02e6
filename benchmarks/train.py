"""`tokwright train` against other trainers: whole-process time, and what the result costs.

The trainers of a race use the same split pattern. gigatoken's has GPT-2's built in.
Every result is judged by `tokwright compare` on the file that its trainer wrote.
Name the parts to run, or none for all: see `PARTS`.
"""

import string
import sys
import tarfile
from pathlib import Path

from harness import FLORES, TOKWRIGHT, WORK, Command, large_corpus, python_with, race, run

from tokwright.tokenizer.model.patterns import PATTERNS

OUT = WORK / "train"
PATTERN = PATTERNS["o200k"]
FOUR = ["eng_Latn", "hin_Deva", "tel_Telu", "mai_Deva"]
OTHERS = ["eng_Latn", "fin_Latn", "amh_Ethi", "tha_Thai", "zho_Hans", "arb_Arab", "yor_Latn"]
# The large corpus's files, and FLORES's names for their languages.
_NAMES = """am=amh_Ethi ar=arb_Arab as=asm_Beng be=bel_Cyrl bg=bul_Cyrl bn=ben_Beng ca=cat_Latn
cs=ces_Latn de=deu_Latn dz=dzo_Tibt el=ell_Grek en=eng_Latn es=spa_Latn eu=eus_Latn fa=pes_Arab
fi=fin_Latn fr=fra_Latn gu=guj_Gujr he=heb_Hebr hi=hin_Deva hu=hun_Latn id=ind_Latn it=ita_Latn
ja=jpn_Jpan ka=kat_Geor kk=kaz_Cyrl km=khm_Khmr kn=kan_Knda ko=kor_Hang mk=mkd_Cyrl ml=mal_Mlym
mn=khk_Cyrl mr=mar_Deva nb=nob_Latn ne=npi_Deva nl=nld_Latn or=ory_Orya pa=pan_Guru pl=pol_Latn
pt=por_Latn ro=ron_Latn ru=rus_Cyrl si=sin_Sinh sr=srp_Cyrl sv=swe_Latn ta=tam_Taml te=tel_Telu
th=tha_Thai tr=tur_Latn ug=uig_Arab uk=ukr_Cyrl vi=vie_Latn zh-Hant=zho_Hant zh=zho_Hans"""
LARGE = dict(name.split("=") for name in _NAMES.split())

PRELUDE = """
import base64, sys
pattern, size, out, *paths = sys.argv[1:]
def lines(path):
    return (line.rstrip("\\n") for line in open(path, encoding="utf-8", newline="\\n"))
def write_ranks(ranked):
    with open(out, "w") as file:
        for token, rank in ranked:
            print(base64.b64encode(bytes(token)).decode(), rank, file=file)
"""
RUSTBPE = """
import rustbpe
trainer = rustbpe.Tokenizer()
trainer.train_from_iterator(lines(paths[0]), int(size), pattern=pattern)
write_ranks(trainer.get_mergeable_ranks())
"""
GIGATOKEN = """
import gigatoken
vocab, _ = gigatoken.train_bpe(paths[0], int(size), [], separator=b"\\n")
write_ranks((token, rank) for rank, token in vocab.items())
"""
TOKENIZERS = """
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers as pre, trainers
tokenizer = Tokenizer(models.BPE())
steps = [pre.Split(Regex(pattern), "isolated"), pre.ByteLevel(False, use_regex=False)]
tokenizer.pre_tokenizer, tokenizer.decoder = pre.Sequence(steps), decoders.ByteLevel()
options = {"initial_alphabet": pre.ByteLevel.alphabet(), "show_progress": False}
if paths[1:]:
    trainer = trainers.ParityBpeTrainer(num_merges=int(size) - 256, **options)
    train, dev = ([lines(path) for path in paths[first::2]] for first in (0, 1))
    trainer.train_from_iterator(tokenizer, train_iterators=train, dev_iterators=dev)
else:
    trainer = trainers.BpeTrainer(vocab_size=int(size), **options)
    tokenizer.train_from_iterator(lines(paths[0]), trainer)
tokenizer.save(out)
"""


def peer(package: str, script: str, size: int, out: str, *paths: Path) -> Command:
    return [python_with(package), "-c", PRELUDE + script, PATTERN, str(size), OUT / out, *paths]


def ours(size: int | str, *options: str | Path, out: str = "ours") -> Command:
    return [*TOKWRIGHT, "train", "--vocab-size", str(size), "-o", OUT / out, "--force", *options]


def judge(key: str, files: list[str], *options: str | Path) -> None:
    command = [*TOKWRIGHT, "compare", *(f"{file}={OUT / file}" for file in files), *options]
    summary = run([*command, "--format", "json"]).json()["summary"]
    for row in summary:
        ratio = summary[0][key] / row[key]
        print(f"  {row['tokenizer']:40} {key} {row[key]:,.3f}; ours is {ratio:.5f} of it")


def compression(size: int = 32_000) -> None:
    english = large_corpus() / "en.txt"
    race(
        f"Compression: {size:,} tokens on {english.stat().st_size / 1e6:.0f} MB of English",
        {
            "tokwright": ours(size, "--corpus", english),
            "rustbpe": peer("rustbpe", RUSTBPE, size, "rustbpe.tiktoken", english),
            "tokenizers 0.23": peer("tokenizers<0.24", TOKENIZERS, size, "hf.json", english),
        },
    )
    files = ["ours", "rustbpe.tiktoken", "hf.json"]
    judge("tokens", files, "--corpus", english, "--pattern", PATTERN)


def gigatoken(size: int = 32_000) -> None:
    english = large_corpus() / "en.txt"
    race(
        f"GPT-2's pattern: {size:,} tokens on {english.stat().st_size / 1e6:.0f} MB of English",
        {
            "tokwright": ours(size, "--corpus", english, "--pattern", "gpt2"),
            "gigatoken": peer("gigatoken", GIGATOKEN, size, "gigatoken.tiktoken", english),
        },
    )
    judge("tokens", ["ours", "gigatoken.tiktoken"], "--corpus", english, "--pattern", "gpt2")


def superword(size: int = 32_000) -> None:
    """Every hundredth line of the English is held out."""
    seen, unseen = OUT / "seen.txt", OUT / "unseen.txt"
    english = large_corpus() / "en.txt"
    with english.open("rb") as lines, seen.open("wb") as rest, unseen.open("wb") as hundredth:
        for number, line in enumerate(lines):
            (rest if number % 100 else hundredth).write(line)
    race(
        f"Superwords: {size:,} tokens on {seen.stat().st_size / 1e6:.0f} MB of English",
        {
            "tokwright --superword": ours(size, "--corpus", seen, "--superword"),
            "tokwright": ours(size, "--corpus", seen, out="plain"),
            "tokwright, three sizes": ours("16000,32000,64000", "--corpus", seen, out="sweep"),
        },
    )
    for text in (unseen, flores("devtest", "eng_Latn")):
        print(f"  On {text.name}:")
        judge("tokens", ["ours", "plain"], "--corpus", text)


def ten_times_the_english() -> Path:
    """Ten copies of it. In each, another tenth of the lines has its letters rotated.

    Plain copies would add no new word, where real text keeps adding some.
    """
    if not (path := OUT / "tenfold.txt").exists():
        letters = string.ascii_lowercase.encode()
        with (draft := path.with_suffix(".partial")).open("wb") as file:
            for copy in range(10):
                rotated = bytes.maketrans(letters, letters[copy:] + letters[:copy])
                with (large_corpus() / "en.txt").open("rb") as lines:
                    for number, line in enumerate(lines):
                        file.write(line.translate(rotated) if number % 10 == copy else line)
        draft.rename(path)
    return path


def tenfold(size: int = 32_000) -> None:
    text = ten_times_the_english()
    race(
        f"Ten times the text: {size:,} tokens on {text.stat().st_size / 1e6:,.0f} MB",
        {
            "tokwright": ours(size, "--corpus", text, "--pattern", "gpt2"),
            "gigatoken": peer("gigatoken", GIGATOKEN, size, "gigatoken.tiktoken", text),
            "tokwright --superword": ours(size, "--corpus", text, "--superword"),
        },
        runs=1,
    )


def fair_options(texts: dict[str, Path]) -> list[str]:
    corpus = [f"--corpus={code}={path}" for code, path in texts.items()]
    return corpus + [f"--dev={flores('dev', code)}" for code in texts]


def fair(title: str, size: int, texts: dict[str, Path]) -> None:
    """FLORES dev is the dev set, and devtest is held out."""
    dev, devtest = ({code: flores(split, code) for code in texts} for split in ("dev", "devtest"))
    paths = [path for code in texts for path in (texts[code], dev[code])]
    race(
        f"Fair: {size:,} tokens on {title}, {len(texts)} languages",
        {
            "tokwright": ours(size, *fair_options(texts)),
            "ParityBpeTrainer": peer("tokenizers<0.24", TOKENIZERS, size, "parity.json", *paths),
        },
    )
    held_out = [f"--corpus={path}" for path in devtest.values()]
    judge("worst_cost", ["ours", "parity.json"], "--parallel", *held_out)


def flores(split: str, code: str) -> Path:
    if not (path := OUT / "flores" / split / f"{code}.txt").exists():
        with tarfile.open(FLORES / "all.tar.xz") as archive:
            archive.extractall(OUT / "flores", filter="data")
    return path


def fair_on_flores() -> None:
    for size, codes in ((10_000, FOUR), (4_000, FOUR), (16_000, OTHERS)):
        fair("FLORES dev", size, {code: flores("dev", code) for code in codes})


def fair_on_the_large_corpus() -> None:
    texts = {LARGE[path.stem]: path for path in sorted(large_corpus().glob("*.txt"))}
    # At 32,000 tokens the peer needs many minutes, so ours runs that size alone.
    fair("the large corpus", 4_000, texts)
    race("The same at 32,000 tokens", {"tokwright": ours(32_000, *fair_options(texts))})


PARTS = {
    "compression": compression,
    "gigatoken": gigatoken,
    "superword": superword,
    "tenfold": tenfold,
    "flores": fair_on_flores,
    "large": fair_on_the_large_corpus,
}


def main(parts: list[str]) -> None:
    if unknown := set(parts).difference(PARTS):
        sys.exit(f"{', '.join(unknown)}: the parts are {', '.join(PARTS)}")
    run(ours(300, "--superword"))  # compiles the kernels, which happens once after installing
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main(sys.argv[1:] or list(PARTS))
