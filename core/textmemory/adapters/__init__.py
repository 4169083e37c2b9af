"""For people who write an adapter: what the LangChain and LlamaIndex ones share. Applications need none of it."""

from textmemory.adapters.connection import Connection, Source
from textmemory.adapters.settings import OnError, Settings
from textmemory.adapters.tools import FORGOTTEN, Tool, stable_id, tools_for
from textmemory.errors import needs_extra
from textmemory.options import EmbedderLike, FilterSpec
from textmemory.records.origins import Can, origins_that
from textmemory.text.quoting import estimate_tokens

__all__ = [
    "FORGOTTEN",
    "VECTOR_STORE_ORIGINS",
    "Connection",
    "EmbedderLike",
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

VECTOR_STORE_ORIGINS = origins_that(Can.BE_A_DOCUMENT)
"""The records that a vector store reads, whichever adapter wrote them."""
