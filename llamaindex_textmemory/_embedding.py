"""A textmemory embedder as LlamaIndex's `embed_model`."""

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding
from numpy.typing import ArrayLike

from textmemory import Embedder, InvalidInputError, OnnxEmbedder
from textmemory.adapters import in_thread, twin


class TextMemoryEmbedding(BaseEmbedding):
    """Lets LlamaIndex embed with a textmemory embedder: by default all-MiniLM-L6-v2, run locally with no key.

    It is also an `Embedder` with the name of the one it wraps, so a store takes the two for the same model.
    """

    _embedder: Embedder

    def __init__(self, embedder: Embedder | None = None, *, embed_batch_size: int = 256) -> None:
        embedder = OnnxEmbedder() if embedder is None else embedder
        if not isinstance(getattr(embedder, "name", None), str) or not hasattr(embedder, "embed"):
            raise InvalidInputError(
                f"Pass a textmemory embedder, such as OnnxEmbedder(), not {type(embedder).__name__}."
            )
        super().__init__(model_name=embedder.name, embed_batch_size=embed_batch_size)
        self._embedder = embedder

    @classmethod
    def class_name(cls) -> str:
        return "TextMemoryEmbedding"

    @property
    def name(self) -> str:
        return self._embedder.name

    def embed(self, texts: list[str]) -> ArrayLike:
        return self._embedder.embed(texts)

    def embed_query(self, text: str) -> list[float]:
        embed_query = getattr(self._embedder, "embed_query", self._get_text_embedding)
        return list(map(float, embed_query(text)))

    def _get_query_embedding(self, query: str) -> list[float]:
        return self.embed_query(query)

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._get_text_embeddings([text])[0]

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return [row.tolist() for row in np.asarray(self.embed(texts), float)]

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return await in_thread(self._get_query_embedding, query)

    _aget_text_embedding = twin(_get_text_embedding)
    _aget_text_embeddings = twin(_get_text_embeddings)
