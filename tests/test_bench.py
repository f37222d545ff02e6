import csv
import re

import pytest
import tiktoken
from support import hf_encoder, path_of, real

import tokwright
from tokwright.commands.bench import timing
from tokwright.commands.bench.fresh import FreshText


@pytest.fixture
def calls(monkeypatch):
    """Engines that log their calls, on a clock that moves only by their stated costs."""
    log, clock, engines = [], [0.0], []

    def calls_of(engine):
        engines.append(engine)
        who = len(engines)

        def spend(step, given, micros):
            log.append((who, step, given))
            clock[0] += micros * 1e-6

        def encode(text):
            turn = sum(entry[:2] == (who, "encode") for entry in log) % 24
            spend("encode", text, 1e6 if turn < 3 else who * (turn - 2))
            return [0, 0]

        def encode_batch(texts):
            spend("batch", texts, 1000 * who)
            return [[0, 0, 0]] * len(texts)

        return timing.Calls(encode, lambda ids: spend("decode", ids, 7), encode_batch, 1)

    monkeypatch.setattr(timing, "calls_of", calls_of)
    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])
    return log


def two():
    return {"a": real("gpt2"), "b": real("gpt2")}


def test_statistics_leave_out_the_warm_up(calls):
    result = tokwright.bench(two(), quick=True, samples=21)
    kinds = ["short", "medium", "long", "hindi", "code", "mixed"]
    assert [(r["tokenizer"], r["text"]) for r in result.rows] == [
        (t, k) for t in "ab" for k in kinds
    ]
    for row in result.rows:  # the samples of a take 1 to 21 microseconds, and those of b twice that
        expected = (11, 20) if row["tokenizer"] == "a" else (22, 40)
        assert (row["encode_median_us"], row["encode_p95_us"]) == expected
        assert (row["decode_median_us"], row["decode_p95_us"], row["tokens"]) == (7, 7, 2)
    timed = [given for who, step, given in calls if (who, step) == (2, "batch")][1:]
    texts, seconds = [text for batch in timed for text in batch], 0.002 * len(timed)
    second = result.summary[1]
    assert second["bytes_per_second"] == pytest.approx(len("".join(texts).encode()) / seconds)
    assert second["tokens_per_second"] == pytest.approx(3 * len(texts) / seconds)


def test_contenders_take_turns_and_never_see_a_text_twice(calls):
    tokwright.bench(two(), quick=True)
    encodes = [(who, given) for who, step, given in calls if step == "encode"]
    assert [who for who, _ in encodes[:6]] == [1, 2, 2, 1, 1, 2]
    assert [text for _, text in encodes[::2]] == [text for _, text in encodes[1::2]]
    seen = [text for who, text in encodes if who == 1]
    seen += [text for who, step, texts in calls if (who, step) == (1, "batch") for text in texts]
    assert len(seen) == len(set(seen))


@pytest.mark.parametrize("kind", ["english", "hindi", "code", "mixed"])
def test_new_words_keep_coming(kind):
    fresh = FreshText(0)
    met = set(re.split(r"[\s!-@]+", fresh.take(kind, 300_000)))
    words = re.split(r"[\s!-@]+", fresh.take(kind, 30_000))
    assert 0.15 < sum(word not in met for word in words) / len(words) < 0.4


def test_text_depends_only_on_the_seed():
    first, again, other = (FreshText(seed).take("hindi", 500) for seed in (1, 1, 2))
    assert first == again != other and 497 <= len(first.encode()) <= 500


@pytest.mark.parametrize("name", ["gpt2", "minilm", "t5.model", "cl100k", "qwen"])
def test_the_timed_calls_give_the_real_ids(name):
    tokenizer, texts = real(name), ["cat", "cafe\u0301 <|endoftext|> [SEP] " * 100]
    timed, expected = timing.calls_of(tokenizer.engine), list(map(tokenizer.encode, texts))
    assert list(map(timed.encode, texts)) == timed.encode_batch(texts) == expected
    assert timed.decode(expected[0]) == "cat"


def test_a_corpus_is_encoded_once_without_repeats(tmp_path, cli):
    lines = [f"Line number {i}, café." for i in range(12)]
    (tmp_path / "text.txt").write_text("\n".join(lines * 3), "utf-8")
    arguments = (path_of("gpt2"), "--samples=2", "--corpus", tmp_path / "text.txt")
    row = next(csv.DictReader(cli("bench", *arguments, "--format=csv").out.splitlines()))
    encode = hf_encoder(path_of("gpt2"))
    assert int(row["batch_tokens"]) == sum(len(encode(line)) for line in lines)
    assert int(row["batch_bytes"]) == len("".join(lines).encode())
    assert row["engine"].startswith("tokenizers ") and row["load_from"] == "file"
    assert "median (p95)" in cli("bench", *arguments).out


def test_a_large_corpus_is_thinned_over_all_groups(calls, monkeypatch):
    monkeypatch.setattr(timing, "CORPUS_BYTES", 1000)
    corpus = {group: [f"{group}{i:09}" for i in range(200)] for group in "xyzw"}
    assert tokwright.bench(real("gpt2"), corpus, samples=1).summary[0]["batch_bytes"] == 1000
    timed = [given for _, step, given in calls if step == "batch"][1:]
    assert sorted(text[0] for batch in timed for text in batch) == sorted("xyzw" * 25)


def test_a_live_object_is_built_again_from_memory():
    ranks = {bytes([byte]): byte for byte in range(256)}
    live = tiktoken.Encoding("bytes", pat_str="(?s).", mergeable_ranks=ranks, special_tokens={})
    result = tokwright.bench(live, {"text": ["a b"]}, samples=1)
    assert result.summary[0]["load_from"] == "memory"


def test_samples_are_limited(cli):
    outcome = cli("bench", path_of("gpt2"), "--samples=0")
    assert outcome.status == 2 and "--samples must be between 1 and 1,000" in outcome.err
