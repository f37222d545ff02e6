"""`equalize` leaves alone what it is not asked to change. Ids come from `tokenizers`."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import regex
from documents import added_token, document_with
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file
from support import HUB, content, flores, hf_encoder, hub_file, path_of, real
from test_equalize import check_ids, check_recipe, costs, ids_of, read, sample, tokens

import tokwright
from tokwright import TokwrightError
from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL

EMOJI = "🙂😀🎉👍❤️🔥😂🙏"
TAMIL = sample("eng_Latn", "tam_Taml")
TAMIL["tam_Taml"] += ['AOL """" 2024 café 🙂'] * 30


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    folder = tmp_path_factory.mktemp("english")
    options = {"pattern": "gpt2", "special": ["</s>"], "vocab_size": 600}
    tokwright.train(sample("eng_Latn"), output=folder, **options)
    return folder


def encoders(*folders):
    return [hf_encoder(read(folder)) for folder in folders]


@pytest.mark.parametrize(
    ("options", "size"), [({}, 672), ({"max_delete": 0}, 672), ({"max_vocab": 750}, 750)]
)
def test_it_only_grows_unless_asked(english, tmp_path, options, size):
    result = tokwright.equalize(english, TAMIL, output=tmp_path, **options)
    changes = check_ids(ids_of(read(english)), tmp_path)
    assert (changes["vocab_size"], changes["removed"], changes["moved"]) == (size, [], [])
    check_recipe(tokwright.load(english), tmp_path)
    assert result.guarantee["unchanged_groups"] == ["eng_Latn"]
    assert "Score" not in result.render()


@pytest.mark.parametrize(
    "options", [{"max_vocab": "same"}, {"max_vocab": 600}, {"max_delete": 20}, {"exact": True}]
)
def test_each_way_of_asking_for_deletion(english, tmp_path, options):
    result = tokwright.equalize(english, TAMIL, output=tmp_path, **options)
    changes = read(tmp_path, "changes.json")
    assert changes["removed"] and changes["vocab_size"] <= 600
    assert result.guarantee["may_change"] == "any text"


def test_same_is_typed_like_a_number(english, tmp_path, cli):
    arguments = ("equalize", english, "--unit=chars", "-o", tmp_path, "--format=json")
    outcome = cli(*arguments, "--max-vocab", "same")
    assert json.loads(outcome.out)["vocabulary"]["vocab_size"] == 600
    status, _, error = cli(*arguments, "--max-vocab", "more")
    assert status == 2 and "--max-vocab" in error and "same" in error


def test_any_text_without_the_new_script_keeps_its_ids(english, tmp_path):
    options = {"keep": "eng_Latn", "keep_marks": True, "max_vocab": 1200}
    result = tokwright.equalize(english, TAMIL, output=tmp_path, **options)
    assert result.guarantee["scripts"] == ["Tamil"]
    assert "Any text without Tamil characters keeps its ids." in result.guarantee["statement"]
    assert tokens(tmp_path, TAMIL)["tam_Taml"] < 0.3 * tokens(english, TAMIL)["tam_Taml"]
    old, new = encoders(english, tmp_path)
    known = ["AOL", '""""', " café", "e\u0301s", " ❤️", "1️⃣the", " हिन्दी", "ไทย", "2024", " the"]
    others = st.characters(codec="utf-8").filter(lambda char: not "\u0b80" <= char <= "\u0bff")

    @given(st.lists(st.sampled_from(known) | others).map("".join))
    def holds(text):
        assert new(text) == old(text)

    holds()
    changed = [row["group"] for row in result.sample if row["changed_documents"]]
    assert changed == ["tam_Taml"]


@pytest.mark.parametrize("options", [{}, {"max_vocab": 9000, "max_delete": 5}])
def test_a_kept_group_keeps_its_ids_beside_a_language_in_its_own_letters(
    english, tmp_path, options
):
    texts = sample("eng_Latn", "deu_Latn", "vie_Latn")
    texts["vie_Latn"] = [unicodedata.normalize("NFD", text) for text in texts["vie_Latn"]]
    texts["eng_Latn"].append("The cafe\u0301s are open.")
    unseen = {group: ["und sich nicht", "the"] for group in texts}
    options |= {"keep": "eng_Latn", "keep_marks": True, "held_out": unseen}
    result = tokwright.equalize(english, texts, output=tmp_path, **options)
    old, new = encoders(english, tmp_path)
    shares = [
        sum(old(text) != new(text) for text in group) / len(group)
        for group in [*texts.values(), *unseen.values()]
    ]
    assert [row["changed_share"] for row in result.rows] == shares
    assert shares[0] == 0 and shares[1] > 0.9 and shares[3] == 0.5
    assert result.guarantee["may_change"] == "any text"


def test_a_kept_text_that_quotes_the_new_script_does_not_block_it(english, tmp_path):
    texts = TAMIL | {"eng_Latn": [*TAMIL["eng_Latn"], "The letter ஙொ is rare."]}
    result = tokwright.equalize(english, texts, output=tmp_path, keep="eng_Latn", max_vocab=900)
    old, new = encoders(english, tmp_path)
    assert all(old(text) == new(text) for text in [*texts["eng_Latn"], EMOJI, "AOL café"])
    assert tokens(tmp_path, texts)["tam_Taml"] < 0.6 * tokens(english, texts)["tam_Taml"]
    assert any("Some text in eng_Latn is in Tamil" in note for note in result.notes)


def test_without_keep_a_quotation_costs_the_new_script_nothing(english, tmp_path):
    texts = TAMIL | {"eng_Latn": [*TAMIL["eng_Latn"], TAMIL["tam_Taml"][0]]}
    result = tokwright.equalize(english, texts, output=tmp_path / "quoted", keep_marks=True)
    tokwright.equalize(english, TAMIL, output=tmp_path / "plain", keep_marks=True)
    assert read(tmp_path / "quoted") == read(tmp_path / "plain")
    assert result.rows[0]["changed_documents"] == 1


def whole_model(folder, model_type):
    source = speech_model(folder, [], {"model_type": model_type, "vocab_size": 259})
    embedding = {"model.embed_tokens.weight": np.zeros((259, 4), np.float32)}
    save_file(embedding, source / "model.safetensors")
    return source


def test_a_whole_model_is_not_written_with_a_split_that_would_be_ignored(tmp_path):
    source = whole_model(tmp_path / "model", "m2m_100")
    (source / "tokenizer_config.json").write_text('{"tokenizer_class": "NllbTokenizer"}')
    with pytest.raises(TokwrightError, match="old split: leave out --keep-marks or --weights"):
        tokwright.equalize(source, HINDI, keep_marks=True, weights=True, output=tmp_path / "out")


@pytest.mark.parametrize("trust", [None, True])
def test_a_whole_qwen2_keeps_its_new_split_through_later_edits(tmp_path, trust):
    transformers = pytest.importorskip("transformers")
    source = whole_model(tmp_path / "model", "qwen2")
    grown, trimmed, converted = (tmp_path / name for name in ("grown", "trimmed", "converted"))
    tokwright.equalize(source, HINDI, keep_marks=True, weights=True, output=grown)
    tokwright.trim(grown, HINDI, weights=True, output=trimmed)
    tokwright.convert(grown, to="hf", output=f"{converted}/")
    for folder in (grown, trimmed, converted):
        assert read(folder, "config.json")["model_type"] == "qwen2"
        loaded = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=trust)
        # The old split cuts these two words at their vowel signs.
        assert len(loaded.encode("हिंदी में", add_special_tokens=False)) == 2


@pytest.mark.parametrize("keep_marks", [False, True])
def test_progress_runs_once_from_nothing_to_all(english, tmp_path, keep_marks):
    seen, files = [], [SAMPLE / "parallel" / f"{code}.txt" for code in TAMIL]
    options = {"held_out": files, "progress": lambda done, total: seen.append(done / total)}
    tokwright.equalize(english, files, output=tmp_path, keep_marks=keep_marks, **options)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1], seen.count(1)) == (0, 1, 1)


def test_a_sign_that_other_scripts_share_is_named(english, tmp_path):
    result = tokwright.equalize(english, sample("eng_Latn", "hin_Deva"), output=tmp_path)
    assert "without Devanagari characters (which include ।)" in result.guarantee["statement"]


def test_a_script_of_four_byte_characters_can_be_added(english, tmp_path):
    texts = sample("eng_Latn") | {"adlam": ["𞤀𞤣𞤤𞤢𞤥 𞤀𞤣𞤤𞤢𞤥"] * 3}
    tokwright.equalize(english, texts, output=tmp_path)
    old, new = encoders(english, tmp_path)
    assert len(new(texts["adlam"][0])) == 2 and new(EMOJI) == old(EMOJI)


def test_shrinking_says_nothing_of_trades_that_were_not_wanted(english, tmp_path):
    result = tokwright.equalize(english, TAMIL, output=tmp_path, max_vocab=400, max_delete=0)
    assert result.vocabulary["removed"] == 200
    assert not any("Trading stopped" in note for note in result.notes)


def speech_model(folder, specials, config):
    merges = [["q", "r"], ["s", "t"], ["v", "w"]]
    vocab = {token: i for i, token in enumerate([*ALPHABET, *map("".join, merges)])}
    added = [added_token(259 + i, x, not x[2].isdigit()) for i, x in enumerate(specials)]
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    folder.mkdir()
    document = document_with([], [BYTE_LEVEL | {"use_regex": True}], added, model)
    (folder / "tokenizer.json").write_text(json.dumps(document))
    (folder / "config.json").write_text(json.dumps(config))
    return folder


WHISPER = ["<|endoftext|>", "<|hi|>", "<|notimestamps|>", "<|0.00|>", "<|0.02|>"]
HINDI = {"hi": ["हिंदी में"] * 3}


@pytest.mark.parametrize("size", [262, 264, 270])
def test_whispers_timestamps_stay_last_and_in_order(tmp_path, size):
    config = {"eos_token_id": 259, "forced_decoder_ids": [[1, 260]], "no_timestamps_token_id": 261}
    source = speech_model(tmp_path / "whisper", WHISPER, config)
    tokwright.equalize(source, HINDI, output=(out := tmp_path / "out"), max_vocab=size)
    ids = ids_of(read(out))
    assert sorted(ids, key=ids.get)[-5:] == WHISPER and sorted(ids.values()) == list(range(size))
    assert read(out, "config.json") == {
        "eos_token_id": size - 5,
        "forced_decoder_ids": [[1, size - 4]],
        "no_timestamps_token_id": size - 3,
    }


@pytest.mark.parametrize(
    ("specials", "config", "message"),
    [
        (WHISPER[:3], {}, "as timestamps"),
        (WHISPER[:1], {"audio_config": {"vocab_offset": 259}}, "from 259 on as images or sound"),
    ],
)
def test_growth_into_ids_with_a_meaning_is_refused(tmp_path, specials, config, message):
    source = speech_model(tmp_path / "model", specials, config)
    with pytest.raises(TokwrightError, match=f"{message}: use --max-vocab same"):
        tokwright.equalize(source, HINDI, output=tmp_path / "out")
    result = tokwright.equalize(source, HINDI, output=tmp_path / "out", max_vocab="same")
    assert (result.vocabulary["added"], result.vocabulary["moved"]) == (3, 0)


def test_a_row_that_only_the_config_names_gets_no_token(tmp_path):
    config = {"vocab_size": 264, "image_token_index": 260}
    source = speech_model(tmp_path / "model", WHISPER[:1], config)
    tokwright.equalize(source, HINDI, output=(out := tmp_path / "out"), max_vocab=263)
    assert [token["id"] for token in read(out, "changes.json")["added"]] == [261, 262, 263]
    assert tokwright.load(out).encode("<|endoftext|>", "parse") == [259]


def test_growth_moves_no_token_that_stands_after_a_gap(english, tmp_path):
    document = read(english) | {"post_processor": None, "added_tokens": [added_token(900, "</s>")]}
    document["model"]["vocab"]["</s>"] = 900
    (source := tmp_path / "gaps.json").write_text(json.dumps(document))
    tokwright.equalize(source, TAMIL, output=tmp_path / "out")
    assert hf_encoder(read(tmp_path / "out"), "parse")("</s>") == [900]
    assert read(tmp_path / "out", "changes.json")["vocab_size"] == 901


def test_smollm2_gains_telugu_and_keeps_english_french_code_and_emoji(tmp_path):
    corpus = {code: flores(code, "dev") for code in ("eng_Latn", "tel_Telu")}
    tokwright.equalize(real("smollm2"), corpus, output=tmp_path, keep="eng_Latn", keep_marks=True)
    assert costs(tmp_path, {"te": flores("tel_Telu")})["te"] <= 1.89
    assert len(ids_of(read(tmp_path))) <= 1.12 * 49152
    old, new = hf_encoder(path_of("smollm2")), hf_encoder(read(tmp_path))
    code = [path.read_text("utf-8") for path in Path(json.__file__).parent.glob("*.py")]
    for text in [*flores("eng_Latn"), *flores("fra_Latn"), *code, EMOJI, ' AOL """"']:
        assert new(text) == old(text)


def test_grown_whisper_decodes_hindi_as_text(tmp_path):
    transformers = pytest.importorskip("transformers")
    hub_file("whisper")
    name, hindi = HUB["whisper"], sample("hin_Deva")
    tokwright.equalize(name, hindi, output=tmp_path)
    old, new = map(transformers.AutoTokenizer.from_pretrained, (name, tmp_path))
    text = hindi["hin_Deva"][0]
    ids = new.encode(text, add_special_tokens=False)
    assert len(ids) < 0.8 * len(old.encode(text, add_special_tokens=False))
    start, stop = new.convert_tokens_to_ids(["<|0.00|>", "<|1.00|>"])
    decoded = new.decode([start, *ids, stop], decode_with_timestamps=True)
    assert decoded == f"<|0.00|>{text}<|1.00|>"
    generation = read(tmp_path, "generation_config.json")
    assert generation["lang_to_id"]["<|hi|>"] == new.convert_tokens_to_ids("<|hi|>")
    assert generation["no_timestamps_token_id"] + 1 == start


def test_trading_deletes_none_of_qwen3s_single_characters(tmp_path):
    corpus = {code: flores(code, "dev") for code in ("eng_Latn", "tel_Telu", "hin_Deva")}
    options = {"keep": "eng_Latn", "keep_marks": True, "max_vocab": "same"}
    tokwright.equalize(real("qwen3"), corpus, output=tmp_path, **options)
    old = real("qwen3").vocabulary.tokens
    removed = [old[token["old_id"]] for token in read(tmp_path, "changes.json")["removed"]]
    assert len(removed) > 5000
    assert not any(regex.fullmatch("(?s)[^\ufffd]", x.decode(errors="replace")) for x in removed)
    before, after = hf_encoder(json.loads(content(path_of("qwen3")))), hf_encoder(read(tmp_path))
    assert len(after(EMOJI)) == len(before(EMOJI)) == 9
    assert after("ⵜⴰⵎⴰⵣⵉⵖⵜ") == before("ⵜⴰⵎⴰⵣⵉⵖⵜ")
