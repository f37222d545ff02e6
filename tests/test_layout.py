"""Imports point one way: down the layers that docs/architecture.md lists."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import tokwright

PACKAGE = Path(tokwright.__file__).parent
# From the top down. The packages of one line stand side by side, and do not import each other.
LAYERS = [
    ["cli", "playground"],
    ["commands"],
    ["render"],
    ["build"],
    ["corpus"],
    ["tokenizer"],
    ["tokenizer.spans"],
    ["tokenizer.encode"],
    ["tokenizer.engines"],
    ["tokenizer.formats"],
    ["tokenizer.model"],
    ["core"],
]
DEPTHS = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {
    module_name(path): path.read_text("utf-8")
    for path in sorted(PACKAGE.rglob("*.py"))
    if path.parent != PACKAGE or path.stem not in ("__init__", "__main__")
}


def imports_in(module, source):
    """The modules of ours that the source imports, at its top, in a function or only for types."""
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = f"tokwright.{module}".rpartition(".")[0]
            origin = resolve_name("." * node.level + (node.module or ""), parent)
            names = [f"{origin}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "tokwright":
            names = [f"tokwright.{node.attr}"]
        for name in names:
            top, _, name = name.partition(".")
            name = tokwright._HOMES.get(name, name)
            name = name if name in SOURCES else name.rpartition(".")[0]
            if top == "tokwright" and name:
                yield name


def layer_of(module):
    holders = [package for package in DEPTHS if f"{module}.".startswith(f"{package}.")]
    assert holders, f"{module} is in no layer"
    return max(holders, key=len)


def wrong_way(module, source):
    own = layer_of(module)
    return [
        imported
        for imported in imports_in(module, source)
        if layer_of(imported) != own and DEPTHS[layer_of(imported)] <= DEPTHS[own]
    ]


def test_imports_point_downwards():
    found = [f"{m} imports {up}" for m, source in SOURCES.items() for up in wrong_way(m, source)]
    assert not found, "\n".join(found)


def test_commands_use_one_another_without_a_cycle():
    """The files beside the commands' folders count too, so none of them may use a command."""
    uses = defaultdict(set)
    for module, source in SOURCES.items():
        for imported in imports_in(module, source):
            if module.startswith("commands.") and imported.startswith("commands."):
                user, used = module.split(".")[1], imported.split(".")[1]
                uses[user] |= {used} - {user}
    assert "compare" in uses["report"]
    TopologicalSorter(uses).prepare()  # This raises an error that lists the cycle.


@pytest.mark.parametrize(
    ("module", "source", "imported"),
    [
        ("core.files", "def f():\n    import tokwright.corpus.corpus", "corpus.corpus"),
        ("tokenizer.formats.hub", "from tokwright.tokenizer import loading", "tokenizer.loading"),
        ("tokenizer.formats.hub", "from ..loading import load", "tokenizer.loading"),
        ("corpus.units", "import tokwright\ntokwright.compare()", "commands.compare.command"),
        ("playground.app", "from tokwright.cli import run", "cli"),
    ],
)
def test_each_way_of_importing_upwards_is_seen(module, source, imported):
    assert wrong_way(module, source) == [imported]


def test_content_is_hashed_in_one_place():
    assert [module for module, source in SOURCES.items() if "hashlib" in source] == ["core.hashing"]
