"""Weights of tiny random models of real architectures, judged by `transformers`."""

import json

import pytest
import tokenizers
from checkpoints import GROW, SHRINK, SHRUNK_FROM, TOKENS, rewritten, write_tokenizer

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

SMALL = {
    **{"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2},
    **{"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2},
}
# The inner width and the number of positions equal the number of tokens on purpose.
WIDE = {"intermediate_size": TOKENS, "max_position_embeddings": TOKENS}
LLAMA = WIDE | {"num_key_value_heads": 2, "head_dim": 8}
BART = {"decoder_layers": 1, "decoder_attention_heads": 2, "encoder_ffn_dim": TOKENS}
CAUSAL, MASKED, SEQ2SEQ = "AutoModelForCausalLM", "AutoModelForMaskedLM", "AutoModelForSeq2SeqLM"
MODELS = {
    "llama, tied, bfloat16": ("llama", CAUSAL, LLAMA | {"tie_word_embeddings": True}),
    "llama, sharded": ("llama", CAUSAL, LLAMA),
    "qwen2, padded": ("qwen2", CAUSAL, LLAMA | {"vocab_size": 64}),
    "gemma3": ("gemma3_text", CAUSAL, LLAMA),
    "mixtral, sharded": ("mixtral", CAUSAL, LLAMA | {"num_local_experts": 2}),
    "phi, output bias": ("phi", CAUSAL, WIDE),
    "gpt2": ("gpt2", CAUSAL, {"n_positions": TOKENS, "n_inner": TOKENS}),
    "neox, padded by one": ("gpt_neox", CAUSAL, WIDE | {"vocab_size": TOKENS + 1}),
    "bert": ("bert", MASKED, WIDE),
    "roberta, untied": ("roberta", MASKED, WIDE | {"tie_word_embeddings": False}),
    "distilbert": ("distilbert", MASKED, {"hidden_dim": TOKENS}),
    "modernbert": ("modernbert", MASKED, WIDE | {"cls_token_id": 0, "sep_token_id": 2}),
    "t5": ("t5", SEQ2SEQ, {"d_ff": TOKENS, "d_kv": 8, "num_decoder_layers": 1}),
    "bart": ("bart", SEQ2SEQ, BART | {"decoder_ffn_dim": 8, "max_position_embeddings": 38}),
}


def logits(loader, folder, ids):
    model, report = loader.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    inputs = {"input_ids": torch.tensor([ids])}
    if model.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = inputs["input_ids"]
    with torch.no_grad():
        return model(**inputs).logits[0].float()


@pytest.mark.parametrize("name", MODELS)
def test_old_tokens_keep_their_logits(tmp_path, name):
    kind, loader, settings = MODELS[name]
    config = transformers.AutoConfig.for_model(kind, **SMALL | {"vocab_size": TOKENS} | settings)
    loader, old = getattr(transformers, loader), tmp_path / "old"
    torch.manual_seed(0)
    model = loader.from_config(config, dtype="bfloat16" if "bfloat16" in name else "float32")
    for key, tensor in model.state_dict().items():
        if "bias" in key:  # They start as zeros, which would hide a misplaced row.
            tensor.normal_()
    model.save_pretrained(old, max_shard_size="3KB" if "sharded" in name else "1GB")
    write_tokenizer(old)
    assert (old / "model.safetensors").exists() != ("sharded" in name)
    ids = [0, 38, 5, 39, 20, 2]
    before = logits(loader, old, ids)

    shrunk = rewritten(old, SHRINK, tmp_path / "shrunk")
    found = logits(loader, shrunk, [SHRUNK_FROM.index(i) for i in ids])
    torch.testing.assert_close(found, before[:, SHRUNK_FROM], atol=1e-5, rtol=0)

    found = logits(loader, rewritten(old, GROW, tmp_path / "grown"), ids)
    torch.testing.assert_close(found[:, :TOKENS], before[:, :TOKENS], atol=1e-5, rtol=0)
    # A head is linear, so the mean of rows gives the mean of logits.
    tolerance = 1e-2 if "bfloat16" in name else 1e-5
    torch.testing.assert_close(found[:, 41], before[:, [6, 7, 6]].mean(1), atol=tolerance, rtol=0)


def tiny_bert(folder, loader):
    config = transformers.AutoConfig.for_model("bert", vocab_size=TOKENS, **SMALL | WIDE)
    loader.from_config(config).save_pretrained(folder)
    write_tokenizer(folder)
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "b"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return str(folder)


def vectors_before_and_after(model, folder):
    """The text's tokens keep their ids, so the old tokenizer serves the trimmed weights too."""
    old = folder / "old"
    model.save(str(old), create_model_card=False)
    new = rewritten(old, SHRINK, folder / "new")
    for path in old.glob("tokenizer*.json"):
        (new / path.name).write_bytes(path.read_bytes())
    return [x.encode(["cafe"], convert_to_tensor=True) for x in (model, type(model)(str(new)))]


def test_sentence_transformers_modules_are_carried(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer import modules

    first = modules.Transformer(tiny_bert(tmp_path / "base", transformers.AutoModel))
    # The dense layer is as wide as the vocabulary by chance.
    stack = [first, modules.Pooling(16, "cls"), modules.Dense(16, TOKENS), modules.Normalize()]
    before, after = vectors_before_and_after(library.SentenceTransformer(modules=stack), tmp_path)
    torch.testing.assert_close(after, before)


def test_static_embeddings(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    write_tokenizer(tmp_path)
    tokenizer = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    model = library.SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=8)])
    before, after = vectors_before_and_after(model, tmp_path)
    torch.testing.assert_close(after, before)


def test_splade_has_a_number_for_each_kept_token(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    model = library.SparseEncoder(tiny_bert(tmp_path / "base", transformers.AutoModelForMaskedLM))
    model.encode(["cafe"])  # Its pooling learns the size, and then saves it.
    before, after = vectors_before_and_after(model, tmp_path)
    torch.testing.assert_close(after.to_dense(), before.to_dense()[:, SHRUNK_FROM])
    assert library.SparseEncoder(str(tmp_path / "new")).get_embedding_dimension() == 38
