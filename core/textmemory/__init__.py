"""Long-term memory for agents. Start with `TextMemory`.

The names here are the public API. They load on first use, so importing the package does no work.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textmemory._exports import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name == "__all__" or name[:1].isupper():  # lower-case names are submodules, which are not to wait for the rest
        exports = import_module("textmemory._exports")
        if name == "__all__" or name in exports.__all__:
            return getattr(exports, name)
    raise AttributeError(f"module 'textmemory' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
