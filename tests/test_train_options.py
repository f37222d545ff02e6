"""`train`'s default, sweeps, weights, digits, and the folder that it writes."""

import json
import math

import pytest
from support import hf_encoder
from test_train import document, learned, sample

import tokwright
from tokwright import TokwrightError
from tokwright.commands.train.rows import flattens_at

TWO = {"en": ["one two", "three"], "zh": ["你好世界", "再见"]}
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.content }}{{ eos_token }}{% endfor %}"
)


@pytest.mark.parametrize(
    ("options", "objective"),
    [
        ({}, "compression"),
        ({"parallel": True}, "fair"),
        ({"dev": TWO}, "fair"),
        ({"objective": "fair", "unit": "chars"}, "fair"),
        ({"objective": "compression", "dev": TWO}, "compression"),
    ],
)
def test_fair_is_the_default_only_where_costs_are_comparable(tmp_path, options, objective):
    result = tokwright.train(TWO, output=tmp_path, vocab_size=262, **options)
    assert result.signature["objective"] == objective
    encode = hf_encoder(tmp_path / "tokenizer.json")
    for row in result.rows:
        assert row["tokens"] == sum(len(encode(text)) for text in TWO[row["group"]])


def test_a_sweep_gives_each_size_as_if_alone_with_plain_bpe_beside_it(tmp_path):
    texts = {code: sample(code) for code in ("eng_Latn", "tam_Taml")}
    seen, unseen = ({k: v[part] for k, v in texts.items()} for part in (slice(8), slice(8, None)))
    options = {"corpus": seen, "parallel": True, "special": "<s>"}
    result = tokwright.train(output=tmp_path, vocab_size="600,300", held_out=unseen, **options)
    rows = {(r["vocab_size"], r["group"]): r for r in result.rows if r["split"] == "held_out"}
    for size in (300, 600):
        for objective, key in (("compression", "plain_"), ("fair", "")):
            tokwright.train(
                output=tmp_path / "one", vocab_size=size, objective=objective, **options
            )
            encode = hf_encoder(tmp_path / "one/tokenizer.json")
            for group, lines in unseen.items():
                row, tokens = rows[size, group], sum(len(encode(text)) for text in lines)
                assert (row[f"{key}tokens"], row[f"{key}cost"]) == (tokens, tokens / len(lines))
        assert document(tmp_path / str(size)) == document(tmp_path / "one")
    small, large = (sum(rows[size, group]["tokens"] for group in texts) for size in (300, 600))
    assert [point["tokens"] for point in result.curve] == [small, large]
    assert math.isclose(result.curve[1]["saving_per_doubling"], 1 - large / small)
    assert result.flattens_at is None and "has not flattened by 600" in result.render()


def test_the_curve_flattens_where_the_pairs_stop_helping(tmp_path, cli):
    (tmp_path / "a.txt").write_text("abcd abcd xyz\n")
    (tmp_path / "b.txt").write_text("abcd\n")
    texts = ["--corpus", tmp_path / "a.txt", "--held-out", tmp_path / "b.txt"]
    outcome = cli("train", *texts, "--vocab-size", "256,259,262", "-o", tmp_path / "out")
    assert "The curve flattens at 259" in outcome.out
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["256", "259", "262"]


def test_a_flat_step_before_a_steep_one_is_not_where_it_flattens():
    savings = [None, 0.01, 0.05, 0.019, 0.0]
    curve = [{"vocab_size": i, "saving_per_doubling": x} for i, x in enumerate(savings)]
    assert (flattens_at(curve), flattens_at(curve[:3]), flattens_at(curve[:1])) == (2, None, None)


def test_a_sweep_writes_nothing_if_one_folder_is_refused(tmp_path):
    (tmp_path / "300").mkdir()
    (tmp_path / "300/tokenizer.json").write_text("theirs")
    with pytest.raises(TokwrightError, match=r"300: it holds tokenizer\.json.*--force"):
        tokwright.train(TWO, output=tmp_path, vocab_size=[260, 300])
    assert not (tmp_path / "260").exists()
    tokwright.train(TWO, output=tmp_path, vocab_size=[260, 300], force=True)
    assert learned(tmp_path / "300")[:4] == learned(tmp_path / "260")


@pytest.mark.parametrize("superword", [False, True])
@pytest.mark.parametrize(
    ("weight", "times"), [("fr=3", (1, 3)), ({"en": 0.5}, (1, 2)), (["en=1.5", "fr=1"], (3, 2))]
)
def test_a_weight_is_the_same_as_repeating_the_text(tmp_path, weight, times, superword):
    corpus = {"en": sample("eng_Latn"), "fr": sample("fra_Latn")}
    repeated = {group: corpus[group] * n for group, n in zip(corpus, times, strict=True)}
    options = {"vocab_size": 500, "superword": superword}
    result = tokwright.train(corpus, output=tmp_path / "a", weight=weight, **options)
    tokwright.train(repeated, output=tmp_path / "b", **options)
    assert document(tmp_path / "a") == document(tmp_path / "b")
    encode = hf_encoder(tmp_path / "a/tokenizer.json")
    assert result.rows[1]["tokens"] == sum(len(encode(text)) for text in corpus["fr"])


def test_under_fair_a_weight_scales_the_cost(tmp_path):
    corpus = {"en": sample("eng_Latn"), "fr": sample("fra_Latn")}
    result = tokwright.train(
        corpus, output=tmp_path, vocab_size=600, parallel=True, weight="fr=1.2"
    )
    assert result.rows[0]["cost"] == pytest.approx(1.2 * result.rows[1]["cost"], rel=0.01)


@pytest.mark.parametrize(
    "pattern", ["o200k", "gpt2", "cl100k", "llama3", "qwen", r"\d+|\p{L}+|\s+"]
)
@pytest.mark.parametrize(("digits", "pieces"), [(1, list("1234567")), (3, ["123", "456", "7"])])
def test_digits(tmp_path, pattern, digits, pieces):
    corpus = {"x": ["in 1234567", "34", "34", "67", "67"]}
    tokwright.train(corpus, output=tmp_path, vocab_size=300, pattern=pattern, digits=digits)
    trained = tokwright.load(tmp_path)
    assert [piece.text for piece in trained.pieces("in 1234567")] == ["in", " ", *pieces]
    assert hf_encoder(tmp_path / "tokenizer.json")("in 1234567") == trained.encode("in 1234567")


@pytest.fixture
def complete(tmp_path, cli):
    (tmp_path / "chat.jinja").write_bytes(b"\xef\xbb\xbf" + TEMPLATE.encode())
    roles = ["--bos", "<B>", "--eos", "<E>", "--pad", "<P>", "--special", "<|turn|>"]
    options = ["--superword", "--digits", 1, "--chat-template", tmp_path / "chat.jinja"]
    outcome = cli("train", "--vocab-size", 3004, *roles, *options, "-o", tmp_path / "out")
    assert outcome.status == 0 and "chat template" not in outcome.out, outcome.err
    return tmp_path / "out"


def test_the_folder_is_complete(complete):
    loaded = tokwright.load(complete)
    roles = {"bos_token": "<B>", "eos_token": "<E>", "pad_token": "<P>"}
    assert loaded.config.special_tokens == roles and loaded.config.stop_ids == (3002,)
    assert loaded.config.chat_templates == {"default": TEMPLATE}
    assert loaded.wrapping == ([3001], [])


def test_transformers_loads_the_folder_with_the_same_ids(complete):
    theirs = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(complete)
    ours, texts = tokwright.load(complete), [*sample("eng_Latn"), *sample("hin_Deva"), " a , 12\n"]
    assert (theirs.bos_token_id, theirs.eos_token_id, theirs.pad_token_id) == (3001, 3002, 3003)
    assert theirs(texts).input_ids == [[3001, *ours.encode(text)] for text in texts]
    assert [theirs.decode(ours.encode(text)) for text in texts] == texts
    assert theirs(["a", "a1"], padding=True).input_ids == [[3001, 97, 3003], [3001, 97, 49]]
    chat = theirs.apply_chat_template([{"role": "user", "content": "a"}], return_dict=False)
    assert chat == [3001, 3000, 97, 3002] and len(theirs) == 3004


def test_a_template_that_the_tokens_do_not_serve_is_pointed_out(tmp_path):
    (template := tmp_path / "chat.jinja").write_text(TEMPLATE)
    result = tokwright.train(
        TWO, output=tmp_path, vocab_size=260, chat_template=template, bos="<B>"
    )
    assert "without --eos" in result.notes[0] and "<|turn|> will be plain" in result.notes[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no chat template"),
        ("{% for m in messages %}", "chat template failed"),
        (json.dumps({"chat_template": TEMPLATE}), "it is JSON"),
    ],
)
def test_a_bad_template_is_refused_before_the_work(tmp_path, content, message):
    (template := tmp_path / "chat.jinja").write_text(content)
    with pytest.raises(TokwrightError, match=f"chat.jinja: .*{message}"):
        tokwright.train(TWO, output=tmp_path / "out", vocab_size=260, chat_template=template)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": "32,000"}, "whole numbers"),
        ({"vocab_size": "32k"}, "whole numbers"),
        ({"vocab_size": 300.5}, "whole numbers"),
        ({"vocab_size": []}, "must be from 256"),
        ({"vocab_size": "300,256", "eos": "<e>"}, "must be from 257"),
        ({"weight": "de=2"}, r"names de, which is not among the groups \(en, zh\)"),
        ({"weight": "en"}, "LABEL=W"),
        ({"weight": "en=much"}, "--weight en=much"),
        ({"weight": "en=0"}, "W must be from"),
        ({"weight": "en=nan"}, "W must be from"),
        ({"weight": ["en=1", "en=2"]}, "already"),
        ({"digits": 2}, "1 or 3"),
        ({"digits": 1, "pattern": r"\S+|\s+"}, "no alternative for digits"),
        ({"transition": 0.5}, "--transition needs --superword"),
        ({"superword": True, "transition": 80}, "from 0 to 1"),
        ({"superword": True, "sample_mb": 0}, "above 0"),
        ({"bos": ""}, "--bos '': it is empty"),
        ({"specials": "both"}, "must be one of"),
        ({"held_out": "absent.txt"}, r"absent\.txt"),
    ],
)
def test_bad_options_are_refused_and_write_nothing(tmp_path, options, message):
    with pytest.raises(TokwrightError, match=message):
        tokwright.train(TWO, output=tmp_path / "out", **{"vocab_size": 300} | options)
    assert not (tmp_path / "out").exists()


def test_a_group_that_fair_can_serve_no_further_is_named(tmp_path):
    corpus = {"long": ["abcdefgh"], "short": ["x.y.z.x.y.z.x.y.z.x.y.z"]}
    options = {"parallel": True, "pattern": r"\p{L}+|\."}
    result = tokwright.train(corpus, output=tmp_path, vocab_size=260, **options)
    assert result.notes == ["There was nothing more to merge for short: add more text."]


def test_a_unit_gives_costs_under_compression_too(tmp_path):
    result = tokwright.train({"zh": ["你好"]}, output=tmp_path, vocab_size=256, unit="chars")
    assert (result.signature["objective"], result.rows[0]["cost"]) == ("compression", 3)


def test_the_signature_is_that_of_the_folder(tmp_path):
    result = tokwright.train(TWO, output=tmp_path, vocab_size=262, bos="<B>", eos="<E>")
    loaded = tokwright.load(tmp_path, name=str(tmp_path))
    assert result.signature["tokenizers"] == [loaded.signature()]
    assert result.vocab_size == loaded.vocabulary.size == 262


@pytest.mark.parametrize("kind", [list, iter])
@pytest.mark.parametrize(
    "options", [{}, {"dev": TWO}, {"objective": "compression"}, {"superword": True}]
)
def test_a_line_that_one_group_lacks_is_still_trained_on(tmp_path, options, kind):
    corpus = {"en": kind(["a", "xy", "b"]), "zh": kind(["c", "", "d"])}
    result = tokwright.train(corpus, output=tmp_path, vocab_size=257, parallel=True, **options)
    assert learned(tmp_path) == [b"xy"] and result.signature["parallel"]


def test_sparse_parallel_text_is_judged_on_what_every_group_has(tmp_path):
    """By all its lines en would be the costlier, at 5.5 tokens each against 4."""
    corpus = {"en": ["ab", "xyxyxyxyx"], "zh": ["cdcd", ""]}
    result = tokwright.train(corpus, output=tmp_path, vocab_size=258, parallel=True)
    assert learned(tmp_path) == [b"cd", b"xy"]
    assert [(row["split"], row["tokens"], row["cost"]) for row in result.rows] == [
        ("corpus", 7, None),
        ("corpus", 2, None),
        ("dev", 2, 2),
        ("dev", 2, 2),
    ]
    assert "1 of 2 parallel documents" in result.notes[0]


@pytest.mark.parametrize("superword", [{}, {"superword": True, "transition": 0}])
@pytest.mark.parametrize(("weight", "turns"), [(1, "eecddc"), (2, "ececdc"), (0.1, "eedddc")])
def test_a_group_without_parallel_text_gets_a_share_of_the_merges(
    tmp_path, weight, turns, superword
):
    """en is the costlier until its two pairs are merged. de has three, and code takes the rest."""
    corpus = {"code": ["abcdefgh"], "en": ["ijk"], "de": ["qrst"]}
    dev = {"en": ["ijk....."], "de": ["qrst."]}
    result = tokwright.train(
        corpus, dev=dev, weight={"code": weight}, output=tmp_path, vocab_size=262, **superword
    )
    owners = {letter: name[0] for name, [text] in corpus.items() for letter in text.encode()}
    assert "".join(owners[token[0]] for token in learned(tmp_path)) == turns
    assert "The dev set has no code" in result.notes[-1]


def test_unaligned_training_text_has_no_cost_per_document(tmp_path):
    corpus = {"en": ["a", "xy", "b"], "zh": ["c", "", "d"]}
    options = {"parallel": True, "objective": "compression"}
    result = tokwright.train(corpus, output=tmp_path, vocab_size=257, **options)
    assert [(row["tokens"], row["cost"]) for row in result.rows] == [(3, None), (2, None)]


def test_the_signature_names_the_counter_as_the_folder_on_kernels_does(tmp_path):
    result = tokwright.train(TWO, output=tmp_path, vocab_size=262, counter="kernels")
    loaded = tokwright.load(tmp_path, name=str(tmp_path))
    assert result.signature["tokenizers"] == [loaded.on_kernels.signature()]
