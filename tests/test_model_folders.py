"""Loading a model's whole folder."""

import base64
import json
import pickle
import shutil

import folders
import oracle
import pytest
import regex
import sentencepiece
import support
import tiktoken
from folders import (
    CASES,
    CHATML,
    VOCAB,
    assert_as_transformers,
    auto_tokenizer,
    byte_level_document,
    case,
    listed,
    sentencepiece_file,
    write,
)
from hypothesis import given
from hypothesis import strategies as st

import tokwright
from tokwright import TokwrightError
from tokwright.tokenizer.formats import classes
from tokwright.tokenizer.model.patterns import PATTERNS

CONFIG = "tokenizer_config.json"
MERGES_FILE = "#version: 0.2\n" + "".join(f"{left} {right}\n" for left, right in folders.MERGES)


@pytest.mark.parametrize(
    ("name", "text", "options", "ids"),
    [
        ("sentencepiece-added-tokens/model", "zorvak", [], [300]),
        ("chatml-in-config/model", "<|im_start|><|im_end|>", ["--specials", "parse"], [301, 300]),
        ("fairseq-offset-folder/model", "the cat", [], [7, 6, 5, 14, 9]),
        ("fairseq-offset-folder/model/sentencepiece.bpe.model", "the cat", [], [6, 5, 4, 13, 8]),
        ("marian-vocab-ids/model", "the cat", [], [30, 9, 7, 25, 4]),
        ("clip-end-of-word/model", "a cat", [], [320, 513]),
        ("char-vocabularies/ctc", "A CAT", [], [5, 4, 6, 5, 7]),
        ("char-vocabularies/protein", "MKT", [], [4, 5, 6]),
        ("ranks-empty-token/speech.tiktoken", "hi", ["--pattern", "gpt2"], [256]),
        ("minbpe/tiny.model", "hi!", [], [256, 33]),
    ],
)
def test_the_cases(cli, name, text, options, ids):
    status, out, _ = cli("show", CASES / name, "--text", text, *options, "--format", "json")
    assert (status, json.loads(out)["rows"][0]["ids"]) == (0, ids)


def test_the_chatml_case_has_its_bos_and_eos():
    tokenizer = tokwright.load(CASES / "chatml-in-config/model")
    assert (tokenizer.wrapping, tokenizer.encode("the")) == (([1], []), [262])
    assert tokenizer.config.stop_ids == (300,)
    assert 300 not in tokenizer.encode("<|im_end|>")


@pytest.mark.parametrize("pattern", [None, "gpt2"])
def test_a_vocabulary_with_markers_needs_its_tokenizer_json(pattern):
    with pytest.raises(TokwrightError, match=r"how text is split.*tokenizer\.json is needed$"):
        tokwright.load(CASES / "metaspace-vocab-merges/model", pattern=pattern)


@pytest.mark.parametrize("file", ["tokenizer.json", "wordpiece.json"])
def test_byte_level_models_other_than_bpe(file):
    path = CASES / "bytelevel-unigram" / file
    if support.LINE_1:
        with pytest.raises(TokwrightError, match=r"tokenizers 0\.23 can run it"):
            tokwright.load(path)
    else:
        assert tokwright.load(path).encode("a cat") == [65, 257]


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("sentencepiece-added-tokens/model", ["a zorvak b", "azorvakb", " zorvak", "<s>the"]),
        ("chatml-in-config/model", ["<|im_start|>user\nthe cat<|im_end|>\n", "a <s> b</s>"]),
        ("fairseq-offset-folder/model", ["the cat żż", "a <mask> cat</s>to<pad>"]),
        ("marian-vocab-ids/model", ["the cat żż", "the old river", "to</s>a"]),
        ("clip-end-of-word/model", ["A  Cat's 42 é\n", "<|startoftext|>cat"]),
        ("char-vocabularies/ctc", ["A  CAT?", "A <pad> T|C"]),
        ("char-vocabularies/protein", ["MK T", "MJJK <mask>T J J"]),
    ],
)
def test_the_cases_against_transformers(name, texts):
    assert_as_transformers(tokwright.load(CASES / name), auto_tokenizer(CASES / name), texts)


def llama_folder(folder, file=None, **settings):
    tokens = listed(300, "<|im_end|>", "<|im_start|>") | listed(302, "zorvak", special=False)
    tokens |= listed(303, "<left>", lstrip=True) | listed(304, "<right>", rstrip=True)
    tokens |= listed(305, "qux", special=False, single_word=True)
    config = {"tokenizer_class": "LlamaTokenizer", "added_tokens_decoder": tokens} | settings
    return write(folder, {"tokenizer.model": file or sentencepiece_file(), CONFIG: config})


PARTS = ["the", "cat", " ", "\n", "ż", "<s>", "<|im_end|>", "zorvak", "<left>", "<right>", "qux"]
AROUND_TOKENS = st.lists(st.sampled_from(PARTS), max_size=8).map("".join)


@pytest.mark.parametrize(
    "settings",
    [
        {"add_bos_token": True},
        {"legacy": True, "add_eos_token": True, "eos_token": "<|im_end|>"},
        {"add_prefix_space": False, "pad_token": "[PAD]"},
        {"tokenizer_class": "PreTrainedTokenizerFast", "add_bos_token": True},
        {"tokenizer_class": "PreTrainedTokenizerFast", "legacy": False},
    ],
    ids=str,
)
def test_text_around_added_tokens_is_encoded_as_transformers_does(tmp_path, settings):
    theirs = auto_tokenizer(llama_folder(tmp_path, **settings))
    ours = tokwright.load(tmp_path)

    @given(AROUND_TOKENS)
    def check(text):
        # At a text's start `transformers` drops a space that SentencePiece keeps.
        assert_as_transformers(ours, theirs, [text.lstrip(" ")])

    check()


@pytest.mark.parametrize("trims", [False, True])
@pytest.mark.parametrize("legacy", [False, True])
def test_counting_in_chunks_gives_what_whole_documents_give(tmp_path, trims, legacy):
    file = sentencepiece_file(remove_extra_whitespaces=trims)
    tokenizer = tokwright.load(llama_folder(tmp_path, file, legacy=legacy))

    @given(st.lists(AROUND_TOKENS.map(" the cat {} a mat ".format), min_size=1, max_size=4))
    def check(documents):
        expected = oracle.histogram(tokenizer.encode, documents)
        assert oracle.our_histogram(tokenizer, documents) == expected

    check()


@given(text=oracle.texts)
def test_a_text_without_added_tokens_is_sentencepieces(text):
    folder = CASES / "chatml-in-config/model"
    judge = sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    assert tokwright.load(folder).encode(text) == judge.encode(text)


def test_a_config_can_rename_a_piece_and_leave_a_gap(tmp_path):
    file = sentencepiece_file(user_defined_symbols=["[UNUSED_1]", "<turn>"])
    tokens = listed(3, "<|plugin|>", "<turn>") | listed(310, "<|far|>")
    tokenizer = tokwright.load(llama_folder(tmp_path, file, added_tokens_decoder=tokens))
    assert tokenizer.encode("<|plugin|><turn><|far|>", "parse") == [3, 4, 310]
    assert not {3, 4, 310}.intersection(tokenizer.encode("[UNUSED_1]<|plugin|><turn><|far|>"))


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "roberta", "t5", "bert", "minilm"])
def test_hub_models_have_what_transformers_gives_them(name):
    support.hub_file(name)
    theirs, ours = auto_tokenizer(support.HUB[name]), tokwright.load(support.HUB[name])
    assert_as_transformers(ours, theirs, [f"The cat{theirs.eos_token or theirs.sep_token}"])
    assert ours.sha256 == support.real(name).sha256
    # MiniLM's model card says that text past 256 pieces is cut off.
    lengths = {"gpt2": 1024, "smollm2": 8192, "minilm": 256}
    assert ours.config.context_length == lengths.get(name, 512)


@pytest.mark.parametrize(
    ("name", "file"), [("t5", "spiece.model"), ("xlmr", "sentencepiece.bpe.model")]
)
def test_a_real_sentencepiece_folder_has_the_ids_of_its_tokenizer_json(tmp_path, name, file):
    for needed in (file, "config.json"):
        shutil.copy(support.hub_file(name, needed), tmp_path)
    ours, published = tokwright.load(tmp_path), support.real(name)
    for text in ["Hello wörld 日本語 {", "a <extra_id_3> b <mask> c</s>"]:
        assert ours.encode(text, "parse") == published.encode(text, "parse")
    assert (ours.wrapping, ours.vocabulary.size) == (published.wrapping, published.vocabulary.size)


# The others have a case of their own, or their code is not part of `transformers`.
FOLLOWED = {name for name, known in classes.KNOWN.items() if known.runs}
FOLLOWED -= {"Marian", "CLIP", "Wav2Vec2CTC", "Esm", "InternLM2", "InternLM3", "MT5"}


@pytest.mark.parametrize("name", sorted(FOLLOWED))
def test_every_class_that_we_follow(tmp_path, name):
    known = classes.KNOWN[name]
    specials = list(dict.fromkeys(known.roles.values()))
    if known.runs == "bert":
        files = {"vocab.txt": "\n".join([*specials, "the", "cat", "##s", "s", "##at"])}
    elif known.runs in ("gpt2", "qwen2"):
        vocab = VOCAB | {token: i for i, token in enumerate(specials, len(VOCAB))}
        files = {"vocab.json": vocab, "merges.txt": MERGES_FILE}
    else:
        files = _sentencepiece_files(name)
    write(tmp_path, files | {CONFIG: {"tokenizer_class": f"{name}Tokenizer"}})
    texts = ["the cats sat 42", "the" + " cat".join(specials), "the " + " ".join(specials)]
    texts = [text.replace("<FILL_ME>", "") for text in texts]  # It makes CodeLlama write a prompt.
    assert_as_transformers(tokwright.load(tmp_path), auto_tokenizer(tmp_path), texts)


def _sentencepiece_files(name):
    unigram = {"model_type": "unigram", "vocab_size": 25, "byte_fallback": False}
    unigram |= {"remove_extra_whitespaces": True}
    if name == "Gemma":
        pieces = {"bos_piece": "<bos>", "eos_piece": "<eos>", "pad_id": 3}
        return {"tokenizer.model": sentencepiece_file(add_dummy_prefix=False, **pieces)}
    if name == "DebertaV2":
        pieces = {"bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
        numbers = {"pad_piece": "[PAD]", "pad_id": 0, "unk_id": 3}
        return {"spm.model": sentencepiece_file(**unigram, **pieces, **numbers)}
    if name == "T5":
        numbers = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
        return {"spiece.model": sentencepiece_file(**unigram, **numbers)}
    if name == "XLMRoberta":
        return {"sentencepiece.bpe.model": sentencepiece_file(**unigram)}
    return {"tokenizer.model": sentencepiece_file()}


@pytest.mark.parametrize(
    ("stated", "file"),
    [
        ({"tokenizer_class": "NllbTokenizer"}, "sentencepiece.bpe.model"),
        ({"tokenizer_class": "ChatGLMTokenizer", "auto_map": {}}, "tokenizer.model"),
        ({"tokenizer_class": "DebertaV2Tokenizer", "split_by_punct": True}, "spm.model"),
        ({"tokenizer_class": "BertJapaneseTokenizer"}, "vocab.txt"),
        ({"tokenizer_class": "MadeUpTokenizer"}, "vocab.txt"),
        ({"tokenizer_class": "MadeUpTokenizer"}, "vocab.json"),
        ({"tokenizer_class": "PhobertTokenizer"}, "tokenizer.json"),
        ({"tokenizer_class": "ByT5Tokenizer"}, "README.md"),
    ],
)
def test_a_class_that_we_do_not_follow_is_refused_by_name(tmp_path, stated, file):
    contents = {"vocab.txt": "[UNK]\na", "vocab.json": VOCAB, "README.md": "A model."}
    contents["tokenizer.json"] = byte_level_document()
    content = contents.get(file) or sentencepiece_file()
    write(tmp_path, {file: content, "merges.txt": MERGES_FILE, CONFIG: stated})
    for pattern in (None, "gpt2"):
        with pytest.raises(TokwrightError, match=stated["tokenizer_class"]):
            tokwright.load(tmp_path, pattern=pattern)
    if file.endswith((".model", "tokenizer.json")):
        assert tokwright.load(tmp_path / file).encode("the")


def test_an_unknown_model_type_is_refused_too(tmp_path):
    write(tmp_path, {"spiece.model": sentencepiece_file(), "config.json": {"model_type": "xlnet"}})
    with pytest.raises(TokwrightError, match="the model type xlnet"):
        tokwright.load(tmp_path)


def test_tokens_are_added_beside_a_tokenizer_json_which_keeps_its_own_bos(tmp_path):
    tokens = (
        listed(263, "<end>", rstrip=True)
        | listed(264, "<new>")
        | listed(265, "cat cat", special=False)
    )
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "added_tokens_decoder": tokens}
    config |= {"bos_token": "<new>", "add_bos_token": True, "pad_token": "<pad>"}
    config |= {"extra_special_tokens": {"image_token": "<image>"}, "unk_token": None}
    write(tmp_path, {"tokenizer.json": byte_level_document("<end>"), CONFIG: config})
    ours, text = tokwright.load(tmp_path), "<new>cat cat<end>  <pad><image>"
    assert (ours.encode(text, "parse"), ours.wrapping) == ([264, 265, 263, 266, 267], ([], []))
    assert tokwright.load(tmp_path / "tokenizer.json").vocabulary.size == 264
    assert_as_transformers(ours, auto_tokenizer(tmp_path), [text])


def test_tokens_are_added_beside_a_rank_file(tmp_path):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
    lines = b"".join(b"%s %d\n" % (base64.b64encode(token), i) for token, i in ranks.items())
    tokens = listed(257, "<bos>") | listed(260, "<end>", rstrip=True)
    tokens |= listed(261, "<think>", special=False)
    config = {"added_tokens_decoder": tokens, "bos_token": "<bos>", "add_bos_token": True}
    write(tmp_path, {"mine.tiktoken": lines, CONFIG: config})
    tokenizer = tokwright.load(tmp_path, pattern="gpt2")
    assert tokenizer.encode("<think>ab<end>  c", "parse") == [261, 256, 260, 99]
    assert (tokenizer.wrapping, tokenizer.encode("<think><b")) == (([257], []), [261, 60, 98])
    write(tmp_path, {CONFIG: {"added_tokens_decoder": listed(256, "<bos>")}})
    with pytest.raises(TokwrightError, match="the id 256, which another token has"):
        tokwright.load(tmp_path, pattern="gpt2")


@pytest.mark.parametrize(
    ("files", "templates"),
    [
        ({}, {"default": "a", "tools": "b"}),
        ({"chat_template.jinja": "c\r\nd"}, {"default": "c\nd"}),
        (
            {"chat_template.jinja": "c", "additional_chat_templates/rag.jinja": "é"},
            {"default": "c", "rag": "é"},
        ),
    ],
)
def test_chat_templates_in_each_place(tmp_path, files, templates):
    stated = [{"name": "default", "template": "a"}, {"name": "tools", "template": "b"}]
    folder = write(case("chatml-in-config/model", tmp_path / "m", chat_template=stated), files)
    assert tokwright.load(folder).config.chat_templates == templates
    assert_as_transformers(tokwright.load(folder), auto_tokenizer(folder), [])


LINEAR = {"type": "linear", "factor": 4.0}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}


@pytest.mark.parametrize(
    ("stated", "model", "length"),
    [
        (512, {"max_position_embeddings": 514}, 512),
        (1e30, {"max_position_embeddings": 4096}, 4096),
        (None, {"text_config": {"max_position_embeddings": 77}, "n_positions": 9}, 77),
        (float("inf"), {}, None),
        ("2048", {"max_position_embeddings": 4096.0}, 2048),
        (1024, {"model_type": "whisper", "max_target_positions": 448}, 448),
        (131072, {"max_position_embeddings": 32768, "rope_scaling": None}, 32768),
        (None, {"model_type": "roberta", "max_position_embeddings": 514, "pad_token_id": 1}, 512),
        (None, {"decoder": {"max_position_embeddings": 512}}, 512),
        (16384, {"max_position_embeddings": 4096, "rope_scaling": LINEAR}, 16384),
        (1e30, {"max_position_embeddings": 131072, "rope_scaling": LINEAR}, 131072),
        (None, {"max_position_embeddings": 40960, "rope_scaling": YARN}, 131072),
    ],
)
def test_the_context_length_and_the_stop_ids(tmp_path, stated, model, length):
    folder = case("chatml-in-config/model", tmp_path / "m", model_max_length=stated)
    stops = {"generation_config.json": {"eos_token_id": [301.0, "300"]}}
    write(folder, stops | {"config.json": model | {"eos_token_id": 2}})
    config = pickle.loads(pickle.dumps(tokwright.load(folder))).config
    assert (config.context_length, config.stop_ids) == (length, (300, 301, 2))


def test_an_embedding_model_takes_no_more_than_sentence_transformers_gives_it(tmp_path):
    folder = case("chatml-in-config/model", tmp_path / "m", model_max_length=512)
    write(folder, {"sentence_bert_config.json": {"max_seq_length": 256}})
    assert tokwright.load(folder).config.context_length == 256


def test_the_hash_changes_only_with_the_ids(tmp_path):
    write(tmp_path, {"tokenizer.json": byte_level_document("<end>")})
    alone = tokwright.load(tmp_path).sha256
    same = {
        "eos_token": "<end>",
        "chat_template": CHATML,
        "added_tokens_decoder": listed(263, "<end>"),
    }
    assert tokwright.load(write(tmp_path, {CONFIG: same})).sha256 == alone
    others = [{"pad_token": "<pad>"}, {"added_tokens_decoder": listed(263, "<end>", lstrip=True)}]
    hashes = {tokwright.load(write(tmp_path, {CONFIG: other})).sha256 for other in others}
    assert len(hashes | {alone}) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (CONFIG, "{"),
        (CONFIG, "[]"),
        (CONFIG, {"added_tokens_decoder": {"x": {"content": "a"}}}),
        (CONFIG, {"eos_token": {"lstrip": True}}),
        (CONFIG, {"chat_template": [1]}),
        ("added_tokens.json", {"a": "b"}),
        ("config.json", "version https://git-lfs.github.com/spec/v1"),
        ("chat_template.jinja", b"\xff\xfe"),
    ],
)
def test_a_damaged_side_file_is_named(tmp_path, name, content):
    write(tmp_path, {"tokenizer.json": byte_level_document(), name: content})
    with pytest.raises(TokwrightError, match=name):
        tokwright.load(tmp_path)


@pytest.mark.parametrize("token_id", [-1, 10**7, 10**12])
def test_an_id_out_of_bounds_is_refused(tmp_path, token_id):
    with pytest.raises(TokwrightError, match="limit"):
        tokwright.load(llama_folder(tmp_path, added_tokens_decoder=listed(token_id, "<x>")))


def test_a_live_tokenizer_brings_its_config():
    theirs = auto_tokenizer(CASES / "chatml-in-config/model")
    assert_as_transformers(tokwright.load(theirs), theirs, ["the<|im_end|>"])


def test_a_rank_file_keeps_its_empty_token(tmp_path):
    source = CASES / "ranks-empty-token/speech.tiktoken"
    tokwright.convert(source, "tiktoken", tmp_path / "copy.tiktoken", pattern="gpt2")
    assert (tmp_path / "copy.tiktoken").read_bytes().split() == source.read_bytes().split()


def test_minbpe_with_a_pattern_and_a_special_token(tmp_path):
    lines = ["minbpe v1", PATTERNS["cl100k"], "1", "<|end|> 1000", "49 50", "256 51", "32 97"]
    path = write(tmp_path, {"m.model": "\r\n".join(lines)}) / "m.model"
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"12": 256, b"123": 257, b" a": 258}
    judge = tiktoken.Encoding(
        "m", pat_str=PATTERNS["cl100k"], mergeable_ranks=ranks, special_tokens={"<|end|>": 1000}
    )
    text = "4123 123  aż<|end|>"
    assert tokwright.load(path).encode(text, "parse") == judge.encode(text, allowed_special="all")


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (["x"], "line 3"),
        (["0", "97 256"], "line 4 is not a pair"),
        (["1", "<e> 97"], "line 4 is not a new special"),
        (["0", "97 97", "256 97", "97 256"], "same bytes"),
        (["0", "97 97", *(f"{i} {i}" for i in range(256, 320))], "limit"),
    ],
)
def test_a_damaged_minbpe_file(tmp_path, rest, cause):
    write(tmp_path, {"m.model": "\n".join(["minbpe v1", "", *rest])})
    with pytest.raises(TokwrightError, match=regex.escape(cause)):
        tokwright.load(tmp_path)
