"""Long-term memory for `create_agent`, in one line."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.runtime import Runtime

from langchain_textmemory._binding import Binding, CollectionFrom
from langchain_textmemory._exchange import Exchange, LastCall, OpenExchanges, text_of
from langchain_textmemory._run import Run
from langchain_textmemory._tools import bound_tools, has_forgotten
from textmemory import TextMemory
from textmemory.adapters import EmbedderLike, FilterSpec, OnError, Settings, Source


class TextMemoryMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Adds what is recalled to the system prompt, and stores each exchange when the agent has answered.

    List it after any middleware that replaces the system prompt.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        collection_from: For many users: the key of the run's context or config, or a function of the run.
        collection: The collection to use in place of `memory`'s own.
        embedder: The embedding model, if `memory` is a location.
        tools: Also give the model `memory_tools`, for the same user.
        read_only: Recall, and store nothing.
        extract_with_agent_model: Find facts with the agent's own model, in place of the memory's model or rules.
        metadata: Is stored with each turn, along with the agent's name.
        on_error: With "log", the agent answers even if the memory fails. A run without its user always raises.
        name: Tells two of these apart in one agent.
        k, max_tokens, header, filter, min_similarity, count_tokens: As in `TextMemory.context`.
    """

    def __init__(
        self,
        memory: Source,
        *,
        collection_from: CollectionFrom | None = None,
        collection: str | None = None,
        embedder: EmbedderLike | None = None,
        tools: bool = False,
        read_only: bool = False,
        extract_with_agent_model: bool = False,
        metadata: Mapping[str, Any] | None = None,
        on_error: OnError = "log",
        name: str | None = None,
        k: int | None = None,
        max_tokens: int | None = None,
        header: str | None = None,
        filter: FilterSpec | None = None,
        min_similarity: float | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        self._settings = Settings(
            "langchain",
            metadata=metadata,
            read_only=read_only,
            on_error=on_error,
            k=k,
            max_tokens=max_tokens,
            header=header,
            filter=filter,
            min_similarity=min_similarity,
            count_tokens=count_tokens,
        )
        self._binding = Binding(memory, embedder, collection, collection_from)
        self._extract_with_agent_model, self._name = extract_with_agent_model, name
        self._open = OpenExchanges()
        self.tools = bound_tools(self._binding, self._settings) if tools else []

    @property
    def name(self) -> str:
        return self._name or super().name

    @property
    def memory(self) -> TextMemory:
        return self._binding.memory

    def close(self) -> None:
        """Close the location that this object opened. A `TextMemory` that it was given stays open."""
        self._binding.close()

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        owner, last_call = self._recall(request)
        response = handler(_with_memories(request, last_call.recalled))
        self._open.keep(owner, response.result, last_call)
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        owner, last_call = await asyncio.to_thread(self._recall, request)
        response = await handler(_with_memories(request, last_call.recalled))
        self._open.keep(owner, response.result, last_call)
        return response

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        run = Run()
        memory = self._binding.memory_for(run)
        exchange = Exchange.latest(state["messages"])
        last_call = self._open.take((memory.name, run.session), exchange)
        # A request to forget something repeats it, so storing that exchange would bring it back.
        if self._settings.read_only or any(map(has_forgotten, exchange.steps)):
            return
        if last_call:  # in a long tool loop, a summary may have taken the place of the user's message
            exchange = exchange._replace(said=exchange.said or last_call.said)
        with self._settings.guard("The exchange could not be stored."):
            memory.observe(
                exchange.turns(run.session),
                session=run.session,
                metadata=run.signed(self._settings.metadata),
                llm=last_call.model if last_call and self._extract_with_agent_model else None,
            )

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _recall(self, request: ModelRequest[Any]) -> tuple[object, LastCall]:
        """Whose exchange this is, and what is recalled for it: once, unless the model has just erased a memory."""
        run = Run()
        memory = self._binding.memory_for(run)
        owner, exchange = (memory.name, run.session), Exchange.latest(request.state["messages"])
        earlier = self._open.take(owner, exchange)
        said = exchange.said or (earlier.said if earlier else ())
        results = takewhile(lambda step: isinstance(step, ToolMessage), reversed(exchange.steps))
        if earlier and not any(map(has_forgotten, results)):
            return owner, LastCall(said, earlier.recalled, request.model)
        recalled = ""
        with self._settings.guard("Memories could not be recalled, so the model answers without them."):
            seen = [text_of(message) for message in request.messages if isinstance(message, HumanMessage | AIMessage)]
            query = next(filter(str.strip, map(text_of, reversed(said))), "")
            recalled = memory.context(query, seen=seen, **self._settings.context)
        return owner, LastCall(said, recalled, request.model)


def _with_memories(request: ModelRequest[Any], recalled: str) -> ModelRequest[Any]:
    """The memories go last, so that a provider can still cache the prompt before them."""
    if not recalled:
        return request
    system = request.system_message or SystemMessage("")
    content: str | list[Any]
    if isinstance(system.content, str):
        content = "\n\n".join(filter(None, [system.content, recalled]))
    else:
        content = [*system.content, {"type": "text", "text": f"\n\n{recalled}"}]
    return request.override(system_message=system.model_copy(update={"content": content}))
