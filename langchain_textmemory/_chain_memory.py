"""A collection as the `memory=` of a classic chain."""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from typing import Any

from langchain_classic.base_memory import BaseMemory
from langchain_core.messages import BaseMessage, SystemMessage
from pydantic import ConfigDict, Field

from langchain_textmemory._binding import Binding, Closable, CollectionFrom, checking_options, collection_for, zone_for
from langchain_textmemory._chain_values import reply_text, user_text
from langchain_textmemory._run import Run
from langchain_textmemory._window import fit, line
from textmemory import InvalidInputError, Record, TextMemory
from textmemory.adapters import EmbedderLike, OnRecall, Settings, Source, estimate_tokens, twin

_RECENT_TOKENS = 1000
_CONTEXT_OPTIONS = ("k", "header", "filter", "min_similarity", "count_tokens", "timezone")


class TextMemoryChainMemory(Closable, BaseMemory):
    """Gives a chain what is recalled for its input, then the recent turns, and stores each exchange.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        embedder: The embedding model, if `memory` is a location.
        collection: The collection to use in place of `memory`'s own.
        options: The other fields of this class.
    """

    model_config = ConfigDict(extra="forbid", strict=True)

    memory: TextMemory
    collection_from: CollectionFrom | None = None
    """For many users: the input key, or a function of the inputs, that names each run's collection."""
    session: str | None = Field(default=None, min_length=1)
    """The conversation that the recent turns belong to. Recall spans all sessions."""
    input_key: str | None = None
    output_key: str | None = None
    memory_key: str = "history"
    return_messages: bool = False
    recent_turns: int = Field(default=10, ge=0)
    """How many of the latest messages to give, counting both sides."""
    max_tokens: int | None = Field(default=None, ge=0)
    """The budget for all that is injected, of which recent turns take at most half.

    Without it, recent turns get 1,000 tokens and what is recalled gets the `TextMemory`'s own budget.
    """

    # As in `TextMemory.context`. None means the `TextMemory`'s own setting.
    k: int | None = Field(default=None, ge=0)
    header: str | None = None
    filter: Mapping[str, Any] | Callable[[Record], bool] | None = None
    min_similarity: float | None = Field(default=None, ge=-1, le=1)
    count_tokens: Callable[[str], int] | None = None
    timezone: str | tzinfo | None = None

    timezone_from: CollectionFrom | None = None
    """The input key, or a function of the inputs, that gives the user's time zone in place of `timezone`."""
    on_recall: OnRecall | None = None
    """Is given each `Briefing`."""

    _connection: Binding

    def __init__(
        self, memory: Source, *, embedder: EmbedderLike | None = None, collection: str | None = None, **options: Any
    ) -> None:
        if options.get("memory_key", "history") in (options.get("input_key"), options.get("collection_from")):
            raise InvalidInputError("memory_key would overwrite the input of the same name. Choose another.")
        binding = Binding(memory, embedder, collection, options.get("collection_from"))
        options["memory"] = binding.memory
        with checking_options():
            super().__init__(**options)
        self._connection = binding
        self._settings()  # refuses a malformed filter or time zone now

    @property
    def memory_variables(self) -> list[str]:
        return [self.memory_key]

    def load_memory_variables(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """What is recalled, then the recent turns: one string, or messages with the recalled part as a system one."""
        run, memory = Run(), collection_for(self.memory, self.collection_from, inputs)
        query, recent = self._user_text(inputs), self._recent(memory)
        budget = None if self.max_tokens is None else self.max_tokens - sum(map(self._cost, recent))
        with self._settings().recalling(run.trace, memory.name, "") as options:
            options |= {"max_tokens": budget, "timezone": self._zone(inputs), "will_observe": not run.is_delegated}
            recalled = memory.context(query, seen=[query], recent=recent, **options)
        blocks = [recalled] if recalled else []
        if self.return_messages:
            return {self.memory_key: [*map(SystemMessage, blocks), *recent]}
        return {self.memory_key: "\n".join([*blocks, *map(line, recent)])}

    def save_context(self, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
        """Store the user's input and the reply. No other input is stored, and so nothing that a memory injected."""
        run = Run()
        if run.is_delegated:
            return
        exchange = [
            {"role": "user", "content": self._user_text(inputs)},
            {"role": "assistant", "content": reply_text(outputs, self.output_key)},
        ]
        memory = collection_for(self.memory, self.collection_from, inputs)
        with self._settings().storing(run.trace, memory.name, "") as report:
            report(memory.observe(exchange, session=self.session, timezone=self._zone(inputs)))

    aload_memory_variables = twin(load_memory_variables)
    asave_context = twin(save_context)

    def clear(self) -> None:
        """Erase the session's turns, or with no session all the collection's, and what came only from them."""
        if self.collection_from is not None:
            raise InvalidInputError(
                "This memory serves many users, and clear() cannot tell whose turns to erase. "
                "Name the user: TextMemoryChainMemory(memory, collection=user_id).clear()."
            )
        session = {} if self.session is None else {"@session": self.session}
        self.memory.forget(filter={"@origin": "turn", **session})

    def _settings(self) -> Settings:
        context = {name: getattr(self, name) for name in _CONTEXT_OPTIONS}
        return Settings("langchain", on_error="raise", on_recall=self.on_recall, **context)

    def _zone(self, inputs: Mapping[str, Any]) -> str | tzinfo | None:
        return zone_for(self.timezone_from, inputs) or self.timezone

    def _user_text(self, inputs: Mapping[str, Any]) -> str:
        return user_text(inputs, self.input_key, ignore=(self.memory_key, self.collection_from, self.timezone_from))

    def _recent(self, memory: TextMemory) -> list[BaseMessage]:
        where = {"@origin": "turn", "@session": self.session, "@role": {"$ne": "tool"}}
        budget = _RECENT_TOKENS if self.max_tokens is None else self.max_tokens // 2
        return fit(memory.list(filter=where, limit=self.recent_turns, newest_first=True), budget, self._cost)

    def _cost(self, message: BaseMessage) -> int:
        count = self.count_tokens or estimate_tokens
        return count(str(message.text) if self.return_messages else f"\n{line(message)}")
