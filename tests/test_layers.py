"""Imports run one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = ROOT / "core" / "textmemory"

# From the bottom up. A module may import from its own line and from those above it here.
LAYERS = [
    "errors limits display forks interrupts twins",
    "checks records vectors codec http",
    "text filters",
    "llm",
    "facts",
    "index",
    "stores",
    "embedding",
    "options scope",
    "read",
    "write",
    "transfer",
    "engine memory",
    "adapters cli __main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imports(file):
    """What a file imports when it runs, as dotted names."""
    waiting = [ast.parse(file.read_text("utf-8"))]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            waiting += ast.iter_child_nodes(node)


@pytest.mark.parametrize("layer", sorted(LEVEL))
def test_a_layer_imports_only_from_below(layer):
    files = [*CORE.glob(f"{layer}.py"), *CORE.glob(f"{layer}/**/*.py")]
    assert files
    used = {name.split(".")[1] for file in files for name in imports(file) if name.startswith("textmemory.")}
    assert {name for name in used if LEVEL.get(name, LEVEL["memory"]) > LEVEL[layer]} == set()


def test_every_module_has_a_layer():
    names = {path.stem for path in CORE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}
    assert names - {"__init__"} == set(LEVEL)


@pytest.mark.parametrize("package", ["langchain_textmemory", "llamaindex_textmemory"])
def test_the_adapters_use_only_the_public_api(package):
    used = {name for file in (ROOT / package).glob("*.py") for name in imports(file) if name.startswith("textmemory.")}
    assert {name for name in used if name.split(".")[1] in LEVEL.keys() - {"adapters"}} == set()
