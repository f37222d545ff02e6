"""`compare` on the other shapes that input takes, and what starting up costs."""

import json
import re
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow.csv
import pyarrow.parquet
from compare import beside_transformers
from harness import TOKWRIGHT, WORK, large_corpus, race, run, tokenizer
from xopen import xopen

LANGUAGES = ("de", "fr", "ru", "ja", "el")
FIELDS = {"nested.jsonl": ["paragraphs.context"], "two-fields.jsonl": ["prompt", "answer"]}
LINES_A_RECORD = 16
NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
READ = """
import sys, time
from tokwright.corpus.corpus import Corpus
corpus = Corpus(sys.argv[1], text_field=sys.argv[2:])
for _ in range(2):  # the first pass pays for imports
    start = time.perf_counter()
    size = sum(block.sizes.sum() for shard in corpus.shards() for block in shard.blocks)
print(size / 1e6 / (time.perf_counter() - start))
"""


def shapes() -> dict[str, Path]:
    """The same 50 MB in each."""
    folder = WORK / "shapes"
    names = ["a.txt", "a.txt.gz", "a.txt.zst", "a.txt.xz", "a.jsonl", "a.csv", "a.parquet"]
    names += ["a.tsv", "a.arrow", "a.json", "wrapped.json", "a.conllu", "a.tmx", *FIELDS]
    names += ["chats.jsonl", "chats.parquet", "sharegpt.json"]
    paths = {name: folder / name for name in [*names, "10000-files", "one-line.txt"]}
    if all(path.exists() for path in paths.values()):
        return paths
    text = b"".join((large_corpus() / f"{code}.txt").read_bytes() for code in LANGUAGES)
    lines = text.decode().split("\n")[:-1]
    paths["10000-files"].mkdir(parents=True, exist_ok=True)
    for name in names[:4]:
        with xopen(paths[name], "wb", compresslevel=1 if "." in name[2:] else None) as file:
            file.write(text)
    write_records(folder, lines)
    write_chats(folder, lines)
    for i in range(10_000):
        (paths["10000-files"] / f"part-{i}.txt").write_text("\n".join(lines[i::10_000]), "utf-8")
    paths["one-line.txt"].write_text(" ".join(lines), "utf-8")
    return paths


def write_jsonl(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(x, ensure_ascii=False) + "\n" for x in records), "utf-8")


def write_records(folder: Path, lines: list[str]) -> None:
    records = [{"id": i, "text": line} for i, line in enumerate(lines)]
    write_jsonl(folder / "a.jsonl", records)
    write_jsonl(folder / "a.json", [records])
    write_jsonl(folder / "wrapped.json", [{"data": records}])
    pairs = zip(lines[::2], lines[1::2], strict=False)
    write_jsonl(folder / "two-fields.jsonl", ({"prompt": a, "answer": b} for a, b in pairs))
    nested = ({"paragraphs": [{"context": line} for line in run]} for run in runs_of(lines))
    write_jsonl(folder / "nested.jsonl", nested)
    table = pyarrow.table({"text": lines})
    pyarrow.csv.write_csv(table, folder / "a.csv")
    pyarrow.parquet.write_table(table, folder / "a.parquet")
    with pyarrow.ipc.new_stream(folder / "a.arrow", table.schema) as stream:
        stream.write_table(table, max_chunksize=1000)
    cells = [" ".join(line.split()) for line in lines]
    rows = (f"{i}\t{cell}\n" for i, cell in enumerate(cells))
    (folder / "a.tsv").write_text("id\ttext\n" + "".join(rows), "utf-8")
    (folder / "a.conllu").write_text("".join(f"# text = {x}\n\n" for x in cells), "utf-8")
    legal = (escape(NOT_IN_XML.sub("", cell)) for cell in cells)
    units = (f'<tu><tuv xml:lang="mul"><seg>{cell}</seg></tuv></tu>\n' for cell in legal)
    (folder / "a.tmx").write_text(f"<tmx><body>{''.join(units)}</body></tmx>", "utf-8")


def write_chats(folder: Path, lines: list[str]) -> None:
    def chats(field: str, speaker: str, said: str, roles: tuple[str, str]) -> list[object]:
        return [
            {field: [{speaker: roles[i % 2], said: line} for i, line in enumerate(run)]}
            for run in runs_of(lines)
        ]

    openai = chats("messages", "role", "content", ("user", "assistant"))
    write_jsonl(folder / "chats.jsonl", openai)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(openai), folder / "chats.parquet")
    sharegpt = chats("conversations", "from", "value", ("human", "gpt"))
    (folder / "sharegpt.json").write_text(json.dumps(sharegpt, indent=2), "utf-8")


def runs_of(lines: list[str]) -> list[list[str]]:
    return [lines[i : i + LINES_A_RECORD] for i in range(0, len(lines), LINES_A_RECORD)]


def main() -> None:
    pair = ["compare", tokenizer("gpt2"), tokenizer("qwen3")]
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
        compare, paths = [*TOKWRIGHT, *pair], pool.submit(shapes).result()
    on_text = ["--corpus", paths["a.txt"]]
    old_line = [*beside_transformers(), *pair]
    run(old_line)
    script = "import sys, tokwright; tokwright.compare(sys.argv[1:3], {'a': open(sys.argv[3])})"
    race(
        "GPT-2 and Qwen3 on 50 MB in five languages",
        {
            name: [*compare, "--corpus", path, *(f"--text-field={x}" for x in FIELDS.get(name, ()))]
            for name, path in paths.items()
        }
        | {
            "a.txt, --unit icu": [*compare, *on_text, "--unit", "icu"],
            "a.txt, --jobs 1": [*compare, *on_text, "--jobs", "1"],
            "a.txt, tokenizers 0.23": [*old_line, *on_text],
            "the API, from an iterable": [sys.executable, "-c", script, *pair[1:], paths["a.txt"]],
        },
    )
    for name, path in paths.items():
        rate = float(run([sys.executable, "-c", READ, path, *FIELDS.get(name, ())]).output)
        print(f"  reading {name:32} {rate:5.0f} MB/s")
    with tempfile.TemporaryDirectory() as empty:
        first = ["env", f"NUMBA_CACHE_DIR={empty}", *compare]
        race("The built-in sample", {"later runs": compare, "the first run": first}, runs=1)
    numpy = [sys.executable, "-c", "import numpy"]
    race("Starting", {"import numpy": numpy, "--help": [*TOKWRIGHT, "--help"]}, runs=9)


if __name__ == "__main__":
    main()
