"""Embedders that call a server."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textmemory.errors import InvalidInputError, ModelError
from textmemory.support import checks
from textmemory.support.http import OPENAI_URL, JsonClient, openai_key


class _RemoteEmbedder(ABC):
    _path: str

    def __init__(
        self, model: str, client: JsonClient, batch_size: int, max_chars: int, prefixes: tuple[str, str]
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise InvalidInputError(f"model must be the name of one of the server's models, not {model!r}.")
        self.name = model
        self._client = client
        self._query_prefix, self._document_prefix = (checks.string(prefix, "A prefix") for prefix in prefixes)
        self._batch_size = checks.whole(batch_size, "batch_size", 1)
        self._max_chars = checks.whole(max_chars, "max_chars", 1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, base_url={self._client.url!r})"

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """A vector for each text, made from its first `max_chars` characters."""
        if not texts:
            return np.empty((0, 0), np.float32)
        texts, size = [self._document_prefix + text for text in texts], self._batch_size
        batches = [self._embed_batch(texts[start : start + size]) for start in range(0, len(texts), size)]
        if len({batch.shape[1] for batch in batches}) > 1:
            raise ModelError(f"{self._client.url} gave vectors of different sizes. Check that it serves one model.")
        return np.concatenate(batches)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embed_batch([self._query_prefix + text]).ravel()

    def _embed_batch(self, texts: list[str]) -> NDArray[np.float32]:
        inputs = [text[: self._max_chars] or " " for text in texts]  # OpenAI refuses an empty string.
        reply = self._client.post(self._path, {"model": self.name, "input": inputs})
        problem = (
            f"{self._client.url} did not answer with one vector for each of {len(texts)} texts. "
            f"Check base_url, and that {self.name!r} is an embedding model."
        )
        try:
            vectors = np.array(self._vectors_in(reply), np.float32)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(problem) from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ModelError(problem)
        return vectors

    @abstractmethod
    def _vectors_in(self, reply: Any) -> Any:
        """The reply's vectors, in the order of the texts."""


class OllamaEmbedder(_RemoteEmbedder):
    """Embeds with a model that an Ollama server has pulled."""

    _path = "api/embed"

    def __init__(
        self,
        model: str,
        *,
        base_url: str = "http://localhost:11434",
        timeout: float = 120.0,
        batch_size: int = 32,
        max_chars: int = 8000,
        query_prefix: str = "",
        document_prefix: str = "",
    ) -> None:
        super().__init__(
            model, JsonClient(base_url, timeout=timeout), batch_size, max_chars, (query_prefix, document_prefix)
        )

    def _vectors_in(self, reply: Any) -> Any:
        return reply["embeddings"]


class OpenAIEmbedder(_RemoteEmbedder):
    """Embeds with OpenAI or any server that has its API. OPENAI_API_KEY is only ever sent to OpenAI."""

    _path = "embeddings"

    def __init__(
        self,
        model: str,
        *,
        base_url: str = OPENAI_URL,
        api_key: str | None = None,
        timeout: float = 60.0,
        batch_size: int = 32,
        max_chars: int = 8000,
        query_prefix: str = "",
        document_prefix: str = "",
    ) -> None:
        client = JsonClient(base_url, api_key=openai_key(base_url, api_key), timeout=timeout)
        super().__init__(model, client, batch_size, max_chars, (query_prefix, document_prefix))

    def _vectors_in(self, reply: Any) -> Any:
        items = reply["data"]
        # Where a server gives no index, the order of the reply stands.
        by_index = {item.get("index", position): item["embedding"] for position, item in enumerate(items)}
        return [by_index[index] for index in range(len(items))]
