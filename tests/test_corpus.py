import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile

import oracle
import pyarrow
import pyarrow.parquet
import pytest
from corpora import read
from hypothesis import given, strategies
from support import flores, hf_encoder, path_of, real
from xopen import xopen

import tokwright
from tokwright import TokwrightError
from tokwright.corpus import readers
from tokwright.corpus.corpus import Corpus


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
        patch.setattr("tokwright.corpus.readers.lines.HEAD_BYTES", 6)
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
    assert "d/README.md, d/notes.pdf. To include one, name it" in Corpus("d").notes()[0]
    assert read(["x=d/en.txt", "x=d/sub"]) == {"x": ["d/en.txt", "d/sub/top100.txt"]}
    assert list(read("d/**/[et]*.txt")) == ["en", "top100"]
    write("train-00000-of-00001.txt", "a")
    assert list(read("train*")) == ["train"]
    write("d/en.jsonl", "")
    with pytest.raises(TokwrightError, match="both be the group en"):
        read("d")


def test_whole_files_keep_their_line_ends(write):
    assert read(write("a.py", "\ufeffif x:\r\n\n    y\n")) == {"a": ["if x:\r\n\n    y\n"]}
    assert read("a.py", documents="line") == {"a": ["if x:", "    y"]}
    assert read(write("b.txt", "1\n2\n"), documents="file") == {"b": ["1\n2\n"]}
    assert read(write("c.json", '{\n"name": 1}'), documents="file") == {"c": ['{\n"name": 1}']}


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
        ("g.txt", b"ok\n" * 50_000 + b"\xe9", "line 50001: byte 0xE9"),
        ("g.txt", b"ok\n\xe0\xa4", "line 2"),
        ("g.txt", b"\n\n", "no text"),
        ("g.txt", b"a\rb\r", "no line feed"),
        ("g.jsonl", b'{"text": "a"}\n\n{"text": "b\n', "line 3 is not valid JSON"),
        ("g.jsonl", b'{"text": "a"}\n{"text": 5}\n', "line 2: .* not text"),
        ("g.jsonl", b'{"text": "a"}\n[1]\n', "line 2: it is list, not a text"),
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
    monkeypatch.setattr("tokwright.corpus.readers.lines.MAX_DOCUMENT_BYTES", 100)
    monkeypatch.setattr(readers, "BLOCK_BYTES", 16)
    with pytest.raises(TokwrightError, match=r"line 2: .*limit"):
        read(write("g.txt", "ok\n" + "x" * 2000))


def test_parallel_text_is_checked(write):
    write("b.txt", "1\n2\n3")
    write("c.txt", "1\n2\n")
    with pytest.raises(TokwrightError, match="has 3 documents and c has 2"):
        read(["b.txt", "c.txt"], parallel=True)
    with pytest.raises(TokwrightError, match="no document that every group has: a lacks 1"):
        read({"a": ["1", ""], "b": ["", "2"]}, parallel=True)


@pytest.mark.parametrize("kept", [True, False], ids=["kept", "read twice"])
def test_parallel_text_is_the_documents_that_every_group_has(kept, write, monkeypatch):
    if not kept:
        monkeypatch.setattr("tokwright.corpus.corpus.SHARD_BYTES", 1)
    write("a.txt", "1\n\n3\n\n5\n \n\n\n")
    write("b.txt", "1\n2\n3\n\n\n6")
    write("c.txt", "1\n2\n3\n\n5\n6\n")
    corpus = Corpus(["a.txt", "b.txt", "c.txt"], parallel=True)
    for _ in range(2):
        shards = {s.group: (s.numbers.tolist(), s.strings()) for s in corpus.shards()}
        assert shards == dict.fromkeys("abc", ([0, 2], ["1", "3"]))
        assert [corpus.documents(group) for group in "abc"] == [2, 2, 2]
    assert corpus.notes() == [
        "Only the 2 of 5 parallel documents that every group has are used: a lacks 2, b lacks 1."
    ]


def test_a_sparse_group_has_the_premium_of_its_own_sentences():
    english, hindi = flores("eng_Latn")[:40], flores("hin_Deva")[:40]
    sparse = (line if i % 4 == 0 else "" for i, line in enumerate(hindi))
    result = tokwright.compare(real("gpt2"), {"en": english, "hi": sparse}, parallel=True)
    encode = hf_encoder(path_of("gpt2"))
    tokens = [sum(len(encode(line)) for line in lines[::4]) for lines in (english, hindi)]
    row = result.rows[1]
    assert (row["documents"], row["cost"]) == (10, tokens[1] / 10)
    assert row["premium"] == tokens[1] / tokens[0]
    assert row["cost_low"] < row["cost"] < row["cost_high"]


def test_positions_count_every_line_and_record_of_a_label(write):
    write("a.txt", "1\n\n3\n")
    write("b.jsonl", '{"text": null}\n{"text": "5"}\n')
    [shard] = Corpus(["x=a.txt", "x=b.jsonl"]).shards()
    assert (shard.numbers.tolist(), shard.positions.tolist()) == ([0, 1, 2], [0, 2, 4])
    write("c.csv", "text,lang\n1,en\n2,hi\n3,en\n")
    shards = Corpus("c.csv", group_field="lang").shards()
    assert {shard.group: shard.positions.tolist() for shard in shards} == {"en": [0, 2], "hi": [1]}


def packed(kind):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr("en.txt", "text")
    else:
        with tarfile.open(fileobj=data, mode=kind) as archive:
            archive.addfile(tarfile.TarInfo("en.txt"), io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "kind"),
    [("en.tar.gz", "w:gz"), ("en.tgz", "w:gz"), ("en.txt", "w"), ("en.zip", "zip")],
)
@pytest.mark.parametrize("documents", ["auto", "file"])
def test_an_archive_is_refused(name, kind, documents, write):
    with pytest.raises(TokwrightError, match=f"^{name}: it is a (tar|zip) archive: unpack it"):
        read(write(name, packed(kind)), documents=documents)


@pytest.mark.parametrize(
    "suffix", ["txt", "txt.gz", "json", "jsonl", "csv", "parquet", "arrow", "conllu", "tmx", "py"]
)
def test_a_git_lfs_pointer_is_refused(suffix, write):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
    write(f"d/en.{suffix}", pointer)
    with pytest.raises(TokwrightError, match=r"Git LFS pointer.*git lfs pull"):
        read("d")


def test_a_bad_byte_far_into_a_file_is_named_by_its_line(write):
    with pytest.raises(TokwrightError, match="line 50001: byte 0xFF"):
        read(write("a.txt", "हि\n".encode() * 50_000 + b"\xff\n"))
