"""textmemory for LlamaIndex. The names load on first use, so importing the package does no work."""

from typing import TYPE_CHECKING

from textmemory.support.exports import lazy_exports

if TYPE_CHECKING:
    from llamaindex_textmemory._agent_memory import TextMemoryAgentMemory as TextMemoryAgentMemory
    from llamaindex_textmemory._block import TextMemoryBlock as TextMemoryBlock
    from llamaindex_textmemory._embedding import TextMemoryEmbedding as TextMemoryEmbedding
    from llamaindex_textmemory._retriever import TextMemoryRetriever as TextMemoryRetriever
    from llamaindex_textmemory._tools import memory_tools as memory_tools
    from llamaindex_textmemory._tracing import TextMemoryEvent as TextMemoryEvent
    from llamaindex_textmemory._vector_store import TextMemoryVectorStore as TextMemoryVectorStore
else:
    _MODULES = {
        "_agent_memory": "TextMemoryAgentMemory",
        "_block": "TextMemoryBlock",
        "_embedding": "TextMemoryEmbedding",
        "_retriever": "TextMemoryRetriever",
        "_tools": "memory_tools",
        "_tracing": "TextMemoryEvent",
        "_vector_store": "TextMemoryVectorStore",
    }
    __all__, __getattr__, __dir__ = lazy_exports(__name__, _MODULES, "llamaindex")
