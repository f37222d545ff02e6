"""The README and the guides print what they show, and every link in the docs leads somewhere.

A `console` block is a terminal session, and a `pycon` block a Python one. In what they show, `...`
stands for cut lines, and any run of whitespace for any other.
"""

import doctest
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import HUB, hub_file

ROOT = Path(__file__).parents[1]
SESSIONS = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def each(pages):
    return pytest.mark.parametrize(
        "page", sorted(pages), ids=lambda page: page.relative_to(ROOT).as_posix()
    )


def run_command(command, cli):
    """The exit status and the output. tokwright runs in this process, which is much quicker."""
    program, *arguments = shlex.split(command.replace("\\\n", ""))
    if program != "tokwright":
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, encoding="utf-8")
        return done.returncode, done.stdout
    redirected = arguments[-2:-1] == [">"]
    status, printed, errors = cli(*(arguments[:-2] if redirected else arguments))
    assert status != 2, errors
    if redirected:
        Path(arguments[-1]).write_text(printed, "utf-8")
        return status, ""
    return status, printed


def check_terminal(session, cli):
    before, *parts = COMMAND.split(session)
    assert parts and not before, "a console block starts with a command"
    status = 0
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        if command == "echo $?":
            status, printed = 0, f"{status}\n"
        else:
            assert status == 0, "a command that fails must show its status"
            status, printed = run_command(command, cli)
        if not doctest.OutputChecker().check_output(shown, printed, LOOSELY):
            pytest.fail(f"$ {command}\nThe page shows:\n{shown}\nIt prints:\n{printed}", False)
    assert status == 0, "a command that fails must show its status"


def check_python(session):
    # transformers needs the older line of `tokenizers`, so only that line's tests have it.
    if "transformers" in session and not importlib.util.find_spec("transformers"):
        return
    examples = doctest.DocTestParser().get_doctest(session, {}, "the page", None, 0)
    report = []
    failed, attempted = doctest.DocTestRunner(optionflags=LOOSELY).run(examples, out=report.append)
    assert attempted and not failed, "".join(report)


@each(SESSIONS)
def test_the_page_prints_what_it_shows(page, cli, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for name, model in HUB.items():
        if model in text or model.endswith("/gpt2"):
            hub_file(name)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    blocks = BLOCK.findall(text)
    assert "console" in dict(blocks)
    for language, session in blocks:
        if language == "console":
            check_terminal(session, cli)
        elif language == "pycon":
            check_python(session)
        else:
            assert not re.search(r"^tokwright ", session, re.MULTILINE), "this block is never run"


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """The headings of a page, as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_every_link_leads_somewhere(page):
    without_code = re.sub(r"`[^`\n]*`", "", prose(page))
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", without_code):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]*)", prose(ROOT / "README.md")))
    pages = {page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")}
    assert pages - linked == set()
