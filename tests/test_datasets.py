"""JSON, chats, nested fields, Arrow, CoNLL-U and TMX: the user's text, never its container."""

import io
import json
import pickle
import sys
import tracemalloc
from pathlib import Path

import oracle
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
from corpora import conversations, documents, notes, read
from hypothesis import given, strategies
from support import real

import tokwright
from tokwright import TokwrightError
from tokwright.corpus import readers
from tokwright.corpus.corpus import Corpus

CASES = Path(__file__).parent / "cases"
FORMATS = ["json", "jsonl", "parquet", "arrow", "feather"]


@pytest.fixture
def save(write):
    def put(suffix, records):
        name = f"g.{suffix}"
        if suffix == "json":
            return write(name, json.dumps(records, indent=1))
        if suffix == "jsonl":
            return write(name, "".join(json.dumps(record) + "\n" for record in records))
        table = pyarrow.Table.from_struct_array(pyarrow.array(records))
        if suffix == "parquet":
            pyarrow.parquet.write_table(table, name)
        elif suffix == "feather":
            pyarrow.feather.write_feather(table, name)
        else:
            with pyarrow.ipc.new_stream(name, table.schema) as stream:
                stream.write_table(table, max_chunksize=2)
        return name

    return put


@pytest.mark.parametrize(
    ("case", "options", "expected"),
    [
        ("chat-jsonl", {}, {"chat": (2, 16)}),
        (
            "json-array-no-text-field",
            {"text_field": ["instruction", "input", "output"]},
            {"data": (2, 18)},
        ),
        ("conllu", {}, {"ta": (1, 50)}),
        ("tmx", {}, {"en": (2, 18), "hi": (2, 93)}),
        ("tmx", {"parallel": True}, {"en": (2, 18), "hi": (2, 93)}),
    ],
)
def test_cases(case, options, expected):
    rows = tokwright.compare(real("gpt2"), CASES / case, **options).rows
    assert {row["group"]: (row["documents"], row["tokens"]) for row in rows} == expected


def test_the_command_line_names_the_fields_and_then_takes_them(cli):
    command = ["compare", real("gpt2").path, "--corpus", CASES / "json-array-no-text-field"]
    refused = cli(*command)
    assert refused.status == 2
    assert "'instruction', 'input', 'output'" in " ".join(refused.err.split())
    fields = ["instruction", "input", "output"]
    result = json.loads(cli(*command, "--format=json", *(f"--text-field={x}" for x in fields)).out)
    assert (result["rows"][0]["tokens"], result["signature"]["text_field"]) == (18, fields)


AB = [{"text": "न", "id": 1}, {"text": None}, {"text": "b"}]


@pytest.mark.parametrize("name", ["g.json", "g.jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(AB),
        json.dumps(AB, indent=2).replace("\n", "\r\n"),
        json.dumps(["न", None, "", "b"]),
        json.dumps({"version": "1", "data": AB, "tags": ["x"]}, indent=1),
        json.dumps({"sentences": ["न", "b"]}),
        json.dumps({"x1": AB[0], "x2": AB[2]}),
        "\n".join(json.dumps(record, indent=2) for record in AB),
        "\n".join("\ufeff" + json.dumps(record) for record in AB),
        json.dumps(AB[:1]) + "\n" + json.dumps(AB[1:]),
        '"न"\n"b"\n',
    ],
    ids=range(10),
)
def test_json_is_data(name, text, write):
    assert read(write(name, text)) == {"g": ["न", "b"]}
    assert read(name, documents="line") == {"g": ["न", "b"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"id": 1, "body": "a"}]', r"record 1: no field 'text' \(found 'body', 'id'\)"),
        ('[{"text": "a"}, {"body": "b"}]', r"record 2: no field 'text' \(found 'body'\)"),
        ('[{"text": "a"},\n{"text": "b', "line 2 .*cut short.*'text'"),
        ('[{"text": "a"},\n{"text": "b"}', "line 2 .*cut short.*'text'"),
        ('[{"text": "a"},\n', "cut short"),
        ('[{"text": "a"},\n]', "line 2 .*trailing comma.*'text'"),
        ('[{"text": "a",}]', "trailing comma"),
        ('{"data": [{"text": "a"},]}', "trailing comma.*'data', 'text'"),
        ('[{"text": "a"} {"text": "b"}]', "comma is missing"),
        ("[{'text': 'a'}]", "not valid JSON.*double quotes"),
        ('{"name": "x", "size": 1}', r"no field 'text' \(found 'name', 'size'\)"),
        ('{"a": [{"text": "x"}], "b": [{"text": "y"}]}', "'a', 'b'.*--text-field a.text"),
        ('[{"text": {"en": "a"}}]', r"not text \(found 'text.en'\)"),
        ("[1, 2]", "record 1: it is int"),
        ("[]", "no text"),
        ("// Notes\n[]", "'// Notes' is no JSON value"),
        ("[" * 10**5, "nested too deeply"),
    ],
    ids=range(17),
)
def test_bad_json_is_never_source_text(text, message, write):
    with pytest.raises(TokwrightError, match=f"^g.json: .*{message}"):
        read(write("g.json", text))
    assert read("g.json", documents="file") == {"g": [text]}


@given(
    texts=strategies.lists(oracle.texts.filter(bool), min_size=1),
    block=strategies.integers(1, 40),
    indent=strategies.sampled_from([None, 2]),
    escaped=strategies.booleans(),
)
def test_an_array_may_be_cut_anywhere(texts, block, indent, escaped, tmp_path_factory):
    path = tmp_path_factory.mktemp("array") / "g.json"
    records = [{"ok": False, "text": text, "n": -1.5e-10} for text in texts]
    path.write_bytes(json.dumps(records, indent=indent, ensure_ascii=escaped).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(readers, "BLOCK_BYTES", block)
        patch.setattr("tokwright.corpus.readers.lines.HEAD_BYTES", 3)
        assert read(path) == {"g": texts}


def test_one_json_value_has_a_limit_and_an_array_has_none(write, monkeypatch):
    monkeypatch.setattr("tokwright.corpus.readers.json_stream.MAX_VALUE_CHARS", 1000)
    monkeypatch.setattr(readers, "BLOCK_BYTES", 100)
    records = [{"text": "word"}] * 500
    assert len(read(write("g.json", json.dumps(records)))["g"]) == 500
    with pytest.raises(TokwrightError, match=r"over the limit.*JSON lines"):
        read(write("g.json", json.dumps({"data": records})))


@pytest.mark.parametrize("suffix", ["json", "jsonl", "parquet", "arrow"])
def test_memory_does_not_grow_with_the_file(suffix, save, monkeypatch):
    monkeypatch.setattr(readers, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr("tokwright.corpus.corpus.SHARD_BYTES", 100_000)
    records = [{"text": f"{i} " + "word " * 1000} for i in range(1000)]
    read(save(suffix, records[:2]))
    corpus = Corpus(save(suffix, records))
    tracemalloc.start()
    try:
        assert sum(len(shard.numbers) for shard in corpus.shards()) == 1000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1_500_000


def test_json_is_known_by_its_content_where_the_name_says_nothing(write, monkeypatch):
    def pipe(text):
        data = io.BufferedReader(io.BytesIO(text.encode()))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data))
        return "-"

    assert read(pipe(json.dumps(AB, indent=1))) == {"stdin": ["न", "b"]}
    assert read(pipe('[1] A note.\n["Hi"] he said')) == {"stdin": ["[1] A note.", '["Hi"] he said']}
    with pytest.raises(TokwrightError, match=r"found 'body'.*--documents line"):
        read(pipe('{"body": "a"}\n'))
    assert read(pipe('{"body": "a"}\n'), documents="line") == {"stdin": ['{"body": "a"}']}
    lines = "\n".join(map(json.dumps, AB))
    assert read(write("g.txt", lines)) == read(write("g", lines)) == {"g": ["न", "b"]}
    assert read(write("g.log", lines)) == {"g": lines.split("\n")}


SQUAD = [
    {
        "title": "Rivers",
        "paragraphs": [
            {"context": "c1", "qas": [{"question": "q1", "tags": ["t", "u"]}] * 2},
            {"context": "c2", "qas": []},
        ],
    },
    {"title": "Lakes", "paragraphs": [{"context": "c3", "qas": [{"question": "q3", "tags": []}]}]},
]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (["paragraphs.context"], [["c1"], ["c2"], ["c3"]]),
        (["paragraphs.qas.question"], [["q1"], ["q1"], ["q3"]]),
        (["paragraphs.qas.tags"], [["t", "u"], ["t", "u"]]),
        (
            ["paragraphs.context", "paragraphs.qas.question"],
            [["c1", "q1", "q1"], ["c2"], ["c3", "q3"]],
        ),
        (["title", "paragraphs.context"], [["Rivers", "c1", "c2"], ["Lakes", "c3"]]),
    ],
)
def test_a_document_is_the_innermost_record_with_all_the_fields(suffix, fields, expected, save):
    assert documents(save(suffix, SQUAD), text_field=fields) == {"g": expected}


def test_paths_under_a_wrapping_key(write):
    write("g.json", json.dumps({"version": "1.1", "data": SQUAD}))
    for path in ("data.paragraphs.context", "paragraphs.context"):
        assert read("g.json", text_field=path) == {"g": ["c1", "c2", "c3"]}
    by_title = read("g.json", text_field="data.paragraphs.context", group_field="data.title")
    assert by_title == {"Rivers": ["c1", "c2"], "Lakes": ["c3"]}
    for path in ((), "data.paragraphs.contxt", "context"):
        with pytest.raises(TokwrightError, match=r"no field .*'data\.paragraphs\.context'"):
            read("g.json", text_field=path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_flat_fields_groups_and_names_with_dots(suffix, save):
    records = [
        {"a.b": "1", "c": "2", "meta": {"lang": "en"}, "n": 7},
        {"a.b": None, "c": "3", "meta": {"lang": "hi"}, "n": 8},
        {"a.b": "", "c": None, "meta": {"lang": "en"}, "n": 7},
    ]
    name = save(suffix, records)
    assert documents(name, text_field=["a.b", "c"]) == {"g": [["1", "2"], ["3"]]}
    assert read(name, text_field="c", group_field="meta.lang") == {"en": ["2"], "hi": ["3"]}
    assert read(name, text_field="c", group_field="n") == {"7": ["2"], "8": ["3"]}
    assert read(name, text_field="meta.lang", group_field="meta.lang")["hi"] == ["hi"]
    with pytest.raises(TokwrightError, match="1: the field 'n' is not text"):
        read(name, text_field="n")


def test_a_field_option_is_never_ignored(write):
    write("a.txt", "plain\n")
    write("b.jsonl", '{"body": "record"}\n')
    write("c.json", '["string"]')
    for spec in ("a.txt", "c.json", CASES / "tmx", CASES / "conllu", {"x": ["text"]}):
        for option in ("text_field", "group_field"):
            with pytest.raises(TokwrightError, match="has no fields"):
                read(spec, **{option: "body"})
    with pytest.raises(TokwrightError, match="--text-field or --documents file, not both"):
        read("b.jsonl", text_field="body", documents="file")
    assert read(["a.txt", "b.jsonl"], text_field="body") == {"a": ["plain"], "b": ["record"]}
    assert "no fields: a.txt" in notes(["a.txt", "b.jsonl"], text_field="body")


CALL = {"type": "function", "function": {"name": "depth", "arguments": {"lake": "Malawi"}}}
TOOLS = [{"type": "function", "function": {"name": "depth", "description": "How deep?"}}]
OPENAI = [
    {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]},
    {"messages": []},
    {
        "messages": [
            {"role": "user", "content": "How deep?"},
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            {"role": "tool", "content": "706 m"},
        ],
        "tools": TOOLS,
    },
]
SHAREGPT = [
    {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes?"}]},
    {
        "system": "Be brief.",
        "conversations": [
            {"from": "human", "value": "How deep?"},
            {"from": "function_call", "value": json.dumps(CALL["function"])},
            {"from": "observation", "value": "706 m"},
        ],
        "tools": json.dumps(TOOLS),
    },
]


@pytest.mark.parametrize("suffix", FORMATS)
def test_openai_chats(suffix, save):
    name = save(suffix, OPENAI)
    assert documents(name) == {"g": [["Hi", "Yes?"], ["How deep?", "706 m"]]}
    expected = [(OPENAI[0]["messages"], None), (OPENAI[2]["messages"], TOOLS)]
    assert conversations(name) == conversations(name, text_field="messages") == expected
    assert read(name, text_field="messages.content") == {"g": ["Hi", "Yes?", "How deep?", "706 m"]}


@pytest.mark.parametrize("suffix", FORMATS)
def test_sharegpt_chats(suffix, save):
    name = save(suffix, SHAREGPT)
    assert documents(name) == {"g": [["Hi", "Yes?"], ["Be brief.", "How deep?", "706 m"]]}
    first, (messages, tools) = conversations(name)
    assert first == (OPENAI[0]["messages"], None)
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool"]
    assert (messages[2]["tool_calls"], tools) == ([CALL], TOOLS)


def test_content_parts_and_reasoning_are_text_and_images_are_not(save):
    parts = [
        {"type": "text", "text": "What is"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "text", "text": "this\ud800?"},
    ]
    answer = {"role": "assistant", "content": "A cat.", "reasoning_content": "Whiskers."}
    record = {"messages": [{"role": "user", "content": parts}, answer]}
    for suffix in ("json", "jsonl"):
        name = save(suffix, [record] * 2)
        assert documents(name) == {"g": [["What is", "this\ufffd?", "Whiskers.", "A cat."]] * 2}
        assert conversations(name) == [(record["messages"], None)] * 2


def test_chats_in_other_places(write, save):
    messages = OPENAI[0]["messages"]
    for text in (messages, [messages], {"messages": messages}, {"data": [OPENAI[0]]}):
        assert conversations(write("g.json", json.dumps(text))) == [(messages, None)]
    assert conversations(save("jsonl", [messages] * 2)) == [(messages, None)] * 2
    pairs = save("jsonl", [{"chosen": messages, "rejected": messages[:1], "lang": "en"}] * 2)
    assert conversations(pairs, text_field="chosen", group_field="lang") == [(messages, None)] * 2
    assert documents(pairs, text_field=["chosen", "rejected"])["g"][0] == ["Hi", "Yes?", "Hi"]
    as_string = json.dumps(messages)
    assert conversations(save("parquet", [{"messages": as_string}])) == [(messages, None)]
    cell = as_string.replace('"', '""')
    assert conversations(write("g.csv", f'id,messages\n1,"{cell}"\n')) == [(messages, None)]


@pytest.mark.parametrize(("suffix", "place"), [("jsonl", "line"), ("json", "record")])
def test_a_chat_knows_its_place_even_on_a_worker(suffix, place, save):
    name = save(suffix, [*OPENAI, {"messages": [{"role": "user", "text": "Hi"}]}])
    [shard] = pickle.loads(pickle.dumps(list(Corpus(name).with_conversations().shards())))
    assert shard.positions.tolist() == [0, 2, 3]
    assert shard.blocks[0].place(1) == f"{name}: {place} 3"
    with pytest.raises(TokwrightError, match=f"^{name}: {place} 4: message 1 .*'role', 'text'"):
        read(name)


@pytest.mark.parametrize(
    "kind",
    [pyarrow.large_string(), pyarrow.string_view(), pyarrow.dictionary("int32", "string")],
    ids=str,
)
def test_every_kind_of_arrow_string(kind, monkeypatch):
    monkeypatch.setattr(readers, "BLOCK_BYTES", 30)
    texts = ["skipped", "न", None, "", "longer than twelve bytes", "b"]
    table = pyarrow.table({"id": range(6), "text": pyarrow.array(texts, kind)}).slice(1)
    assert read({"g": table}) == {"g": ["न", "longer than twelve bytes", "b"]}


def test_damaged_arrow_files_are_refused(save, write):
    data = Path(save("arrow", [{"text": "some words"}] * 4)).read_bytes()
    for damaged in (data[:-30], data.replace(b"words", b"wo\xffds"), b"text\n"):
        with pytest.raises(TokwrightError, match=r"^g\.arrow: "):
            read(write("g.arrow", damaged))
    with pytest.raises(TokwrightError, match=r"it is Arrow, not text.*\.arrow"):
        read(write("g.bin", data))


def test_conllu_without_text_is_spelled_from_its_words(write, monkeypatch):
    def word(number, form, notes="_"):
        return "\t".join([number, form, *"_______", notes])

    spelled = [word("1-2", "Du"), word("1", "De"), word("2", "le"), word("2.1", "unsaid")]
    spelled += [word("3", "pain", "Gloss=bread|SpaceAfter=No"), word("4", ".")]
    lines = ["# text_en = No", "# text = Non ", word("1", "Non"), "", "", *spelled] * 20
    text = "\r\n".join(lines).replace("\r\n# text_en", "\r\n\r\n# text_en")
    monkeypatch.setattr(readers, "BLOCK_BYTES", 7)
    assert read(write("fr.conllu", text)) == {"fr": ["Non", "Du pain."] * 20}
    with pytest.raises(TokwrightError, match="line 3 is not CoNLL-U"):
        read(write("fr.conllu", "# text = a\n\nplain text\n"))


def tmx(units, head='<?xml version="1.0"?>'):
    def variant(language, text):
        return f'<tuv xml:lang="{language}"><note>no</note><seg>{text}</seg></tuv>'

    body = "".join(f"<tu>{''.join(variant(*x) for x in unit.items())}</tu>\n" for unit in units)
    return f"{head}<tmx><header/><body>{body}</body></tmx>"


def test_tmx_keeps_units_in_step_and_drops_formatting_codes(write, monkeypatch):
    monkeypatch.setattr(readers, "BLOCK_BYTES", 50)
    marked = '<bpt i="1">&lt;b&gt;</bpt>A &amp; <hi>B</hi><ept i="1">&lt;/b&gt;</ept>'
    units = [{"en-US": "alone"}] * 20 + [{"hi": "क", "EN-US": marked}, {"en-US": "last"}]
    head = '<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    write("g.tmx", tmx(units, head).encode("utf-16"))
    assert read("g.tmx", parallel=True) == {"en-US": ["A & B"], "hi": ["क"]}
    assert list(read("x=g.tmx", encoding="utf-16")) == ["x/en-US", "x/hi"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tmx([{"en": "a"}] * 2)[:-10], "line 3 is not valid XML"),
        (tmx([{"en": "&a;"}], '<!DOCTYPE tmx [<!ENTITY a "aaaa">]>'), "entity 'a'"),
        (tmx([{"": "a"}]), "no language"),
    ],
    ids=["cut", "entity", "language"],
)
def test_bad_tmx(text, message, write):
    with pytest.raises(TokwrightError, match=f"^g.tmx: .*{message}"):
        read(write("g.tmx", text))
