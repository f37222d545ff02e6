import csv
import json
import lzma
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import hf_encoder, path_of, real, shared

import tokwright
from tokwright.commands.morphology import scores as scoring
from tokwright.commands.morphology.gold import read_gold

COUNTS = ("hits", "cuts", "boundaries", "morphscore_words")


@pytest.fixture
def toy(tmp_path):
    path = tmp_path / "vocab.txt"
    pieces = "[UNK] [CLS] [SEP] un ##lock ##ed walk cats do ##g ##gs cafe ##s"
    path.write_text(pieces.replace(" ", "\n"))
    return path


def test_hand_worked_example(toy, tmp_path, cli):
    gold = tmp_path / "gold.tsv"
    gold.write_text(
        "unlocked\tun @@lock @@ed\n"  # un·lock·ed: 2 of 2
        "unwalked\tun @@walk @@ed\n"  # unknown, so uncut: 0 of 2
        "cats\tcat @@s\n"  # uncut: 0 of 1
        "dogs\tdog @@s\n"  # do·gs: a wrong cut, 0 of 1
        "dog\tdog\n"  # do·g: a wrong cut, and no boundary
        "walkeds\twalk @@e @@ds\n"  # walk·ed·s: 1 of 2, and a wrong cut
        "tried\ttry @@ed\n"
    )
    result = json.loads(cli("morphology", toy, "--gold", gold, "--format=json").out)
    (row,) = result["rows"]
    assert [row[key] for key in COUNTS] == [3, 6, 8, 3]
    assert (row["precision"], row["recall"], row["f1"]) == (3 / 6, 3 / 8, 6 / 14)
    assert row["morphscore"] == (1 + 0 + 0.5) / 3
    assert [row[k] for k in ("words", "mismatched", "uncut_words", "unknown_words")] == [6, 1, 2, 1]
    shown = " ".join(cli("morphology", toy, "--gold", gold).out.split())
    assert "left out 1 of 7 entries" in shown and "tried = try + ed" in shown


def counts(tokenizer, morphemes, **options):
    gold = {"gold": {"".join(morphemes): morphemes}}
    (row,) = tokwright.morphology(tokenizer, gold, **options).rows
    return [row[key] for key in COUNTS]


def test_a_cut_inside_a_character_is_a_wrong_cut():
    assert counts(real("gpt2"), ["a", "🙂"]) == [1, 2, 1, 1]  # a, F0 9F, 99 82
    assert counts(real("gpt2"), ["a🙂", "b"]) == [1, 3, 1, 1]


def test_spaces_and_markers_are_not_cuts(toy):
    assert counts(toy, ["cats walk", "ed"]) == [1, 1, 1, 1]
    assert [piece.bytes for piece in real("t5").pieces("a")] == [b"", b"a"]
    assert counts(real("t5"), ["a"]) == [0, 0, 0, 0]


def test_boundaries_survive_normalisation():
    # Uncased BERT gives walk ##able for each.
    assert counts(real("bert"), ["Wa\u0301lk", "able"]) == [1, 1, 1, 1]
    assert counts(real("bert"), ["walk\u200c", "able"]) == [1, 1, 1, 1]
    assert counts(real("bert"), ["walk", "\u200cable"]) == [1, 1, 1, 1]


def test_leading_space():
    assert counts(real("gpt2"), ["low", "est"]) == [1, 1, 1, 1]
    assert counts(real("gpt2"), ["low", "est"], leading_space=True) == [0, 0, 1, 0]


def plain_scores(name, entries):
    """From the lengths of the pieces' spellings, which is right for ASCII words."""
    vocab = json.loads(path_of(name).read_text("utf-8"))["model"]["vocab"]
    spellings = [p for p, _ in vocab] if isinstance(vocab, list) else sorted(vocab, key=vocab.get)
    encode, hits, cuts, boundaries, scores = hf_encoder(path_of(name)), 0, 0, 0, []
    for word, morphemes in entries:
        pieces = [spellings[i].removeprefix("##").removeprefix("▁") for i in encode(word)]
        assert "".join(pieces) == word
        found, gold = (
            set(accumulate(map(len, parts))) - {0, len(word)} for parts in (pieces, morphemes)
        )
        hits, cuts, boundaries = hits + len(found & gold), cuts + len(found), boundaries + len(gold)
        scores += [len(found & gold) / len(gold)] if found and gold else []
    return [hits, cuts, boundaries, len(scores)], sum(scores) / len(scores) if scores else None


@pytest.mark.parametrize("name", ["gpt2", "xlmr", "mbert"])
def test_morphscore_data_matches_the_plain_implementation(name, monkeypatch, tmp_path):
    monkeypatch.setattr(scoring, "_BLOCK", 700)
    published = shared("data/morph/morphscore/english_morph_data.csv").read_text("utf-8")
    lines, path = list(filter(str.isascii, published.splitlines())), tmp_path / "english.csv"
    path.write_text("\n".join(lines))
    records = csv.DictReader(lines)
    expected, score = plain_scores(name, [(r["full_word"], [r["pt1"], r["rest"]]) for r in records])
    (row,) = tokwright.morphology(real(name), path).rows
    assert [row[key] for key in COUNTS] == expected
    assert row["morphscore"] == pytest.approx(score) and score > 0.1


MORPHEMES = st.lists(st.sampled_from(["un", "lock", "ed", "x", "Re", "q", ""]), min_size=1)


@given(st.lists(MORPHEMES.filter(any), min_size=1, max_size=8))
def test_random_words_match_the_plain_implementation(words):
    entries = [("".join(morphemes), morphemes) for morphemes in words]
    expected, score = plain_scores("gpt2", entries)
    (row,) = tokwright.morphology(real("gpt2"), {"random": entries}).rows
    assert [row[key] for key in COUNTS] == expected
    assert row["morphscore"] == pytest.approx(score)


@pytest.mark.parametrize(
    "content",
    [
        "undo\tun @@do\t010\nwent\tgo @@ed\t100\n",
        "\ufeffundo\tun @@do\r\n\r\nwent\tgo @@ed \r\n",
        '"undo"\t"un @@do"\r"went"\t"go @@ed"\r',
        "do\tundo\tV\tV\tun\tprefix\ngo\twent\tV\tV\ted\tsuffix\n",
        "do\tundo\tV\tun|do\ngo\twent\tV|PST\tgo|ed\n",
        ',full_word,pt1,rest\n0,"undo",un,do\n1,went,go,ed\n',
        "rest;pt1;full_word\r\ndo;un;undo\r\n;;\r\ned;go;went",
    ],
)
def test_gold_formats(tmp_path, content):
    (tmp_path / "gold").write_bytes(content.encode())
    gold = read_gold("gold", tmp_path / "gold")
    assert (gold.entries, gold.mismatched) == ([("undo", ["un", "do"])], [("went", ["go", "ed"])])


def test_every_published_file_is_read_whole():
    paths = sorted(shared("data/morph").glob("*/*.[ct]sv*"))
    assert len(paths) == 36
    for path in paths:
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        gold = read_gold("gold", path)
        lines = data.rstrip().count(b"\n") + (path.suffix != ".csv")
        assert len(gold.entries) + len(gold.mismatched) == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it has no entries"),
        ("just words\n", "line 1 starts no gold file"),
        ("a\ta\n\nb\n", "line 3 is not a SIGMORPHON entry"),
        ("a\tab\tN\tN\tb\tinfix\n", "line 1 is not a MorphyNet derivational entry"),
        ("full_word,pt1\nab,a\n", "the column rest is missing"),
        ("full_word,pt1,rest\nab,a\n", "line 2 does not have 3 fields"),
        ("went\tgo @@ed\n", "no entry's morphemes spell its word"),
    ],
)
def test_bad_gold(toy, tmp_path, cli, content, message):
    (tmp_path / "gold.tsv").write_text(content)
    outcome = cli("morphology", toy, "--gold", tmp_path / "gold.tsv")
    assert outcome.status == 2 and f"gold.tsv: {message}" in outcome.err


def test_words_side_by_side(toy, cli):
    gpt2 = f"gpt2={path_of('gpt2')}"
    out = cli("morphology", f"toy={toy}", gpt2, "--word", "unlocked", "--word", "a🙂").out
    for split in ("un·lock·ed", "un·locked", "<a🙂?>", "a·🙂(2)"):
        assert split in out


def test_the_default_is_the_built_in_words():
    result = tokwright.morphology(real("xlmr"))
    assert result.rows == [] and {"unbelievably", "प्रधानमंत्री"} < {w["word"] for w in result.words}
    for word in result.words:
        assert "".join(segment["text"] for segment in word["segments"]) == word["word"]
