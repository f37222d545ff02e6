import csv
import io
import json
import subprocess
import sys

import pytest
import regex
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from support import LINE_1, content, flores, path_of, real

import tokwright
from tokwright.tokenizer.model.alphabet import ALPHABET


@pytest.fixture(scope="module")
def bytewise(tmp_path_factory):
    """One token for each byte, with the byte as its id."""
    path = tmp_path_factory.mktemp("show") / "bytes.json"
    model = {"type": "BPE", "vocab": {char: i for i, char in enumerate(ALPHABET)}, "merges": []}
    step = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    path.write_text(json.dumps({"version": "1.0", "pre_tokenizer": step, "model": model}))
    return path


def pieces(name, text, *keys, **options):
    found = tokwright.show(real(name), text, **options).rows[0]["pieces"]
    return [tuple(piece[key] for key in keys) for piece in found]


def pipe(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_a_token_can_be_part_of_a_character():
    assert pieces("gpt2", "🙂", "bytes", "piece", "start", "end", "text") == [
        ("f09f", r"\xf0\x9f", 0, 1, "🙂"),
        ("9982", r"\x99\x82", 0, 1, "🙂"),
    ]


def test_word_markers_are_kept():
    assert pieces("t5", "Hello world", "piece", "start", "end") == [
        ("Hello", 0, 5),
        (" world", 5, 11),
    ]


def test_decode_keeps_special_tokens():
    assert real("gpt2").decode([64, 50256, 65]) == "a<|endoftext|>b"


def test_special_tokens_are_text_unless_parsed():
    assert len(pieces("gpt2", "a<|endoftext|>b", "id")) == 9
    assert pieces("gpt2", "a<|endoftext|>b", "id", "special", "start", "end", specials="parse") == [
        (64, False, 0, 1),
        (50256, True, 1, 14),
        (65, False, 14, 15),
    ]


def test_the_word_marker_after_a_special_token():
    assert pieces("t5", "Hello</s>world", "id", "text", specials="parse") == [
        (8774, "Hello"),
        (1, "</s>"),
        (296, "world"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("bert", "CAFÉ  Cat", [("cafe", "CAFÉ"), (" cat", " Cat")]),
        ("xlmr", "cafe\u0301 ﬁne", [("café", "cafe\u0301"), (" fine", " ﬁne")]),
        ("xlmr.model", "cafe\u0301 ﬁne", [("café", "cafe\u0301"), (" fine", " ﬁne")]),
        ("bert", "है,", [("ह", "ह"), (" ,", ",")]),
        ("t5", "中文", [("", ""), ("<unk>", "中文")]),
    ],
)
def test_spans_are_in_the_original_text(name, text, expected):
    assert pieces(name, text, "piece", "text") == expected


def test_a_parsed_unknown_token_covers_its_own_text():
    (row,) = tokwright.show(real("mbert"), "a [UNK] b", specials="parse").rows
    assert [piece["text"].strip() for piece in row["pieces"]] == ["a", "[UNK]", "b"]
    assert not row["losses"].keys() & {"unknown", "dropped"}


@pytest.mark.skipif(LINE_1, reason="tokenizers 1.0 gives no offsets")
@pytest.mark.parametrize("name", ["gpt2", "smollm2", "t5", "xlmr", "mbert"])
def test_spans_match_the_offsets_of_tokenizers(name):
    """Up to spaces, which its offsets may leave out, on text that no normalizer composes."""
    engine = tokenizers.Tokenizer.from_str(content(path_of(name)).decode())
    codes = ("eng_Latn", "deu_Latn", "rus_Cyrl", "zho_Hans", "kor_Hang")
    texts = [line for code in codes for line in flores(code)[:15]]
    for text, row in zip(texts, tokwright.show(real(name), texts).rows, strict=True):
        theirs = engine.encode(text, add_special_tokens=False)
        assert row["ids"] == theirs.ids
        for piece, (start, end) in zip(row["pieces"], theirs.offsets, strict=True):
            if piece["piece"].strip():
                spaces = len(piece["text"]) - len(piece["text"].lstrip())
                assert piece["end"] == end
                assert piece["start"] <= start <= piece["start"] + spaces


@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=12))
def test_each_byte_has_its_characters_span(bytewise, text):
    expected = [(byte, i, i + 1) for i, char in enumerate(text) for byte in char.encode()]
    found = tokwright.show(bytewise, text).rows[0]["pieces"]
    assert [(piece["id"], piece["start"], piece["end"]) for piece in found] == expected


def test_loss_is_named_with_its_place():
    result = tokwright.show(real("smollm2"), "a\x04b")
    assert (result.rows[0]["ids"], result.rows[0]["losses"]) == ([81, 82], {"dropped": [1]})
    assert r"Dropped: \x04 at 1." in repr(result)


@pytest.mark.parametrize("format", ["table", "json", "csv", "md", "latex"])
def test_text_cannot_drive_the_terminal(cli, bytewise, format):
    text = "\x1b[2J\x07\r\x9b\x7f\u202e🙂é"
    status, out, _ = cli(
        "show", f"a={bytewise}", f"b={bytewise}", "--text", text, "--format", format
    )
    assert status == 0
    assert not regex.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ufffd]", out)


def test_whitespace_and_lone_marks_are_visible():
    assert r"a ␣ \t b \n" in repr(tokwright.show([real("gpt2"), real("roberta")], "a \tb\n"))
    assert regex.search(r"◌\u0301 +CC 81", repr(tokwright.show(real("cl100k"), "\u0301")))
    assert regex.search(r"\\u200c +E2 80 8C", repr(tokwright.show(real("cl100k"), "\u200c")))
    assert r"\u00a0" in repr(tokwright.show(real("gpt2"), "\xa0"))


def test_several_texts_under_several_tokenizers(cli, bytewise):
    texts = ["--text", "-a", "--text", "", "--text", '["b"]']
    out = cli("show", f"x={bytewise}", f"y={bytewise}", *texts, "--format", "json").out
    assert [(row["document"], row["tokenizer"], row["ids"]) for row in json.loads(out)["rows"]] == [
        (number, name, list(text))
        for number, text in enumerate([b"-a", b"", b'["b"]'], 1)
        for name in "xy"
    ]


def test_csv_has_a_row_for_each_token(cli, bytewise):
    rows = csv.DictReader(io.StringIO(cli("show", bytewise, "--text", "a,", "--format", "csv").out))
    assert [(row["index"], row["id"], row["piece"]) for row in rows] == [
        ("0", "97", "a"),
        ("1", "44", ","),
    ]


@pytest.mark.parametrize(
    ("data", "text"),
    [(b"a b", "a b"), (b"a\n", "a"), (b"\xef\xbb\xbfa\r\n", "a"), (b" a\r\nb\n\n", " a\r\nb\n")],
)
def test_standard_input_is_one_text(cli, monkeypatch, bytewise, data, text):
    pipe(monkeypatch, data)
    (row,) = json.loads(cli("show", bytewise, "--format", "json").out)["rows"]
    assert row["ids"] == list(text.encode())


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"caf\xe9", "utf-8"), (b"a" * (2 << 20), "limit of 1 MiB")],
    ids=["empty", "latin-1", "long"],
)
def test_bad_standard_input(cli, monkeypatch, bytewise, data, cause):
    pipe(monkeypatch, data)
    status, out, err = cli("show", bytewise)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "standard input" in err and cause in err


def test_only_strings_are_texts(bytewise):
    with pytest.raises(tokwright.TokwrightError, match="text 1 is bytes"):
        tokwright.show(bytewise, b"a")


def test_a_short_text_needs_no_numba_or_corpus_code():
    program = "import sys; from tokwright.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    arguments = ["show", path_of("gpt2"), path_of("t5"), "--text", "Héllo  ﬁne 🙂"]
    out = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    modules = out.splitlines()[-1].split()
    assert "tokwright.commands.show.command" in modules
    assert not [name for name in modules if name.startswith(("numba", "tokwright.corpus"))]
