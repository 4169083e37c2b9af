"""For people who write an adapter: what the LangChain and LlamaIndex ones share. Applications need none of it."""

from textmemory.adapters.connection import Connection, Source
from textmemory.adapters.settings import OnError, OnRecall, Settings, Tracer
from textmemory.adapters.tools import FORGOTTEN, Tool, stable_id, tools_for
from textmemory.errors import needs_extra
from textmemory.options import EmbedderLike, FilterSpec, KeptTools
from textmemory.records.bookkeeping import is_corrected
from textmemory.records.origins import Can, origins_that
from textmemory.support.asynchrony import in_thread, twin
from textmemory.support.checks import zone
from textmemory.text.cleaning import CODE_OUTPUT, react_answer, spoken, storable, words_of
from textmemory.text.tokens import estimate_tokens

__all__ = [
    "CODE_OUTPUT",
    "FORGOTTEN",
    "VECTOR_STORE_ORIGINS",
    "Connection",
    "EmbedderLike",
    "FilterSpec",
    "KeptTools",
    "OnError",
    "OnRecall",
    "Settings",
    "Source",
    "Tool",
    "Tracer",
    "estimate_tokens",
    "in_thread",
    "is_corrected",
    "needs_extra",
    "react_answer",
    "spoken",
    "stable_id",
    "storable",
    "tools_for",
    "twin",
    "words_of",
    "zone",
]

VECTOR_STORE_ORIGINS = origins_that(Can.BE_A_DOCUMENT)
"""The records that a vector store reads, whichever adapter wrote them."""
