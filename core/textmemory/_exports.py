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
from textmemory.facts.claims import Skipped
from textmemory.memory import TextMemory
from textmemory.records import Draft, Hit, Record
from textmemory.stores.base import Store
from textmemory.write.outcome import Failure, Observation, Outcome

__all__ = [
    "Draft",
    "Embedder",
    "Failure",
    "HashEmbedder",
    "Hit",
    "InvalidInputError",
    "MissingExtraError",
    "ModelError",
    "ModelMismatchError",
    "NotFoundError",
    "Observation",
    "OllamaEmbedder",
    "OnnxEmbedder",
    "OpenAIEmbedder",
    "Outcome",
    "Record",
    "SentenceTransformerEmbedder",
    "Skipped",
    "Store",
    "StoreError",
    "TextMemory",
    "TextMemoryError",
]
