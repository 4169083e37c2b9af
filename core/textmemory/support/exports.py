"""Packages whose names load on first use, so that importing one does no work."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from textmemory.errors import needs_extra


def lazy_exports(
    package: str, modules: Mapping[str, str], extra: str | None = None
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__all__`, `__getattr__` and `__dir__`. `modules` has each module's names, parted by spaces."""
    module_of = {name: module for module, names in modules.items() for name in names.split()}

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with needs_extra(extra) if extra else nullcontext():
            return getattr(import_module(f"{package}.{module_of[name]}"), name)

    return sorted(module_of), load, lambda: sorted(module_of)
