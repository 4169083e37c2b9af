"""A collection as a LangChain `VectorStore`. The async methods are LangChain's own, which run these in threads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Self
from uuid import UUID

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore, VectorStoreRetriever

from langchain_textmemory._binding import Closable
from langchain_textmemory._documents import DocumentFilter, as_document, is_empty, record_filter
from textmemory import Draft, InvalidInputError, Record
from textmemory.adapters import VECTOR_STORE_ORIGINS, Connection, EmbedderLike, Source, twin

_READABLE = {"@origin": {"$in": VECTOR_STORE_ORIGINS}}
_DOCUMENTS = {"@origin": "document"}


class TextMemoryVectorStore(Closable, VectorStore):
    """Stores documents, and searches them with the collection's notes, facts and summaries.

    Scores are cosines: higher is nearer. A `filter` is a dict or a function of a `Document`, and applies before
    the cut at `k`.

    Args:
        memory: A `TextMemory`, a collection's handle or a location. Without one, the store is in RAM.
        embedding: The embedding model, unless `memory` is a `TextMemory`. By default all-MiniLM-L6-v2, run locally.
        embedder: Another name for `embedding`.
        collection: The collection to use in place of `memory`'s own.
    """

    def __init__(
        self,
        memory: Source | None = None,
        *,
        embedding: EmbedderLike | None = None,
        embedder: EmbedderLike | None = None,
        collection: str | None = None,
    ) -> None:
        if embedding is not None and embedder is not None:
            raise InvalidInputError("embedding= and embedder= are the same option. Pass only one of them.")
        self._embedder = embedder if embedding is None else embedding
        source = ":memory:" if memory is None else memory
        self._connection = Connection(source, collection=collection, embedder=self._embedder)
        self.memory = self._connection.memory

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        embedding: EmbedderLike | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> Self:
        """A store with these texts added. Other keywords, such as `memory="memory.db"`, go to the constructor."""
        store = cls(embedding=embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @classmethod
    def from_embeddings(
        cls,
        text_embeddings: Iterable[tuple[str, Sequence[float]]],
        embedding: EmbedderLike | None = None,
        metadatas: Iterable[dict[str, Any]] | None = None,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> Self:
        """As `from_texts`, for texts that `embedding` has embedded already."""
        store = cls(embedding=embedding, **kwargs)
        store.add_embeddings(text_embeddings, metadatas, ids)
        return store

    @property
    def embeddings(self) -> Embeddings | None:
        """The embedding model, if a LangChain one was given to this store."""
        return self._embedder if isinstance(self._embedder, Embeddings) else None

    # Writing

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: Iterable[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Store texts, all or nothing, and return their ids. An existing id is replaced."""
        return self.add_embeddings([(text, None) for text in _listed(texts, "texts")], metadatas, ids, **kwargs)

    def add_documents(self, documents: Iterable[Document], **kwargs: Any) -> list[str]:
        """As `add_texts`. An id in `ids=` comes before the document's own."""
        documents = _listed(documents, "documents")
        if not all(isinstance(document, Document) for document in documents):
            raise InvalidInputError("add_documents takes Document objects. Use add_texts for strings.")
        given = _one_each(kwargs.pop("ids", None), "ids", len(documents))
        ids = [document.id if id is None else id for id, document in zip(given, documents, strict=True)]
        return self.add_texts([d.page_content for d in documents], [d.metadata for d in documents], ids=ids, **kwargs)

    def add_embeddings(
        self,
        text_embeddings: Iterable[tuple[str, Sequence[float] | None]],
        metadatas: Iterable[dict[str, Any]] | None = None,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """As `add_texts`, for pairs of a text and its vector."""
        _refuse_unknown(kwargs, "batch_size")  # the indexing API sends it, and the embedder has its own batches
        pairs = _listed(text_embeddings, "text_embeddings")
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise InvalidInputError("text_embeddings must be pairs of a text and its vector: zip(texts, vectors).")
        ids = _ids(_one_each(ids, "ids", len(pairs)))
        metadatas = _one_each(metadatas, "metadatas", len(pairs))
        for record in self.memory.get_many(id for id in ids if id is not None):
            if record.origin not in VECTOR_STORE_ORIGINS or record.replaced_by is not None:
                raise InvalidInputError(
                    f"The id {record.id!r} belongs to a stored {record.origin} that a vector store does not read. "
                    "Use another id, or another collection."
                )
        drafts = [
            Draft(text=text, id=id, origin="document", metadata=metadata, vector=vector)
            for (text, vector), id, metadata in zip(pairs, ids, metadatas, strict=True)
        ]
        return [record.id for record in self.memory.put(drafts)]

    def delete(self, ids: Sequence[str] | None = None, *, filter: DocumentFilter | None = None, **kwargs: Any) -> bool:
        """Erase by id whatever this store reads, or by filter documents alone. Given both, a document must meet both.

        With neither, or an empty filter, nothing is erased. An unknown id is no failure, so the result is True.
        """
        _refuse_unknown(kwargs)
        where = record_filter(filter)
        filtered = where is not None and not is_empty(where)
        named = [] if ids is None else _ids(ids)
        if named or (ids is None and filtered):
            self.memory.forget(*named, filter={"$and": [_DOCUMENTS, where]} if filtered else _READABLE)
        return True

    def clear(self) -> int:
        """Erase the collection's documents and nothing else. Returns how many went."""
        return self.memory.forget(filter=_DOCUMENTS)

    aclear = twin(clear)

    # Reading

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """The documents with these ids, in their order. Unknown ids are left out."""
        return [as_document(record) for record in self.memory.get_many(_ids(ids)) if _is_readable(record)]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        """The `k` nearest documents. Takes `filter`, and `score_threshold`, the least cosine."""
        return [document for document, _ in self._nearest(query, k, kwargs)]

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        return [document for document, _ in self._nearest(embedding, k, kwargs)]

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[Document, float]]:
        """As `similarity_search`, with each document's cosine, from -1 to 1."""
        return self._nearest(query, k, kwargs)

    def similarity_search_with_score_by_vector(
        self, /, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return self._nearest(embedding, k, kwargs)

    asimilarity_search_with_score_by_vector = twin(similarity_search_with_score_by_vector)

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """A varied choice among the `fetch_k` nearest. `lambda_mult` runs from 0, for variety alone, to 1."""
        return self._diverse(query, k, fetch_k, lambda_mult, kwargs)

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return self._diverse(embedding, k, fetch_k, lambda_mult, kwargs)

    def as_retriever(self, **kwargs: Any) -> VectorStoreRetriever:
        """LangChain's retriever. Search options given directly, such as `k` and `filter`, join `search_kwargs`."""
        # The base class would drop them silently, and a dropped filter shows what it was meant to hide.
        own = {name: kwargs.pop(name) for name in list(kwargs) if name in VectorStoreRetriever.model_fields}
        own["search_kwargs"] = {**own.get("search_kwargs", {}), **kwargs}
        return super().as_retriever(**own)

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: max(cosine, 0.0)

    def _nearest(self, query: Any, k: int, options: Mapping[str, Any]) -> list[tuple[Document, float]]:
        # Other stores need `fetch_k` to make up for filtering after the cut.
        _refuse_unknown(options, "filter", "score_threshold", "fetch_k")
        hits = self.memory.search(query, k, filter=_where(options), min_similarity=options.get("score_threshold"))
        return [(as_document(hit.record), hit.similarity) for hit in hits]

    def _diverse(self, query: Any, k: int, fetch_k: int, relevance: float, options: dict[str, Any]) -> list[Document]:
        _refuse_unknown(options, "filter")
        hits = self.memory.search_diverse(query, k, filter=_where(options), fetch_k=fetch_k, relevance=relevance)
        return [as_document(hit.record) for hit in hits]


def _where(options: Mapping[str, Any]) -> Mapping[str, Any]:
    return _READABLE if options.get("filter") is None else {"$and": [_READABLE, record_filter(options["filter"])]}


def _is_readable(record: Record) -> bool:
    expired = record.expires_at is not None and record.expires_at <= datetime.now(UTC)
    return record.origin in VECTOR_STORE_ORIGINS and record.replaced_by is None and not expired


def _refuse_unknown(options: Mapping[str, Any], *known: str) -> None:
    if unknown := sorted(options.keys() - known):
        raise InvalidInputError(f"This call has no option {unknown[0]!r}. Check its spelling, or leave it out.")


def _listed(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InvalidInputError(f"{what} must be a list, not {type(values).__name__}.")
    return list(values)


def _one_each(values: Any, what: str, count: int) -> list[Any]:
    listed = [] if values is None else _listed(values, what)
    if listed and len(listed) != count:
        raise InvalidInputError(f"There are {len(listed)} {what} for {count} texts. Give one for each.")
    return listed or [None] * count


def _ids(ids: Any) -> list[Any]:
    return [str(id) if isinstance(id, int | UUID) else id for id in _listed(ids, "ids")]
