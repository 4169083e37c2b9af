"""The middleware's reads and writes in one run."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from langchain_textmemory._binding import Binding, CollectionFrom, zone_for
from langchain_textmemory._exchange import Exchange, text_of
from langchain_textmemory._run import Run
from langchain_textmemory._speakers import is_users
from textmemory.adapters import Settings, storable

_RECENT = 12  # messages


class Chat:
    """The run that is under way, with its user's collection."""

    def __init__(self, binding: Binding, settings: Settings, timezone_from: CollectionFrom | None) -> None:
        self.run, self.settings = Run(), settings
        self.memory = binding.memory_for(self.run)
        self.key = self.memory.name, self.run.session
        self.writes = not (settings.read_only or self.run.is_delegated)
        self.metadata = self.run.with_agent(settings.metadata)
        self._zone = zone_for(timezone_from, self.run) or settings.context.get("timezone")

    def recall(self, question: Sequence[BaseMessage], exchange: Exchange, prompt: Sequence[BaseMessage]) -> str:
        """The block for the last of the user's messages that has words. It repeats nothing that is in the prompt."""
        consequence = "Memories could not be recalled, so the model answers without them."
        with self.settings.recalling(self.run.trace, self.memory.name, consequence) as options:
            query = storable(next(filter(str.strip, map(text_of, reversed(question))), ""))
            before = prompt[: len(prompt) - len(exchange.steps) - bool(exchange.question)]
            recent = [each for each in before[-_RECENT:] if is_users(each) or isinstance(each, AIMessage)]
            options |= {"timezone": self._zone, "will_observe": self.writes and not exchange.is_acted_on}
            return self.memory.context(query, seen=list(map(text_of, prompt)), recent=recent, **options)
        return ""

    def turns(self, exchange: Exchange) -> list[dict[str, Any]]:
        return exchange.turns(self.run.session, in_thread=self.run.has_checkpoints)

    def store(self, turns: Sequence[Mapping[str, Any]], llm: Any = None) -> None:
        if not turns:
            return
        with self.settings.storing(self.run.trace, self.memory.name, "The exchange could not be stored.") as report:
            observation = self.memory.observe(
                turns,
                session=self.run.session,
                metadata=self.metadata,
                llm=llm,
                timezone=self._zone,
                remember_tools=self.settings.tools,
            )
            report(observation)
