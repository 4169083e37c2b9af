"""`recall` as a LangChain retriever."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from pydantic import ConfigDict, Field

from langchain_textmemory._binding import Binding, Closable, CollectionFrom, checking_options
from langchain_textmemory._documents import DocumentFilter, as_document, record_filter
from langchain_textmemory._run import Run
from textmemory import Hit, InvalidInputError, TextMemory
from textmemory.adapters import EmbedderLike, Settings, Source, twin


class TextMemoryRetriever(Closable, BaseRetriever):
    """Gives the memories that best answer a query, chat turns included.

    `invoke` takes `k` and `min_similarity` in place of the retriever's own, and a `filter` that narrows its own.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        collection_from: For many users: the key of the run's context or config, or a function of the run.
        collection: The collection to use in place of `memory`'s own.
        embedder: The embedding model, if `memory` is a location.
        options: The fields of this class.
    """

    model_config = ConfigDict(extra="forbid")

    k: int = Field(default=5, ge=0, strict=True)
    filter: Mapping[str, Any] | Callable[[Document], bool] | None = None
    min_similarity: float | None = Field(default=None, ge=-1, le=1)
    details: bool = False
    """Add `@origin`, `@role`, `@speaker`, `@at`, `@score` and `@similarity` to each document's metadata."""

    _connection: Binding

    def __init__(
        self,
        memory: Source,
        *,
        collection_from: CollectionFrom | None = None,
        collection: str | None = None,
        embedder: EmbedderLike | None = None,
        **options: Any,
    ) -> None:
        with checking_options():
            super().__init__(**options)
        Settings("langchain", filter=record_filter(self.filter))  # refuses a malformed filter now
        self._connection = Binding(memory, embedder, collection, collection_from)

    @property
    def memory(self) -> TextMemory:
        return self._connection.memory

    # The base class does not hand the config on, and the user may be named in it.

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return super().invoke(input, config, run=Run(config), **kwargs)

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[Document]:
        return await super().ainvoke(input, config, run=Run(config), **kwargs)

    def _get_relevant_documents(  # type: ignore[override]
        self,
        query: str,
        *,
        run_manager: Any,
        run: Run,
        k: int | None = None,
        filter: DocumentFilter | None = None,
        min_similarity: float | None = None,
        **unknown: Any,
    ) -> list[Document]:
        if names := sorted(unknown.keys() - {"verbose"}):  # which the base class reads, and passes on
            raise InvalidInputError(f"This call has no option {names[0]!r}. It takes k, filter and min_similarity.")
        filters = [record_filter(each) for each in (self.filter, filter) if each is not None]
        hits = self._connection.memory_for(run).recall(
            query,
            self.k if k is None else k,
            filter={"$and": filters} if filters else None,
            min_similarity=self.min_similarity if min_similarity is None else min_similarity,
        )
        return [_detailed(hit) if self.details else as_document(hit.record) for hit in hits]

    _aget_relevant_documents = twin(_get_relevant_documents)  # type: ignore[arg-type]


def _detailed(hit: Hit) -> Document:
    record = hit.record
    details = {
        "@origin": record.origin,
        "@role": record.role,
        "@speaker": record.speaker,
        "@at": record.at.isoformat(),
        "@score": hit.score,
        "@similarity": hit.similarity,
    }
    return as_document(record.model_copy(update={"metadata": record.metadata | details}))
