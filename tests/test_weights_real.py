"""`--weights` on published models, judged by `transformers` and sentence-transformers."""

import pytest
from support import HUB, flores, hub_file

import tokwright

transformers = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

LANGUAGES = ("eng_Latn", "deu_Latn", "hin_Deva")
BATCH = {"padding": True, "return_tensors": "pt"}


def trimmed(name, output):
    """The old tokenizer, the new one, and unseen sentences that keep their pieces."""
    hub_file(name, "model.safetensors")
    corpus = {code: flores(code, "dev") for code in LANGUAGES}
    tokwright.trim(HUB[name], corpus, output=output, weights=True)
    old, new = map(transformers.AutoTokenizer.from_pretrained, (HUB[name], output))
    assert len(new) < 0.7 * len(old)
    texts = [text for code in LANGUAGES for text in flores(code)[:4]]
    texts = [text for text in texts if old.tokenize(text) == new.tokenize(text)]
    assert len(texts) >= 10
    return old, new, texts


def test_a_trimmed_sentence_transformer_gives_the_same_vectors(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    _, _, texts = trimmed("paraphrase", tmp_path)
    old, new = map(library.SentenceTransformer, (HUB["paraphrase"], str(tmp_path)))
    assert new.max_seq_length == old.max_seq_length == 128
    assert abs(new.encode(texts) - old.encode(texts)).max() <= 1e-5


def test_trimmed_mbert_gives_the_same_logits(tmp_path):
    old, new, texts = trimmed("mbert", tmp_path)
    texts = [texts[0].replace(" ", " [MASK] ", 1), texts[-1]]
    old_ids = old.convert_tokens_to_ids(new.convert_ids_to_tokens(range(len(new))))
    before, after = (
        logits(transformers.AutoModelForMaskedLM, folder, tokenizer(texts, **BATCH))
        for folder, tokenizer in ((HUB["mbert"], old), (tmp_path, new))
    )
    torch.testing.assert_close(after, before[..., old_ids], atol=1e-5, rtol=0)


def logits(loader, folder, inputs):
    with torch.no_grad():
        return loader.from_pretrained(folder, dtype="float32")(**inputs).logits


def test_grown_smollm2_gives_the_same_logits_and_still_chats(tmp_path):
    hub_file("smollm2", "model.safetensors")
    corpus = {code: flores(code, "dev")[:200] for code in ("eng_Latn", "tel_Telu")}
    tokwright.equalize(
        HUB["smollm2"], corpus, output=tmp_path, keep="eng_Latn", keep_marks=True, weights=True
    )
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    old, new = (
        transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        for folder in (HUB["smollm2"], tmp_path)
    )
    assert new.input_ids.tolist() == old.input_ids.tolist()
    loader = transformers.AutoModelForCausalLM
    before, after = logits(loader, HUB["smollm2"], old), logits(loader, tmp_path, new)
    assert after.shape[-1] > before.shape[-1] == 49152
    torch.testing.assert_close(after[..., :49152], before, atol=1e-5, rtol=0)

    assert transformers.AutoConfig.from_pretrained(tmp_path).dtype == torch.bfloat16
    model = loader.from_pretrained(tmp_path, dtype="float32")
    answer = model.generate(**new, max_new_tokens=8, do_sample=False)[0, new.input_ids.shape[1] :]
    assert "Paris" in tokwright.load(tmp_path).decode(answer)
