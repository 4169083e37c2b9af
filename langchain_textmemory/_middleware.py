"""Long-term memory for `create_agent`, in one line."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import tzinfo
from functools import partial
from itertools import takewhile
from typing import Annotated, Any, NamedTuple, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.middleware.types import PrivateStateAttr, ToolCallRequest
from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.runtime import Runtime

from langchain_textmemory._binding import Binding, Closable, CollectionFrom, check_key
from langchain_textmemory._chat import Chat
from langchain_textmemory._exchange import Exchange, has_forgotten, with_ids
from langchain_textmemory._insertion import InsertMethod, with_memories
from langchain_textmemory._speakers import is_made_up, is_users, mark_additions
from langchain_textmemory._thread import BoundedDict, Threads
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
    twin,
)


class _State(AgentState[Any]):
    textmemory_unanswered: NotRequired[Annotated[list[str | None], PrivateStateAttr]]
    """The ids of the messages at which a run was stopped. They must not be stored with the next one."""


class _Progress(NamedTuple):
    """What a run keeps from one step to the next. It is not in the state, as `forget` cannot reach a checkpoint."""

    question: Sequence[BaseMessage] = ()
    recalled: str | None = None
    """None before the model's first call."""
    llm: Any = None
    """The agent's model, if it is to find the facts."""
    replies: tuple[str | None, ...] = ()
    """The ids of the model's messages so far, and of the tool call that is its structured answer."""


class TextMemoryMiddleware(Closable, AgentMiddleware[Any, Any]):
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
        settings = Settings(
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
        self._connection = binding = Binding(memory, embedder, collection, collection_from)
        self._chat = partial(Chat, binding, settings, timezone_from)
        self._extract_with_agent_model, self._name, self._insert_method = extract_with_agent_model, name, insert_method
        self._progress: BoundedDict[_Progress] = BoundedDict()  # under the id of the run's latest message
        self._threads = Threads()
        self.tools = bound_tools(binding, settings) if tools else []

    @property
    def name(self) -> str:
        return self._name or super().name

    @property
    def memory(self) -> TextMemory:
        return self._connection.memory

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        chat = self._chat()
        messages = with_ids(state["messages"], in_thread=chat.run.has_checkpoints)
        self._threads.follow(chat, messages, is_whole=True)
        if messages and is_users(messages[-1]):
            self._progress.put((chat.key, messages[-1].id), _Progress(_exchange(state).question))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        chat, progress = self._recall(request)
        response = handler(with_memories(request, progress.recalled, self._insert_method))
        self._after_reply(chat, request.state, progress, response)
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        chat, progress = await in_thread(self._recall, request)
        try:
            response = await handler(with_memories(request, progress.recalled, self._insert_method))
        except asyncio.CancelledError:  # the caller has left in the middle of the stream
            await in_thread(_store_question, chat, _exchange(request.state), progress)
            raise
        await in_thread(self._after_reply, chat, request.state, progress, response)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        try:
            return handler(request)
        finally:
            self._after_tool(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        try:
            return await handler(request)
        finally:
            await in_thread(self._after_tool, request)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        chat = self._chat()
        exchange, progress = self._current(chat, state, self._progress.pop)
        if not chat.writes:
            return None
        # In a long tool loop, a summary may have taken the place of the user's message.
        exchange = Exchange(exchange.question or progress.question, exchange.steps)
        if exchange.forgets:
            question = chat.turns(Exchange(exchange.question))
            chat.store(question)  # so that all that it asks for is done, as the model was told
            with chat.settings.guard("The request to forget could not be erased."):
                chat.memory.forget(*(turn["id"] for turn in question))
            return None
        self._threads.follow(chat, state["messages"], again=bool(progress.question))
        answered = exchange.answered(progress.replies)
        if not answered.steps:
            return {"textmemory_unanswered": [message.id for message in Exchange.latest(state["messages"]).question]}
        chat.store(chat.turns(answered), progress.llm)
        return None

    abefore_agent = twin(before_agent)
    aafter_agent = twin(after_agent)

    def _recall(self, request: ModelRequest[Any]) -> tuple[Chat, _Progress]:
        """Once for an exchange, unless the model has just erased a memory."""
        chat = self._chat()
        exchange, progress = self._current(chat, request.state, self._progress.pop)
        question, recalled = exchange.question or progress.question, progress.recalled
        results = takewhile(lambda step: isinstance(step, ToolMessage), reversed(exchange.steps))
        if recalled is None or any(map(has_forgotten, results)):
            self._threads.follow(chat, request.state["messages"], again=bool(progress.question))
            recalled = chat.recall(question, exchange, request.messages)
        llm = request.model if self._extract_with_agent_model else None
        return chat, _Progress(question, recalled, llm, progress.replies)

    def _current(
        self, chat: Chat, state: Mapping[str, Any], find: Callable[[Any, None], _Progress | None]
    ) -> tuple[Exchange, _Progress]:
        """The exchange so far, and what this run has kept of it."""
        messages = with_ids(state["messages"], in_thread=chat.run.has_checkpoints)
        kept = next(filter(None, (find((chat.key, message.id), None) for message in reversed(messages))), _Progress())
        if kept.question:
            mark_additions(messages, kept.question[-1])
        exchange = _exchange(state)
        # Within a run, a message stays the same object. A resumed run has copies, and so recalls afresh.
        is_ours = not exchange.question or any(message is exchange.question[-1] for message in kept.question)
        return exchange, kept if is_ours else _Progress()

    def _after_reply(
        self, chat: Chat, state: Mapping[str, Any], progress: _Progress, response: ModelResponse[Any]
    ) -> None:
        if replies := [each for each in response.result if not (is_made_up(each) or isinstance(each, ToolMessage))]:
            is_structured = response.structured_response is not None
            answers = [each.tool_call_id for each in response.result if isinstance(each, ToolMessage) and is_structured]
            progress = progress._replace(replies=(*progress.replies, replies[-1].id, *answers))
            self._progress.put((chat.key, replies[-1].id), progress)
            if is_structured or not getattr(replies[-1], "tool_calls", None):
                _store_question(chat, _exchange(state), progress)

    def _after_tool(self, request: ToolCallRequest) -> None:
        if request.tool_call["name"] not in ("recall", "forget"):  # they would find the message that asked for them
            chat = self._chat()
            _store_question(chat, *self._current(chat, request.state, self._progress.get))


def _store_question(chat: Chat, exchange: Exchange, progress: _Progress) -> None:
    """Store it once it is answered or acted on, as `after_agent` does not run if a tool raises or the caller leaves.

    The reply waits, as other middleware may still change it.
    """
    if chat.writes and not exchange.is_acted_on:
        chat.store(chat.turns(Exchange(exchange.question)), progress.llm)


def _exchange(state: Mapping[str, Any]) -> Exchange:
    return Exchange.latest(state["messages"], state.get("textmemory_unanswered", ()))
