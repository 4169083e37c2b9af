"""LlamaIndex's vector store interface over a `TextMemory`."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryMode,
    VectorStoreQueryResult,
)

from llamaindex_textmemory._connected import Connected
from llamaindex_textmemory._filters import as_filter
from llamaindex_textmemory._nodes import SOURCE_FIELD, as_draft, as_node
from textmemory import Hit, InvalidInputError
from textmemory.adapters import VECTOR_STORE_ORIGINS, Connection, EmbedderLike, Source, twin

_READABLE = {"@origin": {"$in": VECTOR_STORE_ORIGINS}}
_DOCUMENTS = {"@origin": "document"}
_FOLDER, _FILE = "storage", "default__vector_store.json"  # as `StorageContext.persist` names them


class TextMemoryVectorStore(Connected, BasePydanticVectorStore):
    """Stores nodes as documents, and reads the collection's documents, notes, facts and summaries.

    Args:
        memory: A `TextMemory`, a collection's handle or a location. Without one the store is in RAM.
        collection: The collection to use, in place of the memory's own.
        embed_model: The model that the index embeds with, which the store then records and checks. A ready
            `TextMemory` has its own already, so this goes with a location only.
        embedder: Another name for `embed_model`.
    """

    stores_text: bool = True

    _connection: Connection

    def __init__(
        self,
        memory: Source | None = None,
        *,
        collection: str | None = None,
        embed_model: EmbedderLike | None = None,
        embedder: EmbedderLike | None = None,
    ) -> None:
        if embed_model is not None and embedder is not None:
            raise InvalidInputError("embed_model and embedder are the same option. Pass one of them.")
        super().__init__(stores_text=True)
        source = ":memory:" if memory is None else memory
        self._connection = Connection(source, collection=collection, embedder=_first(embed_model, embedder))

    @classmethod
    def from_persist_dir(cls, persist_dir: str | Path = _FOLDER, fs: Any = None, **options: Any) -> Self:
        """A new store in RAM with what `StorageContext.persist` saved. Other keywords go to the constructor."""
        return cls.from_persist_path(f"{persist_dir}/{_FILE}", fs, **options)

    @classmethod
    def from_persist_path(cls, persist_path: str | Path, fs: Any = None, **options: Any) -> Self:
        """As `from_persist_dir`, for the file that `persist` wrote."""
        if not (Path(persist_path).exists() if fs is None else fs.exists(str(persist_path))):
            raise InvalidInputError(
                f"There is no {persist_path}. Only a store in RAM is saved by persist; "
                'open any other at its own location, as in TextMemoryVectorStore("memory.db").'
            )
        store = cls(**options)
        with TemporaryDirectory() as folder:
            if fs is not None:
                fs.get_file(str(persist_path), persist_path := f"{folder}/export")
            store.client.collection(store.client.name).load(persist_path)  # into its own collection
        return store

    @classmethod
    def class_name(cls) -> str:
        return "TextMemoryVectorStore"

    def add(self, /, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Store the nodes, all or nothing. An existing id is replaced, and a node with no vector is embedded."""
        return [record.id for record in self.client.put([as_draft(node) for node in nodes])]

    def get_nodes(self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None) -> list[BaseNode]:
        """The nodes that meet both arguments, in the order of `node_ids`. With neither, all of them."""
        records = self.client.list(filter=_where(filters, node_ids))
        if node_ids:
            indexes = {id: index for index, id in enumerate(node_ids)}
            records.sort(key=lambda record: indexes[record.id])
        return [as_node(record) for record in records]

    def query(self, /, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """Search in the mode `default`, `mmr`, `hybrid`, `text_search` or `sparse`. Filters apply before the cut."""
        # A retriever that restricts nothing sends an empty list of node ids.
        where = _where(query.filters, query.node_ids or None, query.doc_ids)
        if query.mode in (VectorStoreQueryMode.DEFAULT, VectorStoreQueryMode.MMR):
            hits = self._by_meaning(query, where, kwargs)
            scores = [hit.similarity for hit in hits]
        else:
            hits = self._by_keywords(query, where)
            scores = [hit.score for hit in hits]
        return VectorStoreQueryResult([as_node(hit.record) for hit in hits], scores, [hit.record.id for hit in hits])

    def delete(self, /, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """Erase the nodes that came from one source document."""
        if not isinstance(ref_doc_id, str):
            raise InvalidInputError(f"ref_doc_id must be a source document's id, not {type(ref_doc_id).__name__}.")
        self.client.forget(filter={**_DOCUMENTS, SOURCE_FIELD: ref_doc_id})

    def delete_nodes(
        self, /, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **delete_kwargs: Any
    ) -> None:
        """Erase the nodes that meet both arguments. With neither, nothing. A filter reaches only documents."""
        if as_filter(filters):
            self.client.forget(filter={**_where(filters, node_ids), **_DOCUMENTS})
        elif node_ids:
            self.client.forget(filter=_where(None, node_ids))

    def clear(self) -> None:
        """Erase the collection's documents. Its notes, turns and facts stay."""
        self.client.forget(filter=_DOCUMENTS)

    def persist(self, persist_path: str | Path = f"{_FOLDER}/{_FILE}", fs: Any = None) -> None:
        """Export the collection of a store in RAM. Any other store is durable already, and writes no file."""
        self.client.flush()
        if self.client.durable:
            return
        collection = self.client.collection(self.client.name)  # a root would export every user's
        if fs is None:
            Path(persist_path).parent.mkdir(parents=True, exist_ok=True)
            collection.export(persist_path)
        else:
            with TemporaryDirectory() as folder:
                collection.export(local := f"{folder}/export")
                fs.put_file(local, str(persist_path))

    async_add = twin(add)
    aget_nodes = twin(get_nodes)
    aquery = twin(query)
    adelete = twin(delete)
    adelete_nodes = twin(delete_nodes)
    aclear = twin(clear)

    def _by_meaning(self, query: VectorStoreQuery, where: dict[str, Any], options: dict[str, Any]) -> list[Hit]:
        target, k = _first(query.query_embedding, query.query_str), query.similarity_top_k
        if target is None:
            raise InvalidInputError("The query needs a query_embedding or a query_str.")
        if query.mode == VectorStoreQueryMode.DEFAULT:
            return self.client.search(target, k, filter=where)
        relevance = _first(query.mmr_threshold, options.get("mmr_threshold"), 0.5)
        fetch_k = _first(options.get("mmr_prefetch_k"), max(20, int(k * options.get("mmr_prefetch_factor", 4))))
        return self.client.search_diverse(target, k, filter=where, fetch_k=fetch_k, relevance=relevance)

    def _by_keywords(self, query: VectorStoreQuery, where: dict[str, Any]) -> list[Hit]:
        match query.mode:
            case VectorStoreQueryMode.HYBRID:
                k, alpha = query.hybrid_top_k, _first(query.alpha, 0.5)
            case VectorStoreQueryMode.TEXT_SEARCH | VectorStoreQueryMode.SPARSE:
                k, alpha = query.sparse_top_k, 0.0
            case mode:
                raise InvalidInputError(
                    f"The query mode {mode!r} is not supported. Use default, mmr, hybrid, text_search or sparse."
                )
        if query.query_str is None:
            raise InvalidInputError("A query that matches keywords needs a query_str.")
        return self.client.search_hybrid(
            query.query_str, _first(k, query.similarity_top_k), filter=where, alpha=alpha, vector=query.query_embedding
        )


def _where(
    filters: MetadataFilters | None, node_ids: list[str] | None, doc_ids: list[str] | None = None
) -> dict[str, Any]:
    lists = {"@id": node_ids, SOURCE_FIELD: doc_ids}
    return {**_READABLE, **as_filter(filters), **{key: {"$in": ids} for key, ids in lists.items() if ids is not None}}


def _first(*choices: Any) -> Any:
    """The first that is set. Zero counts as set."""
    return next((choice for choice in choices if choice is not None), None)
