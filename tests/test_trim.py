"""`trim`. Pieces come from `tokenizers`, on the source's file and on the saved one."""

import json
import unicodedata
from itertools import product

import numpy as np
import pytest
from documents import added_token, document_with, to_document
from hypothesis import example, given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from support import HUB, flores, hf_encoder, hub_file, path_of, real, shared

import tokwright
from tokwright import TokwrightError
from tokwright.build.repertoire import Repertoire
from tokwright.core.ragged import Ragged
from tokwright.core.unicode import CODE_POINTS
from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.model.alphabet import ALPHABET, spell
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL


def sample(*codes):
    paths = {code: SAMPLE / "parallel" / f"{code}.txt" for code in codes}
    return {code: path.read_text(encoding="utf-8").splitlines() for code, path in paths.items()}


def read(folder, name="tokenizer.json"):
    return json.loads((folder / name).read_bytes())


def ids_of(document):
    vocab = document["model"]["vocab"]
    if isinstance(vocab, list):
        vocab = {piece: i for i, (piece, _) in enumerate(vocab)}
    return vocab | {token["content"]: token["id"] for token in document["added_tokens"]}


def splitter(document):
    encode = hf_encoder(document, "parse")
    spellings = {i: token for token, i in ids_of(document).items()}
    return lambda text: [spellings[i] for i in encode(text)]


def trimmed(document, corpus, folder, **options):
    (source := folder / "source.json").write_text(json.dumps(document))
    tokwright.trim(source, corpus, output=folder / "out", **options)
    return read(folder / "out")


def check_changes(old, folder):
    """Ids are contiguous and in their old order, and changes.json tells the whole story."""
    new, changes = ids_of(read(folder)), read(folder, "changes.json")
    assert [new[token] for token in sorted(new, key=old.get)] == list(range(len(new)))
    assert {x["token"]: x["old_id"] for x in changes["removed"]} == {
        token: old[token] for token in old.keys() - new
    }
    assert {x["token"]: (x["old_id"], x["id"]) for x in changes["moved"]} == {
        token: (old[token], new[token]) for token in new if old[token] != new[token]
    }
    assert (changes["vocab_size"], changes["added"]) == (len(new), [])


# Letters that compose, decompose, change case or share bytes with one another.
TRICKY = "aeAEİßΣσéẹếﬁ½ \u0301\u0302\u0323ᄀ\u1161\u11a8가कख中🙂😀"
NORMALIZERS = {
    "none": [],
    "NFC": [{"type": "NFC"}],
    "NFKC, lower case": [{"type": "NFKC"}, {"type": "Lowercase"}],
    "lower case, NFD": [{"type": "Lowercase"}, {"type": "NFD"}],
    "replace": [{"type": "Replace", "pattern": {"String": "ae"}, "content": "中"}, {"type": "NFC"}],
}
FORMS = [
    unicodedata.normalize(form, case(a + b))
    for a, b in product(TRICKY, repeat=2)
    for form in ("NFC", "NFD", "NFKC")
    for case in (str, str.lower)
]
LETTERS = sorted(set("".join(FORMS) + "ệς▁") - {" "})
PAIRS = [a + b for a, b in product(LETTERS, repeat=2)]
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}


def bpe_of(atoms, wholes, **settings):
    """Every stretch of the wholes is a token, and every way to split one is a merge."""
    parts = {x[i:j] for x in wholes for j in range(len(x) + 1) for i in range(j - 1)}
    tokens = sorted(parts, key=lambda token: (len(token), token))
    merges = [[token[:at], token[at:]] for token in tokens for at in range(1, len(token))]
    vocab = {token: i for i, token in enumerate([*atoms, *tokens])}
    return {"type": "BPE", "vocab": vocab, "merges": merges, **settings}


def every_pair(kind):
    """A model with a token for any two letters, so that one too few shows at once."""
    if kind == "byte-level BPE":
        return [BYTE_LEVEL], bpe_of(ALPHABET, [spell(pair.encode()) for pair in PAIRS])
    if kind == "BPE":
        return [METASPACE], bpe_of(["<unk>", *LETTERS], PAIRS, unk_token="<unk>")
    if kind == "Unigram":
        pieces = [[x, -1 - i * 7919 % 1009 / 1009] for i, x in enumerate(LETTERS + PAIRS)]
        return [METASPACE], {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0], *pieces]}
    tokens = ["[UNK]", *(prefix + x for x in LETTERS + PAIRS for prefix in ("", "##"))]
    model = {"type": "WordPiece", "vocab": {token: i for i, token in enumerate(tokens)}}
    marks = {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    return [{"type": "WhitespaceSplit"}], model | marks | {"max_input_chars_per_word": 100}


@pytest.mark.parametrize("normalizer", NORMALIZERS)
@pytest.mark.parametrize("kind", ["byte-level BPE", "BPE", "Unigram", "WordPiece"])
def test_any_text_in_the_characters_keeps_its_pieces(kind, normalizer, tmp_path):
    pre_tokenizers, model = every_pair(kind)
    document = document_with(NORMALIZERS[normalizer], pre_tokenizers, [], model)
    old = splitter(document)

    @settings(max_examples=3)
    @example(set("aeéếAΣ\u0302\u0323ᄀ\u1161\u11a8ﬁ"), [])
    @given(st.sets(st.sampled_from(TRICKY), min_size=5, max_size=10), st.lists(st.text(TRICKY)))
    def holds(characters, longer):
        # No two characters meet in the corpus, so it shows nothing of what they make together.
        saved = trimmed(document, {"x": sorted(characters)}, tmp_path)
        assert len(ids_of(saved)) < len(ids_of(document))
        new, letters = splitter(saved), sorted(characters)
        texts = ["".join(letters[ord(char) % len(letters)] for char in text) for text in longer]
        for text in [*texts, *map("".join, product(letters, repeat=3))]:
            assert new(text) == old(text)

    holds()


@given(
    st.sets(st.sampled_from("aéßकख中国\uffff🙂😀𐐀"), max_size=4),
    st.text("aéßकख中国\uffff🙂😀𐐀", min_size=1, max_size=3),
)
def test_a_repertoire_spells_just_the_stretches_of_its_texts(characters, text):
    table = np.zeros(CODE_POINTS, np.bool_)
    table[list(map(ord, characters))] = True
    texts = ["".join(letters).encode() for letters in product(characters, repeat=3)]
    data = text.encode()
    tokens = [data[start:stop] for stop in range(len(data) + 1) for start in range(stop)]
    expected = [any(token in text for text in texts) for token in tokens]
    assert Repertoire(table).spells_each(Ragged.of_bytes(tokens)).tolist() == expected


def test_an_unknown_character_keeps_its_price(tmp_path):
    """x has no piece of its own. Unknown, it scores 10 less than the lowest piece does."""
    scores = {"<unk>": 0, "a": -20, "b": -20, "xa": -20, "ab": -1, "foreign": -30}
    model = {"type": "Unigram", "unk_id": 0, "vocab": [[k, float(v)] for k, v in scores.items()]}
    document = document_with([], [], [], model)
    assert splitter(document)("xab") == ["xa", "b"]  # -40 against -41
    naive = document | {"model": model | {"vocab": model["vocab"][:-1]}}
    assert splitter(naive)("xab") == ["<unk>", "ab"]  # -31 against -40
    assert splitter(trimmed(document, {"x": ["abx"]}, tmp_path))("xab") == ["xa", "b"]


@pytest.fixture
def model_folder(tmp_path):
    """Its padding token is the fourth, and its end token the last."""
    tokens = ["<unk>", "a", "жж", "<pad>", "b", "ж", "ab", "жa", "жжa", "aab", "ba", "</s>"]
    merges = [["a", "b"], ["ж", "ж"], ["ж", "a"], ["жж", "a"], ["a", "ab"], ["b", "a"]]
    vocab = {token: i for i, token in enumerate(tokens)}
    model = {"type": "BPE", "vocab": vocab, "merges": merges, "unk_token": "<unk>"}
    added = [added_token(vocab[token], token) for token in ("<unk>", "<pad>", "</s>")]
    document = document_with([], [{"type": "WhitespaceSplit"}], added, model)
    ends = {"type": "BertProcessing", "cls": ["<pad>", 3], "sep": ["</s>", 11]}
    (folder := tmp_path / "model").mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(document | {"post_processor": ends}))
    config = {"vocab_size": 12, "pad_token_id": 3, "eos_token_id": 11}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_the_padding_id_stays_and_every_other_stored_id_follows(model_folder, tmp_path):
    result = tokwright.trim(model_folder, {"x": ["a b"]}, output=(out := tmp_path / "out"))
    kept = ["<unk>", "a", "жж", "<pad>", "b", "ж", "ab", "aab", "ba", "</s>"]
    assert list(ids_of(read(out))) == kept
    assert read(out, "config.json") == {"vocab_size": 10, "pad_token_id": 3, "eos_token_id": 9}
    assert tokwright.load(out).wrapping == ([3], [9])
    check_changes(ids_of(read(model_folder)), out)
    assert result.guarantee == "Any text in the corpus's 3 characters keeps its pieces."


def test_the_price_of_going_further_is_reported(model_folder, tmp_path):
    corpus, unseen = {"x": ["aab aab ba"]}, {"y": iter(["ba", "aab", "b", "aba ba"])}
    out = tmp_path / "out"
    result = tokwright.trim(model_folder, corpus, output=out, max_vocab=9, held_out=unseen)
    assert "ba" not in ids_of(read(out))
    keys = ("split", "documents", "changed_documents", "changed_share", "tokens_before", "tokens")
    assert [[row[key] for key in keys] for row in result.rows] == [
        ["corpus", 1, 1, 1.0, 3, 4],
        ["held_out", 4, 2, 0.5, 6, 8],
    ]
    assert result.spellable == 10 and "At 10 tokens" in result.guarantee


@pytest.mark.parametrize("kind", ["Unigram", "WordPiece"])
def test_the_least_used_go_first_and_each_group_counts_the_same(kind, tmp_path):
    wholes = ["ab", "cd", "ef", "gh"]
    if kind == "Unigram":
        pieces = [[piece, -1.0] for piece in [*"abcdefgh", *wholes]]
        model = {"type": kind, "unk_id": 0, "vocab": [["<unk>", -9.0], *pieces]}
    else:
        tokens = ["<unk>", *"abcdefgh", *("##" + x for x in "abcdefgh"), *wholes]
        model = every_pair(kind)[1] | {"unk_token": "<unk>"}
        model["vocab"] = {token: i for i, token in enumerate(tokens)}
    document = document_with([], [{"type": "WhitespaceSplit"}], [], model)
    corpus = {"large": ["ab"] * 90 + ["cd"] * 10, "small": ["ef ef g h"]}
    size = len(model["vocab"])
    for fewer, left in enumerate([wholes, ["ab", "cd", "ef"], ["ab", "ef"], ["ab"], []]):
        saved = ids_of(trimmed(document, corpus, tmp_path, max_vocab=size - fewer))
        assert [token for token in wholes if token in saved] == left


def test_the_words_of_a_chat_template_stay(tmp_path):
    model = bpe_of(ALPHABET, ["assistant", "zebra", spell("да".encode())])
    (source := tmp_path / "model").mkdir()
    document = document_with([], [BYTE_LEVEL | {"use_regex": True}], [], model)
    (source / "tokenizer.json").write_text(json.dumps(document))
    (source / "chat_template.jinja").write_text("{{ messages[0].role }}\nassistant\n")
    for options in ({}, {"max_vocab": 275}):
        tokwright.trim(source, {"ru": ["да"]}, output=tmp_path / "out", **options)
        assert splitter(read(tmp_path / "out"))("assistant") == ["assistant"]
        assert "zebra" not in ids_of(read(tmp_path / "out"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_vocab": 6}, "--max-vocab must be at least 7 for"),
        ({"max_vocab": 0}, "--max-vocab must be at least 1"),
        ({"corpus": None}, "trim needs --corpus"),
        ({"held_out": {"x": [1]}}, "x"),
        ({"weights": True}, "safetensors"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(model_folder, tmp_path, options, message):
    with pytest.raises(TokwrightError, match=message):
        tokwright.trim(model_folder, output=tmp_path / "out", **{"corpus": {"x": ["ab"]}} | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["trim", "equalize"])
def test_only_force_replaces_another_model(model_folder, tmp_path, cli, command):
    (text := tmp_path / "x.txt").write_text("ab ab\n")
    (out := tmp_path / "out").mkdir()
    (out / "tokenizer.json").write_text("mine")
    arguments = (command, model_folder, "--corpus", text, "-o", out)
    status, _, error = cli(*arguments)
    assert status == 2 and "--force" in error and (out / "tokenizer.json").read_text() == "mine"
    assert cli(*arguments, "--force").status == 0
    assert tokwright.load(out).encode("ab") == [6]


def test_the_prompts_of_a_whole_model_keep_their_pieces(model_folder, tmp_path):
    embedding = {"embeddings.word_embeddings.weight": np.zeros((12, 4), np.float32)}
    save_file(embedding, model_folder / "model.safetensors")
    prompts = {"prompts": {"query": "жa "}}
    (model_folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    tokwright.trim(model_folder, {"x": ["b"]}, output=tmp_path / "out", weights=True)
    assert splitter(read(tmp_path / "out"))("жa b") == ["жa", "b"]


def test_progress_runs_once_from_nothing_to_all(model_folder, tmp_path):
    seen, file = [], SAMPLE / "parallel/eng_Latn.txt"
    options = {"held_out": file, "progress": lambda done, total: seen.append(done / total)}
    tokwright.trim(model_folder, file, output=tmp_path / "out", **options)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1], seen.count(1)) == (0, 1, 1)


def test_the_kernels_measure_as_the_library_does(tmp_path):
    texts, options = sample("eng_Latn", "deu_Latn"), {"max_vocab": 1000, "output": tmp_path}
    library = tokwright.trim(real("gpt2"), texts, counter="library", **options)
    kernels = tokwright.trim(real("gpt2"), texts, counter="kernels", **options)
    assert kernels.rows == library.rows
    assert library.rows[0]["changed_documents"] > 0


def test_what_the_held_out_text_lacks_is_noted(model_folder, tmp_path):
    unseen = {"x": ["a"], "y": [""]}
    result = tokwright.trim(model_folder, {"x": ["b"]}, output=tmp_path / "out", held_out=unseen)
    assert "Held-out text: Left out, no text: y." in result.notes


def test_an_id_that_no_token_has_is_not_lost(model_folder, tmp_path):
    (model_folder / "config.json").write_text('{"vocab_size": 16, "image_token_index": 12}')
    with pytest.raises(TokwrightError, match="names the id 12, which no token has"):
        tokwright.trim(model_folder, {"x": ["ab"]}, output=tmp_path / "out")


def test_xlm_r_keeps_the_pieces_of_nearly_all_unseen_sentences(tmp_path):
    codes = ("eng_Latn", "deu_Latn", "hin_Deva")
    corpus, unseen = ({code: flores(code, split) for code in codes} for split in ("dev", "devtest"))
    result = tokwright.trim(real("xlmr"), corpus, output=tmp_path, held_out=unseen)
    source, saved = json.loads(path_of("xlmr").read_bytes()), read(tmp_path)
    old, new = splitter(source), splitter(saved)
    changed = [[text for text in unseen[code] if old(text) != new(text)] for code in codes]
    assert [row["changed_documents"] for row in result.rows] == [0, 0, 0, *map(len, changed)]
    assert sum(map(len, changed)) <= 0.007 * 3 * 1012 and len(ids_of(saved)) < 125_000
    characters = set("".join(text for texts in corpus.values() for text in texts))
    assert not any(characters.issuperset(text) for texts in changed for text in texts)
    assert ids_of(saved)["<pad>"] == 1
    check_changes(ids_of(source), tmp_path)


@pytest.mark.parametrize(
    "name", ["roberta", "bert", "t5.model", "mistral.model", "p50k", "nanochat", "gguf"]
)
def test_real_tokenizers_of_every_format_keep_their_pieces(name, tmp_path):
    gguf = "data/tokenizers/gguf/ggml-vocab-llama-spm.gguf"
    source = tokwright.load(shared(gguf)) if name == "gguf" else real(name)
    corpus = sample("rus_Cyrl", "vie_Latn")
    tokwright.trim(source, corpus, output=tmp_path)
    document, saved = to_document(source), read(tmp_path)
    old, new = splitter(document), splitter(saved)
    letters = sorted(set("".join(corpus["rus_Cyrl"] + corpus["vie_Latn"])))

    @given(st.text(letters), st.characters(codec="utf-8"))
    def holds(text, foreign):
        assert new(text) == old(text)
        unknown = source.model.unknown_token
        assert (unknown in new(foreign)) <= (unknown in old(foreign))

    holds()
    assert len(ids_of(saved)) < 0.95 * source.vocabulary.size
    check_changes(ids_of(document), tmp_path)
    size = len(ids_of(saved)) * 3 // 4
    tokwright.trim(source, corpus, output=tmp_path, max_vocab=size)
    assert len(ids_of(read(tmp_path))) == size


def test_transformers_loads_a_trimmed_folder(tmp_path):
    transformers = pytest.importorskip("transformers")
    corpus = sample("deu_Latn")
    for name in ("bert", "t5", "smollm2"):
        hub_file(name)
        tokwright.trim(HUB[name], corpus, output=tmp_path / name)
        old, new = map(transformers.AutoTokenizer.from_pretrained, (HUB[name], tmp_path / name))
        assert len(new) < len(old) and new.pad_token == old.pad_token
        for text in corpus["deu_Latn"]:
            pieces = [x.convert_ids_to_tokens(x.encode(text)) for x in (old, new)]
            assert pieces[0] == pieces[1]
