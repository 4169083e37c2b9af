"""textmemory for LlamaIndex. The names load on first use, so importing the package does no work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from llamaindex_textmemory._agent_memory import TextMemoryAgentMemory
    from llamaindex_textmemory._block import TextMemoryBlock
    from llamaindex_textmemory._embedding import TextMemoryEmbedding
    from llamaindex_textmemory._retriever import TextMemoryRetriever
    from llamaindex_textmemory._tools import memory_tools
    from llamaindex_textmemory._vector_store import TextMemoryVectorStore

__all__ = [
    "TextMemoryAgentMemory",
    "TextMemoryBlock",
    "TextMemoryEmbedding",
    "TextMemoryRetriever",
    "TextMemoryVectorStore",
    "memory_tools",
]

_MODULES = {
    "TextMemoryAgentMemory": "_agent_memory",
    "TextMemoryBlock": "_block",
    "TextMemoryEmbedding": "_embedding",
    "TextMemoryRetriever": "_retriever",
    "TextMemoryVectorStore": "_vector_store",
    "memory_tools": "_tools",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from textmemory.adapters import needs_extra  # which loads the core

    with needs_extra("llamaindex"):
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
