"""`equalize`. Counts come from `tokenizers` on the saved file, words from `regex`."""

import functools
import json
import shutil
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import regex
from documents import added_token, document_with
from hypothesis import given
from hypothesis import strategies as st
from support import content, flores, hf_encoder, hub_file, path_of, real, shared

import tokwright
from tokwright import TokwrightError
from tokwright.commands.equalize.exact import closest_counts
from tokwright.commands.equalize.marks import with_marks_kept
from tokwright.corpus.corpus import SAMPLE
from tokwright.tokenizer.engines.chunks import Chunks
from tokwright.tokenizer.engines.pretokens import Pretokenizer
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.patterns import PATTERNS
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL, AddedToken, Pipeline, split_step

FOUR = ["eng_Latn", "hin_Deva", "tel_Telu", "mai_Deva"]
WORD = regex.compile(r"[\p{L}\p{M}\p{N}\u200c\u200d]+|[^\s\p{L}\p{M}\p{N}]")


def sample(*codes):
    paths = {code: SAMPLE / "parallel" / f"{code}.txt" for code in codes}
    return {code: path.read_text(encoding="utf-8").splitlines() for code, path in paths.items()}


def read(folder, name="tokenizer.json"):
    return json.loads((folder / name).read_bytes())


def tokens(path, texts):
    encode = hf_encoder(path / "tokenizer.json" if path.is_dir() else path)
    return {group: sum(len(encode(text)) for text in texts[group]) for group in texts}


def costs(path, texts):
    words = {group: sum(len(WORD.findall(text)) for text in texts[group]) for group in texts}
    return {group: Fraction(count, words[group]) for group, count in tokens(path, texts).items()}


def ids_of(document):
    added = {token["content"]: token["id"] for token in document["added_tokens"]}
    return document["model"]["vocab"] | added


def check_ids(old, folder):
    """Ids are contiguous, as few as possible move, and changes.json tells the whole story."""
    new, changes = ids_of(read(folder)), read(folder, "changes.json")
    assert sorted(new.values()) == list(range(len(new)))
    assert {(x["token"], x["old_id"]) for x in changes["removed"]} == {
        item for item in old.items() if item[0] not in new
    }
    moved = {(t, old[t], new[t]) for t in old if t in new and new[t] != old[t]}
    assert {(x["token"], x["old_id"], x["id"]) for x in changes["moved"]} == moved
    assert all(old_id >= len(new) for _, old_id, _ in moved)
    assert {x["token"]: x["id"] for x in changes["added"]} == {t: new[t] for t in new.keys() - old}
    parse = hf_encoder(folder / "tokenizer.json", "parse")
    assert all(parse(x["content"])[-1] == x["id"] for x in read(folder)["added_tokens"])
    return changes


def check_recipe(source, folder):
    """A new token's old ids spell it."""
    old, new = source.vocabulary.tokens, tokwright.load(folder).vocabulary.tokens
    added = read(folder, "changes.json")["added"]
    assert added and all(b"".join(old[i] for i in x["old_ids"]) == new[x["id"]] for x in added)


@functools.cache
def fitting(split):
    return {code: flores(code, split) for code in FOUR}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A tokenizer that favours English, with GPT-2's split and its special tokens last."""
    folder = tmp_path_factory.mktemp("small")
    texts = sample("eng_Latn", "deu_Latn", "tam_Taml")
    texts["eng_Latn"] *= 5
    options = {"objective": "compression", "pattern": "gpt2", "special": ["<s>", "</s>"]}
    tokwright.train(texts, output=folder, vocab_size=1200, **options)
    ends = {"cls": ["<s>", 1198], "sep": ["</s>", 1199], "trim_offsets": True}
    wrapping = {"type": "RobertaProcessing", "add_prefix_space": False, **ends}
    (folder / "tokenizer.json").write_text(json.dumps(read(folder) | {"post_processor": wrapping}))
    ids = {"eos_token_id": [1199, 900], "pad_token_id": None, "hidden_size": 1199, "limit": np.inf}
    (folder / "config.json").write_text(json.dumps(ids | {"vocab_size": 1200}))
    return folder


THREE = sample("eng_Latn", "deu_Latn", "tam_Taml")


def test_the_worst_group_comes_down_and_the_report_is_of_the_saved_file(small, tmp_path):
    once = {group: iter(texts) for group, texts in THREE.items()}
    result = tokwright.equalize(small, once, output=tmp_path, keep_marks=True, max_vocab="same")
    before, after = costs(small, THREE), costs(tmp_path, THREE)
    assert max(after.values()) < 0.6 * max(before.values())
    assert [(row["cost_before"], row["cost"]) for row in result.rows] == [
        (float(before[group]), float(after[group])) for group in THREE
    ]
    assert Fraction(result.summary[0]["spread_fraction"]) == max(after.values()) - min(
        after.values()
    )
    assert any("in-sample" in note for note in result.notes)
    french = next(row for row in result.sample if row["group"] == "fra_Latn")
    assert french["tokens"] == tokens(tmp_path, sample("fra_Latn"))["fra_Latn"]
    changes = check_ids(ids_of(read(small)), tmp_path)
    assert changes["vocab_size"] == 1200 and not changes["moved"]
    check_recipe(tokwright.load(small), tmp_path)


@pytest.mark.parametrize("size", [700, 1500])
def test_every_stored_id_follows_a_change_of_size(small, tmp_path, size):
    tokwright.equalize(small, THREE, output=tmp_path, max_vocab=size, keep_marks=True)
    old, new = ids_of(read(small)), ids_of(read(tmp_path))
    assert len(new) == size == check_ids(old, tmp_path)["vocab_size"]
    assert tokwright.load(tmp_path).wrapping == ([new["<s>"]], [new["</s>"]])
    named = next(token for token in old if old[token] == 900)
    assert read(tmp_path, "config.json") == {
        "eos_token_id": [new["</s>"], new[named]],
        "pad_token_id": None,
        "hidden_size": 1199,
        "limit": np.inf,
        "vocab_size": size,
    }
    listed = read(tmp_path, "tokenizer_config.json")["added_tokens_decoder"]
    assert {x["content"]: int(i) for i, x in listed.items()} == {x: new[x] for x in ("<s>", "</s>")}


def test_keep_holds_a_group_that_would_otherwise_pay(small, tmp_path):
    before = tokens(small, THREE)
    options = {"output": tmp_path, "keep_marks": True, "max_vocab": "same"}
    tokwright.equalize(small, THREE, **options)
    assert tokens(tmp_path, THREE)["eng_Latn"] > 1.1 * before["eng_Latn"]
    tokwright.equalize(small, THREE, keep="eng_Latn", **options)
    after = tokens(tmp_path, THREE)
    assert after["eng_Latn"] == pytest.approx(before["eng_Latn"], rel=0.005)
    assert after["tam_Taml"] < before["tam_Taml"]


def test_exact_ends_at_a_spread_of_zero_on_parallel_text(small, tmp_path):
    options = {"output": tmp_path, "parallel": True, "keep_marks": True, "max_vocab": "same"}
    tokwright.equalize(small, THREE, **options)
    level = max(tokens(tmp_path, THREE).values())
    result = tokwright.equalize(small, THREE, exact=True, **options)
    assert set(tokens(tmp_path, THREE).values()) == {level}
    assert (result.summary[0]["spread"], result.summary[0]["score"]) == (0, None)
    assert "Score (1000/spread) ∞" in " ".join(result.render().split())


@pytest.mark.parametrize("size", [400, 1000])
def test_exact_takes_steps_smaller_than_any_deletion(tmp_path, size):
    """In a tiny vocabulary every token is used often, and related languages share theirs."""
    texts = sample("hin_Deva", "mar_Deva", "rus_Cyrl")
    tokwright.train(texts, output=tmp_path / "old", vocab_size=size, objective="compression")
    tokwright.equalize(tmp_path / "old", texts, output=tmp_path / "new", parallel=True, exact=True)
    assert len(set(tokens(tmp_path / "new", texts).values())) == 1


@given(st.lists(st.tuples(st.integers(500, 700), st.integers(300, 400)), min_size=2, max_size=3))
def test_the_closest_counts_are_those_of_a_full_search(groups):
    totals, units = map(list, zip(*groups, strict=True))
    worst = max(map(Fraction, totals, units))
    ranges = [range(max(t, int(worst * u)), int(worst * u * 201 / 200) + 1) for t, u in groups]

    def spread(counts):
        return max(costs := list(map(Fraction, counts, units))) - min(costs)

    found = closest_counts(np.array(totals), np.array(units), np.full(len(units), 10**9)).tolist()
    assert spread(found) == min(map(spread, product(*ranges)))
    assert max(map(Fraction, found, units)) <= worst * 201 / 200


def test_an_unreachable_goal_gives_the_best_result_and_the_reason(small, tmp_path):
    result = tokwright.equalize(small, THREE, output=tmp_path, max_vocab=10)
    kept = set(ids_of(read(tmp_path)))
    assert kept >= {*ALPHABET, "<s>", "</s>"}
    # Only characters and their parts are left, and what the config's id 900 is built from.
    left = tokwright.load(tmp_path).vocabulary.tokens
    assert sum(any(byte & 0xC0 != 0x80 for byte in token[1:]) for token in left) < 14
    assert any("can't shrink below" in note for note in result.notes)
    result = tokwright.equalize(small, THREE, output=tmp_path, max_vocab="same")
    assert any(regex.search("floor.*tam_Taml.*--keep-marks", note) for note in result.notes)
    result = tokwright.equalize(small, THREE, output=tmp_path, exact=True, keep="eng_Latn")
    assert any("--exact could not close" in note for note in result.notes)


def test_unused_tokens_go_latest_first_and_single_characters_never(tmp_path):
    merges = [["q", "r"], ["s", "t"], ["qr", "u"], ["v", "w"], ["Ð", "¶"]]  # the last spells ж
    vocab = {token: i for i, token in enumerate([*ALPHABET, *map("".join, merges)])}
    model = {"type": "BPE", "vocab": vocab, "merges": merges}
    document = document_with([], [BYTE_LEVEL | {"use_regex": True}], [], model)
    (source := tmp_path / "source.json").write_text(json.dumps(document))
    order = ["vw", "qru", "st", "qr"]
    for limit in range(6):
        tokwright.equalize(source, {"x": ["abcdefgh"]}, output=tmp_path / "out", max_delete=limit)
        assert vocab.keys() - read(tmp_path / "out")["model"]["vocab"] == set(order[:limit])


def test_added_tokens_after_a_gap_get_the_ids_that_are_stated(small, tmp_path):
    document = read(small) | {"post_processor": None}
    document["added_tokens"] = [added_token(1199, "<s>"), added_token(1230, "</s>")]
    document["model"]["vocab"] |= {"<s>": 1199, "</s>": 1230}
    (source := tmp_path / "gaps.json").write_text(json.dumps(document))
    tokwright.equalize(source, THREE, output=tmp_path / "out", max_vocab="same")
    changes = check_ids(ids_of(document), tmp_path / "out")
    assert [move["token"] for move in changes["moved"]] == ["</s>"]


@pytest.mark.parametrize(
    "steps",
    [
        [BYTE_LEVEL | {"use_regex": True}],
        [BYTE_LEVEL | {"use_regex": True, "add_prefix_space": True}],
        *([split_step(PATTERNS[name]), BYTE_LEVEL] for name in ("qwen", "llama3", "cl100k")),
    ],
)
def test_keep_marks_changes_only_text_with_marks(steps):
    old = Pipeline((), tuple(steps), (AddedToken(id=0, content="<s>", special=True),))
    old, new = map(Pretokenizer, (old, with_marks_kept(old)))

    def split(pretokenizer, text):
        return pretokenizer.split(Chunks.of([text]), "parse").texts.to_bytes()

    @given(st.lists(st.sampled_from([*"aZक 1\n'!s🙂\u200c", "<s>"]), min_size=1).map("".join))
    def same_without_marks(text):
        assert split(new, text) == split(old, text)

    same_without_marks()
    assert split(new, " తెలుగు किताबें") == [" తెలుగు".encode(), " किताबें".encode()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": "english"}, "--keep english is not a group: choose from eng_Latn"),
        ({"held_out": sample("eng_Latn")}, "same labels.*deu_Latn, tam_Taml"),
        ({"max_vocab": 0}, "--max-vocab must be at least 1"),
        ({"corpus": sample("tha_Thai")}, "tha_Thai has no cost.*--unit icu"),
        ({"corpus": {"long": ["a" * 70_000]}}, "long has a pre-token longer than the limit"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(small, tmp_path, options, message):
    with pytest.raises(TokwrightError, match=message):
        tokwright.equalize(small, output=tmp_path / "out", **{"corpus": THREE} | options)
    assert not (tmp_path / "out").exists()


def test_nothing_of_the_input_or_of_another_model_is_replaced(small, tmp_path, cli):
    (link := tmp_path / "link").symlink_to(small)
    before = {path: path.read_bytes() for path in small.iterdir()}
    for output in (small, link):
        status, _, error = cli("equalize", small / "tokenizer.json", "-o", output)
        assert status == 2 and "holds the input" in error
    assert before == {path: path.read_bytes() for path in small.iterdir()}
    for name in ("merges.txt", "config.json"):
        (folder := tmp_path / f"with-{name}").mkdir()
        (folder / name).write_text("mine")
        status, _, error = cli("equalize", small, "-o", folder)
        assert status == 2 and name in error and (folder / name).read_text() == "mine"


def test_other_model_types_are_refused(tmp_path, cli):
    (vocab := tmp_path / "vocab.txt").write_text("[UNK]\na\n##b\n")
    status, _, error = cli("equalize", vocab, "-o", tmp_path / "out")
    assert status == 2 and "is a WordPiece model: equalize edits only BPE" in error


def test_the_small_tokenizer_reaches_its_targets(tmp_path, cli):
    options = [
        f"{option}={shared(f'data/flores/{split}/{code}.txt')}"
        for option, split in (("--corpus", "dev"), ("--held-out", "devtest"))
        for code in FOUR
    ]
    outcome = cli("equalize", path_of("base"), *options, "--exact", "-o", tmp_path, "--format=json")
    fitted, unseen = (costs(tmp_path, fitting(split)).values() for split in ("dev", "devtest"))
    spread = max(fitted) - min(fitted)
    assert max(fitted) <= 1.473 and spread <= 1e-5 and max(unseen) <= 1.765
    summary = json.loads(outcome.out)["summary"]
    assert (summary[0]["score"], summary[1]["worst_cost"]) == (
        float(1000 / spread),
        float(max(unseen)),
    )
    check_ids(ids_of(json.loads(content(path_of("base")))), tmp_path)


def test_gpt2_gains_three_languages_and_no_kept_token_is_stranded(tmp_path):
    source = json.loads(content(path_of("gpt2")))
    options = {"keep": "eng_Latn", "keep_marks": True, "max_vocab": "same"}
    tokwright.equalize(real("gpt2"), fitting("dev"), output=tmp_path, **options)
    before, after = (costs(path, fitting("devtest")) for path in (path_of("gpt2"), tmp_path))
    assert max(after["tel_Telu"], after["hin_Deva"]) <= 1.88
    assert after["eng_Latn"] <= 1.01 * before["eng_Latn"]
    assert len(check_ids(ids_of(source), tmp_path)["removed"]) <= 0.12 * 50257

    def stranded(model):
        encode = hf_encoder(document_with([], [], [], model))
        return {token for token, i in model["vocab"].items() if encode(token) != [i]}

    # Later merges depend on earlier ones: dropping the first alone would strand 998 tokens.
    naive = source["model"] | {"type": "BPE", "merges": source["model"]["merges"][1:]}
    assert len(stranded(naive) - {"<|endoftext|>"}) == 998
    assert stranded(read(tmp_path)["model"]) == {"<|endoftext|>"}


def test_roberta_wraps_text_in_the_ids_that_it_now_has(tmp_path):
    source = json.loads(content(path_of("roberta")))
    # As if `</s>` were last, so that it has to move.
    vocab = source["model"]["vocab"]
    vocab["</s>"], vocab["<mask>"] = vocab["<mask>"], vocab["</s>"]
    source["added_tokens"] = [x | {"id": vocab[x["content"]]} for x in source["added_tokens"]]
    source["post_processor"]["sep"][1] = vocab["</s>"]
    (path := tmp_path / "roberta.json").write_text(json.dumps(source))
    tokwright.equalize(path, THREE, output=tmp_path / "out", max_vocab=49_000)
    new = ids_of(read(tmp_path / "out"))
    assert tokwright.load(tmp_path / "out").wrapping == ([0], [new["</s>"]])
    check_ids(vocab, tmp_path / "out")


@pytest.mark.parametrize("name", ["mistral.model", "nanochat"])
def test_converted_vocabularies_reach_a_spread_of_zero(tmp_path, name):
    """Only if the engine counts exactly as the real one does. Mistral lacks most of Amharic."""
    texts = {code: flores(code, "dev")[:150] for code in ("eng_Latn", "amh_Ethi", "zho_Hans")}
    options = {"parallel": True, "exact": True, "max_delete": 4000}
    result = tokwright.equalize(real(name), texts, output=tmp_path, **options)
    assert len(set(tokens(tmp_path, texts).values())) == 1
    assert result.summary[0]["worst_cost"] < 0.5 * result.summary[0]["worst_cost_before"]
    check_recipe(real(name), tmp_path)
    saved = tokwright.load(tmp_path)
    assert all(saved.decode(saved.encode(text)) == text for text in flores("amh_Ethi")[:50])


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "qwen3"])
def test_transformers_gives_the_same_ids(tmp_path, name):
    transformers = pytest.importorskip("transformers")
    (source := tmp_path / "source").mkdir()
    (source / "tokenizer.json").write_bytes(content(path_of(name)))
    if name == "qwen3":
        shutil.copy(shared("data/tokenizers/qwen3/tokenizer_config.json"), source)
        # Qwen2 has the same tokenizer class, and transformers insists on it for that model type.
        (source / "config.json").write_text('{"model_type": "qwen2"}')
    else:
        for file in ("tokenizer_config.json", "config.json", "vocab.json", "merges.txt"):
            shutil.copy(hub_file(name, file), source)
    original = transformers.AutoTokenizer.from_pretrained(source)
    options = {"keep_marks": True, "max_vocab": len(original) - 500}
    tokwright.equalize(source, THREE, output=(out := tmp_path / "out"), **options)
    loaded, encode = transformers.AutoTokenizer.from_pretrained(out), hf_encoder(read(out), "parse")
    for text in [*THREE["tam_Taml"], f"x =  42{original.eos_token}"]:
        assert loaded.encode(text, add_special_tokens=False) == encode(text)
    assert (loaded.eos_token, loaded.chat_template) == (original.eos_token, original.chat_template)
    assert len(loaded) == len(original) - 500
    assert not {"vocab.json", "merges.txt"} & {path.name for path in out.iterdir()}
