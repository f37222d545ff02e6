import csv
import dataclasses
import io
import json
import os
import pickle
import subprocess
import sys

import oracle
import pytest
from rich.cells import cell_len
from support import path_of, real

import tokwright
from tokwright import TokwrightError
from tokwright.core.files import write_files

HOSTILE = "=1+1 <script>|\x1b[2J\x9b\\input{x}%"


@pytest.fixture
def textbook(tmp_path):
    (path := tmp_path / "bpe.json").write_text(json.dumps(oracle.textbook_file()))
    return path


def test_the_default_table_fits_and_ends_with_a_verdict(cli, textbook):
    names = [f"some-organisation.some-long-model-name-{i}={textbook}" for i in range(7)]
    status, out, err = cli("compare", f"llama={path_of('llama3')}", *names)
    assert (status, err) == (0, "")
    assert max(map(cell_len, out.splitlines())) <= 80
    assert "Verdict: choose llama," in out.split("\n\n")[-1]
    assert "model-written" in out


def test_json_has_the_promised_keys(cli, textbook, tmp_path):
    (tmp_path / "en.txt").write_text("the cat\nab\n")
    _, out, _ = cli(
        "compare",
        f"mine={textbook}",
        "--corpus",
        tmp_path / "en.txt",
        "--format",
        "json",
        "--per-document",
    )
    data = json.loads(out)
    expected = {
        "tokenizer": "mine",
        "group": "en",
        "documents": 2,
        "bytes": 9,
        "chars": 9,
        "units": 3,
    }
    expected |= {"tokens": 6, "fertility": 2, "bytes_per_token": 1.5, "premium": None}
    expected |= {"unknown_tokens": 0, "lost_chars": 0, "distinct_tokens": 6}
    assert data["rows"][0].items() >= expected.items()
    assert (
        data["summary"][0].items()
        >= {"tokenizer": "mine", "tokens": 6, "gini": 0, "spread": 0}.items()
    )
    assert [x["tokens"] for x in data["documents"]] == [{"mine": 5}, {"mine": 1}]
    assert data["signature"]["tokenizers"][0]["engine"].startswith("tokenizers ")


def test_users_text_stays_text():
    result = tokwright.compare({HOSTILE: real("llama3")}, {HOSTILE: [HOSTILE]}, metrics="all")
    shown = {name: result.render(name) for name in ("table", "json", "csv", "md", "latex")}
    assert not any("\x1b" in text or "\x9b" in text for text in shown.values())
    assert json.loads(shown["json"])["rows"][0]["group"] == HOSTILE
    assert next(csv.DictReader(io.StringIO(shown["csv"])))["group"].startswith("'=1+1")
    assert "<script>" not in shown["md"] + result._repr_html_()
    assert r"&gt;\|" in shown["md"]
    assert r"\input" not in shown["latex"] and r"\textbackslash{}input\{x\}\%" in shown["latex"]


def test_results_are_frozen():
    result = tokwright.compare(real("llama3"), {"g": ["a b"]})
    result.rows[0]["tokens"] = result.to_dict()["rows"][0]["tokens"] = 99
    assert pickle.loads(pickle.dumps(result)).rows[0]["tokens"] == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.rows = []


@pytest.mark.parametrize(
    "arguments",
    [
        ["--corpus", "absent.txt"],
        ["--unit", "lines"],
        ["--unit-pattern", "("],
        ["--metrics", "nonsense"],
        ["--jobs", "0"],
        ["--reference", "xx"],
        ["--encoding", "rot13"],
        ["--pattern", "gpt2"],
        ["--no-such-option"],
    ],
)
def test_bad_arguments_exit_2_with_one_line(arguments, cli, textbook):
    status, out, err = cli("compare", textbook, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert arguments[0] in err or arguments[1] in err


@pytest.mark.parametrize("text", ["-h", "--version", "--text", "a=b", ""])
def test_text_may_look_like_an_option(text, cli, textbook):
    status, out, _ = cli("show", textbook, "--text", text, "--format", "json")
    assert status == 0
    assert json.loads(out)["rows"][0]["text"] == text


def test_help_loads_nothing_heavy():
    code = "import sys, tokwright.cli; tokwright.cli.run(['--help']); print(*sys.modules)"
    out = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert "compare" in out
    assert not {"numpy", "numba", "tokenizers", "huggingface_hub"} & set(
        out.splitlines()[-1].split()
    )


def test_a_failed_write_harms_no_older_file(tmp_path, monkeypatch):
    first, second = tmp_path / "a", tmp_path / "b"
    write_files({first: b"old", second: b"old"})
    outcomes = [OSError(28, "No space left on device"), None]

    def fsync(_):
        if error := outcomes.pop():
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(TokwrightError, match="b: no space left"):
        write_files({first: b"new", second: b"new"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a": b"old",
        "b": b"old",
    }
