"""`compare` on the other shapes that input takes, and what starting up costs."""

import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
from harness import ROOT, TOKWRIGHT, WORK, large_corpus, race, run, tokenizer
from xopen import xopen

LANGUAGES = ("de", "fr", "ru", "ja", "el")
READ = """
import sys, time
from tokwright.corpus.corpus import Corpus
for _ in range(2):  # the first pass pays for imports
    start = time.perf_counter()
    size = sum(shard.size for shard in Corpus(sys.argv[1]).shards())
print(size / 1e6 / (time.perf_counter() - start))
"""


def shapes() -> dict[str, Path]:
    """The same 50 MB in each."""
    folder = WORK / "shapes"
    names = ["a.txt", "a.txt.gz", "a.txt.zst", "a.txt.xz", "a.jsonl", "a.csv", "a.parquet"]
    paths = {name: folder / name for name in [*names, "10000-files", "one-line.txt"]}
    if paths["one-line.txt"].exists():
        return paths
    text = b"".join((large_corpus() / f"{code}.txt").read_bytes() for code in LANGUAGES)
    lines = text.decode().split("\n")[:-1]
    paths["10000-files"].mkdir(parents=True, exist_ok=True)
    for name in names[:4]:
        with xopen(paths[name], "wb", compresslevel=1 if "." in name[2:] else None) as file:
            file.write(text)
    records = (json.dumps({"id": i, "text": x}, ensure_ascii=False) for i, x in enumerate(lines))
    paths["a.jsonl"].write_text("\n".join(records), "utf-8")
    pyarrow.csv.write_csv(pyarrow.table({"text": lines}), paths["a.csv"])
    pyarrow.parquet.write_table(pyarrow.table({"text": lines}), paths["a.parquet"])
    for i in range(10_000):
        (paths["10000-files"] / f"part-{i}.txt").write_text("\n".join(lines[i::10_000]), "utf-8")
    paths["one-line.txt"].write_text(" ".join(lines), "utf-8")
    return paths


def main() -> None:
    pair = ["compare", tokenizer("gpt2"), tokenizer("qwen3")]
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
        compare, paths = [*TOKWRIGHT, *pair], pool.submit(shapes).result()
    on_text = ["--corpus", paths["a.txt"]]
    old_line = ["uv", "run", "--quiet", "--project", ROOT, "--isolated", "--no-default-groups"]
    old_line += ["--group", "tokenizers-0", "tokwright", *pair]
    run(old_line)
    script = "import sys, tokwright; tokwright.compare(sys.argv[1:3], {'a': open(sys.argv[3])})"
    race(
        "GPT-2 and Qwen3 on 50 MB in five languages",
        {name: [*compare, "--corpus", path] for name, path in paths.items()}
        | {
            "a.txt, --unit icu": [*compare, *on_text, "--unit", "icu"],
            "a.txt, --jobs 1": [*compare, *on_text, "--jobs", "1"],
            "a.txt, tokenizers 0.23": [*old_line, *on_text],
            "the API, from an iterable": [sys.executable, "-c", script, *pair[1:], paths["a.txt"]],
        },
    )
    for name in (name for name in paths if name.startswith("a.")):
        rate = float(run([sys.executable, "-c", READ, paths[name]]).output)
        print(f"  reading {name:32} {rate:5.0f} MB/s")
    with tempfile.TemporaryDirectory() as empty:
        first = ["env", f"NUMBA_CACHE_DIR={empty}", *compare]
        race("The built-in sample", {"later runs": compare, "the first run": first}, runs=1)
    numpy = [sys.executable, "-c", "import numpy"]
    race("Starting", {"import numpy": numpy, "--help": [*TOKWRIGHT, "--help"]}, runs=9)


if __name__ == "__main__":
    main()
