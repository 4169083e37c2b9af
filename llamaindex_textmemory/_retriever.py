"""`recall` as a LlamaIndex retriever."""

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.vector_stores.types import MetadataFilters

from llamaindex_textmemory._connected import Connected
from llamaindex_textmemory._filters import as_filter
from llamaindex_textmemory._nodes import as_node
from textmemory import InvalidInputError
from textmemory.adapters import Connection, EmbedderLike, FilterSpec, Settings, Source, in_thread


class TextMemoryRetriever(Connected, BaseRetriever):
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
        embedder: EmbedderLike | None = None,
        k: int | None = None,
        similarity_top_k: int | None = None,
        filter: FilterSpec | None = None,
        filters: MetadataFilters | None = None,
        min_similarity: float | None = None,
        callback_manager: CallbackManager | None = None,
    ) -> None:
        if k is not None and similarity_top_k is not None:
            raise InvalidInputError("k and similarity_top_k are the same option. Pass one of them.")
        super().__init__(callback_manager=callback_manager)
        where = as_filter(filters) if filter is None else {"$and": [filter, as_filter(filters)]}
        k = similarity_top_k if k is None else k
        self._search = Settings("llamaindex", k=k, filter=where, min_similarity=min_similarity).context
        self._connection = Connection(memory, collection=collection, embedder=embedder)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self.client.recall(query_bundle.query_str, **self._search)
        return [NodeWithScore(node=as_node(hit.record), score=hit.score) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await in_thread(self._retrieve, query_bundle)
