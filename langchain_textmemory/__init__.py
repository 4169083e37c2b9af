"""textmemory for LangChain.

Each name loads on first use, so it needs only the LangChain packages that it builds on.
"""

from typing import TYPE_CHECKING

from textmemory.support.exports import lazy_exports

if TYPE_CHECKING:
    from langchain_textmemory._chain_memory import TextMemoryChainMemory as TextMemoryChainMemory
    from langchain_textmemory._checkpoints import aimport_threads as aimport_threads, import_threads as import_threads
    from langchain_textmemory._middleware import TextMemoryMiddleware as TextMemoryMiddleware
    from langchain_textmemory._retriever import TextMemoryRetriever as TextMemoryRetriever
    from langchain_textmemory._store import TextMemoryStore as TextMemoryStore
    from langchain_textmemory._tools import memory_tools as memory_tools
    from langchain_textmemory._vector_store import TextMemoryVectorStore as TextMemoryVectorStore
else:
    _MODULES = {
        "_chain_memory": "TextMemoryChainMemory",
        "_checkpoints": "aimport_threads import_threads",
        "_middleware": "TextMemoryMiddleware",
        "_retriever": "TextMemoryRetriever",
        "_store": "TextMemoryStore",
        "_tools": "memory_tools",
        "_vector_store": "TextMemoryVectorStore",
    }
    __all__, __getattr__, __dir__ = lazy_exports(__name__, _MODULES, "langchain")
