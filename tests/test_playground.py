"""The playground's server, over real loopback connections."""

import base64
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace
from functools import cache
from itertools import pairwise

import httpx
import pytest
import regex
from documents import document_with
from hypothesis import given
from hypothesis import strategies as st
from support import hf_encoder, hub_file, path_of, real

import tokwright
from tokwright.playground import app, drops, intake, shelf
from tokwright.playground.differences import differences
from tokwright.playground.panel import Panel, Typed
from tokwright.playground.server import listen, running
from tokwright.tokenizer.base import tokenizer_of
from tokwright.tokenizer.model.config import Config

PARTS = [
    "a",
    " the",
    " ",
    "\n",
    "\r\n",
    "क्षि",
    "हिन्दी",
    "🙂",
    "👩‍💻",
    "e\u0301",
    "\x04",
    "ﬁ",
    "مرحبا",
]
PARTS += ["\u200b", "𓂀", "</s>", "한", "\u0323", ","]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=10).map("".join)
RANKS = b"".join(base64.b64encode(bytes([byte])) + b" %d\n" % byte for byte in range(256))


@pytest.fixture(scope="module")
def client():
    with (
        running(shelf.Shelf([real("gpt2"), real("bert")]), listen(0)) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
    ):
        yield client


def keys(client):
    return {about["name"]: about["key"] for about in client.get("api/state").json()["tokenizers"]}


def pieces(client, text, *names, **more):
    known = keys(client)
    asked = {known.get(name, name): name for name in names}
    reply = client.post("api/pieces", json={"text": text, "tokenizers": list(asked), **more})
    *lines, _ = map(json.loads, reply.text.splitlines())
    return {asked[line["key"]]: line for line in lines}


def upload(client, files, pattern=None):
    """The first of the files is the one to load."""
    sizes = [[name, len(data)] for name, data in files.items()]
    name = sizes[0][0]
    about = {"files": sizes, "load": name, "name": name.rpartition("/")[2], "pattern": pattern}
    body = b"".join(files.values())
    return client.post("api/upload", params={"about": json.dumps(about)}, content=body).json()


def whole(name, text, specials="text"):
    panel, typed = Panel(real(name)), Typed(text, specials)
    return panel.pieces(typed, panel.cells(typed), 0, 10_000)


@cache
def with_a_template(name):
    config = Config(chat_templates={"default": "🙂 Q: {{ messages[0].content | trim }}\nA"})
    return Panel(tokenizer_of(replace(real(name).definition, config=config), name))


def cells(reply, text):
    units = text.encode("utf-16-le")
    texts = [units[2 * a : 2 * b].decode("utf-16-le") for a, b in pairwise(reply["edges"])]
    return list(zip(texts, (b - a for a, b in pairwise(reply["token_edges"])), strict=True))


def test_a_character_split_over_tokens_is_one_cell():
    reply = whole("gpt2", "a🙂b")
    assert cells(reply, "a🙂b") == [("a", 1), ("🙂", 2), ("b", 1)]
    assert (reply["hex"], reply["byte_edges"]) == ("61f09f998262", [0, 1, 3, 5, 6])


def test_dropped_text_and_a_lone_word_marker_have_cells_of_their_own():
    reply = whole("smollm2", "a\x04b")
    assert cells(reply, "a\x04b") == [("a", 1), ("\x04", 0), ("b", 1)]
    assert (reply["causes"], reply["lost"]["dropped"]) == ([-1, 1, -1], 1)
    assert cells(whole("t5", "a"), "a") == [("", 1), ("a", 1)]


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "smollm2"])
@given(text=TEXTS)
def test_cells_hold_every_token_and_character_once_and_cut_no_cluster(name, text):
    reply = whole(name, text, "parse")
    found = cells(reply, text)
    assert "".join(part for part, _ in found) == text
    assert sum(count for _, count in found) == reply["tokens"] == len(reply["ids"])
    assert reply["ids"] == real(name).encode(text, "parse")
    assert [c for part, _ in found for c in regex.findall(r"\X", part)] == regex.findall(
        r"\X", text
    )


@given(text=TEXTS)
def test_differences_are_the_spans_between_shared_edges_that_are_cut_differently(text):
    names = ["gpt2", "bert", "t5", "smollm2"]
    replies = [whole(name, text) for name in names]
    shared = sorted(set.intersection(*(set(reply["edges"]) for reply in replies)))

    def cuts(reply, start, stop):
        sizes = [b - a for a, b in pairwise(reply["byte_edges"])]
        rows = zip(pairwise(reply["edges"]), pairwise(reply["token_edges"]), strict=True)
        return [(b, j > i, sizes[i + 1 : j]) for (a, b), (i, j) in rows if start <= a < stop]

    expected = [
        span
        for span in pairwise(shared)
        if any(cuts(reply, *span) != cuts(replies[0], *span) for reply in replies)
    ]
    found = differences(tuple(Panel(real(name)).cells(Typed(text)) for name in names))
    assert list(zip(*found, strict=True)) == expected


@pytest.mark.parametrize("name", ["gpt2", "t5"])
@given(text=TEXTS)
def test_in_a_chat_the_messages_cells_lie_where_the_text_was_typed(name, text):
    panel = with_a_template(name)
    typed, prompt = Typed(text, chat=True), f"🙂 Q: {text.strip()}\nA"
    found = panel.cells(typed)
    reply = panel.pieces(typed, found, 0, 10_000)
    assert (reply["text"], reply["ids"]) == (prompt, real(name).encode(prompt, "parse"))
    start, stop = found.message_span
    assert text.encode("utf-16-le")[2 * start : 2 * stop].decode("utf-16-le") == text.strip()
    starts, ends = differences((found, Panel(real("bert")).cells(typed)))
    assert all(start <= a < b <= stop for a, b in zip(starts, ends, strict=True))


def test_a_cell_longer_than_any_part_is_sent_only_in_part():
    text = "a" + "\u0301" * 30_000
    panel = Panel(real("gpt2"))
    reply = panel.pieces(Typed(text), panel.cells(Typed(text)), 10_000, 14_000)
    assert reply["edges"] == [9_800, 14_200]
    assert len(reply["ids"]) < 5 * 4_400 < reply["tokens"] + 2 * 4_400


def test_the_parts_of_a_long_text_add_up_to_the_whole(client):
    text = "🙂 The lowest price. " * 900
    expected = hf_encoder(path_of("gpt2"))(text)
    cuts = [0, 21 * 300 + 2, 21 * 600 + 2, 21 * 900]
    parts = [pieces(client, text, "gpt2", start=a, stop=b)["gpt2"] for a, b in pairwise(cuts)]
    assert [i for part in parts for i in part["ids"]] == expected
    assert {part["tokens"] for part in parts} == {len(expected)}


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.invalid"},
        {"host": "localhost.example.invalid:80"},
        {"origin": "http://example.invalid"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("/", headers=headers).status_code == 403
    assert client.post("api/add", json={"name": "x y"}, headers=headers).status_code == 403


def test_it_listens_on_loopback_and_allows_its_own_page(client):
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
    reply = client.get("/", headers={"host": "localhost:9000", "origin": "http://localhost:9000"})
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert reply.status_code == 200


def test_the_page_cannot_name_a_path(client):
    path = str(path_of("gpt2"))
    for name in (path, os.path.relpath(path), "~/x", "a/b@../../x", "a/../b", "x=gpt2", ""):
        reply = client.post("api/add", json={"name": name}).json()
        assert "not a Hugging Face id" in reply["error"]["message"]
    assert "not loaded" in pieces(client, "a", path)[path]["error"]["message"]
    assert client.get("/%2e%2e/server.py").status_code == 404


def test_a_name_that_is_also_a_local_file_is_not_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gpt2").write_bytes(path_of("bert").read_bytes())
    assert intake.by_name("gpt2", None).encode("Hello") == [15496]


def test_limits_are_stated_in_the_refusal(client):
    text = "é" * (app.MAX_TEXT_BYTES // 2 + 1)
    reply = client.post("api/pieces", json={"text": text, "tokenizers": ["gpt2"]})
    assert (reply.status_code, reply.json()["error"]["message"][-9:]) == (413, "of 4 MiB.")
    about = json.dumps({"files": [["big.gguf", intake.MAX_UPLOAD_BYTES + 1]]})
    reply = client.post("api/upload", params={"about": about})
    assert (reply.status_code, reply.json()["error"]["message"][-11:]) == (413, "of 256 MiB.")


@pytest.mark.parametrize(
    "endpoint", ["pieces", "find", "explain", "export", "add", "upload", "rename", "remove"]
)
@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b'{"text": "\\ud800", "name": 1}'])
def test_a_malformed_question_gets_a_message(client, endpoint, body):
    reply = client.post(f"api/{endpoint}", content=body)
    assert reply.status_code == 400
    assert reply.json()["error"]


def test_vocab_and_merges_upload_together_and_leave_no_file(client, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    files = {
        f"../{name}": hub_file("gpt2", name).read_bytes() for name in ("vocab.json", "merges.txt")
    }
    assert upload(client, files)["name"] == "vocab.json"
    assert pieces(client, "Hello", "vocab.json")["vocab.json"]["ids"] == [15496]
    assert list(tmp_path.iterdir()) == []
    key = keys(client)["vocab.json"]
    client.post("api/remove", json={"key": key})
    assert pieces(client, "Hello", key)[key]["error"]["kind"] == "NotLoaded"


@pytest.mark.parametrize(
    ("dropped", "sent", "left_out"),
    [
        (
            "vocab.json merges.txt a.model b.gguf",
            ["a.model", "b.gguf", "vocab.json merges.txt"],
            "",
        ),
        ("a.tiktoken a.tiktoken.config.json", ["a.tiktoken a.tiktoken.config.json"], ""),
        ("tokenizer.json config.json b.gguf", ["config.json tokenizer.json", "b.gguf"], ""),
        ("spiece.model merges.txt", ["spiece.model"], "merges.txt"),
        ("mine.json config.json", ["mine.json"], "config.json"),
        ("vocab.txt.gz model.safetensors", ["vocab.txt.gz"], "model.safetensors"),
        ("m/ m/vocab.txt m/a.gguf m/a.bin m/notes.txt m/old/tokenizer.json", ["vocab.txt"], ""),
        (
            "m/a.gguf m/additional_chat_templates/b.jinja",
            ["additional_chat_templates/b.jinja a.gguf"],
            "",
        ),
        ("empty/", [], "empty"),
    ],
)
def test_all_that_is_dropped_is_sent_or_accounted_for(dropped, sent, left_out):
    plan = drops.plan(dropped.split())
    assert [" ".join(each.files) for each in plan.uploads] == sent
    assert [note.split(":")[0] for note in plan.notes] == [
        f"Left out {x}" for x in left_out.split()
    ]


def test_of_a_folders_gguf_files_one_is_sent_and_named():
    plan = drops.plan(["m/mmproj-f16.gguf", "m/qwen-q8.gguf", "m/qwen-q4.gguf"])
    assert [each.files for each in plan.uploads] == [["qwen-q4.gguf"]]
    assert plan.notes[0].startswith("Took qwen-q4.gguf from m.")


def test_a_vocabulary_that_no_pattern_would_help_asks_for_its_folder(client):
    reply = upload(client, {"vocab.json": b'{"a": 0, "b": 1, "ab": 2}', "merges.txt": b"a b\n"})
    assert reply["error"]["message"].endswith("whole folder, or its tokenizer.json.")


def test_bad_files_are_named_and_spoil_nothing_else(client):
    # So long a piece would be a segmentation fault in tokenizers.
    model = {"type": "Unigram", "unk_id": 0, "vocab": [["?", -1.0], ["a" * 300_000, -1.0]]}
    files = {
        "a.pkl": pickle.dumps(print),
        "b.json": json.dumps(document_with([], [], [], model)).encode(),
        "c.tiktoken": RANKS,
    }
    replies = [upload(client, {name: data}, pattern="gpt2") for name, data in files.items()]
    assert [reply["error"]["message"].split(":")[0] for reply in replies[:2]] == ["a.pkl", "b.json"]
    assert tempfile.gettempdir() not in str(replies)
    answers = pieces(client, "Hello", "gpt2", "c.tiktoken")
    assert (answers["gpt2"]["ids"], answers["c.tiktoken"]["ids"]) == ([15496], list(b"Hello"))


def test_a_file_that_kills_its_trial_is_never_loaded_by_the_server(client, monkeypatch):
    def killed(command, **options):
        return subprocess.CompletedProcess(command, -signal.SIGSEGV)

    monkeypatch.setattr(subprocess, "run", killed)
    reply = upload(client, {"d.tiktoken": RANKS}, pattern="gpt2")
    assert "d.tiktoken" not in keys(client)
    assert reply["error"]["message"].startswith("d.tiktoken: it crashed")


def test_a_slow_request_holds_up_no_other(client, monkeypatch):
    engine, release = real("bert").engine, threading.Event()
    encode = engine.encode

    def slowly(text, specials):
        if text == "slow":
            release.wait(60)
        return encode(text, specials)

    monkeypatch.setattr(engine, "encode", slowly)
    bert, gpt2 = keys(client)["bert"], keys(client)["gpt2"]
    question = {"text": "slow", "tokenizers": [bert, gpt2]}
    with client.stream("POST", "api/pieces", json=question) as reply:
        lines = reply.iter_lines()
        assert json.loads(next(lines))["key"] == gpt2
        assert pieces(client, "cat", "bert")["bert"]["ids"] == [4937]
        release.set()
        assert json.loads(next(lines))["key"] == bert
    release.clear()
    monkeypatch.setattr(shelf, "MAX_SECONDS", 0.05)
    pieces(client, "other", "bert")
    assert "limit of 0.05 s" in pieces(client, "slow", "bert")["bert"]["error"]["message"]
    release.set()


def test_two_tokenizers_of_one_name_are_told_apart_and_one_is_not_added_twice():
    mine, other = (tokwright.load(real(name), name="mine") for name in ("gpt2", "bert"))
    offered = shelf.Shelf([mine, other, mine, other])
    offered.close()
    assert [about["name"] for about in offered.describe()] == [
        "mine",
        "mine (WordPiece, 30,522 ids)",
    ]


def test_a_port_in_use_and_a_missing_file_are_one_line_errors(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = cli("serve", "--port", taken.getsockname()[1], "--no-open")
    assert (status, err.count("\n"), "already in use" in err) == (2, 1, True)
    status, _, err = cli("serve", "missing.json", "--port", 0, "--no-open")
    assert (status, err) == (2, "error: missing.json: no such file or folder\n")


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_the_command_starts_offline_says_why_logs_no_text_and_stops_cleanly(tmp_path):
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "tokwright", "serve", "--port", "0", "--no-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as server:
        try:
            address = regex.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
                failures = client.get("api/state").json()["failures"]
                upload(client, {"mine": RANKS}, pattern="gpt2")
                assert pieces(client, "secret", "mine")["mine"]["ids"] == list(b"secret")
                client.post("api/pieces", content=b'{"text": "secret"')
            server.send_signal(signal.SIGINT)
            out, err = server.communicate(timeout=30)
        finally:
            server.kill()
    assert failures["gpt2"]["message"].startswith("Started without gpt2: offline mode is on")
    assert failures["gpt2"]["message"].endswith("drop its files on this page.")
    assert (server.returncode, out) == (0, "")
    assert [line.split(":")[0] for line in err.splitlines()] == [
        f"Started without {name}" for name in failures
    ]
