"""What `equalize`, `convert` and `train` write, as `AutoTokenizer` reads it."""

import itertools

import folders
import gguf
import pytest
import sentencepiece
from folders import (
    CASES,
    CHAT,
    CHATML,
    TWO_GROUPS,
    VOCAB,
    assert_as_transformers,
    auto_tokenizer,
    byte_level_document,
    case,
    listed,
    read,
    sentencepiece_file,
    write,
)

import tokwright
from tokwright import TokwrightError
from tokwright.build.carried import carried_by
from tokwright.build.change import Change, Moved, Removed
from tokwright.build.folder import folder_of
from tokwright.tokenizer.encode.cuts import safe_cut
from tokwright.tokenizer.formats import classes

CONFIG = "tokenizer_config.json"
TEXTS = ["the <mask> cat", "a zorvak b", "azorvakb żółw", "<|im_start|>user\nthe<|im_end|> a</s>"]


def chat_llama(folder, **settings):
    tokens = listed(300, "<|im_end|>", "<|im_start|>") | listed(302, "zorvak", special=False)
    config = {"tokenizer_class": "LlamaTokenizer", "added_tokens_decoder": tokens}
    config |= {"add_bos_token": True, "eos_token": "<|im_end|>", "model_max_length": 99}
    files = {"tokenizer.model": sentencepiece_file(), CONFIG: config | settings}
    files |= {"chat_template.jinja": CHATML, "additional_chat_templates/rag.jinja": "{{ 1 }}"}
    return write(folder, files)


def older_layout(folder):
    files = {"vocab.json": VOCAB | {"<s>": 263, "</s>": 264, "<unk>": 265, "<pad>": 266}}
    files["merges.txt"] = "".join(f"{left} {right}\n" for left, right in folders.MERGES)
    files["added_tokens.json"] = {"<mask>": 267, "zorvak": 268, "<|im_end|>": 269}
    files["special_tokens_map.json"] = {
        "eos_token": "<|im_end|>",
        "mask_token": {"content": "<mask>", "lstrip": True, "normalized": False},
    }
    files[CONFIG] = {"tokenizer_class": "RobertaTokenizer", "chat_template": CHATML}
    return write(folder, files)


SOURCES = {
    "added tokens": lambda folder: case("sentencepiece-added-tokens/model", folder),
    "chatml": lambda folder: case("chatml-in-config/model", folder),
    "llama": chat_llama,
    "legacy llama": lambda folder: chat_llama(folder, legacy=True, add_eos_token=True),
    "older layout": older_layout,
    "fairseq": lambda folder: case("fairseq-offset-folder/model", folder),
}


def assert_the_same_model_facts(new, old):
    assert (new.special_tokens_map, new.chat_template) == (
        old.special_tokens_map,
        old.chat_template,
    )
    for name in ("model_max_length", "padding_side", "model_input_names"):
        assert getattr(new, name) == getattr(old, name)
    if old.chat_template:
        rendered = [side.apply_chat_template(CHAT, tokenize=False) for side in (new, old)]
        assert rendered[0] == rendered[1]


@pytest.mark.parametrize("name", SOURCES)
def test_convert_gives_transformers_the_same_tokenizer(tmp_path, name):
    old = auto_tokenizer(source := SOURCES[name](tmp_path / "source"))
    tokwright.convert(source, "hf", f"{tmp_path}/out/")
    new = auto_tokenizer(tmp_path / "out")
    assert_the_same_model_facts(new, old)
    # This small file, unlike XLM-R's own, has no rule that makes a line break a space.
    for text in [text.replace("\n", " ") for text in TEXTS] if name == "fairseq" else TEXTS:
        assert new.encode(text) == (ids := old.encode(text))
        assert new.decode(ids) == old.decode(ids)
    if old.chat_template:
        assert new.apply_chat_template(CHAT) == old.apply_chat_template(CHAT)
    assert_as_transformers(tokwright.load(tmp_path / "out"), new, TEXTS)


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "fairseq"])
@pytest.mark.parametrize("more", [-3, 10])
def test_equalize_keeps_every_added_token_and_its_role(tmp_path, name, more):
    source = tokwright.load(SOURCES[name](tmp_path / "source"))
    size = source.vocabulary.size + more
    tokwright.equalize(source, TWO_GROUPS, output=tmp_path / "out", max_vocab=size)
    saved = tokwright.load(tmp_path / "out")
    assert saved.definition.added_ids.keys() == source.definition.added_ids.keys()
    if more > 0:
        assert saved.definition.added_ids == source.definition.added_ids
    for ours, theirs in zip(saved.wrapping, source.wrapping, strict=True):
        assert saved.decode(ours) == source.decode(theirs)

    old, new = auto_tokenizer(tmp_path / "source"), auto_tokenizer(tmp_path / "out")
    assert_the_same_model_facts(new, old)
    assert_as_transformers(saved, new, TEXTS)
    assert len(new) == saved.vocabulary.size
    for text in TEXTS:
        assert new.decode(new.encode(text)) == old.decode(old.encode(text))


def test_train_writes_what_transformers_reads_alike(tmp_path):
    tokwright.train(TWO_GROUPS, output=tmp_path, vocab_size=270, bos="<s>", eos="</s>")
    ours, theirs = tokwright.load(tmp_path), auto_tokenizer(tmp_path)
    assert_as_transformers(ours, theirs, TEXTS)
    assert theirs.eos_token == "</s>"
    assert [theirs.decode(ours.encode(text, "parse")) for text in TEXTS] == TEXTS


def test_a_file_named_alone_takes_only_configs_that_fit_it(tmp_path):
    model = CASES / "chatml-in-config/model/tokenizer.model"
    result = tokwright.convert(model, "hf", f"{tmp_path}/alone/")
    assert any("Name the folder" in note for note in result.notes)
    assert tokwright.load(tmp_path / "alone").vocabulary.size == 300

    fitting = case(
        "chatml-in-config/model", tmp_path / "m", added_tokens_decoder={}, eos_token="</s>"
    )
    tokwright.equalize(fitting / "tokenizer.model", TWO_GROUPS, output=tmp_path / "out")
    saved = tokwright.load(tmp_path / "out")
    assert saved.wrapping == ([1], []) and "default" in saved.config.chat_templates


def test_convert_says_what_one_file_cannot_hold(tmp_path):
    result = tokwright.convert(CASES / "chatml-in-config/model", "hf", tmp_path / "t.json")
    assert result.same and any("chat template" in note for note in result.notes)
    alone = tokwright.load(tmp_path / "t.json")
    assert (alone.encode("<|im_end|>", "parse"), alone.wrapping) == ([300], ([1], []))


def test_equalize_keeps_what_a_gguf_header_says(tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "gpt2")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list([*VOCAB, "<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|eom|>"])
    writer.add_token_types([1] * len(VOCAB) + [3] * 4)
    writer.add_token_merges([" ".join(merge) for merge in folders.MERGES])
    writer.add_bos_token_id(263)
    writer.add_eos_token_id(265)
    writer.add_eom_token_id(266)
    writer.add_add_bos_token(True)
    writer.add_chat_template(CHATML)
    writer.add_context_length(77)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    tokwright.equalize(tmp_path / "m.gguf", TWO_GROUPS, output=tmp_path / "out", max_vocab=265)
    saved = tokwright.load(tmp_path / "out")
    assert saved.decode(saved.config.stop_ids) == "<|im_end|><|eom|>"
    assert (saved.decode(saved.wrapping[0]), saved.config.context_length) == ("<|endoftext|>", 77)
    theirs = auto_tokenizer(tmp_path / "out")
    assert_as_transformers(saved, theirs, TEXTS)
    assert (
        theirs.apply_chat_template(CHAT[:1], tokenize=False)
        == "<|im_start|>user\nthe cat<|im_end|>\n"
    )


def renumbered(tmp_path, config, name="generation_config.json"):
    """A config after the token 261 was removed, and 264 took its id."""
    write(tmp_path, {"tokenizer.json": byte_level_document("<a>", "<b>"), name: config})
    source = tokwright.load(tmp_path)
    change = Change(265, 264, (Removed("qq", 261),), (Moved("<b>", 264, 261),))
    return read(
        write(tmp_path, folder_of(source.definition, carried_by(source), change).files), name
    )


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("lang_to_id", {"<b>": 264, "<a>": 263}, {"<b>": 261, "<a>": 263}),
        ("task_to_id", {"translate": 264}, {"translate": 261}),
        ("forced_decoder_ids", [[1, None], [264, 264]], [[1, None], [264, 261]]),
        ("sequence_bias", [[[264, 5], 264], [[261], -1.0]], [[[261, 5], 264]]),
        ("begin_suppress_tokens", [5, 261, 264], [5, 261]),
        ("bad_words_ids", [[5, 261], [264]], [[261]]),
        ("no_timestamps_token_id", 264, 261),
        ("image_token_index", 264, 261),
        ("im_start_id", 264, 261),
        ("pad_token_id", -1, -1),
        ("alignment_heads", [[264, 261]], [[264, 261]]),
        ("label2id", {"x": 264}, {"x": 264}),
    ],
)
def test_every_kind_of_stored_id_follows_its_token(tmp_path, key, old, new):
    assert renumbered(tmp_path, {key: old})[key] == new


def test_a_part_with_a_vocabulary_of_its_own_is_left_alone(tmp_path):
    text, codec = (
        {"vocab_size": 272, "pad_token_id": 264},
        {"vocab_size": 2048, "pad_token_id": 264},
    )
    config = renumbered(tmp_path, {"decoder": text, "codec_config": codec}, "config.json")
    assert config == {"decoder": {"vocab_size": 264, "pad_token_id": 261}, "codec_config": codec}


def test_a_token_that_a_config_needs_cannot_be_removed(tmp_path):
    with pytest.raises(TokwrightError, match=r"generation_config\.json needs the token qq"):
        renumbered(tmp_path, {"decoder_start_token_id": 261})


def test_whisper_keeps_its_class_and_its_prompts(tmp_path):
    names = [
        "endoftext",
        "startoftranscript",
        "en",
        "zh",
        "translate",
        "transcribe",
        "notimestamps",
    ]
    ids = {"lang_to_id": {"<|en|>": 265, "<|zh|>": 266}, "task_to_id": {"transcribe": 268}}
    ids["forced_decoder_ids"] = [[1, None], [2, 269]]
    files = {"tokenizer.json": byte_level_document(*(f"<|{name}|>" for name in names))}
    files |= {CONFIG: {"tokenizer_class": "WhisperTokenizer"}, "generation_config.json": ids}
    files[CONFIG]["added_tokens_decoder"] = listed(270, "<|0.00|>", "<|0.02|>", special=False)
    source = write(tmp_path / "source", files)
    tokwright.equalize(source, TWO_GROUPS, output=tmp_path / "out", max_vocab=280)
    saved, stored = (
        tokwright.load(tmp_path / "out"),
        read(tmp_path / "out", "generation_config.json"),
    )
    named = [*stored["lang_to_id"].values(), *stored["task_to_id"].values()]
    named.append(stored["forced_decoder_ids"][1][1])
    assert saved.decode(named) == "<|en|><|zh|><|transcribe|><|notimestamps|>"
    assert named != [265, 266, 268, 269]
    theirs = auto_tokenizer(tmp_path / "out")
    theirs.set_prefix_tokens(language="zh", task="translate")
    prompt = "<|startoftranscript|><|zh|><|translate|><|notimestamps|>"
    assert saved.decode(theirs.prefix_tokens) == prompt


@pytest.mark.parametrize("model_type", [*sorted(classes.FORCING), "phi3", "qwen3"])
def test_no_model_type_brings_the_old_split_back(tmp_path, model_type):
    model = {"model_type": model_type, "max_position_embeddings": 77, "eos_token_id": 263}
    files = {"tokenizer.json": byte_level_document("<|endoftext|>"), "config.json": model}
    source = write(tmp_path / "source", files)
    groups = TWO_GROUPS | {"hi": ["हिन्दी"] * 3}
    result = tokwright.equalize(
        source, groups, output=tmp_path / "out", keep_marks=True, max_vocab=300
    )
    assert any("auto_map" in note for note in result.notes) == (model_type in classes.FORCING)
    assert (tmp_path / "out/config.json").exists()
    saved = tokwright.load(tmp_path / "out")
    assert (saved.config.context_length, saved.config.stop_ids) == (77, (263,))
    assert_as_transformers(saved, auto_tokenizer(tmp_path / "out"), ["हिन्दी 2024"])


def test_our_lists_of_classes_are_those_of_transformers():
    auto = pytest.importorskip("transformers.models.auto.tokenization_auto")
    assert auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS == classes.DISTRUSTED
    generic = ("TokenizersBackend", "MistralCommonBackend")
    forcing = {x for x in classes.DISTRUSTED if auto.TOKENIZER_MAPPING_NAMES[x] not in generic}
    assert forcing == classes.FORCING


def test_a_denormalizer_is_carried_or_refused(tmp_path):
    def model_with(rules):
        write(tmp_path, {"rules.tsv": rules})
        file = sentencepiece_file(denormalization_rule_tsv=str(tmp_path / "rules.tsv"))
        return write(tmp_path, {"m.model": file}) / "m.model"

    path = model_with("5E 63\t43\n5E 74\t54\n")  # ^c is C, and ^t is T.
    judge = sentencepiece.SentencePieceProcessor(model_file=str(path))
    ids = judge.encode("^the ^cat ^^c ^a")
    tokwright.convert(path, "hf", f"{tmp_path}/out/")
    assert tokwright.load(tmp_path / "out").decode(ids) == judge.decode(ids) == "The Cat ^C ^a"
    with pytest.raises(TokwrightError, match="denormalizer"):
        tokwright.convert(model_with("61\t62\n62\t61\n"), "hf", tmp_path / "swapped.json")
    assert auto_tokenizer(tmp_path / "out").decode(ids) == judge.decode(ids)


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("options", [{}, {"user_defined_symbols": ["[REF]"]}], ids=str)
def test_llamas_class_converts_with_its_leading_space(tmp_path, legacy, options):
    source = chat_llama(tmp_path / "source", legacy=legacy)
    write(source, {"tokenizer.model": sentencepiece_file(**options)})
    result = tokwright.convert(source, "hf", f"{tmp_path}/out/")
    causes = {difference["cause"] for difference in result.differences}
    assert causes <= {"reserved name"}
    text = "[REF]the zorvak[REF] a<|im_end|>[REF]<s> cat"
    saved = tokwright.load(tmp_path / "out")
    assert saved.encode(text, "parse") == tokwright.load(source).encode(text, "parse")
    judge = sentencepiece.SentencePieceProcessor(model_file=str(source / "tokenizer.model"))
    texts = [" ", " the cat", "  a", "▁a", "the cat ", "\n a"]
    assert saved.encode_batch(texts) == judge.encode(texts)
    tokens = tokwright.compare(saved, {"en": texts}).rows[0]["tokens"]
    assert tokens == sum(map(len, judge.encode(texts)))
    theirs = auto_tokenizer(tmp_path / "out")
    assert theirs(texts, add_special_tokens=False).input_ids == judge.encode(texts)
    assert list(map(theirs.decode, judge.encode(texts))) == judge.decode(judge.encode(texts))


def test_a_special_token_may_begin_with_a_marker(tmp_path):
    source = chat_llama(tmp_path / "source", tokenizer_class="CodeLlamaTokenizer")
    result = tokwright.convert(source, "hf", f"{tmp_path}/out/")
    assert {difference["cause"] for difference in result.differences} <= {"leading space"}
    before, after = tokwright.load(source), tokwright.load(tmp_path / "out")
    for text in ("▁<PRE> the ▁<SUF>cat ▁<MID>", " the▁<EOT> cat"):
        assert after.encode(text, "parse") == before.encode(text, "parse")


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("specials", ["text", "parse"])
def test_a_converted_llama_folder_is_counted_in_chunks(tmp_path, legacy, specials):
    source = tokwright.load(chat_llama(tmp_path / "source", legacy=legacy))
    tokwright.convert(source, "hf", f"{tmp_path}/out/")
    saved = tokwright.load(tmp_path / "out")
    assert safe_cut(saved.definition, specials) is not None
    parts = [" ", "▁", "the", " cat", "zorvak", "<|im_end|>", "\n"]
    texts = ["".join(chosen) for chosen in itertools.product(parts, repeat=4)]
    [row] = tokwright.compare(saved, {"en": texts}, specials=specials).rows
    assert row["tokens"] == sum(len(source.encode(text, specials)) for text in texts)
