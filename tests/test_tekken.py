"""Mistral's Tekken files, against tiktoken set up as Mistral sets it up."""

import base64
import codecs
import json

import pytest
import tiktoken
from support import flores, path_of, real

import tokwright
from tokwright import TokwrightError

CODES = ("eng_Latn", "rus_Cyrl", "hin_Deva", "zho_Hans", "arb_Arab", "tha_Thai")


def tiny(**changes):
    tokens = [*(bytes([byte]) for byte in range(256)), b"ab", b"abc"]
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(tokens)
    ]
    config = {"pattern": r"\S+|\s+", "default_vocab_size": 260, "default_num_special_tokens": 3}
    specials = [{"rank": 0, "token_str": "<unk>"}, {"rank": 1, "token_str": "[THINK]"}]
    file = {"config": config | {"version": "v13"}, "vocab": vocab, "special_tokens": specials}
    file["config"] |= {key: value for key, value in changes.items() if key not in file}
    return json.dumps(file | {k: v for k, v in changes.items() if k in file}, indent=1)


def test_it_has_its_own_pattern_and_shifted_ids():
    tekken = real("tekken")
    assert tekken.encode("'The'") == [1039, 1784, 1039]
    assert (tekken.format, tekken.vocabulary.size) == ("tekken", 131_072)
    assert tekken.encode("<s>[INST]<SPECIAL_999>", "parse") == [1, 3, 999]
    assert min(tekken.encode("<s>[INST]")) >= 1000


def test_the_ids_and_compares_totals_are_tiktokens():
    file = json.loads(path_of("tekken").read_bytes())
    ranks = {base64.b64decode(t["token_bytes"]): t["rank"] for t in file["vocab"][:130_072]}
    judge = tiktoken.Encoding(
        "tekken", pat_str=file["config"]["pattern"], mergeable_ranks=ranks, special_tokens={}
    )
    groups = {code: flores(code)[:100] for code in CODES}
    groups["edges"] = ["a  b \n c", "x ./\n/ y", " 1 22 ", "a <s> b", "e \u0301 a"]
    rows = tokwright.compare(real("tekken"), groups).rows
    for row, texts in zip(rows, groups.values(), strict=True):
        expected = [[rank + 1000 for rank in judge.encode(text)] for text in texts]
        assert [real("tekken").encode(text) for text in texts] == expected
        assert row["tokens"] == sum(map(len, expected))


def test_listed_special_tokens_and_unused_ranks(tmp_path):
    (tmp_path / "tekken.json").write_bytes(codecs.BOM_UTF8 + tiny().replace("\n", "\r\n").encode())
    tekken = tokwright.load(tmp_path)
    assert tekken.encode("abc[THINK]<SPECIAL_2>", "parse") == [259, ord("c") + 3, 1, 2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"special_tokens": None}, "no special_tokens"),
        ({"special_tokens": [{"rank": 3, "token_str": "x"}]}, "ranks below 3"),
        ({"default_vocab_size": 999}, "996 distinct tokens"),
        ({"default_num_special_tokens": 10**12}, "between 0 and"),
        ({"vocab": [{"rank": 0, "token_bytes": "*"}]}, "base64"),
        ({"pattern": "("}, ""),
    ],
)
def test_bad_files_are_refused(tmp_path, changes, message):
    (path := tmp_path / "tekken.json").write_text(tiny(**changes))
    with pytest.raises(TokwrightError, match=f"tekken.json: .*{message}"):
        tokwright.load(path)
