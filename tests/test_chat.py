"""Chat templates render as in `transformers`, and an untrusted one stays within its limits."""

import json
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import content, hub_file, shared

from tokwright.tokenizer.chat import template as limits
from tokwright.tokenizer.chat.samples import CONVERSATIONS
from tokwright.tokenizer.chat.template import ChatTemplate, Conversation, TemplateFailed
from tokwright.tokenizer.model.config import Config

HI = Conversation([{"role": "user", "content": "Hi"}])
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
CONFIGS = {
    "smollm2": lambda: hub_file("smollm2", "tokenizer_config.json"),
    "qwen3": lambda: shared("data/tokenizers/qwen3/tokenizer_config.json"),
    "gemma3": lambda: shared("data/tokenizers/gemma3/tokenizer_config.json.xz"),
}
DIALECT = [
    ("{{ bos_token }}{{ messages[0].content }}{{ eos_token }}{{ pad_token }}\n", "<s>Hi</s>"),
    ("  {% if true %}\na\n  {% endif %}\nb", "a\nb"),
    ("{{ {'b': '<é>', 'a': none} | tojson }}", '{"b": "<é>", "a": null}'),
    ("{{ ['é'] | tojson(ensure_ascii=true, indent=1) }}", '[\n "\\u00e9"\n]'),
    ("{{ tools }} {{ documents }} {{ [true, 'a', 1e-7] }}", "None None [True, 'a', 1e-07]"),
    ("{% for i in range(9) %}{% if i > 1 %}{% break %}{% endif %}{{ i }}{% endfor %}", "01"),
    ("{% set a = 1 %}{% generation %}{% set a = 2 %}{{ a }}{% endgeneration %}{{ a }}", "21"),
    ("{% set n = namespace(a=1) %}{% set n.a = n.a + 1 %}{{ n.a }}{{ n.b }}", "2"),
    ("{{ dict(items=1).items() | list }}{{ dict.fromkeys('a') }}", "[('items', 1)]{'a': None}"),
    ("{% for m in messages %}{{ m.content.split(sep='i') }}{{ loop.last }}{% endfor %}",
     "['H', '']True"),
    ("{{ '{}!'.format(messages[0].role) }}", "user!"),
]  # fmt: skip


def render(source, conversation=HI):
    return ChatTemplate({"default": source}, TOKENS).render(conversation)


@pytest.fixture(scope="module")
def reference():
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(hub_file("smollm2")), **TOKENS
    )
    return lambda source, conversation: tokenizer.apply_chat_template(
        conversation.messages,
        tools=conversation.tools,
        add_generation_prompt=conversation.add_generation_prompt,
        chat_template=source,
        tokenize=False,
    )


@pytest.mark.parametrize(("source", "text"), DIALECT)
def test_the_dialect(source, text):
    assert render(source) == text


def test_transformers_speaks_that_dialect(reference):
    assert [reference(source, HI) for source, _ in DIALECT] == [text for _, text in DIALECT]


def test_a_template_can_tell_the_date():
    assert render("{{ strftime_now('%Y') }}") == str(datetime.now().year)


def test_tools_choose_the_tool_use_template():
    template = ChatTemplate.of(Config(chat_templates={"default": "a", "tool_use": "b"}))
    assert [template.render(CONVERSATIONS[name]) for name in ("system", "tools")] == ["a", "b"]
    assert ChatTemplate.of(Config()) is None
    with pytest.raises(TemplateFailed, match="none is named default, only rag"):
        ChatTemplate({"rag": "c"}).render(HI)


TEXT = st.lists(st.sampled_from(["a", " ", "\n", "é", "<think>", "</think>", '"'])).map("".join)
MESSAGE = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["system", "user", "assistant", "tool"]),
        "content": TEXT | st.none() | TEXT.map(lambda text: [{"type": "text", "text": text}]),
    },
    optional={
        "reasoning": TEXT | st.none(),
        "tool_calls": st.sampled_from([None, CONVERSATIONS["tool call"].messages[1]["tool_calls"]]),
    },
)


@pytest.mark.parametrize("name", CONFIGS)
def test_real_templates_render_or_refuse_as_in_transformers(name, reference):
    source = json.loads(content(CONFIGS[name]()))["chat_template"]

    def as_a_string(content):
        return content[0]["text"] if isinstance(content, list) else content or ""

    def check(conversation):
        plain = [x | {"content": as_a_string(x.get("content"))} for x in conversation.messages]
        for given_as in (conversation, replace(conversation, messages=plain)):
            try:
                expected = reference(source, given_as)
            except Exception:
                continue
            assert render(source, conversation) == expected
            return
        with pytest.raises(TemplateFailed):
            render(source, conversation)

    for conversation in CONVERSATIONS.values():
        check(conversation)
    assert "Zürich" in render(source, CONVERSATIONS["system"])
    messages = st.lists(MESSAGE, min_size=1, max_size=4)
    tools = st.sampled_from([None, [], CONVERSATIONS["tools"].tools])
    given(st.builds(Conversation, messages, tools, st.booleans()))(check)()


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("a\n{% if %}", "not valid Jinja, at line 2"),
        ("{{ 'a' * 10**10 }}", "more memory than the limit"),
        ("{{ 'a'.ljust(10**10) }}", "more memory than the limit"),
        ("{{ 'a' * 10**6 }}", "writes more than the limit"),
        ("{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}", "long"),
        ("{{ 9 ** (9 ** 9) }}", "limit"),
        ("{{ ([[1] * 9] * 999999) | sum(start=[]) | length }}", "limit"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nested too deeply"),
        ("{% include 'pyproject.toml' %}", "no loader"),
        ("{{ bos_token.__class__.__name__ }}", "unsafe"),
        ("{{ messages[0].__class__.__name__ }}", "unsafe"),
        ("{{ '{0.__class__.__name__}'.format(1) }}", "unsafe"),
        ("{{ messages[0].clear() }}", "unsafe"),
        ("{{ dict.clear(messages[0]) }}", "no attribute 'clear'"),
        ("{{ namespace(_a=1) }}", "may not hold"),
    ],
)
def test_a_bad_template_fails_by_cause_and_the_next_one_renders(source, reason, monkeypatch):
    monkeypatch.setattr(limits, "SECONDS", 0.2)
    with pytest.raises(TemplateFailed, match=reason):
        render(source)
    assert render("fine") == "fine"


def test_many_conversations_keep_their_order_and_a_refusal_has_its_index():
    source = "{{ messages[0].n if messages[0].n < 1100 else raise_exception('no') }}"
    records = [Conversation([{"n": n}]) for n in range(1200)]
    template = ChatTemplate({"default": source})
    texts = [row.tobytes() for part in template.render_all(records[:1100]) for row in rows(part)]
    assert texts == [b"%d" % n for n in range(1100)]
    with pytest.raises(TemplateFailed) as failure:
        list(template.render_all(records))
    assert failure.value.index == 1100


def test_much_output_comes_in_bounded_parts():
    template = ChatTemplate({"default": "{{ messages[0].role * 200000 }}"})
    parts = list(template.render_all([Conversation([{"role": "a"}])] * 100))
    assert sum(map(len, parts)) == 100
    assert max(len(part.values) for part in parts) < 9 << 20


def test_a_lone_surrogate_is_replaced_as_in_any_text():
    assert render("{{ messages[0].a }}", Conversation([{"a": "x\ud800"}])) == "x\ufffd"


def rows(ragged):
    return map(ragged.__getitem__, range(len(ragged)))


def test_a_template_that_takes_only_strings_gets_null_content_and_text_parts_as_strings():
    template = ChatTemplate({"default": "{% for m in messages %}{{ m.content + '|' }}{% endfor %}"})
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    call = {"role": "assistant", "content": None, "tool_calls": []}
    assert template.render(Conversation([{"role": "user", "content": parts}, call])) == "a\nb||"
    with pytest.raises(TemplateFailed):
        template.render(Conversation([{"role": "user", "content": [*parts, {"type": "image"}]}]))
