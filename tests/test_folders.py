"""Which files of a folder are read, and what their groups are called."""

import json
from pathlib import Path

import pytest
from corpora import notes, read
from support import real

import tokwright
from tokwright import TokwrightError


@pytest.fixture
def folder(write):
    """Files under d/, each of which says its own name."""

    def put(names):
        for name in names.split():
            record = json.dumps({"text": name})
            write(
                f"d/{name}",
                {"jsonl": record, "json": f"[{record}]"}.get(name[-5:].split(".")[-1], name),
            )
        return "d"

    return put


@pytest.mark.parametrize(
    "groups",
    [
        {"en": "en/train.txt", "fr": "fr/train.txt"},
        {"de": "de/only.txt", "en": "en/test.txt en/train.txt", "fr": "fr/train.txt"},
        {"en": "test/en.txt train/en.txt", "fr": "test/fr.txt train/fr.txt"},
        {"test": "test/en.txt", "train": "train/en.txt"},
        {"news": "news/en.txt", "web": "web/en.txt"},
        {"news/en": "news/en.txt", "news/fr": "news/fr.txt", "web/en": "web/en.txt"},
        {"en": "x/en/part-0.jsonl x/en/part-1.jsonl", "fr": "x/fr/part-0.jsonl x/fr/part-1.jsonl"},
        {"en": "en.txt", "old/en": "old/en.txt"},
        {"en": "news.en", "pl": "news.pl", "cs": "train.cs"},
        {"cs": "a.cs", "hin_Deva": "a.hin_Deva", "pt-BR": "a.pt-BR"},
        {"test.de": "test.de", "train.de": "train.de", "en": "train.en"},
        {"app": "app.log", "en": "en.txt"},
        # These were read so before folders could name a group.
        {"en": "en.txt", "summary": "summary.json"},
        {"a": "docs/a.md", "b": "docs/b.md"},
        {"a": "en/a.txt", "b": "fr/b.txt"},
        {"code": "code.py", "notes": "notes.md", "prose": "prose.txt"},
        {"a": "a.py", "b": "b.rs", "chats": "chats.json", "d": "d.c", "e": "e.jsonl", "f": "f.go"},
        # Source trees.
        {
            "app": "app/__init__.py app/core/__init__.py app/core/a.py",
            "docs": "docs/index.md docs/notes.txt",
            "setup": "setup.py",
            "tests": "tests/__init__.py tests/a.py",
        },
        {"a.c": "a.c", "a.h": "a.h", "b": "b.c"},
        {"code": "code/a.py code/b.py code/c.py", "en": "text/en.txt", "fr": "text/fr.txt"},
        {"en": "en/index.md", "fr": "fr/index.md"},
    ],
    ids=lambda groups: " ".join(groups.values())[:40],
)
def test_groups(groups, folder):
    expected = {group: names.split() for group, names in groups.items()}
    assert read(folder(" ".join(groups.values()))) == expected


def test_named_files_and_globs(folder):
    folder("en/train.txt fr/train.txt a.en b.de news.en news.pl x/m/a.py x/m/n/a.py x/o/a.py")
    assert list(read("d/*/train.txt")) == ["en", "fr"]
    assert list(read(["d/a.en", "d/b.de"])) == ["a", "b"]
    assert list(read(["d/news.en", "d/news.pl"])) == ["en", "pl"]
    assert list(read("d/x/**/*.py")) == ["m", "o"]


def test_a_language_is_read_by_line_and_a_program_whole(write):
    czech, program = "Dobrý den.\nJak se máte?\n", "using System;\nclass A\n{\n}\n"
    assert read(write("train.cs", czech)) == {"cs": ["Dobrý den.", "Jak se máte?"]}
    assert read(write("d/test.cs", program)) == {"test": [program]}
    write("d/tool.pl", "#!/usr/bin/perl\nprint 1;\n")
    write("d/model.pt", b"PK\x03\x04\0\0")
    assert list(read("d")) == ["test", "tool"]


def test_what_lies_beside_data_is_skipped_and_named(folder, write):
    beside = "download.sh prepare.py desktop.ini ~$fr.txt report.html metadata_dev.tsv en.conllu"
    folder(f"en.txt fr.txt scripts/align.py {beside}")
    write("d/metadata.json", '{"languages": ["en", "fr"]}')
    write("d/labels.json", '{"0": "bad"}')
    assert list(read("d")) == ["en", "fr"]
    note = notes("d")
    assert all(name in note for name in [*beside.split(), "metadata.json", "labels", "align.py"])
    assert "name it with a --corpus of its own" in note
    assert list(read(["d", "d/download.sh"])) == ["en", "fr", "download"]
    assert "download.sh" not in notes(["d", "d/download.sh"])


def test_our_own_output_is_no_group(folder):
    result = tokwright.compare(real("gpt2"), folder("en.txt"))
    Path("d/costs.json").write_text(json.dumps(result.to_dict(), indent=2))
    template = Path(tokwright.__file__).parent / "commands/report/page.html"
    Path("d/page.html").write_bytes(template.read_bytes())
    assert list(read("d")) == ["en"]


def test_in_a_source_tree_json_is_source_and_a_table_with_no_text_is_skipped(folder, write):
    folder("app/a.py app/b.py app/c.py app/d.py")
    write("d/package.json", '{"name": "x"}')
    write("d/app/locale.json", '{"text": "OK"}')
    write("d/app/prices.csv", "id,price\n1,2\n")
    assert read("d") == {
        "app": ["app/a.py", "app/b.py", "app/c.py", "app/d.py", '{"text": "OK"}'],
        "package": ['{"name": "x"}'],
    }
    assert "d/app/prices.csv" in notes("d")


def test_a_dataset_with_no_text_field_is_an_error_even_in_a_folder(folder, write):
    folder("en.txt download.sh")
    write("d/xquad.hi.json", '{"data": [{"paragraphs": [{"context": "a"}]}]}')
    with pytest.raises(TokwrightError, match=r"xquad\.hi\.json: .*data\.paragraphs\.context"):
        read("d")


def test_a_folder_of_tsv_is_read_and_one_of_archives_is_not(write):
    write("d/en.tsv", "id\ttext\n1\ta\n")
    assert read("d") == {"en": ["a"]}
    write("e/en.tar.gz", "")
    write("e/download.sh", "wget en.tar.gz")
    with pytest.raises(TokwrightError, match=r"only en\.tar\.gz, download\.sh: unpack"):
        read("e")


def test_a_downloaded_dataset_is_its_splits(write):
    write("snapshot/README.md", "# The card")
    write("snapshot/imdb.py", "import datasets\n\nclass Imdb(datasets.GeneratorBasedBuilder): ...")
    write("snapshot/data/test-00000-of-00001-8f3a5c2b1d0e9f77.txt", "a")
    write("snapshot/data/train-00000-of-00002-a09b74b3ef9c3b56.txt", "b")
    write("snapshot/data/train-00001-of-00002-77cc01ffee2a1d09.txt", "c")
    assert read("snapshot") == {"test": ["a"], "train": ["b", "c"]}
    assert "imdb.py" in notes("snapshot")
