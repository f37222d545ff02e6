"""Writing weights, judged by the `safetensors` library and by hand."""

import json
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from checkpoints import GROW, SHRINK, SHRUNK_FROM, TOKENS, rewritten, write_tokenizer
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import tokwright
from tokwright.build.change import Added, Change, Moved, Removed
from tokwright.build.weights.model import open_model, with_weights

EMBED, HEAD = "model.embed_tokens.weight", "lm_head.weight"
INDEX = "model.safetensors.index.json"


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def save(folder, tensors=None, rows=TOKENS, added=(), **config):
    write_tokenizer(folder, added=added)
    tensors = {EMBED: numbers(rows, 4)} | (tensors or {})
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps({"vocab_size": rows} | config))
    return tensors


def after(folder, change):
    output = rewritten(folder, change, folder / "new")
    return load_file(output / "model.safetensors"), read(output / "config.json")


def read(path):
    return json.loads(path.read_bytes())


def refusal(folder):
    with pytest.raises(tokwright.TokwrightError) as caught:
        open_model(tokwright.load(folder))
    assert str(folder) in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
def test_a_new_row_is_the_mean_of_its_pieces(tmp_path, dtype):
    table = np.arange(TOKENS * 2).reshape(TOKENS, 2).astype(dtype)
    table[6:8] = [[3, 6], [0, 9]]
    save(tmp_path, {EMBED: table, "lm_head.bias": table[:, 0].copy()})
    new, config = after(tmp_path, GROW)
    assert (new[EMBED].dtype, config["vocab_size"]) == (dtype, 42)
    assert new[EMBED].tolist() == [*table.tolist(), [9, 10], [2, 7]]
    assert new["lm_head.bias"][40:].tolist() == [9, 2]
    assert safe_open(tmp_path / "new/model.safetensors", "np").metadata() == {"format": "pt"}


@given(data=st.data())
def test_every_kept_token_keeps_its_row(tmp_path_factory, data):
    folder, rows = tmp_path_factory.mktemp("model"), data.draw(st.sampled_from([TOKENS, 64]))
    kept = data.draw(st.lists(st.integers(0, TOKENS - 1), min_size=1, unique=True))
    pieces = data.draw(st.lists(st.lists(st.integers(0, TOKENS - 1), min_size=1), max_size=30))
    change = Change(
        TOKENS,
        len(kept) + len(pieces),
        tuple(Removed("", i) for i in range(TOKENS) if i not in kept),
        tuple(Moved("", old, new) for new, old in enumerate(kept) if old != new),
        tuple(Added("", len(kept) + i, tuple(ids)) for i, ids in enumerate(pieces)),
    )
    old = save(folder, {"final_logits_bias": numbers(1, rows)}, rows)
    new, config = after(folder, change)
    expected = [*old[EMBED][kept], *(old[EMBED][ids].mean(axis=0) for ids in pieces)]
    np.testing.assert_allclose(new[EMBED][: len(expected)], expected, atol=1e-6)
    assert (new["final_logits_bias"][0, : len(kept)] == old["final_logits_bias"][0, kept]).all()
    assert config["vocab_size"] == len(new[EMBED]) == new["final_logits_bias"].shape[1]


def test_spare_rows_are_used_first_and_go_when_trimming(tmp_path):
    old = save(tmp_path / "a", rows=48)
    new, config = after(tmp_path / "a", GROW)
    assert config["vocab_size"] == 48
    assert (new[EMBED][42:] == old[EMBED][42:]).all()
    np.testing.assert_allclose(new[EMBED][40], (old[EMBED][4] + old[EMBED][5]) / 2)
    save(tmp_path / "b", rows=48)
    assert (after(tmp_path / "b", SHRINK)[0][EMBED] == old[EMBED][SHRUNK_FROM]).all()


def test_an_added_token_without_a_row_gets_the_mean_of_all(tmp_path):
    old = save(tmp_path, added=["<image>"])
    new, _ = after(tmp_path, Change(41, 42, added=(Added("ef", 41, (4, 5)),)))
    np.testing.assert_allclose(new[EMBED][40], old[EMBED].mean(axis=0), atol=1e-6)


def test_a_table_of_integers_takes_the_first_piece(tmp_path):
    name = "model.layers.0.mlp.gate.tid2eid"
    save(tmp_path, {name: np.arange(TOKENS * 2).reshape(TOKENS, 2)})
    assert after(tmp_path, GROW)[0][name][40:].tolist() == [[8, 9], [12, 13]]


def test_what_has_the_vocabularys_size_by_chance_is_copied(tmp_path):
    others = {
        "transformer.wpe.weight": numbers(TOKENS, 4),
        "model.layers.0.mlp.gate_up_proj.weight": numbers(TOKENS, 4),
        "model.layers.0.mlp.down_proj.weight": numbers(4, TOKENS),
        "model.layers.0.self_attn.q_proj.qweight": numbers(TOKENS, 2, dtype=np.int32),
        "flag": np.array(True),
        "nothing": np.zeros((0, 3), np.float32),
    }
    save(tmp_path, others, n_positions=TOKENS, quantization_config={"quant_method": "awq"})
    new, config = after(tmp_path, SHRINK)
    assert all(np.array_equal(new[name], tensor) for name, tensor in others.items())
    assert (config["vocab_size"], config["n_positions"]) == (38, TOKENS)


def test_a_head_that_is_stored_twice_stays_tied(tmp_path):
    save(tmp_path, {HEAD: numbers(TOKENS, 4)}, tie_word_embeddings=True)
    new, _ = after(tmp_path, GROW)
    assert len(new[HEAD]) == 42
    assert (new[HEAD] == new[EMBED]).all()


def test_the_size_is_stated_wherever_the_model_reads_it(tmp_path):
    save(tmp_path)
    config = {"text_config": {}, "audio_config": {"vocab_size": 7}, "decoder_vocab_size": TOKENS}
    (tmp_path / "config.json").write_text(json.dumps(config))
    changed = {"text_config": {"vocab_size": 42}, "decoder_vocab_size": 42}
    assert after(tmp_path, GROW)[1] == config | changed


def shard(folder, shards, **metadata):
    save(folder)
    (folder / "model.safetensors").unlink()
    for name, tensors in shards.items():
        save_file(tensors, folder / name)
    homes = {tensor: name for name, tensors in shards.items() for tensor in tensors}
    (folder / INDEX).write_text(json.dumps({"metadata": metadata, "weight_map": homes}))
    return homes


def test_shards_and_their_index(tmp_path):
    shards = {
        "a.safetensors": {EMBED: numbers(TOKENS, 4)},
        "b.safetensors": {"model.norm.weight": numbers(4)},
        "c.safetensors": {HEAD: numbers(TOKENS, 4, dtype=np.float16)},
    }
    homes = shard(tmp_path, shards, total_size=976, total_parameters=324, note="kept")
    seen = []
    output = rewritten(tmp_path, GROW, tmp_path / "new", lambda *told: seen.append(told))
    metadata = {"total_size": 42 * 16 + 16 + 42 * 8, "total_parameters": 340, "note": "kept"}
    assert read(output / INDEX) == {"metadata": metadata, "weight_map": homes}
    assert (output / "b.safetensors").read_bytes() == (tmp_path / "b.safetensors").read_bytes()
    assert load_file(output / "c.safetensors")[HEAD].shape == (42, 4)
    assert (seen == sorted(seen), seen[-1]) == (True, (1024, 1024))


@pytest.mark.parametrize(
    ("home", "cause"),
    [("gone.safetensors", "is missing"), ("../a.safetensors", "is missing"), (3, "Expected `str`")],
)
def test_a_bad_index(tmp_path, home, cause):
    save_file({EMBED: numbers(TOKENS, 4)}, tmp_path / "a.safetensors")
    shard(tmp_path / "model", {})
    (tmp_path / "model" / INDEX).write_text(json.dumps({"weight_map": {EMBED: home}}))
    assert cause in refusal(tmp_path / "model")


def test_memory_is_bounded_by_the_largest_tensor(tmp_path):
    table = np.zeros((TOKENS, 1 << 18), np.float32)
    save(tmp_path, {EMBED: table, HEAD: table, "model.layers.0.mlp.up_proj.weight": table.T.copy()})
    files = with_weights({"config.json": {}}, open_model(tokwright.load(tmp_path)), GROW)
    tracemalloc.start()
    files["model.safetensors"](tmp_path / "new.safetensors")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * table.nbytes


@pytest.mark.parametrize(
    ("tensors", "config", "cause"),
    [
        ({"idf": numbers(TOKENS)}, {}, "idf of shape [40] cannot be placed"),
        ({"medusa_head.0.mlp.weight": numbers(TOKENS, 4)}, {}, "cannot be placed"),
        ({"model.layers.0.mlp.routes": numbers(TOKENS, 4)}, {}, "cannot be placed"),
        ({HEAD: numbers(4, TOKENS)}, {}, "cannot be placed"),
        ({HEAD: numbers(TOKENS - 8, 4)}, {}, "cannot be placed"),
        ({HEAD: numbers(TOKENS * 2, 1, dtype=np.uint8)}, {}, "quantised"),
        ({"lm_head.qweight": numbers(1, TOKENS, dtype=np.int32)}, {}, "quantised"),
        ({"model.embed_tokens.scales": numbers(TOKENS, 1)}, {}, "quantised"),
        ({EMBED: numbers(TOKENS, 4, dtype=np.int8)}, {}, "quantised"),
        ({EMBED: numbers(30, 4)}, {}, "has 30 rows, and the tokenizer needs 40"),
        ({}, {"vocab_size": 50}, "config.json: its vocab_size is 50"),
        ({EMBED: numbers(48, 4)}, {"vocab_size": 48, "image_token_id": 41}, "image_token_id is 41"),
    ],
)
def test_refusals(tmp_path, tensors, config, cause):
    save(tmp_path, tensors, **config)
    assert cause in refusal(tmp_path)


def test_files_that_are_not_weights(tmp_path):
    save(tmp_path)
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "not a whole safetensors file" in refusal(tmp_path)
    weights.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    assert "git lfs pull" in refusal(tmp_path)
    weights.unlink()
    assert "it has no weights" in refusal(tmp_path)
    (tmp_path / "pytorch_model.bin").write_bytes(b"\x80\x04.")
    assert "pickled (pytorch_model.bin)" in refusal(tmp_path)


def test_a_tokenizer_that_only_lies_beside_a_model_has_no_weights(tmp_path):
    save(tmp_path)
    (tmp_path / "tokenizer.json").rename(tmp_path / "other.json")
    assert "not part of a model's folder" in refusal(tmp_path / "other.json")


def test_positions_that_count_from_the_padding_token(tmp_path):
    save(tmp_path, model_type="xlm-roberta", pad_token_id=39)
    with pytest.raises(tokwright.TokwrightError, match="numbers positions"):
        after(tmp_path, SHRINK)


def test_a_models_own_code_is_copied_and_not_run(tmp_path):
    save(tmp_path, auto_map={"AutoModel": "modeling.Model"})
    for name in ("modeling.py", "LICENSE", "README.md", "pytorch_model.bin"):
        (tmp_path / name).write_text("raise SystemExit")
    names = {path.name for path in rewritten(tmp_path, GROW, tmp_path / "new").glob("[!.]*")}
    assert names == {"modeling.py", "LICENSE", "config.json", "model.safetensors"}


@pytest.mark.parametrize(
    ("kind", "file", "cause"),
    [
        ("Dense", "pytorch_model.bin", "pickled (1/pytorch_model.bin)"),
        ("WordWeights", "config.json", "may depend on the tokens' ids"),
        ("Transformer", "config.json", "its own tokenizer in 1"),
    ],
)
def test_modules_that_cannot_follow(tmp_path, kind, file, cause):
    save(tmp_path)
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / file).write_text("{}")
    modules = [{"path": "1", "type": f"sentence_transformers.models.{kind}"}]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    assert cause in refusal(tmp_path)


def test_the_command_writes_a_whole_model_and_can_write_it_again(cli, tmp_path):
    source, output = tmp_path / "model", tmp_path / "new"
    table = save(source, rows=TOKENS + 1)[EMBED]
    document = read(source / "tokenizer.json")
    vocab = document["model"]["vocab"]
    document["model"]["merges"] = [["x", "y"]]
    vocab["xy"], vocab[chr(97 + 20)] = 20, TOKENS
    (source / "tokenizer.json").write_text(json.dumps(document))
    (tmp_path / "en.txt").write_text("abc\n")
    command = ("trim", source, "--corpus", tmp_path / "en.txt", "--weights", "-o")
    assert [cli(*command, output).status for _ in range(2)] == [0, 0]
    assert (load_file(output / "model.safetensors")[EMBED] == np.delete(table, 20, axis=0)).all()
    assert read(output / "config.json")["vocab_size"] == TOKENS
    assert "never overwritten" in cli(*command, source, "--force").err


def test_an_encoder_that_states_no_prompts_may_be_given_those_of_e5(tmp_path):
    save(tmp_path)
    assert open_model(tokwright.load(tmp_path)).prompts == []
    (tmp_path / "modules.json").write_text('[{"path": "", "type": "models.Transformer"}]')
    assert open_model(tokwright.load(tmp_path)).prompts == ["query: ", "passage: "]


def test_the_prompts_of_a_sentence_transformer_are_found(tmp_path):
    save(tmp_path)
    prompts = {"prompts": {"query": "query: ", "document": ""}}
    (tmp_path / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    assert open_model(tokwright.load(tmp_path)).prompts == ["query: "]
