"""The Chat switch: the text as each model receives it."""

from dataclasses import replace

from playwright.sync_api import expect
from support import HUB, hf_encoder, path_of, real

import tokwright
from tokwright.tokenizer.base import tokenizer_of
from tokwright.tokenizer.model.config import Config

from .actions import copied, ids, panel, paste, reload, settle, visit, wait_for_link

# What SmolLM2's template puts around one message, as its tokenizer_config.json has it.
BEFORE = (
    "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face"
    "<|im_end|>\n<|im_start|>user\n"
)
AFTER = "<|im_end|>\n<|im_start|>assistant\n"


def gpt2_with(name, template):
    config = Config(chat_templates={"default": template})
    return tokenizer_of(replace(real("gpt2").definition, config=config), name)


def typed_cells(page, name):
    return panel(page, name, ".cell:not(.around)").all_text_contents()


def test_the_templates_tokens_are_marked_and_counted_apart(page, server):
    encode = hf_encoder(path_of("smollm2"), "parse")
    server.start(tokwright.load(HUB["smollm2"], name="smol"), "gpt2")
    visit(page, "user", tok=("smol", "gpt2"), wrap=1)
    page.get_by_label("Chat", exact=True).check()
    settle(page)
    expected = encode(BEFORE + "user" + AFTER)
    assert ids(page, "smol") == copied(page, "smol", "ids") == expected
    assert "".join(panel(page, "smol", ".around").all_text_contents()) == BEFORE + AFTER
    assert page.locator(".count").all_inner_texts() == [str(len(expected)), "1"]
    assert page.locator(".shares").all_inner_texts() == [
        f"1 of the text + {len(expected) - 1} of the template",
        "No chat template: this is the text alone.",
    ]
    expect(page.locator("#differences")).to_have_text("No differences")
    panel(page, "gpt2", ".cell").hover()
    assert page.locator(".lit:not(.around)").all_text_contents() == ["user", "user"]
    panel(page, "smol", ".cell").first.click()
    expect(page.locator("#stages")).to_contain_text("An added token")
    wait_for_link(page, "chat=1")
    reload(page)
    assert ids(page, "smol") == expected


def test_a_template_may_trim_the_text_rewrite_it_or_refuse(page, server):
    templates = {
        "trims": "🙂\n{{ messages[0].content | trim }}\n!",
        "shouts": "Q\n{{ messages[0].content | upper }}\n!",
        "refuses": "{{ raise_exception('a system message is needed') }}",
    }
    server.start("gpt2", *(gpt2_with(name, source) for name, source in templates.items()))
    visit(page, "\n\nthe cat\n", tok=("gpt2", *templates), chat=1)
    assert typed_cells(page, "trims") == ["the", " cat"]
    assert "".join(typed_cells(page, "shouts")).strip() == "THE CAT"
    expect(panel(page, "shouts", ".shares")).to_contain_text("which rewrites the text")
    expect(panel(page, "refuses", ".error")).to_contain_text("Switch Chat off")
    expect(panel(page, "refuses", ".error details")).to_contain_text("a system message is needed")
    expect(page.locator("#differences")).to_have_text("No differences")
    panel(page, "trims", ".cell:not(.around)").last.hover()
    assert panel(page, "gpt2", ".lit").all_text_contents() == [" cat"]


def test_a_long_message_has_the_template_at_its_two_ends(page, server):
    server.start(gpt2_with("chat", "Q\n{{ messages[0].content }}\nA"))
    visit(page, "", tok="chat", chat=1)
    paste(page, "the" + " cat" * 5_000)
    expect(page.locator(".shares")).to_have_text("5,001 of the text + 4 of the template")
    expect(page.locator(".cell.around")).to_have_text(["\n", "A"])
    page.keyboard.press("ControlOrMeta+Home")
    expect(page.locator(".cell.around")).to_have_text(["Q", "\n"])
