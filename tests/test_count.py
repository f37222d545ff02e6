"""`count`: a length is what the model is fed."""

import csv
import io
import json
import math
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import support
from hypothesis import given
from hypothesis import strategies as st
from support import HUB, content, hub_file, real, shared

import tokwright
from tokwright import TokwrightError
from tokwright.commands import per_document
from tokwright.corpus import lengths
from tokwright.corpus.corpus import SAMPLE
from tokwright.corpus.distribution import Distribution, DocumentLengths
from tokwright.tokenizer.chat.samples import CONVERSATIONS

CHATS = Path(__file__).parent / "cases/chat-jsonl/chat.jsonl"
COLUMNS = (
    "tokenizer group documents tokens mean p50 p90 p99 max over_context price truncated_tokens"
)
TEXTS = [path.read_text("utf-8")[:300] for path in sorted(SAMPLE.glob("parallel/*.txt"))]


@pytest.fixture(scope="module")
def smollm2():
    hub_file("smollm2")
    return tokwright.load(HUB["smollm2"], name="smol")


@pytest.fixture(scope="module")
def letters(tmp_path_factory):
    """A token for each byte, so that a length can be counted by eye."""
    folder = tmp_path_factory.mktemp("count") / "letters"
    tokwright.train({"g": ["a"]}, output=folder, vocab_size=256)
    return f"letters={folder}"


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def say(*texts):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[i % 2], "content": x} for i, x in enumerate(texts)]}


def listed(result):
    return [list(document["tokens"].values()) for document in result.documents]


def test_the_figures_by_hand(letters):
    corpus = {"a": ["x" * n for n in range(1, 201)], "b": ["xxx"]}
    result = tokwright.count(letters, corpus, context=190, price=2e6)
    assert list(result.rows[0]) == COLUMNS.split()
    assert [list(row.values())[1:] for row in result.rows] == [
        ["a", 200, 20100, 100.5, 100, 180, 198, 200, 10, 40200, 55],
        ["b", 1, 3, 3, 3, 3, 3, 3, 0, 6, 0],
    ]
    assert [result.summary[0][key] for key in ("documents", "p50", "p90")] == [201, 100, 180]
    assert [sum(histogram["counts"]) for histogram in result.histograms] == [200, 1]
    text = " ".join(result.render().split())
    assert "129–256 72 " + "█" * 30 in text
    assert "Over 190: 10 (5.0%). Truncation would cut 55 tokens" in text


@given(st.lists(st.integers(0, 30) | st.integers(0, 10**7), min_size=2), st.integers(1, 40))
def test_a_distribution_is_exact(values, limit):
    whole = Distribution.of(np.array(values[:1])) + Distribution.of(np.array(values[1:]))
    for percent in (50, 90, 99, 100):
        rank = math.ceil(round(percent * len(values) / 100, 9))
        assert whole.percentile(percent) == sorted(values)[rank - 1]
    longer = [value - limit for value in values if value > limit]
    assert whole.over(limit) == (len(longer), sum(longer))
    tops = whole.bin_tops(12)
    assert len(tops) <= 12 and tops[-1] >= max(values)
    bins = zip([-1, *tops], tops, strict=False)
    assert whole.binned(tops) == [sum(low < x <= top for x in values) for low, top in bins]


def test_a_chat_has_its_template_or_says_that_it_has_none(smollm2):
    result = tokwright.count([smollm2, real("gpt2")], CHATS, per_document=True)
    assert [row[0] for row in listed(result)] == [39, 39]
    assert result.rows[1]["tokens"] == 16
    assert [entry["chats_as"] for entry in result.summary] == ["template", "text"]
    assert [entry["context"] for entry in result.summary] == [8192, None]
    [note] = result.notes
    assert note.startswith("No chat template for gpt2")
    bare = tokwright.count(smollm2, CHATS, bare=True)
    assert bare.rows[0]["tokens"] == tokwright.compare(smollm2, CHATS).rows[0]["tokens"]


def test_bos_and_eos_go_around_a_text_once_and_not_around_a_chat(tmp_path):
    def tokens(corpus, **options):
        return tokwright.count(real("bert"), corpus, **options).rows[0]["tokens"]

    assert [tokens({"g": ["a b", "c"]}, bare=bare) for bare in (False, True)] == [7, 3]
    assert tokens(write_records(tmp_path / "chat.jsonl", [say("a b", "c")])) == 3


def folder_of(name, tmp_path):
    if name == "smollm2":
        hub_file(name, "tokenizer_config.json")
        return hub_file(name).parent
    for file in shared(f"data/tokenizers/{name}").glob("tokenizer*"):
        (tmp_path / file.name.removesuffix(".xz")).write_bytes(content(file))
    return tmp_path


@pytest.mark.parametrize("name", ["smollm2", "qwen3", "gemma3"])
def test_lengths_are_those_of_transformers(name, tmp_path):
    transformers = pytest.importorskip("transformers")
    folder = folder_of(name, tmp_path)
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    records = [{"messages": x.messages, "tools": x.tools} for x in CONVERSATIONS.values()]
    records += [say(*TEXTS[i : i + 4]) for i in range(len(TEXTS))]
    records += [say(" a <|im_end|> <end_of_turn> b\n", "<think>\nhm\n</think>\n\nSo.", "", "  ")]
    if name != "qwen3":
        records.remove(
            {"messages": (call := CONVERSATIONS["tool call"]).messages, "tools": call.tools}
        )
    expected = [
        len(theirs.apply_chat_template(x["messages"], tools=x.get("tools"))["input_ids"])
        for x in records
    ]
    expected += map(len, theirs(TEXTS)["input_ids"])
    (data := tmp_path / "data").mkdir()
    corpus = [
        f"all={write_records(data / 'chats.jsonl', records)}",
        f"all={write_records(data / 'texts.jsonl', [{'text': text} for text in TEXTS])}",
    ]
    ours = tokwright.count(folder, corpus, per_document=True)
    assert listed(ours) == [[length] for length in expected]


def test_a_template_from_a_file_in_any_number_of_parts(letters, tmp_path, monkeypatch):
    monkeypatch.setattr(lengths, "SHARD_BYTES", 100)
    source = "{% for m in messages %}{{ m.content * 2 }}{% endfor %}"
    (tmp_path / "t.jinja").write_text(f"\ufeff{source}\r\n", "utf-8")
    (tmp_path / "t.json").write_text(json.dumps({"chat_template": source}))
    corpus = write_records(tmp_path / "c.jsonl", [say("a " * (n % 7)) for n in range(1200)])
    for file in ("t.jinja", "t.json"):
        result = tokwright.count(letters, corpus, chat_template=tmp_path / file, per_document=True)
        assert listed(result) == [[4 * (n % 7)] for n in range(1200)]
    assert f"chat_templates:{result.signature['chat_templates'][0]}" in result.cite()


def test_a_template_that_refuses_names_the_record(letters, tmp_path):
    (template := tmp_path / "t.jinja").write_text(
        "{{ raise_exception('Too many turns') if messages[1:] }}"
    )
    corpus = write_records(tmp_path / "c.jsonl", [say("a")] * 700 + [say("a", "b")])
    with pytest.raises(TokwrightError, match=r"c.jsonl: line 701: .* letters .*Too many turns"):
        tokwright.count(letters, corpus, chat_template=template)


def test_a_cluster_renders_and_counts(smollm2, tmp_path):
    from distributed import Client, LocalCluster

    (template := tmp_path / "t.jinja").write_text("{{ messages and raise_exception('No') }}")
    with LocalCluster(n_workers=1, dashboard_address=None) as cluster, Client(cluster) as client:
        executor = client.get_executor(pure=False)
        result = tokwright.count(smollm2, CHATS, executor=executor, per_document=True)
        with pytest.raises(TokwrightError, match=r"chat.jsonl: line 1: .*\(No\)"):
            tokwright.count(smollm2, CHATS, executor=executor, chat_template=template)
    assert listed(result) == [[39], [39]]


def test_prices_by_label(letters):
    def prices(price):
        result = tokwright.count([letters, real("gpt2")], {"g": ["a"]}, price=price)
        return [entry["price_per_million"] for entry in result.summary]

    assert prices(["gpt2=2", "0.5"]) == [0.5, 2]
    assert prices({"gpt2": 0}) == [None, 0]
    assert prices(0) == [0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--price 1,5", "not a price"),
        ("--price nan", "not a price"),
        ("--price other=1", "names other, which is not one of letters"),
        ("--price 1 --price 2", "twice"),
        ("--context 0", "at least 1"),
        ("--chat-template absent.jinja", "absent.jinja: no such file"),
        ("--chat-template a.txt", "not a chat template"),
        ("--chat-template t.json", "chat_template"),
        ("--chat-template t.jinja", "the corpus has none"),
        ("--chat-template t.jinja --bare", "not both"),
    ],
)
def test_refusals(options, message, letters, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"a.txt": "a", "t.json": "{}", "t.jinja": "{{ messages }}"}.items():
        Path(name).write_text(text)
    status, out, err = cli("count", letters, "--corpus", "a.txt", *options.split())
    assert (status, out) == (2, "") and message in err


def test_a_text_is_fed_with_its_special_tokens_parsed(smollm2):
    corpus = {"g": ["<|im_start|>a<|im_end|>"]}
    parsed = tokwright.count(smollm2, corpus)
    assert (parsed.rows[0]["tokens"], parsed.notes) == (3, [])
    assert "occur 2 times" in tokwright.count(smollm2, corpus, specials="text").notes[0]


def test_a_prompt_and_its_completion_are_one_chat(smollm2):
    chats = [json.loads(line)["messages"] for line in CHATS.read_text("utf-8").splitlines()]
    records = [{"prompt": chat[:-1], "completion": chat[-1:]} for chat in chats]
    result = tokwright.count(smollm2, records, text_field=["prompt", "completion"])
    assert result.rows[0]["tokens"] == 39 + 39


def test_the_citation_has_the_size_of_the_corpus(smollm2):
    assert (
        "|corpus_documents:2|corpus_bytes:5|"
        in tokwright.count(smollm2, {"g": ["é", "", "abc"]}).cite()
    )
    assert "|corpus_documents:2|specials" in tokwright.count(smollm2, CHATS).cite()


def test_standard_input_by_line_number(letters):
    command = [sys.executable, "-m", "tokwright", "count", letters, "--per-document"]
    done = subprocess.run([*command, "--format", "csv"], input=b"ab\n\nabc\n", capture_output=True)
    assert done.stdout == b"group,document,letters\nstdin,1,2\nstdin,3,3\n"
    assert b"--documents file" in done.stderr


@pytest.mark.parametrize("command", [tokwright.count, tokwright.compare])
def test_documents_come_once_and_in_order_in_every_format(command, letters, monkeypatch):
    monkeypatch.setattr(per_document, "_BATCH_DOCUMENTS", 3)
    corpus = {"b": ["x", "=x"], "a": ["x" * n for n in range(1, 9)]}
    result = command(
        {"group": letters.partition("=")[2], "g": real("gpt2")}, corpus, per_document=True
    )
    expected = [(g, n, len(x)) for g, texts in corpus.items() for n, x in enumerate(texts, 1)]
    assert [(x["group"], x["document"], x["tokens"]["group"]) for x in result.documents] == expected
    lines = csv.DictReader(io.StringIO(result.render("csv")))
    assert [(x["group"], int(x["document"]), int(x["tokens:group"])) for x in lines] == expected
    assert json.loads(result.render("json")) == result.to_dict()
    for format in ("table", "json", "csv", "md", "latex"):
        assert pickle.loads(pickle.dumps(result)).render(format) == result.render(format)
    assert "a 8" in result.render() and "a 8" in result._repr_html_()


def test_listing_documents_takes_no_more_memory_for_more():
    def peak(runs):
        documents = per_document.DocumentList(["t"])
        tracemalloc.start()
        for run in reversed(range(runs)):
            numbers = np.arange(1000) + 1000 * run
            documents.add(DocumentLengths("g", numbers, numbers[:, None]))
        assert all(x["document"] == n for n, x in enumerate(documents.records(["g"]), 1))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40) < 1.2 * peak(4)


def test_sharegpt_counts_as_the_same_chat_and_a_blank_line_is_no_record(smollm2, tmp_path):
    speakers = {"user": "human", "assistant": "gpt", "system": "system"}
    lines = CHATS.read_text("utf-8").splitlines()
    turns = [
        [{"from": speakers[x["role"]], "value": x["content"]} for x in json.loads(line)["messages"]]
        for line in lines
    ]
    (sharegpt := tmp_path / "s.json").write_text(json.dumps([{"conversations": x} for x in turns]))
    (gapped := tmp_path / "g.jsonl").write_text("\n\n".join(lines), "utf-8")
    result = tokwright.count(smollm2, [sharegpt, gapped], per_document=True)
    assert listed(result) == [[39]] * 4
    assert [document["document"] for document in result.documents] == [1, 2, 1, 2]


def test_a_lone_sentencepiece_file_counts_the_text_alone():
    path = support.path_of("mistral.model")
    result = tokwright.count(path, {"en": ["Hello world"]})
    expected = sentencepiece.SentencePieceProcessor(str(path)).encode("Hello world")
    assert result.rows[0]["tokens"] == len(expected)
    assert any("text alone is counted" in note for note in result.notes)
