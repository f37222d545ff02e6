"""A public function declares its options, and its command line follows from that."""

import functools
import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
import pandas
import pytest
from support import path_of, public_members

import tokwright
from tokwright import TokwrightError
from tokwright.cli.app import COMMANDS
from tokwright.cli.command import command_options
from tokwright.commands.corpus_options import CORPUS_DEFAULTS, CorpusOptions
from tokwright.commands.options import StrPath, Tokenizers

READING = "--corpus --documents --text-field --group-field --encoding"
WORK = f"{READING} --jobs --cluster"
COSTS = f"{WORK} --parallel --unit --unit-pattern --specials"
# The flags of release 0.1.0, besides --pattern and --format.
RELEASED = {
    "compare": f"{COSTS} --reference --metrics --per-document --seed",
    "show": "--text --specials",
    "diff": f"{WORK} --text --by --specials --top",
    "audit": f"{WORK} --strict",
    "convert": f"{WORK} --to --output -o",
    "train": f"{COSTS} --output -o --vocab-size --objective --dev --special",
    "equalize": f"{COSTS} --output -o --max-vocab --max-delete --keep --exact --keep-marks "
    "--held-out",
    "tables": f"{WORK} --dict --manifest --baseline --morphemes --exact-spelling --output -o",
    "morphology": "--gold --word --leading-space",
    "bench": f"{READING} --quick --samples --seed",
    "report": f"{COSTS} --output -o --reference --gold --word --quote --skip-speed --seed",
    "serve": "--port --no-open",
}
FUNCTIONS = [name for name in tokwright.__all__ if name.islower()]


def call_with_least(name, **keywords):
    """Call a public function with a stand-in for each other argument that it cannot do without."""
    function, gpt2 = getattr(tokwright, name), path_of("gpt2")
    least = {"corpus": None, "text": "a", "to": "hf", "output": "out", "vocab_size": 300}
    for key, parameter in inspect.signature(function).parameters.items():
        required = parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
        if required or key == "tokenizers":
            keywords.setdefault(key, least.get(key, gpt2))
    return function(**keywords)


def takes(name, option):
    return name in COMMANDS and option in command_options(name)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def received(cli, monkeypatch):
    """The keywords that a command line passes to its function, or to one put in its place."""

    def run(name, *arguments, function=None):
        calls = []
        spy = functools.wraps(function or getattr(tokwright, name))(lambda **kw: calls.append(kw))
        monkeypatch.setitem(vars(tokwright), name, spy)
        status, _, err = cli(name, *arguments)
        assert status == 0, err
        [keywords] = calls
        return {key: value for key, value in keywords.items() if key != "progress"}

    return run


@pytest.mark.parametrize("name", RELEASED)
def test_every_released_flag_is_in_the_help(name, cli):
    status, out, _ = cli(name, "--help")
    listed = re.findall(r"^│ [* ]{0,3}(--[\w-]+)(?: (-\w)\b)?", out, re.MULTILINE)
    expected = {
        *RELEASED[name].split(),
        "--pattern",
        "--pattern" if name == "serve" else "--format",
    }
    assert status == 0
    assert expected <= {flag for flags in listed for flag in flags}
    assert ">>>" not in out and "Returns" not in out


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_help(name):
    assert [key for key, option in command_options(name).items() if not option.help] == []


def test_the_list_of_commands_has_each_function_s_first_line(cli, monkeypatch):
    listing = " ".join(cli("--help").out.replace("│", "").split())
    for name in COMMANDS:
        assert f"{name} {getattr(tokwright, name).__doc__.splitlines()[0]}" in listing


def test_flags_become_the_keywords_that_python_uses(received):
    flags = ["-o", "x.md", "--word", "-h", "--word", "b", "--skip-speed", "--corpus", "-"]
    assert received("report", "a", "b", *flags, "--text-field", "t", "--jobs", "3").items() >= {
        ("tokenizers", ("a", "b")),
        ("output", "x.md"),
        ("words", ("-h", "b")),
        ("speed", False),
        ("corpus", ("-",)),
        ("jobs", 3),
    }
    assert received("serve", "--no-open") == {"tokenizers": (), "open_browser": False}
    assert received("tables", "--dict", "d", "--morphemes", "m") == {
        "tokenizers": (),
        "dictionary": "d",
        "morphemes": "m",
    }


def test_a_new_option_needs_only_its_declaration(received, cli):
    def function(
        tokenizers: Tokenizers,
        *,
        size: int | Literal["same"] | None = None,
        sizes: int | Sequence[int] = (),
        price: float | str | Mapping[str, float] | None = None,
        chat_template: StrPath | None = None,
        bare: bool = False,
    ) -> None:
        """Count.

        Args:
            bare: Leave out the `chat_template`
                and `BOS`.
        """

    flags = ["--size", "same", "--sizes", "1", "--sizes", "2", "--price", "a=1", "--bare"]
    assert received("bench", "x", *flags, "--chat-template", "t", function=function) == {
        "tokenizers": ("x",),
        "size": "same",
        "sizes": (1, 2),
        "price": ("a=1",),
        "chat_template": "t",
        "bare": True,
    }
    assert received("bench", "x", "--size", "7", function=function)["size"] == 7
    assert "Leave out the --chat-template and `BOS`." in cli("bench", "--help").out


def test_every_corpus_option_has_a_default():
    assert set(CORPUS_DEFAULTS) == set(get_type_hints(CorpusOptions))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_unknown_keyword_is_an_error(name):
    for corpus in [{}, {"corpus": {"en": ["a"]}}] if takes(name, "corpus") else [{}]:
        with pytest.raises(TypeError, match="unexpected keyword argument 'sampels'"):
            call_with_least(name, sampels=5, **corpus)


@pytest.mark.parametrize("name", [x for x in COMMANDS if takes(x, "corpus") and x != "count"])
def test_a_way_of_reading_needs_something_to_read(name):
    output = {"output": "page.md"} if name == "report" else {}
    with pytest.raises(TokwrightError, match="--group-field needs --corpus"):
        call_with_least(name, group_field="language", **output)


def test_a_default_way_of_reading_needs_no_corpus():
    assert call_with_least("diff", text="a", encoding="utf-8", group_field=None).same


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "train"])
def test_an_unused_pattern_is_an_error(name):
    output = {"output": "page.md"} if name == "report" else {}
    port = {"port": 0} if name == "serve" else {}
    corpus = {"corpus": {"en": ["Hello"]}} if name == "trim" else {}
    with pytest.raises(TokwrightError, match="--pattern"):
        call_with_least(name, pattern="gpt2", **output, **port, **corpus)


def test_a_pattern_with_nothing_to_split_is_an_error():
    with pytest.raises(TokwrightError, match="--pattern is for a tokenizer that you name"):
        tokwright.serve(pattern="gpt2", port=0, open_browser=False)
    with pytest.raises(TokwrightError, match="--pattern is of no use with --dict"):
        call_with_least("tables", pattern="gpt2", dictionary="types.txt")


def holds_any(hint):
    if get_origin(hint) is np.ndarray:  # NumPy itself spells "any shape" with Any.
        return False
    if is_typeddict(hint):
        return any(map(holds_any, get_type_hints(hint).values()))
    parts = hint if isinstance(hint, list) else get_args(hint)
    return hint is Any or any(map(holds_any, parts))


@pytest.mark.parametrize("name", public_members(properties=True))
def test_no_public_signature_holds_any(name):
    """A class's signature is its attributes."""
    hints = get_type_hints(public_members(properties=True)[name], localns={"pandas": pandas})
    assert [key for key, hint in hints.items() if key[0] != "_" and holds_any(hint)] == []
