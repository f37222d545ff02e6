import json
import random
import shutil
import tracemalloc
import unicodedata
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
import regex
import sentencepiece
import tokenizers
from documents import added_token
from hypothesis import given
from hypothesis import strategies as st
from support import content, flores, hf_encoder, path_of, real

import tokwright
from tokwright.commands.diff.shrink import shrink
from tokwright.tokenizer.model.alphabet import ALPHABET

MERGES = ["a b", "b c", "Ġ a", "1 2", "' s", "Ġ Ġ"]
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}


def toy(merges=MERGES, words=MERGES, added=(), shift=0, without="", **stages):
    """A byte-level BPE whose ids are the bytes, then `words` from 256, then `<s>` and `added`."""
    entries = [*ALPHABET, *(word.replace(" ", "") for word in words), *added]
    vocab = {x: (i + shift) % len(entries) for i, x in enumerate(entries) if x != without}
    return {
        "version": "1.0",
        "added_tokens": [added_token(vocab[text], text) for text in added],
        "pre_tokenizer": BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    } | stages


def load(document):
    return tokwright.load(tokenizers.Tokenizer.from_str(json.dumps(document)))


def diff(a, b, *corpus, **options):
    a, b = (real(x) if isinstance(x, str) else load(x) for x in (a, b))
    return tokwright.diff(a, b, *corpus, **options)


def save(folder, **documents):
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    return [folder / name for name in documents]


def pick(row, keys):
    return [row[key] for key in keys.split()]


def test_same_pieces_under_other_ids():
    result = diff("gpt2", "roberta", text="Hello world")
    assert (result.verdict, result.same) == ("same pieces", False)
    assert pick(result.rows[0], "index id_a id_b piece_a piece_b") == [
        0,
        15496,
        31414,
        "Hello",
        "Hello",
    ]
    assert diff("gpt2", "roberta", text="Hello world", by="pieces").same


def test_another_models_special_tokens_are_noted_unless_parsed():
    result = diff("gpt2", "roberta", by="pieces")
    assert (result.verdict, result.same) == ("same pieces", True)
    assert (
        "<mask>" in result.vocabulary["specials_only_b"] and "--specials parse" in result.notes[0]
    )
    parsed = diff(toy(), toy(shift=1, added=["<s>"]), by="pieces", specials="parse")
    assert [pick(row, "text stage") for row in parsed.differences] == [["<s>", "special tokens"]]


def test_pieces_are_compared_by_bytes_not_spelling():
    assert diff("gpt2", "t5", text=[" cat", " café"], by="pieces").same
    words = ["Ã ©", "Ġ a"]
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "never", "split": True}
    model = {"type": "BPE", "vocab": {"é": 0, "▁a": 1, "ÿ": 2, "a": 97}, "merges": []}
    other = {"version": "1.0", "pre_tokenizer": metaspace, "model": model}
    # `ÿ` is a key of both vocabularies, but in the first it is the lone byte FF.
    overlap = diff(toy(words, words), other, text="é").vocabulary
    assert pick(overlap, "size_a size_b shared only_a only_b same_id") == [258, 4, 3, 255, 1, 1]
    assert overlap["jaccard"] == 3 / 259


def test_xlmr_is_shifted_against_its_model_file():
    result = diff("xlmr", "xlmr.model", text="Hello world")
    assert result.verdict == "same pieces"
    assert pick(result.rows[0], "id_a id_b stage") == [35378, 35377, "vocabulary"]


@pytest.mark.parametrize(
    ("name", "code", "tokens"),
    [("t5", "spa_Latn", [66_110, 66_104]), ("xlmr", "deu_Latn", [35_921, 35_920])],
)
def test_json_and_model_agree_on_each_line_but_not_on_a_long_text(name, code, tokens):
    lines = flores(code)
    assert diff(name, f"{name}.model", {"lines": lines}, by="pieces").same
    result = diff(name, f"{name}.model", {"whole": ["\n".join(lines)]}, by="pieces")
    assert pick(result.rows[0], "tokens_a tokens_b stage") == [*tokens, "merges"]
    assert result.differences[0]["stage"] == "merges"


def test_json_and_model_normalise_decomposed_text_differently():
    assert diff("xlmr", "xlmr.model", text="Tiếng Việt", by="pieces").same
    result = diff("xlmr", "xlmr.model", text=unicodedata.normalize("NFD", "Tiếng Việt"))
    assert result.verdict == "different pieces"
    assert pick(result.rows[0], "tokens_a tokens_b stage") == [5, 2, "normalizer"]


def test_every_listed_difference_shows_in_the_real_engines():
    theirs = sentencepiece.SentencePieceProcessor(str(path_of("t5.model")))
    encode, result = hf_encoder(path_of("t5")), diff("t5", "t5.model", specials="text")
    assert "normalizer" in {row["stage"] for row in result.differences}
    for row in result.differences:
        assert encode(row["text"]) != theirs.encode(row["text"])


def test_a_folder_against_itself(cli, tmp_path):
    files = [shutil.copy(path_of(name), tmp_path) for name in ("nanochat", "nanochat-hf")]
    status, out, _ = cli("diff", *files, "--format", "json")
    result = json.loads(out)
    assert (status, result["verdict"]) == (1, "different pieces")
    ours = set(real("nanochat").model.ranks)
    vocab = json.loads(content(path_of("nanochat-hf")))["model"]["vocab"]
    theirs = {bytes(map(ALPHABET.index, x)) for x in vocab if not x.startswith("<|")}
    assert result["vocabulary"]["shared"] == len(ours & theirs)
    recut = {row["text"].encode() for row in result["differences"] if not row["same_pieces"]}
    assert recut == ours ^ theirs


DIGITS = {"type": "Digits", "individual_digits": True}


@pytest.mark.parametrize(
    ("changed", "stage", "shape"),
    [
        (toy(normalizer={"type": "Lowercase"}), "normalizer", r"\p{Lu}{1,2}"),
        (toy(normalizer={"type": "NFC"}), "normalizer", r"[^ -~]|.[^ -~]"),
        (
            toy(normalizer={"type": "Replace", "pattern": {"String": "qzq"}, "content": "x"}),
            "normalizer",
            "qzq",
        ),
        (
            toy(pre_tokenizer={"type": "Sequence", "pretokenizers": [DIGITS, BYTE_LEVEL]}),
            "pre-tokenizer",
            r"12|  \d",
        ),
        (toy(pre_tokenizer=BYTE_LEVEL | {"add_prefix_space": True}), "pre-tokenizer", "."),
        (toy(MERGES[:-2], MERGES[:-2]), "vocabulary", "'s|  "),
        (toy(without=ALPHABET[4]), "vocabulary", "\x04.?"),
        (toy(shift=1), "vocabulary", "..?"),
        (toy(MERGES[1:]), "merges", "ab"),
        (toy([MERGES[1], MERGES[0], *MERGES[2:]]), "merges", "abc"),
        (toy(added=["<s>"]), "special tokens", "<s>"),
    ],
    ids=range(11),
)
def test_the_default_inputs_find_a_change_and_name_its_stage(changed, stage, shape):
    result = diff(toy(), changed)
    assert not result.same
    assert {row["stage"] for row in result.differences + result.rows} == {stage}
    assert regex.fullmatch(f"(?s){shape}", result.differences[0]["text"])
    for row in result.differences:
        ids = [hf_encoder(x, row["specials"])(row["text"]) for x in (toy(), changed)]
        assert ids == [row["ids_a"], row["ids_b"]] and ids[0] != ids[1]


def test_two_swapped_merges_that_no_token_spans():
    merges = ["q x", "x z", *MERGES]
    swapped = [merges[1], merges[0], *MERGES]
    words = merges + [x + y for x in "DEFGHIJKLMNOPQRSTUVW" for y in ALPHABET[65:125]]
    assert diff(toy(merges, words), toy(swapped, words)).differences[0]["text"] == "qxz"


def test_a_special_tokens_flags_and_id_are_checked():
    source, stripping = toy(added=["<s>", "</s>"]), toy(added=["<s>", "</s>"])
    stripping["added_tokens"][0]["lstrip"] = True
    assert diff(source, stripping).differences[0]["text"] == " <s>"
    assert diff(source, stripping, specials="text").same
    renumbered = diff(source, toy(added=["</s>", "<s>"]))
    assert (renumbered.verdict, renumbered.differences[0]["stage"]) == (
        "same pieces",
        "special tokens",
    )


def test_a_special_token_is_not_blamed_for_its_neighbours_id():
    (row,) = diff("bert", "mbert", text="a[PAD]", specials="parse").differences
    assert pick(row, "text stage") == ["a", "vocabulary"]


def test_the_real_libraries_give_every_id(monkeypatch):
    monkeypatch.setattr("tokwright.tokenizer.encode.kernel_encoder.KernelEncoder", None)
    a, b = load(toy()).on_kernels, load(toy(MERGES[1:])).on_kernels
    assert tokwright.diff(a, b, {"g": ["x ab"]}).differences[0]["text"] == " ab"


def test_a_wrong_split_pattern_is_the_pre_tokenizer():
    wrong = tokwright.load(path_of("cl100k"), pattern="gpt2")
    (row,) = tokwright.diff(real("cl100k"), wrong, text="2024").rows
    assert pick(row, "id_a id_b stage") == [2366, 508, "pre-tokenizer"]


def test_the_first_difference_in_its_place():
    text = "é" * 100 + "abc" + "z" * 100
    (row,) = diff(toy(), toy(MERGES[1:]), text=["no", text]).rows
    assert pick(row, "document index offset tokens_a tokens_b") == [2, 200, 100, 302, 302]
    assert pick(row, "id_a piece_a id_b piece_b") == [256, "ab", 97, "a"]
    assert row["preview"] == "…" + text[76:124] + "…"
    assert row["preview"][row["preview_offset"] :].startswith("abc")


def test_a_rows_stage_is_that_of_its_first_difference():
    changed = toy(MERGES[1:], shift=1)
    for by, expected in [("ids", [0, "x", "vocabulary"]), ("pieces", [1, "ab", "merges"])]:
        assert (
            pick(diff(toy(), changed, text="xab", by=by).rows[0], "index shrunk stage") == expected
        )


def test_one_side_ends():
    result = diff(toy(), toy(without=ALPHABET[4]), text="x\x04")
    assert pick(result.rows[0], "index offset id_a id_b piece_b") == [1, 1, 4, None, None]
    assert "B: ended" in repr(result)


def test_chunks_that_differ_can_join_up_to_the_same_ids():
    """`x ab` is [1] [0 2] to one and [1 0] [2] to the other."""

    def wordwise(vocab):
        model = {"type": "BPE", "vocab": vocab, "merges": []}
        return {"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}

    a, b = wordwise({"a": 0, "x": 1, "b": 2}), wordwise({"y": 0, "x": 1, "b": 2})
    assert load(a).cut() is not None and load(b).cut() is not None
    texts = ["xy ab", "xy b", "ab xy", "xy ab"]
    expected = [i + 1 for i, text in enumerate(texts) if hf_encoder(a)(text) != hf_encoder(b)(text)]
    assert expected == [2, 3]
    assert [row["document"] for row in diff(a, b, {"g": texts}).rows] == expected
    assert diff(a, b, {"g": texts[:1]}).verdict == "identical ids"


VARIANTS = [
    toy(),
    toy(MERGES[1:]),
    toy(shift=1),
    toy(normalizer={"type": "Lowercase"}),
    toy(without="x"),
    toy(pre_tokenizer=BYTE_LEVEL | {"use_regex": False}),
]
documents = st.lists(st.sampled_from([*"abcxA12 \n'sé", " ", " a"]), min_size=1).map("".join)


@given(st.permutations(VARIANTS), st.lists(documents, min_size=1, max_size=8))
def test_a_corpus_counts_what_whole_documents_do(variants, texts):
    a, b = variants[:2]
    ids = [list(map(hf_encoder(side), texts)) for side in (a, b)]
    names = [{i: x for x, i in side["model"]["vocab"].items()} for side in (a, b)]
    pieces = [
        [[name[i] for i in row] for row in rows] for name, rows in zip(names, ids, strict=True)
    ]
    expected = [sum(x != y for x, y in zip(*both, strict=True)) for both in (ids, pieces)]
    expected += [sum(map(len, rows)) for rows in ids]
    for result in (diff(a, b, {"g": texts}), diff(a, b, text=texts)):
        assert pick(result.summary, "ids_differ pieces_differ tokens_a tokens_b") == expected
        assert result.same == (not expected[0]) == (not result.differences)


def test_the_commonest_differences_are_counted_in_words():
    corpus = {"g": ["xab 12 yab", "zz", "12ab", "q ab", "no"]}
    result = diff(toy(), toy(["b c", "Ġ a"]), corpus)
    assert pick(result.summary, "documents differing share") == [5, 3, 0.6]
    assert Counter({row["text"]: row["count"] for row in result.differences}) == {
        "ab": 2,
        "12": 2,
        " ab": 1,
    }


def small_shards(monkeypatch, size):
    monkeypatch.setattr("tokwright.corpus.corpus.SHARD_BYTES", size)
    monkeypatch.setattr("tokwright.corpus.readers.BLOCK_BYTES", size // 4)


@pytest.mark.parametrize("other", ["smollm2", "t5.model"])
def test_sharding_changes_nothing(monkeypatch, other):
    corpus = {code: flores(code)[:150] for code in ("eng_Latn", "zho_Hans")}
    corpus["long"] = [" ".join(flores("eng_Latn")[i : i + 9]) for i in range(40)]
    whole = diff("gpt2", other, corpus, jobs=1).to_dict()
    small_shards(monkeypatch, 4096)
    assert diff("gpt2", other, corpus, jobs=3).to_dict() == whole
    assert len(whole["differences"]) == 10


def test_other_processes_give_the_same_result():
    corpus = {"g": ["ab 12", "x"], "h": ["abc"]}
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        far = diff(toy(), toy(MERGES[1:]), corpus, executor=pool)
    assert far.summary["differing"] == 2
    assert far.to_dict() == diff(toy(), toy(MERGES[1:]), corpus).to_dict()


@pytest.mark.parametrize("length", [12, 2000])
def test_memory_is_flat_on_text_that_never_repeats(monkeypatch, length):
    a, b = load(toy()), load(toy(normalizer={"type": "Lowercase"}))
    small_shards(monkeypatch, 32 << 10)

    def peak(size):
        draw = random.Random(0).randbytes
        texts = (draw(length // 2).hex().upper() for _ in range(size // length))
        tracemalloc.start()
        try:
            assert not tokwright.diff(a, b, {"g": texts}, jobs=1).same
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1 << 16)
    assert peak(1 << 20) < 1.3 * peak(1 << 17)


@given(st.text("abc", max_size=60), st.text("abc", max_size=60))
def test_shrinking_leaves_only_what_is_needed(before, after):
    text = before + "X" + after + "Y" + before
    assert shrink(text, len(before), lambda x: "X" in x and "Y" in x) == "XY"


def test_exit_status(cli, tmp_path):
    a, renumbered, recut = save(tmp_path, a=toy(), b=toy(shift=1), c=toy(MERGES[1:]))
    for other, verdict, statuses in [
        (a, "Identical ids on 1 text.", [0, 0]),
        (renumbered, "The same pieces under other ids", [1, 0]),
        (recut, "Different pieces on 1 of 1 text", [1, 1]),
    ]:
        runs = [cli("diff", a, other, "--text", "ab", "--by", by) for by in ("ids", "pieces")]
        assert [run.status for run in runs] == statuses
        assert all(verdict in run.out for run in runs)
    assert cli("diff", a, a).status == 0


def test_texts_and_a_corpus_together(cli, tmp_path):
    files = save(tmp_path, a=toy(), b=toy(MERGES[1:]))
    (tmp_path / "c.jsonl").write_text('{"t": "x"}\n{"t": "x xab"}\n')
    flags = ["--corpus", tmp_path / "c.jsonl", "--text-field", "t", "--jobs", 2, "--format", "json"]
    result = json.loads(cli("diff", *files, "--text", "ab", "--text", "", *flags).out)
    assert [pick(group, "group documents differing") for group in result["groups"]] == [
        ["--text", 2, 1],
        ["c", 2, 1],
    ]
    assert [pick(row, "text count") for row in result["differences"]] == [["ab", 2]]


@pytest.mark.parametrize("format", ["table", "json", "csv", "md", "latex"])
def test_text_cannot_drive_the_terminal(cli, tmp_path, format):
    files = save(tmp_path, a=toy(), b=toy(shift=1))
    status, out, _ = cli("diff", *files, "--text", "🙂\x1b[2J\x9b\r\u202e", "--format", format)
    assert status == 1
    assert "xf0" in out and not regex.search(r"[\x1b\x9b\r\u202e\ufffd]", out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["missing.json"], "missing.json"), (["a", "--top", "0"], "--top"), ([], "B")],
)
def test_an_error_is_not_a_difference(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, out, err = cli("diff", *save(tmp_path, a=toy()), *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
