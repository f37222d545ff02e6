"""The `>>>` examples in the docstrings of the public names."""

import doctest
import inspect
import threading
from types import SimpleNamespace

import pytest
from support import hub_file, public_members

import tokwright
from tokwright.playground import server

MEMBERS = public_members(properties=True)


def examples_in(name):
    parser = doctest.DocTestParser()
    docstring = inspect.cleandoc(MEMBERS[name].__doc__ or "")
    return parser.get_doctest(docstring, {"tokwright": tokwright}, name, None, 0)


def test_every_public_name_and_method_has_an_example():
    assert [name for name in public_members() if not examples_in(name).examples] == []


class CtrlC(threading.Event):
    def wait(self, timeout=None):
        raise KeyboardInterrupt


@pytest.mark.parametrize("name", [name for name in MEMBERS if examples_in(name).examples])
def test_the_example_prints_what_it_shows(name, tmp_path, monkeypatch):
    hub_file("gpt2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    # The playground runs until it is interrupted.
    monkeypatch.setattr(server, "threading", SimpleNamespace(Thread=threading.Thread, Event=CtrlC))
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(examples_in(name), out=report.append)
    assert attempted and not failed, "".join(report)
