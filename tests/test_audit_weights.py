"""`audit --weights`. GPT-2's values are those published with Land and Bartolo's paper."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from support import HUB, hub_file
from test_audit import TEXT, by_check, tiny

import tokwright

PAIRS = [(a, b) for a in "abcdefgh" for b in "abcdefgh"]
ROWS, PLANTED, IMPOSSIBLE = 256 + len(PAIRS), [300, 270], list(range(0xF5, 0x100))


def audited(name):
    hub_file(name, "model.safetensors")
    return tokwright.audit(HUB[name], TEXT, weights=True)


def test_the_published_scores_of_gpt2():
    result = audited("gpt2")
    (scale,) = result.embeddings
    assert (scale["tied"], scale["unused_ids"]) == (True, list(range(177, 188)))
    assert scale["threshold"] == pytest.approx(0.206, abs=0.01)
    scores = {row["id"]: row["score"] for row in result.suspects}
    published = {40241: 0.00143921, 42066: 0.135858, 39655: 0.199313}
    assert {i: scores[i] for i in published} == pytest.approx(published, abs=1e-6)
    # They list 26 tokens of whole characters below their threshold, and 2 with part of one.
    assert sum(score < 0.206 for score in scores.values()) == 28
    row = by_check(result)["under_trained"]
    assert (row["severity"], row["ids"], result.passed) == ("warning", list(scores), True)
    assert len(scores) < 35
    assert "suspects" in row["message"]


def test_smollm2_has_no_impossible_bytes_but_unused_special_tokens():
    result = audited("smollm2")
    unused = set(result.embeddings[0]["unused_ids"])
    assert set(range(7, 17)) <= unused <= set(range(1, 17))  # Id 0 ends every document.
    assert 10 <= len(result.suspects) <= 60
    tokenizer = tokwright.load(HUB["smollm2"])
    common = tokenizer.encode("The quick brown fox jumps over the lazy dog, as it did in 2019.")
    assert not {row["id"] for row in result.suspects}.intersection(common)


def model(folder, table, head=None, **config):
    (folder / "tokenizer.json").write_text(json.dumps(tiny(PAIRS, extra=["zz"])))
    (folder / "config.json").write_text(json.dumps(config))
    tensors = {"model.embed_tokens.weight": table, "lm_head.weight": head}
    stored = {name: x.astype(ml_dtypes.bfloat16) for name, x in tensors.items() if x is not None}
    save_file(stored, folder / "model.safetensors")
    return tokwright.audit(folder, TEXT, weights=True)


def random_rows(seed=0, rows=ROWS + 1):
    return np.random.default_rng(seed).normal(size=(rows, 64))


@pytest.mark.parametrize("unused", [IMPOSSIBLE, list(range(ROWS + 1, ROWS + 9))])
@pytest.mark.parametrize("stored_twice", [False, True])
def test_tied_rows_that_point_as_the_unused_ones_do(tmp_path, unused, stored_twice):
    table = random_rows(rows=ROWS + 9)
    table[[*unused, 7, ROWS, *PLANTED]] = np.eye(64)[0]  # A byte and `zz` are no suspects.
    table[270, 1] = 0.75
    result = model(tmp_path, table, table if stored_twice else None)
    assert result.embeddings[0]["unused_ids"] == unused
    assert [(row["id"], row["token"]) for row in result.suspects] == [(300, "fe"), (270, "bg")]
    assert [row["score"] for row in result.suspects] == pytest.approx([0, 1 - 4 / 5])


@pytest.mark.parametrize("unused", [IMPOSSIBLE, []])
def test_untied_rows_that_have_decayed(tmp_path, unused):
    table = random_rows()
    table[[*unused, *PLANTED]] = 1 / 64
    table[270] = 1 / 8
    result = model(tmp_path, table, random_rows(1))
    assert (result.embeddings[0]["tied"], result.embeddings[0]["unused_ids"]) == (False, unused)
    assert [(row["id"], row["score"]) for row in result.suspects] == [(300, 1 / 8), (270, 1)]
    assert "Suspects of under-training" in result.render()


def test_only_the_lowest_are_listed(tmp_path):
    table = random_rows()
    table[256:] *= 0.01
    result = model(tmp_path, table, random_rows(1))
    assert (len(result.suspects), result.embeddings[0]["below_threshold"]) == (60, 64)


def test_no_suspects_are_invented(tmp_path):
    for head in (None, random_rows(1)):
        result = model(tmp_path, random_rows(), head)
        assert (result.suspects, by_check(result)["under_trained"]["severity"]) == ([], "note")


def test_a_tokenizer_without_weights(cli, tmp_path):
    (tmp_path / "tokenizer.json").write_text(json.dumps(tiny()))
    outcome = cli("audit", tmp_path, "--weights")
    assert (outcome.status, "it has no weights" in outcome.err) == (2, True)
