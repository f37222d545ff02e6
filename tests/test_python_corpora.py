"""Texts from pandas, polars, Arrow and `datasets`, in memory and as those libraries save them."""

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
from corpora import conversations, documents, read
from support import real

import tokwright
from tokwright import TokwrightError

TEXTS = ["Good morning.", None, "", "नमस्ते\nजी"]
COLUMNS = {"id": [1, 2, 3, 4], "text": TEXTS, "lang": ["en", "en", "hi", "hi"]}
FILLED = [TEXTS[0], TEXTS[3]]
TABLES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pyarrow.table,
    "batch": pyarrow.record_batch,
    "dataset": datasets.Dataset.from_dict,
    "streamed": lambda columns: datasets.Dataset.from_dict(columns).to_iterable_dataset(),
    "records": lambda columns: pd.DataFrame(columns).to_dict("records"),
}
SERIES = {
    "list": list,
    "generator": iter,
    "numpy": lambda texts: np.array(texts, object),
    "pandas": pd.Series,
    "pandas NA": lambda texts: pd.Series(texts, dtype="string"),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "polars": pl.Series,
    "arrow": pyarrow.array,
    "chunked": lambda texts: pyarrow.chunked_array([texts[:1], texts[1:]]),
    "column": lambda texts: datasets.Dataset.from_dict({"x": texts})["x"],
}


@pytest.mark.parametrize("make", SERIES.values(), ids=SERIES)
def test_series_with_nulls(make):
    assert read({"g": make(TEXTS)}) == {"g": FILLED}
    assert read(make(TEXTS)) == {"texts": FILLED}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_tables(make):
    table = make(COLUMNS)
    assert read({"g": table}) == {"g": FILLED}
    assert read(table, group_field="lang") == {"en": FILLED[:1], "hi": FILLED[1:]}
    assert documents(table, text_field=["lang", "text"])["texts"][:2] == [["en", TEXTS[0]], ["en"]]
    with pytest.raises(TokwrightError, match=r"^g: .*no field 'body' \(found .*'lang'"):
        read({"g": table}, text_field="body")


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_chats_in_tables(make):
    call = {"type": "function", "function": {"name": "f", "arguments": "{}"}}
    chats = [
        [{"role": "assistant", "content": "So", "tool_calls": [call]}],
        [{"role": "user", "content": "Hi"}],
    ]
    table = make({"id": [1, 2], "messages": chats})
    assert read({"g": table}) == {"g": ["So", "Hi"]}
    assert conversations({"g": table}) == [(chat, None) for chat in chats]


def test_a_frame_is_its_column_and_not_the_column_s_name():
    frame = pd.DataFrame({"text": ["Hello world", "Hello"], "body": ["a", "b"], "x": [object(), 1]})
    [row] = tokwright.compare([real("gpt2")], {"x": frame[["text"]]}).rows
    assert (row["documents"], row["tokens"]) == (2, 3)
    assert read({"x": frame}) == {"x": ["Hello world", "Hello"]}
    assert read({"x": frame[["body"]]}) == {"x": ["a", "b"]}


def test_a_dataset_is_read_as_it_was_selected_and_transformed():
    dataset = datasets.Dataset.from_dict({"text": ["a", "b", "c"]})
    assert read({"g": dataset.select([2, 0]).with_format("numpy")}) == {"g": ["c", "a"]}
    upper = dataset.with_transform(lambda rows: {"text": [x.upper() for x in rows["text"]]})
    assert read({"g": upper}) == {"g": ["A", "B", "C"]}
    assert list(read(datasets.DatasetDict(train=dataset, test=dataset))) == ["train", "test"]


def test_messages_that_datasets_stores_as_json():
    call = {"function": {"name": "f", "arguments": {"unit": None}}}
    chat = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    chat.append({"role": "assistant", "content": None, "tool_calls": [call]})
    features = datasets.Features({"messages": datasets.List(datasets.Json())})
    dataset = datasets.Dataset.from_dict({"messages": [chat]}, features)
    assert conversations(dataset) == [(chat, None)]


def test_saved_datasets(write):
    dataset = datasets.Dataset.from_dict(COLUMNS)
    dataset.save_to_disk("news", num_shards=2)
    datasets.load_from_disk("news").map(lambda row: {"text": "cached"})
    assert read("news") == {"news": FILLED}
    for language in ("en", "fr"):
        datasets.DatasetDict(train=dataset, test=dataset.select([0])).save_to_disk(f"d/{language}")
    assert read("d/en") == {"test": FILLED[:1], "train": FILLED}
    assert list(read("d")) == ["en", "fr"]


def test_files_that_pandas_and_polars_write(write):
    frame, polar = pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS)
    frame.to_json("a.json")
    frame.to_json("b.json", orient="index")
    frame.to_json("c.json", orient="table")
    frame.to_csv("d.tsv", sep="\t")
    frame.to_feather("e.feather")
    polar.write_ipc("f.arrow")
    polar.write_parquet("g.parquet")
    polar.write_json("h.json")
    polar.write_csv("i.tsv", separator="\t")
    assert read("*") == dict.fromkeys("abcdefghi", FILLED)


def test_a_frame_of_chats_read_from_parquet(write):
    chats = [[{"role": "user", "content": "Hi"}], [{"role": "user", "content": "So", "name": "x"}]]
    pd.DataFrame({"messages": chats}).to_parquet("g.parquet")
    frame = pd.read_parquet("g.parquet")
    assert conversations(frame) == conversations(frame["messages"]) == [(x, None) for x in chats]


def test_what_is_not_text_is_refused(write):
    for content, message in [
        (["a", 5], "document 2: it is int"),
        ([b"a"], "document 1: it is bytes"),
        ({"text": ["a"]}, "it is a dict"),
        (5, "it is int"),
        (pl.LazyFrame(COLUMNS), "collect it first"),
    ]:
        with pytest.raises(TokwrightError, match=f"^g: .*{message}"):
            read({"g": content})


def test_a_mistyped_path_is_not_a_text(write):
    write("en.txt", "a")
    for paths in (["fr.txt"], ["texts"], ["my texts/fr"], ["en.txt", "my texts"], ("my texts",)):
        with pytest.raises(TokwrightError, match="no such file"):
            read(paths)


@pytest.mark.parametrize("names", [["My Data"], ["my data (2)"], ["Train Set", "Test Set"]])
def test_a_mistyped_path_with_spaces_is_not_measured(write, names):
    with pytest.raises(TokwrightError, match=r"no such file or folder.*label: texts"):
        read(names)


@pytest.mark.parametrize("texts", [["Hello world."], ["Good morning", "Thank you"], ["Hi, Bob"]])
def test_short_sentences_are_texts(write, texts):
    assert read(texts) == {"texts": texts}


def test_a_list_of_messages_is_one_chat_unless_a_field_is_named():
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    assert documents(messages) == {"texts": [["Hi", "Hello"]]}
    assert read(messages, text_field="content") == {"texts": ["Hi", "Hello"]}
