"""CSV and TSV as people and programs save them."""

import csv
import io

import pytest
from corpora import documents, read
from hypothesis import given, strategies

from tokwright import TokwrightError
from tokwright.corpus import readers


@pytest.mark.parametrize(
    "texts",
    [
        ['"Hello," he said.', "plain"],
        ['"An open quote', "a middle row", 'that closes here"'],
        ['"Never closed', "plain"],
        ['"Quoted."', "plain, with a comma"],
        ['He said "no".', '"Yes, sir."', '""'],
    ],
)
@pytest.mark.parametrize("row", ["{}", "1\t{}", "{}\t1"])
def test_tsv_has_no_quoting(texts, row, write):
    lines = [row.replace("1", "id").format("text"), *map(row.format, texts)]
    assert read(write("g.tsv", "\n".join(lines))) == {"g": texts}


def exported(texts, quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, "excel-tab", quoting=quoting).writerows([("id", "text"), *enumerate(texts)])
    return out.getvalue()


@given(
    texts=strategies.lists(strategies.text('ab," \n', min_size=1, max_size=8), min_size=1),
    quoting=strategies.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_quoted_export_reads_right(texts, quoting, tmp_path_factory):
    path = tmp_path_factory.mktemp("tsv") / "g.tsv"
    path.write_bytes(exported(texts, quoting).encode())
    assert read(path) == {"g": texts}


def test_the_first_quote_may_come_late_and_a_block_may_end_in_a_cell(write, monkeypatch):
    monkeypatch.setattr(readers, "BLOCK_BYTES", 64)
    texts = ["plain"] * 200 + ['"Hi," I said.\n' * 3, "a\tb"] * 20
    assert read(write("g.tsv", exported(texts))) == {"g": texts}


def test_quotes_that_could_be_either_are_refused_by_cause(write):
    excel = 'id\ttext\n1\t"Yes, sir."\n2\tplain\n'
    with pytest.raises(TokwrightError, match=r"cells with commas are in quotes.*\.csv"):
        read(write("g.tsv", excel))
    assert read(write("g.csv", excel)) == {"g": ["Yes, sir.", "plain"]}
    with pytest.raises(TokwrightError, match="line breaks, but elsewhere they are text"):
        read(write("g.tsv", 'text\tid\n"two\nlines"\t1\nsay "no"\t2\n'))


@pytest.mark.parametrize(
    "above",
    [
        "Sentences\n",
        "Messages\n",
        "Sentences,,\n,,\n",
        "Sentences, 2024\nBy us, for you\n",
        "Exported,by,us\n\n",
        '# a "comment\n# columns: id, text, note\n',
    ],
)
def test_titles_and_comments_above_the_header(above, write):
    assert read(write("g.csv", f"{above}id,text,note\n1,a,x\n2,# b,y\n")) == {"g": ["a", "# b"]}


def test_a_cell_that_says_text_is_no_header(write):
    with pytest.raises(TokwrightError, match=r"line 2: no field 'text' \(found 'type', 'body'\)"):
        read(write("g.csv", "Posts\ntype,body\nimage,a\ntext,b\ntext,c\n"))
    assert read(write("g.csv", "#,text\n1,a\n")) == {"g": ["a"]}


def test_several_columns(write):
    write("g.csv", "q,a\nwhy,so\n,no\n,\n")
    assert documents("g.csv", text_field=["q", "a"]) == {"g": [["why", "so"], ["no"]]}


@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_table_that_is_named_as_text_is_read_as_a_table(write, delimiter):
    table = "id|Text|Other note\r\n1|One|x\r\n2|Two|y\r\n".replace("|", delimiter)
    name = write("export.txt", table.encode("utf-16"))
    assert read(name, encoding="utf-16") == {"export": ["One", "Two"]}
    assert read(name, encoding="utf-16", text_field="other note") == {"export": ["x", "y"]}
    assert read(name, encoding="utf-16", documents="line") == {"export": table.splitlines()}


def test_titles_above_a_table_that_is_named_as_text_are_skipped(write):
    assert read(write("a.txt", "Report\t\n\t\nid\ttext\n1\tOne\n")) == {"a": ["One"]}


@pytest.mark.parametrize(
    "first",
    [
        "text",
        "Sound, text, pictures",
        "id\tname",
        "a,b;text",
        "Haus\thouse\nText\ttext",
        "a\rb\nc\td",
    ],
)
def test_a_line_that_only_resembles_a_header_is_text(write, first):
    assert read(write("a.txt", f"{first}\nmore\n")) == {"a": [*first.split("\n"), "more"]}
