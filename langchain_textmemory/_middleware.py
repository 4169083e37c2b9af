"""Long-term memory for `create_agent`, in one line."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import takewhile
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.runtime import Runtime

from langchain_textmemory._binding import Binding, CollectionFrom, check_key, zone_for
from langchain_textmemory._exchange import BoundedDict, Exchange, LastCall, has_forgotten, text_of, with_ids
from langchain_textmemory._insertion import InsertMethod, with_memories
from langchain_textmemory._run import Run
from langchain_textmemory._speakers import is_made_up, is_users, mark_additions
from langchain_textmemory._thread import Threads
from langchain_textmemory._tools import bound_tools
from textmemory import InvalidInputError, TextMemory
from textmemory.adapters import (
    EmbedderLike,
    FilterSpec,
    KeptTools,
    OnError,
    OnRecall,
    Settings,
    Source,
    in_thread,
    storable,
)

_RECENT = 12  # messages


class _State(AgentState[Any]):
    textmemory_unanswered: NotRequired[Annotated[list[str | None], PrivateStateAttr]]
    """The ids of the messages at which a run was stopped. They must not be stored with the next one."""


class TextMemoryMiddleware(AgentMiddleware[Any, Any]):
    """Gives the model what is recalled, and stores each exchange that the model has answered.

    In an agent that another's tool runs, it only recalls.

    List it before a guard that changes replies in `after_agent` and, unless `insert_method` is "user", after any
    middleware that replaces the system prompt.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        collection_from: For many users: the key of the run's context or config, or a function of the run.
        collection: The collection to use in place of `memory`'s own.
        embedder: The embedding model, if `memory` is a location.
        tools: Also give the model `memory_tools`, for the same user.
        read_only: Recall, and store nothing.
        extract_with_agent_model: Find facts with the agent's own model, in place of the memory's model or rules.
        metadata: Is stored with each turn, along with the agent's name.
        on_error: With "log", the agent answers even if the memory fails. A mistake in the set-up always raises.
        name: Tells two of these apart in one agent.
        insert_method: Memories go in the "system" prompt, or with the last "user" message, which suits prompt caches.
        remember_tools: The names of the tools whose results are kept, or for each a function that makes the text.
        on_recall: Is given each `Briefing`.
        timezone_from: The key of the run, or a function of it, that gives the user's time zone in place of `timezone`.
        k, max_tokens, header, filter, min_similarity, count_tokens, timezone: As in `TextMemory.context`.
    """

    state_schema = _State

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
        insert_method: InsertMethod = "system",
        remember_tools: KeptTools | None = None,
        on_recall: OnRecall | None = None,
        timezone: str | tzinfo | None = None,
        timezone_from: CollectionFrom | None = None,
    ) -> None:
        if insert_method not in ("system", "user"):
            raise InvalidInputError(f"insert_method must be 'system' or 'user', not {insert_method!r}.")
        check_key(timezone_from, "timezone_from", "timezone")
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
            timezone=timezone,
            remember_tools=remember_tools,
            on_recall=on_recall,
        )
        self._binding = Binding(memory, embedder, collection, collection_from)
        self._extract_with_agent_model, self._name = extract_with_agent_model, name
        self._insert_method, self._timezone_from = insert_method, timezone_from
        self._last_calls: BoundedDict[LastCall] = BoundedDict()
        self._threads = Threads()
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

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        run = Run()
        messages = with_ids(state["messages"], in_thread=run.has_checkpoints)
        self._follow_thread(run, messages, is_whole=True)
        if any(map(is_users, messages[-1:])):
            self._last_calls.put((self._owner(run), messages[-1].id), LastCall(_exchange(state).said))

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        await in_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        call = self._recall(request)
        response = handler(with_memories(request, call.recalled, self._insert_method))
        self._note_reply(request, call, response)
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        call = await in_thread(self._recall, request)
        try:
            response = await handler(with_memories(request, call.recalled, self._insert_method))
        except asyncio.CancelledError:  # the caller has left in the middle of the stream
            await in_thread(self._store_said, request.state, call)
            raise
        await in_thread(self._note_reply, request, call, response)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        try:
            return handler(request)
        finally:
            self._note_tool(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        try:
            return await handler(request)
        finally:
            await in_thread(self._note_tool, request)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        run = Run()
        exchange, call = self._progress(run, state, self._last_calls.pop)
        if not self._writes(run):
            return None
        # In a long tool loop, a summary may have taken the place of the user's message.
        exchange = exchange._replace(said=exchange.said or (call.said if call else ()))
        answered = exchange.answered(call.replies if call else ())
        if exchange.forgets:
            said = exchange._replace(steps=()).turns(run.session, in_thread=run.has_checkpoints)
            self._store(run, said, None)  # so that all that it asks for is done, as the model was told
            with self._settings.guard("The request to forget could not be erased."):
                self._binding.memory_for(run).forget(*(turn["id"] for turn in said))
        elif answered.steps:
            self._follow_thread(run, state["messages"])
            self._store(run, answered.turns(run.session, in_thread=run.has_checkpoints), call)
        else:
            self._follow_thread(run, state["messages"])
            return {"textmemory_unanswered": [message.id for message in Exchange.latest(state["messages"]).said]}
        return None

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await in_thread(self.after_agent, state, runtime)

    def _recall(self, request: ModelRequest[Any]) -> LastCall:
        """Once for an exchange, unless the model has just erased a memory."""
        run = Run()
        exchange, earlier = self._progress(run, request.state, self._last_calls.pop)
        call = earlier or LastCall(())
        call = replace(call, said=exchange.said or call.said, model=request.model)
        results = takewhile(lambda step: isinstance(step, ToolMessage), reversed(exchange.steps))
        if call.recalled is not None and not any(map(has_forgotten, results)):
            return call
        self._follow_thread(run, request.state["messages"])
        memory, zone, recalled = self._binding.memory_for(run), self._zone(run), ""
        consequence = "Memories could not be recalled, so the model answers without them."
        with self._settings.recalling(run.trace, memory.name, consequence) as options:
            query = storable(next(filter(str.strip, map(text_of, reversed(call.said))), ""))
            before = request.messages[: len(request.messages) - len(exchange.steps) - bool(exchange.said)]
            recent = [each for each in before[-_RECENT:] if is_users(each) or isinstance(each, AIMessage)]
            seen = list(map(text_of, request.messages))
            options |= {"timezone": zone, "will_observe": self._writes(run) and not exchange.is_acted_on}
            recalled = memory.context(query, seen=seen, recent=recent, **options)
        return replace(call, recalled=recalled)

    def _progress(
        self, run: Run, state: Mapping[str, Any], find: Callable[[Any], LastCall | None]
    ) -> tuple[Exchange, LastCall | None]:
        """The exchange so far, and what this run has kept of it."""
        owner, messages = self._owner(run), with_ids(state["messages"], in_thread=run.has_checkpoints)
        call = next(filter(None, (find((owner, message.id)) for message in reversed(messages))), None)
        if call and call.said:
            mark_additions(messages, call.said[-1])
        exchange = _exchange(state)
        # Within a run, a message stays the same object. A resumed run has copies, and so recalls afresh.
        is_ours = call and (not exchange.said or any(message is exchange.said[-1] for message in call.said))
        return exchange, call if is_ours else None

    # `after_agent` does not run if a tool raises or the caller leaves. So the user's message is stored once it has been
    # answered or acted on. The reply waits, as other middleware may still change it.

    def _note_reply(self, request: ModelRequest[Any], call: LastCall, response: ModelResponse[Any]) -> None:
        if replies := [each for each in response.result if not (is_made_up(each) or isinstance(each, ToolMessage))]:
            is_structured = response.structured_response is not None
            answers = [each.tool_call_id for each in response.result if isinstance(each, ToolMessage) and is_structured]
            call = replace(call, replies=(*call.replies, replies[-1].id, *answers))
            self._last_calls.put((self._owner(Run()), replies[-1].id), call)
            if is_structured or not getattr(replies[-1], "tool_calls", None):
                self._store_said(request.state, call)

    def _note_tool(self, request: ToolCallRequest) -> None:
        if request.tool_call["name"] not in ("recall", "forget"):  # they would find the message that asked for them
            self._store_said(request.state, self._progress(Run(), request.state, self._last_calls.get)[1])

    def _store_said(self, state: Mapping[str, Any], call: LastCall | None) -> None:
        run, exchange = Run(), _exchange(state)
        if exchange.said and not exchange.is_acted_on and self._writes(run):
            self._store(run, exchange._replace(steps=()).turns(run.session, in_thread=run.has_checkpoints), call)

    def _follow_thread(self, run: Run, messages: Sequence[BaseMessage], *, is_whole: bool = False) -> None:
        """Bring the memory into line with a checkpointed thread, which `is_whole` until middleware has trimmed it."""
        if not (self._writes(run) and run.has_checkpoints):
            return
        memory, agent = self._binding.memory_for(run), run.signed(self._settings.metadata).get("agent")
        with self._settings.guard("The memory could not follow a change to the thread."):
            changes = self._threads.changes(memory, run.session, messages)
            is_rolled_back = (is_whole or changes.is_replayed) and not run.is_nested
            gone = [turn.id for turn in changes.later if is_rolled_back and turn.metadata.get("agent") == agent]
            memory.retract(*changes.blanked, *gone)
            self._store(run, changes.edited, None)
            for exchange in changes.unstored:
                answered = exchange.answered()
                if answered.steps and not exchange.forgets and not answered.is_stored(memory, run.session):
                    self._store(run, answered.turns(run.session, in_thread=True), None)
            self._threads.note(memory, run.session, messages)

    def _store(self, run: Run, turns: Sequence[Mapping[str, Any]], call: LastCall | None) -> None:
        if not turns:
            return
        memory, zone = self._binding.memory_for(run), self._zone(run)
        with self._settings.storing(run.trace, memory.name, "The exchange could not be stored.") as report:
            observation = memory.observe(
                turns,
                session=run.session,
                metadata=run.signed(self._settings.metadata),
                llm=call.model if call and self._extract_with_agent_model else None,
                timezone=zone,
                remember_tools=self._settings.tools,
            )
            report(observation)

    def _writes(self, run: Run) -> bool:
        return not (self._settings.read_only or run.is_delegated)

    def _owner(self, run: Run) -> tuple[str, str | None]:
        return self._binding.memory_for(run).name, run.session

    def _zone(self, run: Run) -> str | tzinfo | None:
        return zone_for(self._timezone_from, run) or self._settings.context.get("timezone")


def _exchange(state: Mapping[str, Any]) -> Exchange:
    return Exchange.latest(state["messages"], state.get("textmemory_unanswered", ()))
