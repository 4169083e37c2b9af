"""`recall` as a LlamaIndex retriever."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores.types import MetadataFilters

from llamaindex_textmemory._filters import as_filter
from llamaindex_textmemory._nodes import as_node
from llamaindex_textmemory._opening import Source, open_memory
from textmemory import InvalidInputError, Record


class TextMemoryRetriever(BaseRetriever):
    """Ranks a collection's turns, facts, notes and documents with `TextMemory.recall`. Scores run from 0 to 1.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        collection: The collection to use in place of the memory's own.
        embedder: The embedding model, if `memory` is a location.
        k, filter, min_similarity: As in `TextMemory.recall`.
        similarity_top_k: LlamaIndex's name for `k`.
        filters: LlamaIndex's own filters. A node must meet `filter` too.
    """

    def __init__(
        self,
        memory: Source,
        *,
        collection: str | None = None,
        embedder: Any = None,
        k: int | None = None,
        similarity_top_k: int | None = None,
        filter: Mapping[str, Any] | Callable[[Record], bool] | None = None,
        filters: MetadataFilters | None = None,
        min_similarity: float | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        if k is not None and similarity_top_k is not None:
            raise InvalidInputError("k and similarity_top_k are the same option. Pass one of them.")
        super().__init__(callback_manager=callback_manager)
        self._k = next(count for count in (k, similarity_top_k, 5) if count is not None)
        self._filter = as_filter(filters) if filter is None else {"$and": [filter, as_filter(filters)]}
        self._min_similarity = min_similarity
        self.client, self._opened = open_memory(memory, collection, embedder)

    def close(self) -> None:
        """Close the location that this retriever opened. A `TextMemory` that it was given stays open."""
        if self._opened is not None:
            self._opened.close()

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        query = query_bundle.query_str
        hits = self.client.recall(query, self._k, filter=self._filter, min_similarity=self._min_similarity)
        return [NodeWithScore(node=as_node(hit.record), score=hit.score) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
