"""Loading from a mock Hub on the loopback interface."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import folders
import gguf
import huggingface_hub
import pytest
from folders import CASES, CHATML, TWO_GROUPS, VOCAB, byte_level_document
from huggingface_hub import constants

import tokwright
from tokwright import TokwrightError
from tokwright.tokenizer.formats import hub as our_hub

CONFIG = {"eos_token": "<end>", "chat_template": CHATML}
MODEL = {
    "tokenizer.json": json.dumps(byte_level_document("<|endoftext|>", "<end>")).encode(),
    "tokenizer_config.json": json.dumps(CONFIG).encode(),
    "model.safetensors": b"weights",
}


class Handler(BaseHTTPRequestHandler):
    """It serves `server.files` as the model `org/model`, or fails as `server.failure` says."""

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append(path)
        commit = hashlib.sha1(repr(hub.files).encode()).hexdigest()
        status, code, where = hub.failure or (None, None, None)
        if status and where in path:
            return self.answer(status, {"X-Error-Code": code} if code else {})
        if "/org/model/" not in path:
            return self.answer(401, {"X-Error-Code": "RepoNotFound"})
        revision, _, name = path.split("/org/model/")[1].partition("/")[2].partition("/")
        if revision not in ("main", commit):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if path.startswith("/api/"):
            tree = [{"type": "file", "path": x, "size": 1, "oid": "0"} for x in hub.files]
            return self.answer(200, {}, json.dumps(tree).encode())
        if name not in hub.files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        tag = hashlib.sha1(hub.files[name]).hexdigest()
        return self.answer(200, {"X-Repo-Commit": commit, "ETag": f'"{tag}"'}, hub.files[name])

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):  # A client that wants only a header hangs up.
            self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.failure, server.requests = dict(MODEL), None, []
        endpoint = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_ASSETS_CACHE": str(tmp_path / "assets"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def files_in(folder, prefix=""):
    return {prefix + path.name: path.read_bytes() for path in folder.iterdir()}


def go_down(hub, monkeypatch, how):
    if how == "offline":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    else:
        hub.failure = (how, None, "")


def test_a_second_load_asks_once_and_a_new_commit_is_seen(hub):
    hub.files["additional_chat_templates/rag.jinja"] = b"r"
    assert tokwright.load("org/model").config.chat_templates == {"rag": "r"}
    assert not any("safetensors" in path for path in hub.requests)
    hub.requests.clear()
    assert tokwright.load("org/model").config.stop_ids == (264,)
    assert len(hub.requests) == 1
    hub.files["added_tokens.json"] = b'{"zorvak": 265}'
    assert tokwright.load("org/model").encode("zorvak") == [265]


@pytest.mark.parametrize("how", ["offline", 503, 429])
def test_a_model_that_was_loaded_before_is_whole_without_the_hub(hub, tmp_path, monkeypatch, how):
    tokwright.load("org/model")
    go_down(hub, monkeypatch, how)
    tokwright.equalize("org/model", TWO_GROUPS, output=tmp_path / "out")
    config = tokwright.load(tmp_path / "out").config
    assert (config.stop_ids, config.chat_templates) == ((264,), {"default": CHATML})


@pytest.mark.parametrize(("how", "cause"), [("offline", "offline mode"), (503, "503")])
def test_with_part_of_a_model_cached_only_reading_goes_on(
    hub, tmp_path, monkeypatch, caplog, how, cause
):
    huggingface_hub.hf_hub_download("org/model", "tokenizer.json")
    go_down(hub, monkeypatch, how)
    assert tokwright.load("org/model").encode("the") == [257]
    assert cause in caplog.text and "could not check for tokenizer_config.json" in caplog.text
    shown, compared = tokwright.show("org/model", "the"), tokwright.compare("org/model", TWO_GROUPS)
    for result in (shown, compared, tokwright.diff("org/model", "b=org/model", text="the")):
        assert cause in result.notes[0] and "could not check" in result.notes[0]
        assert "from the cache" in result.render()
    with pytest.raises(TokwrightError, match=f"{cause}.*could not check"):
        tokwright.equalize("org/model", TWO_GROUPS, output=tmp_path / "out")
    with pytest.raises(TokwrightError, match=f"{cause}.*could not check"):
        tokwright.convert("org/model", "hf", f"{tmp_path}/out/")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ((429, None, ""), "limiting the rate"),
        ((403, None, ""), r"refused access \(403\)"),
        ((503, None, ""), "503.*try again later"),
        ((503, None, "/api/"), "503"),
        ((429, None, "tokenizer_config.json"), "429"),
        ((401, "GatedRepo", "/resolve/"), "accept its terms at huggingface.co/org/model"),
        ((403, "GatedRepo", "/resolve/"), "accept its terms"),
    ],
)
def test_each_failure_has_its_own_message_and_is_not_retried(hub, failure, words):
    hub.failure = failure
    with pytest.raises(TokwrightError, match=words):
        tokwright.load("org/model")
    assert len(hub.requests) == len(set(hub.requests))


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("org/absent", "spelling"),
        ("org/model@v9", "no such revision"),
        ("org/model/nowhere", "no files in nowhere/"),
        ("org/model/../x", "not a Hugging Face id"),
    ],
)
def test_a_wrong_name(hub, spec, words):
    with pytest.raises(TokwrightError, match=words):
        tokwright.load(spec)


def test_offline_mode_asks_nothing(hub, monkeypatch):
    go_down(hub, monkeypatch, "offline")
    with pytest.raises(TokwrightError, match="HF_HUB_OFFLINE"):
        tokwright.load("org/model")
    assert not hub.requests


def test_a_missing_local_path_is_not_sent_to_the_hub(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(folders.write(tmp_path, {"models/README": ""}))
    for spec in ("models/a/b", "a/b/tokenizer.json", "a/b.gguf"):
        with pytest.raises(TokwrightError, match=r"no such file or folder$"):
            tokwright.load(spec)
    assert not hub.requests


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("sentencepiece-added-tokens/model", "zorvak", [300]),
        ("marian-vocab-ids/model", "the cat", [30, 9, 7, 25, 4]),
        ("clip-end-of-word/model", "a cat", [320, 513]),
        ("char-vocabularies/protein", "MKT", [4, 5, 6]),
    ],
)
def test_other_formats_in_a_subfolder(hub, monkeypatch, name, text, ids):
    hub.files |= files_in(CASES / name, "text/tokenizer/")
    assert tokwright.load("org/model/text/tokenizer@main").encode(text) == ids
    hub.requests.clear()
    assert tokwright.load("org/model/text/tokenizer").encode(text) == ids
    assert len(hub.requests) == 1
    go_down(hub, monkeypatch, "offline")
    offline = tokwright.load("org/model/text/tokenizer")
    assert (offline.encode(text), offline.origin.unchecked) == (ids, None)


def test_the_config_beside_a_rank_file(hub, tmp_path):
    source = folders.write(tmp_path / "source", MODEL)
    tokwright.convert(source, "tiktoken", f"{tmp_path}/ranks/")
    hub.files = files_in(tmp_path / "ranks")
    assert tokwright.load("org/model").encode("the<end>", "parse") == [257, 264]


def test_more_files_come_from_the_commit_that_was_loaded(hub):
    origin = tokwright.load("org/model").origin
    assert our_hub.files_of(origin) == list(MODEL)
    folder = our_hub.fetch_more(origin, ["model.safetensors"])
    assert (folder, (folder / "model.safetensors").read_bytes()) == (origin.path.parent, b"weights")


def test_only_the_header_of_a_gguf_file_is_kept(hub, tmp_path, monkeypatch):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "gpt2")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(list(VOCAB))
    writer.add_token_merges([" ".join(merge) for merge in folders.MERGES])
    writer.add_chat_template(CHATML)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    file = (tmp_path / "m.gguf").read_bytes() + bytes(4 << 20)
    hub.files = dict.fromkeys(["M-1.5B-Q4_K_M.gguf", "BF16/M-1.5B-BF16-00001-of-00002.gguf"], file)
    hub.files |= dict.fromkeys(["mmproj-F16.gguf", "BF16/M-1.5B-BF16-00002-of-00002.gguf"], b"x")
    tokenizer = tokwright.load("org/model")
    assert (tokenizer.encode("the"), tokenizer.config.chat_templates) == (
        [257],
        {"default": CHATML},
    )
    assert tokenizer.path.stat().st_size < 2 << 20

    hub.files["Other-Q8_0.gguf"] = file
    with pytest.raises(TokwrightError, match="several models"):
        tokwright.load("org/model")
    assert tokwright.load("org/model/Other-Q8_0.gguf").encode("the") == [257]
    go_down(hub, monkeypatch, "offline")
    assert tokwright.load("org/model").encode("the") == [257]
