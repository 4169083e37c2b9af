"""The memory's tools as LangChain's. The run chooses the collection; the model cannot."""

from collections.abc import Mapping
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from langchain_textmemory._binding import Binding, CollectionFrom
from langchain_textmemory._run import Run
from textmemory.adapters import EmbedderLike, FilterSpec, OnError, Settings, Source, Tool, tools_for


def memory_tools(
    memory: Source,
    *,
    collection_from: CollectionFrom | None = None,
    collection: str | None = None,
    embedder: EmbedderLike | None = None,
    read_only: bool = False,
    metadata: Mapping[str, Any] | None = None,
    on_error: OnError = "log",
    k: int | None = None,
    filter: FilterSpec | None = None,
    min_similarity: float | None = None,
) -> list[BaseTool]:
    """The tools `remember`, `recall` and `forget`, in that order.

    Args:
        memory: A `TextMemory`, a collection's handle or a location, which stays open while the tools are in use.
        collection_from: For many users: the key of the run's context or config, or a function of the run.
        collection: The collection to use in place of `memory`'s own.
        embedder: The embedding model, if `memory` is a location.
        read_only: Give only `recall`.
        metadata: Is stored with what the model remembers, along with the agent's name.
        on_error: With "log", the model is told that the memory failed, and the run goes on.
        k, min_similarity: As in `TextMemory.recall`.
        filter: Limits what the model can recall and forget.
    """
    search: dict[str, Any] = {"k": k, "filter": filter, "min_similarity": min_similarity}
    settings = Settings("langchain", metadata=metadata, read_only=read_only, on_error=on_error, **search)
    return bound_tools(Binding(memory, embedder, collection, collection_from), settings)


def bound_tools(binding: Binding, settings: Settings) -> list[BaseTool]:
    def translated(tool: Tool) -> BaseTool:
        def call(*bare: Any, **named: Any) -> str:
            run = Run()  # one without its user raises here, as that is not the model's to mend
            reply = tool.call(binding.memory_for(run), run.with_agent(settings.metadata), *bare, **named)
            if reply.failed:
                raise ToolException(reply.text)
            return reply.text

        return StructuredTool.from_function(
            call, name=tool.name, description=tool.description, args_schema=tool.schema, handle_tool_error=True
        )

    return [translated(tool) for tool in tools_for(settings)]
