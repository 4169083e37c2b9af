"""For people who write an adapter: what the LangChain and LlamaIndex ones share. Applications need none of it."""

from textmemory.adapters.connection import Connection, Source
from textmemory.adapters.settings import OnError, Settings
from textmemory.adapters.tools import FORGOTTEN, Tool, stable_id, tools_for
from textmemory.errors import needs_extra
from textmemory.filters.parse import FilterSpec
from textmemory.read.pack import estimate_tokens

__all__ = [
    "FORGOTTEN",
    "VECTOR_STORE_ORIGINS",
    "Connection",
    "FilterSpec",
    "OnError",
    "Settings",
    "Source",
    "Tool",
    "estimate_tokens",
    "needs_extra",
    "stable_id",
    "tools_for",
]

VECTOR_STORE_ORIGINS = ("document", "note", "fact", "summary")
"""The records that a vector store reads, whichever adapter wrote them."""
