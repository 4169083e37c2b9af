"""Imports run one way, even those that only a type checker follows."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = ROOT / "core" / "textmemory"

# From the bottom up. A module may import from its own line and from those above it here.
LAYERS = [
    "errors",
    "support",
    "records",
    "text filters",
    "llm",
    "language",
    "index",
    "stores",
    "embedding",
    "options",
    "scope",
    "links",
    "lineage",
    "read",
    "write",
    "transfer",
    "engine",
    "memory",
    "adapters web evaluation cli __main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
KNOW_NO_STORE = {"errors", "support", "records", "text", "options"}


def files(layer):
    return [*CORE.glob(f"{layer}.py"), *CORE.glob(f"{layer}/**/*.py")]


def nodes(some):
    return [node for file in some for node in ast.walk(ast.parse(file.read_text("utf-8")))]


def layers_used(some):
    """A public name counts as "memory"."""
    names = []
    for node in nodes(some):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names += [f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".") for alias in node.names]
    return {name[1] if name[1] in LEVEL else "memory" for name in names if name[0] == "textmemory" and name[1:]}


@pytest.mark.parametrize("layer", sorted(LEVEL))
def test_a_layer_imports_only_from_below(layer):
    assert files(layer)
    assert {name for name in layers_used(files(layer)) if LEVEL[name] > LEVEL[layer]} == set()


def test_every_module_has_a_layer():
    names = {path.stem for path in CORE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}
    assert names - {"__init__"} == set(LEVEL)


@pytest.mark.parametrize("layer", ["adapters", "web", "cli"])
def test_the_front_ends_reach_the_store_only_through_the_public_api(layer):
    started = {"web", "evaluation"} if layer == "cli" else set()
    assert layers_used(files(layer)) <= {*KNOW_NO_STORE, "memory", "adapters", *started, layer}


@pytest.mark.parametrize("package", ["langchain_textmemory", "llamaindex_textmemory"])
def test_the_framework_adapters_use_only_the_public_api(package):
    modules = set((ROOT / package).glob("*.py"))
    assert layers_used(modules - {ROOT / package / "__init__.py"}) <= {"memory", "adapters"}
    assert layers_used(modules) <= {"memory", "adapters", "support"}


def test_no_other_module_reaches_into_a_memory():
    others = {*CORE.rglob("*.py"), *ROOT.glob("*_textmemory/*.py")} - {CORE / "memory.py"}
    reached = [node for node in nodes(others) if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"]
    assert {node.attr for node in reached} & {"_scope", "_engine", "_is_root", "_name"} == set()


def test_only_lineage_writes_a_link():
    keywords = (node for node in nodes({*CORE.rglob("*.py")} - {CORE / "lineage.py"}) if isinstance(node, ast.keyword))
    links = {"replaced_by", "updated_by", "merged", "occurrences", "statement"}
    assert {node.arg for node in keywords} & links == set()
