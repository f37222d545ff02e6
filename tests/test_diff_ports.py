"""`diff` with a program or a function for a side, and the vectors that it saves."""

import json
import os
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from documents import added_token, document_with
from support import hf_encoder

import tokwright
from tokwright import TokwrightError
from tokwright.commands.diff.inputs import provoking
from tokwright.playground import intake
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL

# The ids are the bytes, then `ab` and the special token `<s>`.
VOCAB = {token: i for i, token in enumerate([*ALPHABET, "ab"])}
MODEL = {"type": "BPE", "vocab": VOCAB, "merges": ["a b"]}
REFERENCE = document_with([], [BYTE_LEVEL], [added_token(257, "<s>")], MODEL, BYTE_LEVEL)
PORT = """
import json, os, re, sys, time
for line in sys.stdin:
    request = json.loads(line)
    text, parse = request["text"], request["specials"] == "parse"
    {fault}
    parts = re.findall(rb"(?s)<s>|ab|." if parse else rb"(?s)ab|.", text.encode())
    print(json.dumps([{{b"ab": 256, b"<s>": 257}}.get(part, part[0]) for part in parts]))
"""


@pytest.fixture(autouse=True)
def reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.json").write_text(json.dumps(REFERENCE))


@pytest.fixture
def port(tmp_path):
    def write(fault="pass"):
        (tmp_path / "my port.py").write_text(PORT.format(fault=fault))
        return "cmd:" + shlex.join([sys.executable, "-S", "my port.py", "--level=1"])

    return write


def test_a_right_port_passes_and_what_it_cannot_show_is_said(cli, port):
    status, out, _ = cli("diff", "a.json", port())
    assert status == 0 and "Identical ids" in out
    assert "Not compared: BOS and EOS, decoding" in out


@pytest.mark.parametrize(
    ("fault", "text", "stage", "specials"),
    [
        ("text = text.replace('\\r\\n', '\\n')", "\r\n", "normalizer or vocabulary", "text"),
        ("parse = True", "<s>", "special tokens", "text"),
        ("parse = False", "<s>", "special tokens", "parse"),
        ("text = text or ' '", "", "normalizer or vocabulary", "text"),
    ],
)
def test_a_ports_fault_is_found_and_shrunk(port, fault, text, stage, specials):
    result = tokwright.diff("a.json", "mine=" + port(fault))
    assert (result.same, result.verdict, result.vocabulary) == (False, "different ids", None)
    first = result.differences[0]
    assert (first["text"], first["stage"], first["specials"]) == (text, stage, specials)
    assert first["ids_a"] == hf_encoder(REFERENCE, specials)(text)
    assert "B is mine" in result.render()


def test_a_port_that_takes_contractions_in_any_case_is_caught_by_a_small_vocabulary(tmp_path):
    model = MODEL | {"vocab": VOCAB | {"Mz": 257}, "merges": ["M z"]}
    reference = document_with([], [BYTE_LEVEL | {"use_regex": True}], [], model, BYTE_LEVEL)
    (tmp_path / "b.json").write_text(json.dumps(reference))
    right = hf_encoder(reference)

    def port(text):
        return [i for part in re.split("(?<='M)(?=z)", text) for i in right(part)]

    assert [row["text"] for row in tokwright.diff("b.json", port).differences] == ["'Mz"]
    assert "'Mz" in provoking([tokwright.load("b.json")])["provoke:contractions"]


def test_a_port_with_javascripts_idea_of_a_space_is_caught_by_a_small_vocabulary(tmp_path):
    model = MODEL | {"vocab": VOCAB | {"ĠĠ": 257}, "merges": ["Ġ Ġ"]}
    reference = document_with([], [BYTE_LEVEL | {"use_regex": True}], [], model, BYTE_LEVEL)
    (tmp_path / "b.json").write_text(json.dumps(reference))
    right = hf_encoder(reference)

    def port(text):
        return [i for part in re.split("(?<= )(?= \x85)", text) for i in right(part)]

    assert [row["text"] for row in tokwright.diff("b.json", port).differences] == ["  \x85"]


def test_a_program_may_be_either_side_or_both(cli, port):
    faulty = port("if 'fault' in sys.argv: text = text.lower()")
    for sides in ([faulty + " fault", "a.json"], [faulty + " fault", faulty]):
        status, out, _ = cli("diff", *sides, "--text", "no Way", "--format", "json")
        [found] = json.loads(out)["differences"]
        assert (status, found["text"], found["ids_a"], found["ids_b"]) == (1, "W", [119], [87])
    assert cli("diff", faulty + " fault", faulty).status == 1


def test_a_port_gets_whole_documents_however_large(port):
    # Both pipes would fill if the answers were not read while the texts are written.
    corpus = {"g": ["one ab " * 40_000, "x \u2028 y\x85", "no"], "h": ["late start"]}
    result = tokwright.diff("a.json", port("text = text.replace('e s', 'e  s')"), corpus, jobs=2)
    assert [(row["group"], row["shrunk"]) for row in result.rows] == [("h", "e s")]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("sys.exit('out of cheese')", "exited with status 1.*out of cheese"),
        ("sys.exit('Error: no cheese' + '\\n    at f (a.js:1:2)' * 30)", "Error: no cheese"),
        ("print(json.dumps([1] * 70 + [None])); continue", r"null.*\[70\]"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        ("time.sleep(600)", "no answer in 1.5 s.*flush"),
        ("print('Loading...'); continue", "'Loading...', not a JSON list"),
        ("print([1.5]); continue", "not a JSON list"),
        ("print([-1]); continue", "not a JSON list"),
        ("os.write(1, b'\\xff\\n'); continue", "not a JSON list"),
        ("[sys.stdout.write('1' * 99999) for _ in iter(int, 1)]", "without a line end"),
    ],
)
def test_a_failing_program_is_an_error_that_names_the_input(cli, port, fault, message):
    program = port(f"if 'boom' in text: {fault}")
    with pytest.raises(TokwrightError, match=message) as raised:
        tokwright.diff("a.json", program, {"g": ["fine", "a boom", "after"]}, timeout=1.5)
    assert "'a boom'" in str(raised.value)


def test_an_answer_as_windows_prints_it(port):
    program = port("os.write(1, b'\\xef\\xbb\\xbf[ 120 ] \\r\\n'); continue")
    assert tokwright.diff("a.json", program, text="x").same


def test_an_answer_too_many_is_an_error(cli, port):
    status, out, err = cli("diff", "a.json", port("print([120])"), "--text", "x")
    assert (status, out, err.count("\n")) == (2, "", 1) and "more lines" in err


@pytest.mark.skipif(sys.platform != "linux", reason="it looks processes up by id")
def test_a_hung_program_is_stopped(port, tmp_path):
    program = port("open('pid', 'w').write(str(os.getpid())); time.sleep(600)")
    with pytest.raises(TokwrightError, match="no answer"):
        tokwright.diff("a.json", program, text="x", timeout=1)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cmd:./absent"], "could not start ./absent"),
        (["cmd: "], "names no program"),
        (["cmd:'open"], "quotation"),
        (["a.json", "--timeout", "3"], "--timeout is for"),
        (["cmd:./absent", "--timeout", "0"], "--timeout must"),
        (["a.json", "--save-vectors", "a.json"], "part of the input"),
        (["a.json", "--save-vectors", "."], "not a file"),
    ],
)
def test_bad_arguments(cli, arguments, cause):
    status, out, err = cli("diff", "a.json", *arguments, "--text", "x")
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err


def test_a_function_is_a_side():
    encode = hf_encoder(REFERENCE)
    result = tokwright.diff("a.json", lambda text: np.array(encode(text), np.uint32))
    assert result.same and "specials=" in result.notes[0]
    assert tokwright.diff(
        "a.json", hf_encoder(REFERENCE, "parse"), text="<s>", specials="parse"
    ).same
    [found] = tokwright.diff("a.json", lambda text: text.encode(), text="a cab").differences
    assert (found["text"], found["stage"]) == ("ab", "pre-tokenizer or merges")
    result = tokwright.diff("a.json", lambda text: [9999], text="x")
    assert (result.rows[0]["id_b"], result.rows[0]["piece_b"]) == (9999, None)
    assert "id 9999" in result.render()


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda text: 1 / 0, {}, "raised ZeroDivisionError on the input 'x'"),
        (lambda text: None, {}, "returned None, not a list of ids, on the input 'x'"),
        (lambda text: ["x"], {}, "not a list of ids"),
        (lambda text: [], {"by": "pieces"}, "no pieces"),
        (lambda text: [], {"executor": ThreadPoolExecutor()}, "on this machine"),
    ],
)
def test_a_function_that_cannot_be_compared(function, options, message):
    with pytest.raises(TokwrightError, match=message):
        tokwright.diff("a.json", function, text="x", **options)


def test_a_port_that_changes_its_mind_is_an_error():
    answers = iter([[1]])
    with pytest.raises(TokwrightError, match="other ids when asked again on the input 'x'"):
        tokwright.diff("a.json", lambda text: next(answers, [120]), {"g": ["x"]})


def test_nothing_but_diffs_own_arguments_starts_a_program(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tokwright.tokenizer.formats.hub.fetch", refuse)
    spec = "cmd:touch ran"
    for name in (spec, f"x={spec}"):
        with pytest.raises(TokwrightError):
            tokwright.load(name)
    with pytest.raises(TokwrightError):
        tokwright.diff("a.json", tmp_path.joinpath(spec).relative_to(tmp_path), text="x")
    for command in (["compare"], ["audit"], ["convert", "--to", "hf", "-o", "out.json"]):
        assert cli(*command, spec).status == 2
    (tmp_path / "m.toml").write_text(f'[[tokenizer]]\npath = "{spec}"\nbaseline = true\n')
    (tmp_path / "c.txt").write_text("a\n")
    status, _, err = cli("tables", "--manifest", "m.toml", "--corpus", "c.txt")
    assert status == 2 and spec in err
    # A link only fills the page, which asks for its tokenizers by this function.
    with pytest.raises(TokwrightError, match="not a Hugging Face id"):
        intake.by_name(spec, None)
    assert not (tmp_path / "ran").exists()


def refuse(*_, **__):
    raise TokwrightError("the Hub is not asked")


def read_lines(path):
    return list(map(json.loads, path.read_text("ascii").splitlines()))


def test_the_vectors_are_the_inputs_with_the_references_ids(cli, tmp_path):
    status, out, _ = cli("diff", "a.json", "a.json", "--save-vectors", "v/1", "--format", "json")
    vectors = read_lines(tmp_path / "v/1")
    assert (status, len(vectors)) == (0, json.loads(out)["summary"]["documents"])
    encoders = {mode: hf_encoder(REFERENCE, mode) for mode in ("text", "parse")}
    assert {vector["specials"] for vector in vectors} == set(encoders)
    assert all(encoders[x["specials"]](x["text"]) == x["ids"] for x in vectors)


def test_vectors_of_a_corpus_keep_its_order_when_the_sides_differ(tmp_path):
    corpus = {"g": (text for text in ["b ab", "é", "b ab"])}
    assert not tokwright.diff("a.json", lambda _: [], corpus, text="", save_vectors="v").same
    assert [(x["group"], x["text"], x["ids"]) for x in read_lines(tmp_path / "v")] == [
        ("--text", "", []),
        ("g", "b ab", [98, 32, 256]),
        ("g", "é", [0xC3, 0xA9]),
        ("g", "b ab", [98, 32, 256]),
    ]


def test_a_failed_run_leaves_older_vectors(cli, port, tmp_path):
    (tmp_path / "v").write_text("old")
    assert (
        cli("diff", "a.json", port("sys.exit()"), "--text", "x", "--save-vectors", "v").status == 2
    )
    assert (tmp_path / "v").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "my port.py", "v"]
