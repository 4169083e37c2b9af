"""The memory's tools as LlamaIndex's, bound to one collection."""

from collections.abc import Mapping
from typing import Any

from llama_index.core.tools import FunctionTool

from textmemory.adapters import Connection, EmbedderLike, FilterSpec, OnError, Settings, Source, Tool, tools_for


def memory_tools(
    memory: Source,
    *,
    collection: str | None = None,
    embedder: EmbedderLike | None = None,
    read_only: bool = False,
    metadata: Mapping[str, Any] | None = None,
    on_error: OnError = "log",
    k: int | None = None,
    filter: FilterSpec | None = None,
    min_similarity: float | None = None,
) -> list[FunctionTool]:
    """The tools `remember`, `recall` and `forget`. The model cannot choose the collection, and forgets by one id.

    Args:
        memory: A `TextMemory`, a collection's handle or a location, which stays open while the tools are in use.
        collection: The collection to use in place of the memory's own.
        embedder: The embedding model, if `memory` is a location.
        read_only: Give `recall` alone.
        metadata: Goes on every note that the model stores.
        on_error: With "log", the model is told that the memory failed, but not why.
        k, filter, min_similarity: As in `TextMemory.recall`. The filter also limits what can be forgotten.
    """
    search: dict[str, Any] = {"k": k, "filter": filter, "min_similarity": min_similarity}
    settings = Settings("llamaindex", metadata=metadata, read_only=read_only, on_error=on_error, **search)
    bound = Connection(memory, collection=collection, embedder=embedder).memory

    def translated(tool: Tool) -> FunctionTool:
        def call(*bare: Any, **named: Any) -> str:
            return tool.call(bound, settings.metadata, *bare, **named).text

        return FunctionTool.from_defaults(call, name=tool.name, description=tool.description, fn_schema=tool.schema)

    return [translated(tool) for tool in tools_for(settings)]
