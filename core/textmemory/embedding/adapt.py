"""Make an `Embedder` of whatever was passed as `embedder=`. Frameworks' objects are known by their methods."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast

from numpy.typing import ArrayLike

from textmemory.embedding.base import Embedder
from textmemory.embedding.multilingual import MultilingualEmbedder
from textmemory.embedding.onnx import OnnxEmbedder, holds_onnx_model
from textmemory.embedding.sentence_transformers import SentenceTransformerEmbedder
from textmemory.errors import InvalidInputError

_FRAMEWORK_METHODS = (
    ("embed_documents", "embed_query"),  # LangChain
    ("get_text_embedding_batch", "get_query_embedding"),  # LlamaIndex
)
_MODEL_ATTRIBUTES = ("model_name", "model", "model_id")


class _LangChainEmbeddings(Protocol):
    def embed_documents(self, texts: list[str], /) -> Any: ...


class _LlamaIndexEmbedding(Protocol):
    def get_query_embedding(self, query: str, /) -> Any: ...


class _SentenceTransformer(Protocol):
    def encode_query(self, text: str, /) -> Any: ...


EmbedderLike: TypeAlias = (
    Embedder | str | os.PathLike[str] | _LangChainEmbeddings | _LlamaIndexEmbedding | _SentenceTransformer
)


@dataclass(frozen=True, repr=False)  # A framework object's repr can hold its API key.
class _FrameworkEmbedder:
    name: str
    embed: Callable[[list[str]], ArrayLike]
    embed_query: Callable[[str], ArrayLike]


def as_embedder(source: object) -> Embedder:
    """An embedder for a model name, a folder, a LangChain, LlamaIndex or sentence-transformers object, or itself."""
    if isinstance(source, str | os.PathLike):
        return _from_name(source)
    if isinstance(source, type):
        raise InvalidInputError(f"The embedder is a class. Pass an instance of it: {source.__name__}(...).")
    if _has_methods(source, "embed") and isinstance(getattr(source, "name", None), str):
        return cast(Embedder, source)
    for methods in _FRAMEWORK_METHODS:
        if _has_methods(source, *methods):
            return cast(Embedder, _FrameworkEmbedder(_name_of(source), *(getattr(source, name) for name in methods)))
    if _has_methods(source, "encode_document", "encode_query"):
        return SentenceTransformerEmbedder(source)
    raise InvalidInputError(
        f"An object of type {type(source).__name__} cannot be an embedder. Pass a model name, a model folder, "
        "a LangChain or LlamaIndex embedding object, or any object with a `name` string and `embed(texts)`."
    )


def _from_name(source: str | os.PathLike[str]) -> Embedder:
    if source == "multilingual":
        return MultilingualEmbedder()
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 - Path.expanduser raises on an unknown user.
    if source and holds_onnx_model(folder):
        return OnnxEmbedder(folder)
    if source and folder.is_dir():
        return SentenceTransformerEmbedder(folder)
    if not isinstance(source, str) or folder.is_absolute() or source.startswith("."):
        raise InvalidInputError(f"There is no model folder at {folder}. Check the path.")
    return SentenceTransformerEmbedder(source)


def _has_methods(source: object, *names: str) -> bool:
    return all(callable(getattr(source, name, None)) for name in names)


def _name_of(source: object) -> str:
    for attribute in _MODEL_ATTRIBUTES:
        model = getattr(source, attribute, None)
        if isinstance(model, str) and model not in ("", "unknown"):  # "unknown" is LlamaIndex's default.
            return f"{type(source).__name__}:{model}"
    return type(source).__name__
