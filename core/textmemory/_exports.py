"""The public names."""

from textmemory.embedding.base import Embedder
from textmemory.embedding.hashing import HashEmbedder
from textmemory.embedding.onnx import OnnxEmbedder
from textmemory.embedding.remote import OllamaEmbedder, OpenAIEmbedder
from textmemory.embedding.sentence_transformers import SentenceTransformerEmbedder
from textmemory.errors import (
    InvalidInputError,
    MissingExtraError,
    ModelError,
    ModelMismatchError,
    NotFoundError,
    StoreError,
    TextMemoryError,
)
from textmemory.facts.claims import Claim, Exchange, Skipped
from textmemory.facts.llm import LLMExtractor
from textmemory.llm.remote import OllamaLLM, OpenAILLM
from textmemory.memory import TextMemory
from textmemory.records import Draft, Hit, Record
from textmemory.stores.base import Store
from textmemory.write.consolidate import Consolidation, Merge
from textmemory.write.outcome import Failure, Observation, Outcome
from textmemory.write.summarize import Summary

__all__ = [
    "Claim",
    "Consolidation",
    "Draft",
    "Embedder",
    "Exchange",
    "Failure",
    "HashEmbedder",
    "Hit",
    "InvalidInputError",
    "LLMExtractor",
    "Merge",
    "MissingExtraError",
    "ModelError",
    "ModelMismatchError",
    "NotFoundError",
    "Observation",
    "OllamaEmbedder",
    "OllamaLLM",
    "OnnxEmbedder",
    "OpenAIEmbedder",
    "OpenAILLM",
    "Outcome",
    "Record",
    "SentenceTransformerEmbedder",
    "Skipped",
    "Store",
    "StoreError",
    "Summary",
    "TextMemory",
    "TextMemoryError",
]
