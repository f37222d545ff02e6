"""Added tokens and chat templates in `audit`, and files as `transformers` would run them."""

import json
from pathlib import Path

import pytest
import tokenizers
from documents import added_token, from_document
from hypothesis import given
from hypothesis import strategies as st
from support import HUB, LINE_1, hf_encoder, shared
from test_audit import BYTE_LEVEL, TEXT, by_check, findings, tiny

import tokwright
from tokwright.commands.audit import added_checks, chat_checks

CASES = Path(__file__).parent / "cases"


def case(name):
    return json.loads((CASES / name / "tokenizer.json").read_bytes())


def library_decode(document, ids, **options):
    engine = tokenizers.Tokenizer.from_str(json.dumps(document))
    return (engine.compile() if LINE_1 else engine).decode(ids, **options)


def with_added(document, *contents, **flags):
    size = len(document["model"]["vocab"])
    tokens = [added_token(size + i, text, False) | flags for i, text in enumerate(contents)]
    return document | {"added_tokens": tokens}


def added_findings(document):
    found = added_checks.added_tokens(from_document(document))
    return {finding.check: (finding.severity, list(finding.ids)) for finding in found}


def test_bytes_that_are_marked_special(cli):
    document = case("byte-fallback-as-specials")
    found = findings(document)
    assert [check for check, row in found.items() if row["severity"] != "note"] == [
        "special_in_text"
    ]
    row = found["special_in_text"]
    assert (row["severity"], row["ids"]) == ("serious", list(range(1, 257)))
    assert row["decoded"] == library_decode(document, hf_encoder(document)(row["text"]))
    tokenizer = from_document(document)
    assert not any(tokenizer.losses("a ż").values())
    assert [piece.bytes for piece in tokenizer.pieces("a ż")] == [b"a", b" ", b"\xc5", b"\xbc"]


def test_an_added_token_that_doubles_a_space():
    row = findings(case("added-token-doubles-space"))["added_spacing"]
    assert (row["severity"], row["ids"]) == ("warning", [262])
    assert row["decoded"] == row["text"].replace("Zorvak ", "Zorvak  ")
    assert added_findings(case("added-token-false-spacing")) == {}


def test_an_added_token_that_only_transformers_garbles(cli):
    path = CASES / "added-token-garbled-on-0.23/tokenizer.json"
    outcome = cli("audit", path, "--strict", "--format", "json")
    row = json.loads(outcome.out)["rows"][0]
    assert (outcome.status, row["check"], row["ids"]) == (1, "garbled_added", [256])
    assert (row["text"], row["decoded"]) == ("đi", "\x11i")


@pytest.mark.skipif(LINE_1, reason="the judge is the decoder of 0.23")
@given(st.text("ađéĠ日 ", min_size=1, max_size=4), st.booleans())
def test_garbling_is_foreseen_without_the_decoder(content, special):
    document = with_added(tiny(), content, special=special)
    (token_id,) = hf_encoder(document, "parse")(content)
    garbled = library_decode(document, [token_id], skip_special_tokens=False) != content
    assert bool(added_checks._garbled_by_line_0(from_document(document), [token_id])) == garbled


LLAMA = case("added-token-doubles-space")
LOWERCASE = tiny(normalizer={"type": "Lowercase"})


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (with_added(tiny(), "Zorvak", " cat", "  ", "\n\n", "日本", "{}"), {}),
        (with_added(LOWERCASE, "Zorvak", normalized=True), {}),
        (with_added(LLAMA, "▁Zorvak"), {"added_never_given": ("warning", [262])}),
        (
            with_added(tiny(), "Ġcat"),
            {"added_never_given": ("warning", [256]), "garbled_added": ("serious", [256])},
        ),
        (with_added(tiny(), "cat", rstrip=True), {"added_spacing": ("note", [256])}),
        (with_added(tiny(), "Paris", special=True), {"special_word": ("warning", [256])}),
        (
            tiny([("o", "x")], added_tokens=[added_token(256, "ox")]),
            {"special_in_text": ("serious", [256])},
        ),
    ],
)
def test_added_tokens_in_a_sentence(document, expected):
    assert added_findings(document) == expected


def test_one_of_two_tokens_that_normalize_alike_is_never_given():
    document = with_added(LOWERCASE, "Zorvak", "zorvak", normalized=True)
    (given_id,) = hf_encoder(document)("Zorvak")
    assert added_findings(document)["added_never_given"][1] == list({256, 257} - {given_id})


def test_a_decoder_that_only_transformers_runs():
    replace = {"type": "Replace", "pattern": {"String": "l"}, "content": "x"}
    document = tiny(decoder={"type": "Sequence", "decoders": [BYTE_LEVEL, replace]})
    row = findings(document)["round_trip_decoder"]
    assert (row["severity"], row["decoded"]) == ("serious", "Hexxo Worxd")


def test_a_file_that_transformers_cannot_load(tmp_path):
    document = tiny(version="2.0", pre_tokenizer=None)
    document["model"]["byte_level"] = True
    (tmp_path / "new.json").write_text(json.dumps(document))
    if not LINE_1:
        with pytest.raises(Exception, match="version"):
            tokenizers.Tokenizer.from_file(str(tmp_path / "new.json"))
    row = by_check(tokwright.audit(tmp_path / "new.json", TEXT))["file_version"]
    assert row["severity"] == "serious"


MARKERS = ("<s>", "</s>", "<|start|>", "<|end|>")
TURNS = "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
BOS, A = {"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}
ADDS_BOS = {
    "type": "TemplateProcessing",
    "single": [BOS, A],
    "pair": [BOS, A, {"Sequence": {"id": "B", "type_id": 0}}],
    "special_tokens": {"<s>": {"id": "<s>", "ids": [256], "tokens": ["<s>"]}},
}


def chat_folder(folder, template=TURNS, eos="<|end|>", stop_ids=None, processor=None):
    document = with_added(tiny(post_processor=processor), *MARKERS, special=True)
    config = {"bos_token": "<s>", "eos_token": eos, "chat_template": template}
    files = {"tokenizer.json": document, "tokenizer_config.json": config}
    if stop_ids:
        files["generation_config.json"] = {"eos_token_id": stop_ids}
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {}),
        ({"template": "{{ bos_token }}" + TURNS}, {}),
        ({"processor": ADDS_BOS}, {}),
        ({"eos": "</s>", "stop_ids": [257, 259]}, {}),
        ({"template": TURNS.replace("<|end|>", ""), "eos": "<|start|>"}, {}),
        ({"template": "{% for m in messages %}### {{ m.content }}\n{% endfor %}"}, {}),
        ({"template": "{% if tools %}Use <tools>.{% endif %}" + TURNS}, {}),
        ({"eos": "</s>"}, {"chat_eos": ("serious", [259])}),
        ({"template": TURNS.replace("<|end|>", "")}, {"chat_eos": ("serious", [258])}),
        ({"template": "<s><s>" + TURNS}, {"chat_double_bos": ("serious", [256])}),
        (
            {"template": "{{ bos_token }}" + TURNS, "processor": ADDS_BOS},
            {"chat_double_bos": ("warning", [256])},
        ),
        ({"template": TURNS.replace("<|start|>", "[INST]")}, {"chat_markers": ("warning", [])}),
        (
            {"template": TURNS.replace("<|end|>", "<|im_end|>")},
            {"chat_markers": ("warning", []), "chat_eos": ("serious", [])},
        ),
        ({"template": "{% if %}"}, {"chat_error": ("serious", [])}),
    ],
)
def test_chat_templates(tmp_path, settings, expected):
    rows = tokwright.audit(chat_folder(tmp_path, **settings), TEXT).rows
    assert {row["check"]: (row["severity"], row["ids"]) for row in rows} == expected


def test_transformers_does_give_bos_twice(tmp_path):
    transformers = pytest.importorskip("transformers")
    folder = chat_folder(tmp_path, "{{ bos_token }}" + TURNS, processor=ADDS_BOS)
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    text = theirs.apply_chat_template([{"role": "user", "content": "Hi"}], tokenize=False)
    assert theirs(text).input_ids[:2] == [256, 256]


def test_phi3s_header_does_not_name_its_end_of_turn():
    tokenizer = tokwright.load(shared("data/tokenizers/gguf/ggml-vocab-phi-3.gguf"))
    found = {x.check: (x.severity, x.ids) for x in chat_checks.chat_template(tokenizer)}
    assert found == {"chat_double_bos": ("warning", [1]), "chat_eos": ("warning", [32007])}


def test_a_real_template_is_sound():
    tokenizer = tokwright.load(HUB["smollm2"])
    assert tokenizer.config.chat_templates
    assert list(chat_checks.chat_template(tokenizer)) == []
