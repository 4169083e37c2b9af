"""textmemory for LangChain.

Each name loads on first use, so it needs only the LangChain packages that it builds on.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from langchain_textmemory._chain_memory import TextMemoryChainMemory
    from langchain_textmemory._middleware import TextMemoryMiddleware
    from langchain_textmemory._retriever import TextMemoryRetriever
    from langchain_textmemory._store import TextMemoryStore
    from langchain_textmemory._tools import memory_tools
    from langchain_textmemory._vector_store import TextMemoryVectorStore

__all__ = [
    "TextMemoryChainMemory",
    "TextMemoryMiddleware",
    "TextMemoryRetriever",
    "TextMemoryStore",
    "TextMemoryVectorStore",
    "memory_tools",
]

_MODULES = {
    "TextMemoryChainMemory": "_chain_memory",
    "TextMemoryMiddleware": "_middleware",
    "TextMemoryRetriever": "_retriever",
    "TextMemoryStore": "_store",
    "TextMemoryVectorStore": "_vector_store",
    "memory_tools": "_tools",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from textmemory.adapters import needs_extra  # which loads the core

    with needs_extra("langchain"):
        module = import_module(f"{__name__}.{_MODULES[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return list(__all__)
