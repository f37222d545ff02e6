"""`convert --to gguf`, judged by llama.cpp itself and by the `gguf` library."""

import json
import re
from ast import literal_eval

import gguf
import llama_cpp
import numpy as np
import pytest
import sentencepiece
from documents import added_token, to_document
from support import HUB, hf_encoder, path_of, real
from test_convert import GPT2, split, train, write_bpe
from test_llama_cpp import TEXTS

import tokwright
from tokwright import TokwrightError
from tokwright.corpus.corpus import SAMPLE, Corpus
from tokwright.tokenizer.model.patterns import PATTERNS, to_oniguruma
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL

LINES = [path.read_text("utf-8").split("\n")[0] for path in sorted(SAMPLE.glob("parallel/*"))]
ENGLISH = (SAMPLE / "parallel/eng_Latn.txt").read_text("utf-8").split("\n")
MERGES = ["1 2", "12 3", "123 4", "Ġ 1", "a b", "Ġ a", "Ġ ~"]
DIGITS = {"type": "Digits", "individual_digits": True}


def keys_of(path):
    fields = gguf.GGUFReader(path).fields.items()
    return {key.removeprefix("tokenizer.ggml."): field.contents() for key, field in fields}


def steps(pattern):
    return [split(to_oniguruma(pattern)), BYTE_LEVEL]


def test_a_chat_model_runs_in_llama_cpp_with_its_tokens_and_template(cli, tmp_path):
    status, out, _ = cli(
        "convert", HUB["smollm2"], "--to", "gguf", "-o", path := tmp_path / "s.gguf"
    )
    assert status == 0 and "tokenizer.ggml.pre is smollm" in out
    theirs = llama_cpp.encoder(path)
    for text in [*LINES, *TEXTS, "x =  42", "<|im_start|>user\nHi<|im_end|>"]:
        assert theirs(text, True) == real("smollm2").encode(text, "parse")
    assert theirs("", add_special=True) == []
    status, out, _ = cli("diff", HUB["smollm2"], path, "--text", "a")
    assert status == 0 and "The same: BOS and EOS, named special tokens, chat template." in out


def test_a_folders_facts_are_in_the_header(tmp_path):
    added = [added_token(258, "<s>"), added_token(259, "<end>"), added_token(260, "<turn>")]
    write_bpe(
        tmp_path / "tokenizer.json",
        added=[*added, added_token(261, "<|fim_prefix|>", special=False)],
    )
    templates = [{"name": name, "template": f"{name}!"} for name in ("default", "tool_use", "rag")]
    settings = {"bos_token": "<s>", "eos_token": "<end>", "chat_template": templates}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings | {"model_max_length": 64}))
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [259, 260]}')
    assert tokwright.convert(tmp_path, "gguf", tmp_path).same
    keys = keys_of(tmp_path / "tokenizer.gguf")
    assert [keys[f"{name}_token_id"] for name in ("bos", "eos", "eot")] == [258, 259, 260]
    assert (keys["token_type"][257:], keys["llama.context_length"]) == ([1, 3, 3, 3, 4], 64)
    assert keys["tokenizer.chat_template"] == "default!"
    assert keys["tokenizer.chat_template.tool_use"] == "tool_use!"
    assert keys["tokenizer.chat_templates"] == ["rag", "tool_use"]
    assert keys["GGUF.tensor_count"] == 0
    assert llama_cpp.encoder(tmp_path / "tokenizer.gguf")("<|fim_prefix|>") == [261]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "gpt-2"),
        ({"steps": steps(PATTERNS["gpt2"].replace("'s|'t", "'[st]"))}, "gpt-2"),
        ({"steps": [DIGITS, GPT2]}, "smollm"),
        ({"steps": steps(PATTERNS["qwen"])}, "qwen2"),
        ({"steps": steps(PATTERNS["llama3"])}, "dbrx"),
        ({"steps": steps(PATTERNS["llama3"]), "ignore_merges": True}, "llama-bpe"),
    ],
    ids=range(6),
)
def test_the_name_goes_by_behaviour(tmp_path, options, name):
    source = write_bpe(tmp_path / "a.json", MERGES, **options)
    result = tokwright.convert(source, "gguf", path := tmp_path / "a.gguf")
    assert (result.pre, result.same) == (name, True) and "Nothing names an EOS" in result.notes[0]
    ours, theirs = hf_encoder(source), llama_cpp.encoder(path)
    assert list(map(ours, TEXTS)) == list(map(theirs, TEXTS))
    assert theirs("", add_special=True) == []


def test_a_split_with_no_name_is_refused_with_the_nearest(cli, tmp_path):
    source = write_bpe(tmp_path / "a.json", MERGES, steps(PATTERNS["llama3"].replace("3}", "4}")))
    arguments = ("convert", source, "--to", "gguf", "-o", path := tmp_path / "a.gguf")
    status, out, err = cli(*arguments)
    assert (status, out, path.exists()) == (2, "", False)
    nearest, text = re.search(r"nearest is (\S+), which makes .* of ('.*'), where", err).groups()
    assert cli(*arguments, "--pre", nearest).status == 1
    text = literal_eval(text)
    assert llama_cpp.encoder(path)(text) != hf_encoder(source)(text)
    status, out, _ = cli(*arguments, "--pre", "dbrx", "--format", "json")
    assert (status, {row["cause"] for row in json.loads(out)["differences"]}) == (1, {"split"})
    assert llama_cpp.encoder(path)("1234") == [257, 52]
    assert "must be one of" in cli(*arguments, "--pre", "gpt-9").err


@pytest.fixture(scope="module")
def words():
    names = ("eng_Latn", "hin_Deva", "tam_Taml")
    return {x: (SAMPLE / f"parallel/{x}.txt").read_text("utf-8").splitlines() for x in names}


def test_the_nearest_name_to_trains_default_keeps_the_marks(tmp_path, words):
    tokwright.train(words, vocab_size=600, output=tmp_path / "own")
    with pytest.raises(TokwrightError, match="no pre-tokenizer") as raised:
        tokwright.convert(tmp_path / "own", "gguf", path := tmp_path / "a.gguf")
    nearest = re.search(r"--pre (\S+)", raised.value.advice)[1]
    result = tokwright.convert(tmp_path / "own", "gguf", path, pre=nearest)
    ours, theirs = hf_encoder(tmp_path / "own/tokenizer.json"), llama_cpp.encoder(path)
    sample = [text for shard in Corpus().shards() for text in shard.texts()]
    differing = sum(ours(text) != theirs(text) for text in sample)
    assert f"on {differing or 'none'} of the built-in" in result.notes[0]
    tokwright.convert(tmp_path / "own", "gguf", usual := tmp_path / "b.gguf", pre="gpt-4o")
    under_usual = llama_cpp.encoder(usual)
    assert differing < sum(ours(text) != under_usual(text) for text in sample)

    # The way back gives the same vocabulary with llama.cpp's split.
    tokwright.convert(path, "hf", back := tmp_path / "back.json")
    assert list(map(hf_encoder(back), TEXTS)) == list(map(theirs, TEXTS))


def test_the_pattern_that_the_refusal_advises_gives_llama_cpps_ids(tmp_path, words):
    tokwright.train(words, vocab_size=600, output=tmp_path / "own", pattern="qwen35")
    result = tokwright.convert(tmp_path / "own", "gguf", path := tmp_path / "a.gguf")
    assert (result.pre, result.same) == ("qwen35", True)
    assert tokwright.diff(tmp_path / "own", llama_cpp.program(path), text=LINES + TEXTS).same


def test_llama_cpp_is_caught_taking_an_ordinary_token_for_special_by_its_name(tmp_path):
    source = write_bpe(tmp_path / "a.json", ["< /", "s >", "</ s>"])
    result = tokwright.convert(source, "gguf", path := tmp_path / "a.gguf")
    assert {row["cause"] for row in result.differences} == {"added tokens"}
    [found] = tokwright.diff(source, llama_cpp.program(path)).differences
    assert (found["text"], found["specials"], found["ids_b"]) == ("</s>", "parse", [258])


def test_a_mask_that_takes_its_space_gets_a_name_under_which_it_does(tmp_path):
    added = [added_token(263, "<mask>") | {"lstrip": True}]
    source = write_bpe(tmp_path / "a.json", MERGES, added=added)
    result = tokwright.convert(source, "gguf", path := tmp_path / "a.gguf")
    assert result.same and llama_cpp.encoder(path)("a <mask>", True) == [97, 263]


def test_deepseeks_name_is_written_though_this_build_gets_a_tilde_wrong(tmp_path):
    deepseek = real("deepseek").pipeline.pre_tokenizers
    source = write_bpe(tmp_path / "a.json", MERGES, deepseek)
    result = tokwright.convert(source, "gguf", path := tmp_path / "a.gguf")
    assert (result.pre, result.same) == ("deepseek-v3", False)
    for row in result.differences:
        assert "~" in row["text"] and llama_cpp.encoder(path)(row["text"]) == row["converted_ids"]


def test_what_gguf_cannot_hold_is_named_and_is_what_llama_cpp_does(tmp_path):
    added = [added_token(263, "<hole>") | {"lstrip": True}]
    source = write_bpe(tmp_path / "a.json", MERGES, normalizers=[{"type": "NFC"}], added=added)
    result = tokwright.convert(source, "gguf", path := tmp_path / "a.gguf")
    assert {row["cause"] for row in result.differences} == {"normalizer", "added tokens"}
    theirs = llama_cpp.encoder(path)
    assert all(theirs(row["text"], True) == row["converted_ids"] for row in result.differences)


def test_ranks_with_a_gap_before_their_special_tokens(tmp_path):
    result = tokwright.convert(real("cl100k"), "gguf", path := tmp_path / "a.gguf")
    assert (result.pre, result.same) == ("llama-bpe", True)
    assert llama_cpp.encoder(path)("2024<|endofprompt|>", True, True) == [2366, 19, 100276]


@pytest.mark.parametrize("prefix", [True, False])
@pytest.mark.parametrize("through_json", [True, False])
def test_a_bpe_over_characters(tmp_path, prefix, through_json):
    judge = train(
        source := tmp_path / "m.model",
        model_type="bpe",
        byte_fallback=True,
        add_dummy_prefix=prefix,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
    )
    if through_json:
        document = to_document(tokwright.load(source))
        (source := tmp_path / "m.json").write_text(json.dumps(document))
    path = tmp_path / "a.gguf"
    assert tokwright.convert(source, "gguf", path).same
    theirs = llama_cpp.encoder(path)
    assert list(map(theirs, [*LINES, *TEXTS])) == judge.encode([*LINES, *TEXTS])
    assert theirs("", add_special=True) == ([] if through_json else [1])


def test_unigram(tmp_path):
    tokwright.convert(path_of("t5.model"), "gguf", path := tmp_path / "a.gguf")
    judge = sentencepiece.SentencePieceProcessor(model_file=str(path_of("t5.model")))
    theirs, texts = llama_cpp.encoder(path), [*LINES, " ﬁne  cafe\u0301 "]
    assert [theirs(x, add_special=True) for x in texts] == judge.encode(texts, add_eos=True)
    texts += ["-00000000000", "." * 26]  # SentencePiece breaks these ties the other way.
    assert tokwright.load(path).encode_batch(texts) == list(map(theirs, texts))


def test_wordpiece(tmp_path):
    result = tokwright.convert(HUB["bert"], "gguf", path := tmp_path / "a.gguf")
    assert not result.same and "different" not in [check["status"] for check in result.checks]
    ours, theirs = hf_encoder(path_of("bert")), llama_cpp.encoder(path)
    assert [theirs(x, add_special=True) for x in ENGLISH] == [[101, *ours(x), 102] for x in ENGLISH]


def test_what_llama_cpp_cannot_run_is_refused(tmp_path):
    train(tmp_path / "no bytes.model", model_type="bpe")
    train(tmp_path / "bytes.model", model_type="unigram", byte_fallback=True)
    for source, reason in [
        (tmp_path / "no bytes.model", "cannot spell every byte"),
        (tmp_path / "bytes.model", "no byte fallback"),
        (write_bpe(tmp_path / "a.json", merges=[]), "no merges"),
        (write_bpe(tmp_path / "b.json", normalizers=[{"type": "Lowercase"}]), "the normalizer"),
        (write_bpe(tmp_path / "c.json", steps=[GPT2 | {"add_prefix_space": True}]), "nearest"),
        (real("mbert"), "always lowercases"),
    ]:
        with pytest.raises(TokwrightError, match=reason):
            tokwright.convert(source, "gguf", tmp_path / "a.gguf")
    assert not (tmp_path / "a.gguf").exists()


def test_a_models_weights_are_not_replaced_by_a_vocabulary(cli, tmp_path):
    writer = gguf.GGUFWriter(model := tmp_path / "model.gguf", "llama")
    writer.add_tensor("token_embd.weight", np.ones((2, 2), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    before = model.read_bytes()
    arguments = ("convert", write_bpe(tmp_path / "a.json"), "--to", "gguf", "-o", model)
    status, _, err = cli(*arguments)
    assert (status, model.read_bytes()) == (2, before) and "weights" in err
    assert [cli(*arguments, "--force").status, cli(*arguments).status] == [0, 0]
