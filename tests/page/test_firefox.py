"""A short run in Firefox, which is driven through Marionette."""

import json
import shutil
from urllib.parse import urlencode

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from support import hf_encoder, path_of, unavailable

from tokwright.playground.server import listen

# Marionette's own profile turns off updates and telemetry. With no names resolved, nothing else
# can reach the network either.
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
PATIENCE_SECONDS = 120


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        unavailable("firefox is not on PATH")
    folder = tmp_path_factory.mktemp("firefox")
    with listen(0) as listener:
        free_port = listener.getsockname()[1]
    browser = Marionette(
        bin=program,
        app="fxdesktop",
        port=free_port,
        headless=True,
        prefs=OFFLINE,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
        startup_timeout=PATIENCE_SECONDS,
    )
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


def read(firefox, selector, field="textContent"):
    script = "return document.querySelector(arguments[0])?.[arguments[1]]"
    return firefox.execute_script(script, [selector, field])


def wait_for(firefox, selector, expected, field="textContent"):
    wait = Wait(firefox, PATIENCE_SECONDS)
    wait.until(lambda _: read(firefox, selector, field) == expected, message=f"{selector} differs")


def test_typing_and_copying(firefox, server):
    firefox.navigate(server.address + "#text=&tok=gpt2")
    wait_for(firefox, ".count", "0")
    box = firefox.find_element(By.ID, "text")
    box.send_keys("Hello world")
    wait_for(firefox, ".ids", "15496 995 ")
    firefox.find_element(By.CLASS_NAME, "copy-ids").click()
    wait_for(firefox, ".copy-ids.done", "Copy ids")
    firefox.find_element(By.ID, "clear").click()
    wait_for(firefox, ".count", "0")
    box.send_keys(Keys.CONTROL, "z")
    wait_for(firefox, ".ids", "15496 995 ")
    box.send_keys(Keys.CONTROL, "av")
    assert json.loads(read(firefox, "#text", "value")) == [15496, 995]


def test_the_longest_link_opens_and_a_longer_text_survives_a_reload(firefox, server):
    text = ("हिन्दी में एक लंबा पाठ\n" * 3_000)[:50_000]
    encode = hf_encoder(path_of("gpt2"))
    firefox.navigate(server.address + "#" + urlencode({"text": text, "tok": "gpt2"}))
    wait_for(firefox, ".count", f"{len(encode(text)):,}")
    Wait(firefox, PATIENCE_SECONDS).until(lambda _: "from=" in firefox.get_url())
    assert firefox.get_url().endswith(urlencode({"text": text}))
    box = firefox.find_element(By.ID, "text")
    box.send_keys(Keys.CONTROL, Keys.END)
    box.send_keys("!")
    wait_for(firefox, "#text", text + "!", "value")
    assert "no longer holds this text" in read(firefox, "#notices")
    Wait(firefox, PATIENCE_SECONDS).until(lambda _: "long=" in firefox.get_url())
    firefox.refresh()
    wait_for(firefox, "#text", text + "!", "value")
    wait_for(firefox, ".count", f"{len(encode(text + '!')):,}")
