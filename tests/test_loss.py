import unicodedata

import oracle
import pytest
import regex
import support
import tokenizers
from hypothesis import given
from support import flores, real

import tokwright

CAUSES = ("unknown", "dropped", "normalized", "spacing")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("smollm2", "a\x04b \x04 c", {"dropped": 2}),
        ("smollm2", "a\U00040000b", {"dropped": 1}),  # only its first byte has no token
        ("t5", "a\n\n  b", {"spacing": 3}),
        ("t5", " a ", {"spacing": 2}),
        ("t5", "f{x}", {"unknown": 2}),
        ("t5", "日本語の テキスト a", {"unknown": 8}),
        ("t5.model", "日本語の テキスト a", {"unknown": 8}),
        ("t5", "Σ¨  the cat", {"unknown": 2, "spacing": 2}),  # ¨ brings a space, and one is folded
        ("mbert", "a\x0cភាសា  b", {"unknown": 6, "spacing": 1}),
        ("t5.model", "Σ¨ the cat", {"unknown": 2, "spacing": 1}),
        ("xlmr", "ﬁ，①", {"normalized": 3}),
        ("xlmr", "a\u200cb", {"normalized": 1}),
        ("xlmr", "Tie\u0302\u0301ng Vie\u0323\u0302t", {"dropped": 2}),
        ("xlmr.model", "Tie\u0302\u0301ng Vie\u0323\u0302t", {}),
        ("mbert", "cat aភាសាខ្មែរ cat", {"unknown": 10}),
        ("mbert", "aភ។a", {"unknown": 3, "spacing": 2}),
        ("mbert", "x" * 101, {"unknown": 101}),
        ("mbert", "a, b", {"spacing": 1}),
        ("bert", "The Café", {"normalized": 3}),
        ("bert", "कुल", {"dropped": 1}),
        ("bert", "한국어", {}),  # decomposed, which is canonically the same
        ("qwen3", "e\u0302\u0323 \u0958 \u1112\u1161\u11ab \u212b a\u0301\u0316", {}),
        ("qwen", "e\u0302\u0323 \u0958 \u1112\u1161\u11ab \u212b a\u0301\u0316", {}),
        ("gemma3", "a\n\n  b\t<b> </b>", {}),
        ("mistral.model", "a▁b", {"normalized": 1}),
    ],
)
def test_loss_by_cause(name, text, expected):
    (row,) = tokwright.compare(real(name), {"g": [text, text]}).rows
    assert {c: row[f"{c}_chars"] / 2 for c in CAUSES if row[f"{c}_chars"]} == expected
    assert row["lost_chars"] == 2 * sum(n for cause, n in expected.items() if cause != "spacing")
    assert set(row["loss_examples"]) == set(expected)
    assert {c: len(places) for c, places in real(name).losses(text).items() if places} == expected


@pytest.mark.parametrize(("name", "token"), [("mbert", "[UNK]"), ("t5", "<unk>")])
def test_a_quoted_unknown_token_loses_nothing(name, token):
    assert not any(real(name).losses(f"{token} b", "parse").values())
    assert token in [piece.text.strip() for piece in real(name).pieces(f"a {token} b", "parse")]


def test_a_dropped_character_is_in_no_later_span():
    assert [piece.text for piece in real("bert").pieces("है,")] == ["ह", ","]


def test_an_example_is_the_first_word_that_shows_the_loss():
    (row,) = tokwright.compare(real("t5"), {"g": ["fine", "so f{x} is", "{"]}).rows
    example = {"document": 2, "char": "{", "text": "f{x}", "decoded": "f<unk>x<unk>"}
    assert row["loss_examples"] == {"unknown": example}


def test_mbert_on_thai_matches_the_published_shares():
    (row,) = tokwright.compare(real("mbert"), {"g": flores("tha_Thai")}).rows
    assert round(100 * row["unknown_tokens"] / row["tokens"], 2) == 0.14
    assert round(100 * row["unknown_chars"] / row["chars"], 1) == 9.6


if not support.LINE_1:  # only 0.23 has offsets

    @pytest.mark.parametrize("name", ["mbert", "t5", "xlmr"])
    @pytest.mark.parametrize("code", ["amh_Ethi", "ben_Beng", "zho_Hans", "ory_Orya"])
    def test_unknown_characters_match_the_engines_offsets(name, code):
        engine = tokenizers.Tokenizer.from_file(str(support.path_of(name)))
        lines = [regex.sub(r"\p{C}", "", unicodedata.normalize("NFKC", x)) for x in flores(code)]
        expected = 0
        for line, found in zip(lines, engine.encode_batch(lines), strict=True):
            pairs = zip(found.ids, found.offsets, strict=True)
            expected += sum(
                len(line[a:b].strip()) for i, (a, b) in pairs if i == real(name).vocabulary.unknown
            )
        assert tokwright.compare(real(name), {"g": lines}).rows[0]["unknown_chars"] == expected


@pytest.mark.parametrize("name", ["bert", "mbert", "xlmr", "t5", "smollm2", "qwen3", "t5.model"])
@given(text=oracle.texts.filter(bool))
def test_loss_is_reported_exactly_when_the_text_does_not_come_back(name, text):
    def essence(text):
        return regex.sub(r"\s", "", unicodedata.normalize("NFD", text))

    tokenizer = real(name)
    (row,) = tokwright.compare(tokenizer, {"g": [text]}).rows
    ids = tokenizer.encode(text)
    spelled = b"".join(tokenizer.vocabulary.tokens[i] for i in ids).decode(errors="surrogateescape")
    intact = essence(spelled) == essence(text) and tokenizer.vocabulary.unknown not in ids
    assert (row["lost_chars"] == 0) == intact
    assert (row["unknown_chars"] > 0) == (tokenizer.vocabulary.unknown in ids)
    assert [row[f"{c}_chars"] for c in CAUSES] == [len(tokenizer.losses(text)[c]) for c in CAUSES]
    spans = [(piece.start, piece.end) for piece in tokenizer.pieces(text)]
    assert all(0 <= start <= end <= len(text) for start, end in spans)
    assert [end for _, end in spans] == sorted(end for _, end in spans)
