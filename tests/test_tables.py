import csv
import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import sentencepiece
import tiktoken
from hypothesis import given
from hypothesis import strategies as st
from support import hf_encoder, path_of, real

import tokwright
from tokwright.commands.tables import dictionary as dictionary_module
from tokwright.commands.tables.dictionary import read_dictionary
from tokwright.commands.tables.segmenter import Segmenter
from tokwright.core.ragged import Ragged
from tokwright.tokenizer.model.alphabet import spell

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)


def save(path, model, pre_tokenizer=BYTE_LEVEL, added=()):
    tokens = [{"id": len(model["vocab"]) + i, "content": t, **FLAGS} for i, t in enumerate(added)]
    document = {"version": "1.0", "added_tokens": tokens, "pre_tokenizer": pre_tokenizer}
    path.write_text(json.dumps(document | {"model": model}))
    return path


def bpe(letters, merges, backwards=False, **settings):
    pairs = [merge.split() for merge in merges]
    tokens = list(dict.fromkeys([*letters, *map("".join, pairs)]))
    vocab = {token: i for i, token in enumerate(tokens[::-1] if backwards else tokens)}
    return {"type": "BPE", "vocab": vocab, "merges": pairs, **settings}


def write_dictionary(path, counts):
    path.write_text("".join(f"{word} {count}\n" for word, count in counts.items()), "utf-8")
    return path


def segments(tokenizer, *entries):
    segmenter = Segmenter(tokenizer)
    ids = segmenter.segment(Ragged.of_bytes(entries))
    return [[tokenizer.vocabulary.tokens[i] for i in ids[row]] for row in range(len(entries))]


# The example, worked by hand. Neither tokenizer knows z.
#   type   count  base      other
#   Ġab    10     Ġab       Ġa b
#   ab     5      ab        a b
#   abs    3      ab s      a bs
#   Ġabs   2      Ġab s     Ġa bs
#   sas    4      s a s     s a s
#   b      6      b         b
#   bss    1      b s s     bs s
#   z      9      -         -
# 40 occurrences. The base has 21 + 10 + 15 = 46 tokens, and the other 6 + 42 + 12 = 60.
#   Uses, base:  *s 15, b 7, a 4, Ġ 0, *ab 8, *Ġab 12.  Sorted: 0 4 7 8 12 15.
#   Uses, other: *s 9, b 21, a 12, Ġ 0, Ġa 12, bs 6.    Sorted: 0 6 9 12 12 21.
# Five types differ. They hold 15 + 10 + 3 = 28 base tokens, of which 27 are morphemes (*), and
# 42 of the other's, of which 1 is.
COUNTS = {"Ġab": 10, "ab": 5, "abs": 3, "Ġabs": 2, "sas": 4, "b": 6, "bss": 1, "z": 9}
BY_HAND = {
    "a": """\
tokenizer,vocab_size,alignment,fertility,types_1,types_2,types_3plus,tokens_1,tokens_2,tokens_3plus
base,6,,1.1500,37.50,25.00,25.00,45.65,21.74,32.61
other,6,,1.5000,12.50,62.50,12.50,10.00,70.00,20.00
""",
    "b": """\
tokenizer,vocab_size,alignment,fertility,morph_count,morph_share_unweighted,morph_share_weighted,\
pct_rank_morph,pct_rank_other,shared_morph,shared_other
base,6,,1.1500,3,50.00,76.09,66.67,16.67,33.33,100.00
other,6,,1.5000,1,16.67,15.00,33.33,50.00,100.00,60.00
""",
    "c": """\
tokenizer,vocab_size,alignment,baseline,types_diff,tokens_diff,tokens_1_diff,tokens_2_diff,\
tokens_3plus_diff,tokens_diff_morph_base,tokens_diff_morph_var
other,6,,base,62.50,60.87,32.61,21.74,6.52,96.43,2.38
""",
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "base", bpe("Ġabs", ["a b", "Ġ ab"]), added=["sas"])
    save(tmp_path / "other", bpe("Ġabs", ["Ġ a", "b s"], backwards=True))
    write_dictionary(tmp_path / "d.txt", COUNTS)
    (tmp_path / "m.txt").write_bytes(b"\xef\xbb\xbfab \r\n\r\nunused\rs")
    return tmp_path


def test_hand_worked_example(study, cli):
    outcome = cli("tables", "base", "other", "--dict=d.txt", "--morphemes=m.txt", "-o", "out")
    assert outcome.status == 0
    assert {key: (study / f"out/{key}.csv").read_text() for key in "abc"} == BY_HAND
    assert "base gives no pieces for 1 of 8 types, such as z." in outcome.out
    assert "| other | 6 |  | base | 62.50 | 60.87 |" in (study / "out/c.md").read_text()
    assert r"other & 6 &  & 1.5000 & 1 & 16.67" in (study / "out/b.tex").read_text()
    assert json.loads((study / "out/a.json").read_text())["rows"][0]["tokens_1"] == 45.65


def test_without_morphemes_their_columns_are_empty(study):
    tokwright.tables(["other", "base"], dictionary="d.txt", baseline="base", output="out")
    assert (study / "out/b.csv").read_text().endswith("\nbase,6,,1.1500,,,,,,,\n")
    assert (study / "out/c.csv").read_text().endswith(",base,62.50,60.87,32.61,21.74,6.52,,\n")


def test_a_baseline_alone_gives_table_c_its_header(study):
    tokwright.tables("base", dictionary="d.txt", output="out")
    assert (study / "out/c.csv").read_text().splitlines() == BY_HAND["c"].splitlines()[:1]


@pytest.mark.parametrize(
    ("listed", "exact", "count"), [("ab", False, 2), ("ab", True, 1), ("Ġab", False, 1)]
)
def test_morpheme_spellings(study, listed, exact, count):
    result = tokwright.tables("base", dictionary="d.txt", morphemes=[listed], exact_spelling=exact)
    assert result.b[0]["morph_count"] == count


def test_a_morpheme_in_plain_text_is_found_under_the_byte_alphabet(study):
    path = save(study / "accents", bpe("ĠÃ©", ["Ã ©", "Ġ Ã©"]))
    assert tokwright.tables(path, dictionary="d.txt", morphemes=["é"]).b[0]["morph_count"] == 2


def merged(word, merges):
    pieces = [char for char in word if char != "z"]
    while ranked := [
        (merges.index(f"{a} {b}"), i)
        for i, (a, b) in enumerate(pairwise(pieces))
        if f"{a} {b}" in merges
    ]:
        i = min(ranked)[1]
        pieces[i : i + 2] = [pieces[i] + pieces[i + 1]]
    return pieces


def plain_rows(counts, family, morphemes):
    """Each figure by its definition. A member is (vocabulary, {type: pieces}), baseline first."""

    def share(part, whole):
        return float(f"{100 * part / whole:.2f}") if whole else 0

    def is_morpheme(token):
        return token in morphemes or token.replace("Ġ", " ").removeprefix(" ") in morphemes

    def uses(split, types):
        return Counter(piece for word in types for piece in split[word] * counts[word])

    def morpheme_share(used):
        return share(sum(n for token, n in used.items() if is_morpheme(token)), used.total())

    base = family[0][1]
    for vocab, split in family:
        used, row = uses(split, counts), {}
        occurrences = sum(counts.values())
        row["fertility"] = float(f"{used.total() / occurrences:.4f}") if occurrences else 0
        differing = [word for word in counts if split[word] != base[word]]
        all_base = uses(base, counts).total()
        changes = {
            "types_diff": share(len(differing), len(counts)),
            "tokens_diff": share(uses(base, differing).total(), all_base),
            "tokens_diff_morph_base": morpheme_share(uses(base, differing)),
            "tokens_diff_morph_var": morpheme_share(uses(split, differing)),
        }
        for name, sizes in (("1", [1]), ("2", [2]), ("3plus", range(3, 999))):
            types = [word for word in counts if len(split[word]) in sizes]
            row[f"types_{name}"] = share(len(types), len(counts))
            row[f"tokens_{name}"] = share(uses(split, types).total(), used.total())
            types = [word for word in differing if len(base[word]) in sizes]
            changes[f"tokens_{name}_diff"] = share(uses(base, types).total(), all_base)
        for name, wanted in (("morph", True), ("other", False)):
            members = [token for token in vocab if is_morpheme(token) == wanted]
            median = sorted(used[token] for token in members)[len(members) // 2] if members else 0
            row[f"pct_rank_{name}"] = share(sum(used[t] < median for t in vocab), len(vocab))
            everywhere = [t for t in members if all(t in other for other, _ in family)]
            row[f"shared_{name}"] = share(len(everywhere), len(members))
        row["morph_count"] = sum(map(is_morpheme, vocab))
        row["morph_share_unweighted"] = share(row["morph_count"], len(vocab))
        row["morph_share_weighted"] = morpheme_share(used)
        yield row | (dict.fromkeys(changes) if split is base else changes)


def assert_plain(result, counts, family, morphemes):
    for row, expected in zip(result.rows, plain_rows(counts, family, morphemes), strict=True):
        assert {column: row[column] for column in expected} == expected


@st.composite
def merge_lists(draw):
    tokens, merges = list("Ġabc"), []
    for _ in range(draw(st.integers(1, 8))):
        left, right = draw(st.sampled_from(tokens)), draw(st.sampled_from(tokens))
        if left + right not in tokens:
            tokens.append(left + right)
            merges.append(f"{left} {right}")
    return merges


@given(
    st.dictionaries(st.text("Ġabc", min_size=1, max_size=8), st.integers(0, 30), min_size=1),
    st.lists(merge_lists(), min_size=2, max_size=4),
    st.sets(st.text("Ġabc", min_size=1, max_size=2)),
)
def test_random_families_match_the_plain_implementation(tmp_path, counts, merges, morphemes):
    counts = counts | {"z": 2}
    models = [bpe("Ġabc", own, backwards=i % 2) for i, own in enumerate(merges)]
    paths = [save(tmp_path / f"{i}.json", model) for i, model in enumerate(models)]
    dictionary = write_dictionary(tmp_path / "d.txt", counts)
    family = [
        (model["vocab"], {word: merged(word, own) for word in counts})
        for model, own in zip(models, merges, strict=True)
    ]
    result = tokwright.tables(paths, dictionary=dictionary, morphemes=morphemes)
    assert_plain(result, counts, family, morphemes)


def test_real_tokenizers_match_the_plain_implementation(tmp_path, monkeypatch):
    monkeypatch.setattr(dictionary_module, "_BLOCK_BYTES", 500)
    sample = Path(tokwright.__file__).parent / "corpus/sample/parallel"
    text = "".join((sample / f"{code}.txt").read_text("utf-8") for code in ("eng_Latn", "rus_Cyrl"))
    counts = Counter(spell(word.encode()) for word in re.findall(r" ?[^\W\d_]+", text))
    names, family = ("gpt2", "roberta", "smollm2"), []
    for name in names:
        vocab = json.loads(path_of(name).read_text("utf-8"))["model"]["vocab"]
        spellings, encode = {i: token for token, i in vocab.items()}, hf_encoder(path_of(name))
        words = {spell(word.encode()): word for word in re.findall(r" ?[^\W\d_]+", text)}
        family.append((vocab, {w: [spellings[i] for i in encode(words[w])] for w in counts}))
    morphemes = {"ing", "ed", "s", "the", "un", "Ġof"}
    dictionary = write_dictionary(tmp_path / "d.txt", counts)
    result = tokwright.tables(map(real, names), dictionary=dictionary, morphemes=morphemes)
    assert_plain(result, counts, family, morphemes)
    assert result.c[0]["types_diff"] == 0  # RoBERTa has GPT-2's pieces under other ids


def test_an_entry_is_not_split_or_normalised_first(tmp_path):
    path = save(tmp_path / "t.json", bpe("Ġa1ğ", ["a 1", "a1 Ġ", "a1Ġ a"]))
    assert segments(tokwright.load(path), b"a1 a", b"a\x1fa") == [[b"a1 a"], [b"a", b"\x1f", b"a"]]
    assert segments(real("gpt2"), b"\xf0\x9f", b"\xff the") == [[b"\xf0\x9f"], [b"\xff", b" the"]]
    assert segments(real("bert"), b" cats", b"Cats", b" ") == [[b" cats"], [b"[UNK]"], []]


def test_tiktoken_segments_as_its_own_engine_does():
    tokenizer = real("cl100k")
    whole = tiktoken.Encoding(
        "whole", pat_str="(?s).+", mergeable_ranks=tokenizer.model.ranks, special_tokens={}
    )
    texts = [" unbelievably", "1234567", "a b\x1f", "<|endoftext|>", " नमस्ते"]
    expected = [whole.decode_tokens_bytes(whole.encode(text)) for text in texts]
    assert segments(tokenizer, *map(str.encode, texts)) == expected
    assert segments(tokenizer, b"\xe0\xa4") == [[b"\xe0\xa4"]]


@pytest.mark.parametrize(
    ("name", "model"),
    [("t5", "t5.model"), ("t5.model", "t5.model"), ("mistral.model", "mistral.model")],
)
def test_word_markers_are_spaces(name, model):
    processor = sentencepiece.SentencePieceProcessor(str(path_of(model)))
    words = ["unbelievably", "Straße", "cats", "</s>"][: 4 if name == "mistral.model" else 3]
    expected = [
        [piece.replace("▁", " ").encode() for piece in processor.encode(word, return_type=str)]
        for word in words
    ]
    assert segments(real(name), *(f" {word}".encode() for word in words)) == expected
    assert segments(real(name), b"ing") == [[b"ing"]]
    assert [b"</s>"] not in segments(real(name), b"</s>")


def test_bytes_that_are_not_utf8_fall_back_or_are_unknown():
    entries = b" the\xe0\xa4ing", b" the", b"\xed\xa0\x80"
    assert segments(real("mistral.model"), *entries) == [
        [b" the", b"\xe0", b"\xa4", b"ing"],
        [b" the"],
        [b"\xed", b"\xa0", b"\x80"],
    ]
    assert segments(real("t5"), *entries) == [[b" the", b"<unk>", b"ing"], [b" the"], [b"<unk>"]]
    assert segments(real("bert"), *entries) == [[b"[UNK]"], [b" the"], [b"[UNK]"]]


def test_the_same_cuts_agree_across_spellings(study):
    wordpiece = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    wordpiece |= {"vocab": {"[UNK]": 0, "ab": 1, "##s": 2}, "max_input_chars_per_word": 100}
    suffixed = bpe(["a", "b", "b</w>", "s</w>"], ["a b", "a b</w>"], end_of_word_suffix="</w>")
    others = [
        save(study / "marker", bpe("▁abs", ["a b", "▁ ab"]), METASPACE),
        save(study / "wordpiece", wordpiece, {"type": "BertPreTokenizer"}),
        save(study / "suffix", suffixed, {"type": "WhitespaceSplit"}),
    ]
    write_dictionary(study / "d.txt", {"Ġab": 1, "ab": 1, "abs": 1, "Ġabs": 1})
    result = tokwright.tables(["base", *others], dictionary="d.txt", morphemes=["s"])
    assert [(row["types_diff"], row["tokens"]) for row in result.rows[1:]] == [(0, 6)] * 3
    assert [row["morph_share_weighted"] for row in result.b] == [33.33] * 4


def test_a_corpus_is_cut_by_the_baseline(study):
    text = {"all": ["ab ab abs", "b sas ab"]}
    write_dictionary(study / "d.txt", {"ab": 1, "Ġab": 2, "Ġabs": 1, "b": 1, "Ġ": 1})
    counted = tokwright.tables(["base", "other"], text, morphemes="m.txt")
    listed = tokwright.tables(["base", "other"], dictionary="d.txt", morphemes="m.txt")
    assert counted.rows == listed.rows
    assert "Left out 1 matches of tokens added on top of base." in counted.notes


@pytest.mark.parametrize("name", ["xlmr", "t5.model", "mistral.model", "gemma3", "mbert", "cl100k"])
def test_a_baseline_keeps_its_token_count_on_a_corpus(name):
    tokenizer = real(name)
    texts = ["The cat saw the other cat", "Ünbelievably the कमल saw"]
    (row,) = tokwright.tables(tokenizer, {"all": texts}).rows
    assert (row["types"], row["occurrences"]) == (7, 10)
    assert row["tokens"] == sum(len(tokenizer.encode(text)) for text in texts)


def manifest(folder, *entries):
    folder.mkdir(exist_ok=True)
    lines = [
        line
        for entry in entries
        for line in ["[[tokenizer]]", *(f"{k} = {json.dumps(v)}" for k, v in entry.items())]
    ]
    (folder / "study.toml").write_text("\n".join(lines))
    return folder / "study.toml"


def test_each_family_has_its_own_baseline(study, cli):
    path = manifest(
        study / "plans",
        {"name": "x", "path": "../other", "vocab_size": 8, "alignment": -0.125, "inverted": True},
        {"name": "plain", "path": "../other", "vocab_size": 16, "baseline": True},
        {"name": "plain", "path": "../base", "vocab_size": 8, "baseline": True},
        {"name": "y", "path": "../other", "vocab_size": 16, "alignment": "morph"},
    )
    assert (
        cli("tables", "--manifest", path, "--dict=d.txt", "--morphemes=m.txt", "-o", "o").err == ""
    )
    assert (study / "o/c.csv").read_text().splitlines()[1:] == [
        "x,8,-0.125,plain,62.50,60.87,32.61,21.74,6.52,96.43,2.38",
        "y,16,morph,plain,0.00,0.00,0.00,0.00,0.00,0.00,0.00",
    ]
    rows = csv.DictReader((study / "o/b.csv").read_text().splitlines())
    assert [row["shared_other"] for row in rows] == ["60.00", "100.00", "100.00", "100.00"]
    assert tokwright.tables(manifest=path, dictionary="d.txt").rows[0]["inverted"] is True


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([{"path": "base", "vocab_size": 8}], "vocab_size 8 needs one baseline = true, and has 0"),
        ([{"path": p, "baseline": True} for p in ("base", "other")], "and has 2"),
        ([{"path": "base", "basline": True}], "unknown field `basline`"),
        ([{"name": "base"}], "missing required field `path`"),
        ([{"path": "base"}, {"path": "base"}], "two tokenizers of a family are named base"),
        ([], "[[tokenizer]]"),
    ],
)
def test_bad_manifests(study, cli, entries, message):
    outcome = cli("tables", "--manifest", manifest(study, *entries), "--dict", "d.txt")
    assert outcome.status == 2 and "study.toml: " in outcome.err and message in outcome.err


def test_a_dictionary_as_people_save_it(tmp_path):
    path = tmp_path / "d.txt"
    path.write_bytes("\ufeffĠa 1\r\n\r\n  #\t20 \r\nĠa  2\r12 3".encode())
    read = read_dictionary(path)
    assert (read.types.to_bytes(), read.counts.tolist()) == ([b" a", b"#", b"12"], [3, 20, 3])
    assert "repeated" in read.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1\n\nb\n", "line 3 is not a pre-token, a space and a whole number"),
        ("a b 1\n", "line 1 is not"),
        ("a -1\n", "line 1 is not"),
        ("a 1.5\n", "line 1 is not"),
        ("a 1\n▁a 1\n", "line 2 has a character outside GPT-2's byte alphabet"),
        ("a " + "9" * 30, "its counts come to over"),
        ("\n", "it has no entries"),
    ],
)
def test_bad_dictionaries_write_nothing(study, cli, content, message):
    (study / "d.txt").write_text(content, "utf-8")
    outcome = cli("tables", "base", "--dict", "d.txt", "-o", "out")
    assert outcome.status == 2 and f"d.txt: {message}" in outcome.err
    assert not (study / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("base --baseline nope", "--baseline nope is none of base"),
        ("base --dict d.txt --corpus d.txt", "not both"),
        ("base --manifest d.txt", "not both"),
        ("base -o d.txt", "d.txt: it is not a folder"),
        ("--dict d.txt", "name at least one tokenizer"),
    ],
)
def test_bad_arguments(study, cli, arguments, message):
    outcome = cli("tables", *arguments.split())
    assert outcome.status == 2 and message in outcome.err
