"""Results are what their types declare, and give data frames and citations."""

import dataclasses
import hashlib
import importlib.metadata
import json
import pickle
import sys
import types
import typing
from pathlib import Path

import msgspec
import pytest

import tokwright
from tokwright.commands.audit.result import Audit
from tokwright.commands.bench.result import Bench
from tokwright.commands.compare.result import Comparison
from tokwright.commands.convert.result import Conversion, KnownDifference
from tokwright.commands.count.result import Count
from tokwright.commands.diff.result import Diff
from tokwright.commands.equalize.result import Equalization
from tokwright.commands.morphology.result import Morphology
from tokwright.commands.report.result import Report
from tokwright.commands.show.result import Shown
from tokwright.commands.signature import citation
from tokwright.commands.tables.result import Tables
from tokwright.commands.train.result import Training
from tokwright.commands.trim.result import Trimming

TEXT = {"en": ["low", "slow"], "de": ["tief", "träge"]}
GOLD = {"en": {"lower": ["low", "er"], "went": ["go", "ed"]}}
# It knows one word, so it fills the tables of losses and findings.
LOSSY = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {"[UNK]": 0, "low": 1},
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`low` has the 256 bytes and two merges that spell "low"; `bytes` has no merges."""
    folder = tmp_path_factory.mktemp("results")
    for name, size in (("low", 258), ("bytes", 256)):
        tokwright.train({"en": ["low low"]}, output=folder / name, vocab_size=size)
    (folder / "lossy.json").write_text(json.dumps(LOSSY))
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def check(value, declared, where):
    """Fail unless the value is of the declared type, with no key missing or undeclared."""
    origin, arguments = typing.get_origin(declared), typing.get_args(declared)
    if typing.is_typeddict(declared):
        hints = typing.get_type_hints(declared)
        assert not declared.__required_keys__ - value.keys(), f"{where} lacks a key"
        assert not value.keys() - hints.keys(), f"{where} has an undeclared key"
        for key, item in value.items():
            check(item, hints[key], f"{where}.{key}")
    elif origin is list:
        assert type(value) is list, where
        for item in value:
            check(item, arguments[0], f"{where}[]")
    elif origin is dict:
        assert type(value) is dict, where
        for key, item in value.items():
            check(item, arguments[1], f"{where}.{key}")
    elif origin is typing.Literal:
        assert value in arguments, where
    elif origin in (typing.Union, types.UnionType):
        if isinstance(value, dict | list):
            check(value, arguments[0], where)
        else:
            assert type(value) in arguments, f"{where} is {value!r}"
    else:
        assert type(value) is declared, f"{where} is {value!r}"


RUNS = {
    "compare": (
        Comparison,
        lambda: tokwright.compare(["low", "lossy.json"], TEXT, parallel=True, per_document=True),
    ),
    "compare one document": (
        Comparison,
        lambda: tokwright.compare(["low", "bytes"], {"zh": ["低"]}, per_document=True),
    ),
    "count": (Count, lambda: tokwright.count(["low", "bytes"], TEXT, per_document=True)),
    "count with limits": (
        Count,
        lambda: tokwright.count("low", TEXT, context=2, price=1, per_document=True),
    ),
    "show": (Shown, lambda: tokwright.show(["low", "lossy.json"], ["slow", ""])),
    "diff": (Diff, lambda: tokwright.diff("low", "bytes", TEXT)),
    "diff of texts": (Diff, lambda: tokwright.diff("low", "lossy.json", text="low ")),
    "audit": (Audit, lambda: tokwright.audit("lossy.json", TEXT)),
    "convert": (Conversion, lambda: tokwright.convert("low", "tiktoken", "r/", corpus=TEXT)),
    "train": (Training, lambda: tokwright.train(TEXT, output="t", vocab_size=260, dev=TEXT)),
    "equalize": (
        Equalization,
        lambda: tokwright.equalize("low", TEXT, output="e", max_vocab=262, held_out=TEXT),
    ),
    "trim": (Trimming, lambda: tokwright.trim("low", TEXT, output="t2", held_out=TEXT)),
    "tables": (Tables, lambda: tokwright.tables(["low", "bytes"], TEXT, morphemes=["low"])),
    "tables without morphemes": (Tables, lambda: tokwright.tables(["low", "bytes"], TEXT)),
    "morphology": (Morphology, lambda: tokwright.morphology("low", GOLD, words="träge")),
    "bench": (Bench, lambda: tokwright.bench("low", TEXT, samples=1)),
    "report": (Report, lambda: tokwright.report(["low", "bytes"], TEXT, gold=GOLD)),
}


def attributes(kind):
    return {key: hint for key, hint in typing.get_type_hints(kind).items() if key[0] != "_"}


@pytest.mark.parametrize("name", RUNS)
def test_output_is_what_its_type_declares(name):
    kind, run = RUNS[name]
    result = run()
    assert type(result) is kind
    data = result.to_dict()
    assert data["rows"]
    check(data, typing.TypedDict("Declared", attributes(kind)), kind.__name__)
    assert all(getattr(result, key) == value for key, value in data.items())
    copy = pickle.loads(pickle.dumps(result))
    assert type(copy) is kind and copy == result and copy.render() == result.render()
    assert len(result.to_pandas()) and result.cite().startswith("tokwright:")


def test_a_known_difference_of_convert_is_what_its_type_declares():
    model = Path(__file__).parent / "format_1/inputs/symbols.model"
    differences = tokwright.convert(model, "hf", "symbols.json").differences
    assert differences
    check(differences, list[KnownDifference], "differences")


@pytest.mark.parametrize(
    "row", [{"file": "a", "bytes": 1}, {"file": "a", "bytes": 1, "sha256": "", "more": 0}]
)
def test_the_check_notices_a_missing_or_undeclared_key(row):
    with pytest.raises(AssertionError):
        check([row], attributes(Conversion)["rows"], "rows")


def test_mypy_rejects_a_misspelt_attribute_or_key(tmp_path):
    from mypy import api

    program = """\
from tokwright.commands.compare.result import Comparison
def use(result: Comparison) -> float | None:
    result.rowz
    result.rows[1]["premum"]
    return result.rows[1]["premium"]
"""
    # Only the result modules are read, which keeps this quick.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {tokwright.__path__[0]}/..\nfollow_imports = skip\n"
        "ignore_missing_imports = True\ncache_dir = /dev/null\n"
        "[mypy-tokwright.commands.*]\nfollow_imports = silent\n"
    )
    out, _, _ = api.run(["--config-file", str(tmp_path / "mypy.ini"), "-c", program])
    errors = [line for line in out.splitlines() if ": error:" in line]
    assert len(errors) == 2, out
    assert '"rowz"' in errors[0] and '"premum"' in errors[1]


def test_an_attribute_is_decoded_once(monkeypatch):
    result = tokwright.compare("low", TEXT)
    first = result.rows
    monkeypatch.setattr(msgspec.json, "decode", None)
    assert result.rows is first


def test_edits_reach_nothing_that_the_result_gives_out():
    result = tokwright.compare("low", TEXT)
    printed = result.render("json")
    result.rows.clear()
    result.to_dict()["summary"].clear()
    assert result.render("json") == pickle.loads(pickle.dumps(result)).render("json") == printed
    assert len(result.to_pandas()) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.notes = []
    with pytest.raises(AttributeError, match="no 'documents'"):
        _ = result.documents
    assert {"rows", "verdict", "cite"} <= set(dir(result))


def test_data_frames():
    result = tokwright.compare(["low", "bytes"], TEXT, per_document=True)
    costs = result.to_pandas().pivot(index="group", columns="tokenizer", values="tokens")
    assert costs.to_dict() == {"low": {"en": 3, "de": 10}, "bytes": {"en": 7, "de": 10}}
    assert result.to_pandas("summary")["tokens"].tolist() == [13, 17]
    assert result.to_pandas("verdict")["cheapest"].tolist() == ["low"]
    assert result.to_pandas("documents")["tokens"].tolist() == [1, 3, 2, 4, 4, 4, 6, 6]
    with pytest.raises(tokwright.TokwrightError, match="rows, summary, ratios"):
        result.to_pandas("row")
    assert tokwright.show("low", "slow").to_pandas()["piece"].tolist() == ["s", "low"]
    assert tokwright.morphology("low", words="slow").to_pandas()["tokens"].tolist() == [2]


def test_an_empty_data_frame_has_its_columns():
    assert tokwright.diff("low", "low", text="a").to_pandas()["stage"].tolist() == []
    assert tokwright.show("low", "").to_pandas()["id"].tolist() == []


def test_a_dotted_name_reaches_into_a_report():
    result = tokwright.report("low", {"en": ["slow"]}, speed=False)
    assert result.to_pandas("audit.census")["size"].tolist() == [258]
    assert result.to_pandas("morphology.rows")["f1"].tolist() == []


def test_without_pandas_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(tokwright.TokwrightError, match="pip install pandas"):
        tokwright.show("low", "a").to_pandas()


def test_the_citation(folder, cli):
    texts = [text for lines in TEXT.values() for text in lines]
    digest = hashlib.sha256((folder / "lossy.json").read_bytes()).hexdigest()[:8]
    expected = (
        f"tokwright:{tokwright.__version__}|tok:lossy.json@{digest}"
        f"|engine:tokenizers-{importlib.metadata.version('tokenizers')}"
        f"|parallel:yes|corpus_documents:{len(texts)}|corpus_bytes:{len(''.join(texts).encode())}"
        "|specials:text|unit:words|reference:en|seed:0"
    )
    assert tokwright.compare("lossy.json", TEXT, parallel=True).cite() == expected
    for group, lines in TEXT.items():
        (folder / f"{group}.txt").write_text("\n".join(lines), "utf-8")
    corpus = ["--corpus", "en.txt", "--corpus", "de.txt", "--parallel"]
    outcome = cli("compare", "lossy.json", *corpus, "--format", "json")
    assert json.loads(outcome.out)["citation"] == expected


def test_each_setting_changes_the_citation():
    settings = [
        {},
        {"seed": 1},
        {"unit": "chars"},
        {"unit_pattern": r"\w+|\S"},
        {"unit_pattern": r"\w+"},
        {"specials": "parse"},
        {"parallel": True},
        {"parallel": True, "reference": "de"},
        {"documents": "file"},
        {"encoding": "cp1252"},
    ]
    cited = {tokwright.compare("low", TEXT, **keywords).cite() for keywords in settings}
    assert len(cited) == len(settings)


def test_a_citation_is_one_line_whatever_it_holds():
    pattern = r"\s+|\S+"
    tokenizer = {"name": "a|b\n हि", "sha256": "0" * 64, "engine": "x 1", "pattern": pattern}
    signature = {"version": "1", "tokenizers": [tokenizer], "keep": ["en", "de"], "max_delete": 0}
    digest = hashlib.sha256(pattern.encode()).hexdigest()[:8]
    assert citation(signature) == (
        f"tokwright:1|tok:a%7Cb%0A%20हि@00000000,pattern=#{digest}|engine:x-1|keep:en,de|max_delete:0"
    )
