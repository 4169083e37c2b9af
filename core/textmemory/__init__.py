"""Long-term memory for agents. Start with `TextMemory`.

The names here are the public API; the submodules are not. Each loads on first use, so importing does no work.
"""

from typing import TYPE_CHECKING

from textmemory.support.exports import lazy_exports

__version__ = "0.3.0"

if TYPE_CHECKING:
    from textmemory.embedding.base import Embedder as Embedder
    from textmemory.embedding.hashing import HashEmbedder as HashEmbedder
    from textmemory.embedding.onnx import OnnxEmbedder as OnnxEmbedder
    from textmemory.embedding.remote import OllamaEmbedder as OllamaEmbedder, OpenAIEmbedder as OpenAIEmbedder
    from textmemory.embedding.sentence_transformers import SentenceTransformerEmbedder as SentenceTransformerEmbedder
    from textmemory.errors import (
        InvalidInputError as InvalidInputError,
        MissingExtraError as MissingExtraError,
        ModelError as ModelError,
        ModelMismatchError as ModelMismatchError,
        NotFoundError as NotFoundError,
        StoreError as StoreError,
        TextMemoryError as TextMemoryError,
        UnloadableModelError as UnloadableModelError,
    )
    from textmemory.language.claims import Claim as Claim, Exchange as Exchange, Skipped as Skipped
    from textmemory.language.llm import LLMExtractor as LLMExtractor
    from textmemory.llm.remote import OllamaLLM as OllamaLLM, OpenAILLM as OpenAILLM
    from textmemory.memory import TextMemory as TextMemory
    from textmemory.read.briefing import Briefing as Briefing, LeftOut as LeftOut, Line as Line
    from textmemory.read.sessions import Session as Session
    from textmemory.read.stats import Stats as Stats
    from textmemory.records import Draft as Draft, Hit as Hit, Record as Record
    from textmemory.stores.base import Store as Store
    from textmemory.stores.qdrant.store import QdrantStore as QdrantStore
    from textmemory.text.secrets import mask_secrets as mask_secrets
    from textmemory.transfer.importers import Imported as Imported
    from textmemory.write.consolidate import Consolidation as Consolidation, Merge as Merge
    from textmemory.write.outcome import Failure as Failure, Observation as Observation, Outcome as Outcome
    from textmemory.write.summarize import Summary as Summary
else:
    _MODULES = {
        "embedding.base": "Embedder",
        "embedding.hashing": "HashEmbedder",
        "embedding.onnx": "OnnxEmbedder",
        "embedding.remote": "OllamaEmbedder OpenAIEmbedder",
        "embedding.sentence_transformers": "SentenceTransformerEmbedder",
        "errors": "InvalidInputError MissingExtraError ModelError ModelMismatchError NotFoundError "
        "StoreError TextMemoryError UnloadableModelError",
        "language.claims": "Claim Exchange Skipped",
        "language.llm": "LLMExtractor",
        "text.secrets": "mask_secrets",
        "llm.remote": "OllamaLLM OpenAILLM",
        "memory": "TextMemory",
        "read.briefing": "Briefing LeftOut Line",
        "read.sessions": "Session",
        "read.stats": "Stats",
        "records": "Draft Hit Record",
        "stores.base": "Store",
        "stores.qdrant.store": "QdrantStore",
        "transfer.importers": "Imported",
        "write.consolidate": "Consolidation Merge",
        "write.outcome": "Failure Observation Outcome",
        "write.summarize": "Summary",
    }
    __all__, __getattr__, __dir__ = lazy_exports(__name__, _MODULES)
