import gzip
import io
import json
import lzma
import sys

import oracle
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, strategies
from xopen import xopen

from tokwright import TokwrightError
from tokwright.corpus import readers
from tokwright.corpus.corpus import Corpus


def read(spec, **options):
    corpus, found = Corpus(spec, **options), {}
    for shard in corpus.shards():
        found.setdefault(shard.group, []).extend(shard.strings())
    return {group: found[group] for group in corpus.groups}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def put(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return name

    return put


def test_only_lf_and_crlf_end_a_line(write):
    write("g.txt", "\ufeff a\u2028b\x85c\rd \r\n\n\r\n\ufefflast")
    assert read("g.txt") == {"g": [" a\u2028b\x85c\rd ", "\ufefflast"]}


@given(
    lines=strategies.lists(
        oracle.texts.map(lambda x: "x" + x.replace("\n", "").replace("\r", "")), min_size=1
    ),
    block=strategies.integers(1, 40),
    encoding=strategies.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_blocks_may_end_anywhere(lines, block, encoding, tmp_path_factory):
    path = tmp_path_factory.mktemp("blocks") / "g.txt"
    path.write_bytes("\r\n".join(lines).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(readers, "BLOCK_BYTES", block)
        assert read(path, encoding=encoding.removesuffix("-sig")) == {"g": lines}


@pytest.mark.parametrize("suffix", ["gz", "xz", "zst"])
def test_compressed_files(suffix, tmp_path):
    path = tmp_path / f"g.txt.{suffix}"
    with xopen(path, "wt") as file:
        file.writelines(f"line {i}\n" for i in range(5000))
    assert read(tmp_path) == {"g": [f"line {i}" for i in range(5000)]}
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(TokwrightError, match=rf"g\.txt\.{suffix}: damaged or cut short .* line"):
        read(tmp_path)


def test_groups_from_stems_labels_shards_and_globs(write):
    for name in (
        "d/en.txt",
        "d/hi-2.txt",
        "d/hi-10.txt",
        "d/sub/top100.txt",
        "d/notes.pdf",
        "d/README.md",
    ):
        write(name, name)
    assert read("d") == {
        "en": ["d/en.txt"],
        "hi": ["d/hi-2.txt", "d/hi-10.txt"],
        "top100": ["d/sub/top100.txt"],
    }
    assert Corpus("d").notes()[0].endswith("d/README.md, d/notes.pdf.")
    assert read(["x=d/en.txt", "x=d/sub"]) == {"x": ["d/en.txt", "d/sub/top100.txt"]}
    assert list(read("d/**/[et]*.txt")) == ["en", "top100"]
    write("train-00000-of-00001.txt", "a")
    assert list(read("train*")) == ["train"]
    write("d/sub/en.jsonl", "")
    with pytest.raises(TokwrightError, match="both be the group en"):
        read("d")


def test_whole_files_keep_their_line_ends(write):
    assert read(write("a.py", "\ufeffif x:\r\n\n    y\n")) == {"a": ["if x:\r\n\n    y\n"]}
    assert read("a.py", documents="line") == {"a": ["if x:", "    y"]}
    assert read(write("b.txt", "1\n2\n"), documents="file") == {"b": ["1\n2\n"]}
    assert read(write("c.json", '{\n"name": 1}')) == {"c": ['{\n"name": 1}']}


RECORDS = [
    {"body": 'a, "b"\nc', "lang": "en"},
    {"body": "007", "lang": "hi"},
    {"body": "NA", "lang": "en"},
]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("g.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS))),
        ("g.json.gz", gzip.compress("\n".join(map(json.dumps, RECORDS)).encode())),
        ("g.json", json.dumps(RECORDS, indent=1)),
        ("g.csv", '\ufeffbody,lang\r\n"a, ""b""\nc",en\r\n007,hi\r\n,\r\nNA,en\r\n'),
        ("g.csv.xz", lzma.compress(b'lang; body\nen;"a, ""b""\nc"\nhi;007\nen;NA')),
        ("g.csv", 'sep=,\nLang, Body\nen, "a, ""b""\nc"\n  \nhi, 007\nen, NA'),
        ("g.parquet", None),
    ],
    ids=lambda value: value if str(value).startswith("g.") else "",
)
def test_records(name, data, write):
    write(name, data or "")
    if data is None:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), name)
    assert read(name, text_field="body") == {"g": ['a, "b"\nc', "007", "NA"]}
    by_language = {"en": ['a, "b"\nc', "NA"], "hi": ["007"]}
    assert read(name, text_field="body", group_field="lang") == by_language
    with pytest.raises(TokwrightError, match=r"no field 'prose'.*--text-field"):
        read(name, text_field="prose")


def test_standard_input(monkeypatch):
    for data in (b"a\nb\n", gzip.compress(b'{"text": "a"}\n{"text": "b"}\n')):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        assert read("-") == {"stdin": ["a", "b"]}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("g.txt", b"ok\nok\ncaf\xe9\n", "line 3: byte 0xE9 .*--encoding"),
        ("g.txt", b"ok\n\xe0\xa4", "line 2"),
        ("g.txt", b"\n\n", "no text"),
        ("g.txt", b"a\rb\r", "no line feed"),
        ("g.jsonl", b'{"text": "a"}\n\n{"text": "b\n', "line 3 is not valid JSON"),
        ("g.jsonl", b'{"text": "a"}\n{"text": 5}\n', "line 2: .* not text"),
        ("g.jsonl", b'{"text": "a"}\n[1]\n', "line 2 is not a JSON object"),
        ("g.jsonl", b'{"text": "a", "x": ' + b"[" * 10**5, "line 1 .*nested too deeply"),
        ("g.csv", b"id,text\n1,a\n2,b, c\n", "line 3: .*3 fields"),
        ("g.csv", b'text\n"a\nb\n', "line 3: bad CSV"),
        ("g.parquet", b"PAR1 not really", "Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_file_and_line(name, data, message, write):
    with pytest.raises(TokwrightError, match=f"^{name}: .*{message}"):
        read(write(name, data))


def test_a_document_over_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(readers, "MAX_DOCUMENT_BYTES", 100)
    monkeypatch.setattr(readers, "BLOCK_BYTES", 16)
    with pytest.raises(TokwrightError, match=r"line 2: .*limit"):
        read(write("g.txt", "ok\n" + "x" * 200))


def test_parallel_text_is_checked(write):
    write("a.txt", "1\n\n3\n\n\n")
    write("b.txt", "1\n2\n3")
    corpus = Corpus(["a.txt", "b.txt"], parallel=True)
    assert {s.group: s.numbers.tolist() for s in corpus.shards()} == {"a": [0, 2], "b": [0, 1, 2]}
    assert corpus.documents("a") == corpus.documents("b") == 3
    write("c.txt", "1\n2\n")
    with pytest.raises(TokwrightError, match="has 3 documents and c has 2"):
        read(["b.txt", "c.txt"], parallel=True)


def test_texts_from_python():
    assert read({"g": iter(["a\nb", "", "c"])}) == {"g": ["a\nb", "c"]}
    with pytest.raises(TokwrightError, match="document 2 is NoneType"):
        read({"g": ["a", None]})
