"""What `diff` compares beside the ids of texts."""

import json
from dataclasses import replace

import pytest
from documents import added_token, document_with, from_document
from support import content, path_of, real

import tokwright
from tokwright.tokenizer.base import tokenizer_of
from tokwright.tokenizer.model.alphabet import ALPHABET
from tokwright.tokenizer.model.config import Config
from tokwright.tokenizer.model.pipeline import BYTE_LEVEL

MODEL = {"type": "BPE", "vocab": {token: i for i, token in enumerate(ALPHABET)}, "merges": []}
ADDED = [added_token(256, "<s>"), added_token(257, "</s>")]
BYTES = document_with([], [BYTE_LEVEL], ADDED, MODEL, BYTE_LEVEL)
TURNS = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
TEMPLATE = TURNS + "{% if add_generation_prompt %}<s>assistant: {% endif %}"


def model(template=TEMPLATE, **tokens):
    config = Config(
        special_tokens={"eos_token": "</s>"} | tokens,
        chat_templates={"default": template} if template else {},
    )
    return tokenizer_of(replace(from_document(BYTES).definition, config=config), "model")


def checks(result, status="different"):
    keys = ("reason",) if status == "not compared" else ("example", "a", "b")
    return {x["check"]: [x[key] for key in keys] for x in result.checks if x["status"] == status}


def test_roberta_without_its_post_processor_and_decoder_is_not_the_same(cli, tmp_path):
    document = json.loads(content(path_of("roberta"))) | {"post_processor": None, "decoder": None}
    (port := tmp_path / "port.json").write_text(json.dumps(document))
    result = tokwright.diff(real("roberta"), port, text="Hello")
    assert (result.same, result.verdict) == (False, "different settings")
    found = checks(result)
    assert found["BOS and EOS"][1:] == ["<s> (0) TEXT </s> (2)", "TEXT"]
    assert found["decoding"] == [" ", " ", "Ġ"]
    status, out, _ = cli("diff", path_of("roberta"), port, "--text", "a")
    assert status == 1 and "Identical" not in out and "Not the same" in out
    assert tokwright.diff(real("roberta"), port, text="a", by="pieces").same


def test_a_decoder_that_drops_the_first_space_is_found():
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    port = BYTES | {"decoder": {"type": "Sequence", "decoders": [BYTE_LEVEL, strip]}}
    result = tokwright.diff(from_document(BYTES), from_document(port), text="x")
    assert checks(result) == {"decoding": [" ", " ", ""]}


def test_what_a_side_does_not_state_is_not_compared():
    result = tokwright.diff(real("t5"), real("t5.model"), text="Hello")
    assert result.same and "decoding" in checks(result, "same")
    assert checks(result, "not compared")["BOS and EOS"] == ["B has no setting for them"]
    result = tokwright.diff(model(), model(None, pad_token="<s>"), text="x")
    assert result.same and checks(result, "not compared") == {
        "named special tokens": ["A has no pad_token"],
        "chat template": ["B has none"],
    }
    assert "Not compared: chat template (B has none)." in result.render()


def test_another_end_token_shows_in_its_role_and_in_the_chat():
    found = checks(tokwright.diff(model(), model(eos_token="<s>"), text="x"))
    assert found["named special tokens"] == ["eos_token", "</s>", "<s>"]
    _, a, b = found["chat template"]
    assert (a, b) == ("… in Zürich?</s><s>assistant: ", "… in Zürich?<s><s>assistant: ")


@pytest.mark.parametrize(
    ("template", "conversation"),
    [
        (TURNS, "generation prompt"),
        (TEMPLATE.replace("m.content", "m.content | trim"), "several turns"),
        (TEMPLATE.replace("in messages", "in messages if m.role != 'system'"), "system"),
        ("{% if tools %}{{ tools | tojson }}{% endif %}" + TEMPLATE, "tools"),
        ("{% if tools %}{{ raise_exception('no tools') }}{% endif %}" + TEMPLATE, "tools"),
        ("{# The same, written otherwise. #}" + TEMPLATE, None),
    ],
)
def test_templates_are_compared_by_their_output(template, conversation):
    result = tokwright.diff(model(), model(template), text="x")
    assert checks(result).get("chat template", [None])[0] == conversation
    assert result.same == (conversation is None)


def test_two_broken_templates_are_not_called_the_same():
    result = tokwright.diff(model("{% if"), model("{% for"), text="x")
    assert "both fail" in checks(result, "not compared")["chat template"][0]


def test_a_port_is_given_the_rendered_chats():
    groups = {row["group"]: row for row in tokwright.diff(model(), model()).groups}
    assert groups["provoke:chats"]["specials"] == "parse"
