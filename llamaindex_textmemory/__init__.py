"""textmemory for LlamaIndex. The names load on first use, so importing the package does no work."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textmemory.errors import needs_extra

if TYPE_CHECKING:
    from llamaindex_textmemory.embedding import TextMemoryEmbedding as TextMemoryEmbedding
    from llamaindex_textmemory.vector_store import TextMemoryVectorStore as TextMemoryVectorStore

_MODULES = {"TextMemoryEmbedding": "embedding", "TextMemoryVectorStore": "vector_store"}

__all__ = ["TextMemoryEmbedding", "TextMemoryVectorStore"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("llamaindex"):
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
