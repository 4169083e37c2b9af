"""A chat's link to its collection: the reading and writing that the agent memory and the block share."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any
from uuid import uuid4

from llama_index.core.llms import ChatMessage

from llamaindex_textmemory._messages import is_user, words
from textmemory import InvalidInputError
from textmemory.adapters import Connection, EmbedderLike, Settings, Source

_OPTIONS = ("collection", "embedder", *Settings.NAMES)


class Link(Connection):
    """`TextMemoryAgentMemory` documents the options."""

    def __init__(
        self, source: Source, *, collection: str | None = None, embedder: EmbedderLike | None = None, **options: Any
    ) -> None:
        self.settings = Settings("llamaindex", **options)
        super().__init__(source, collection=collection, embedder=embedder)

    async def recall(self, question: str, window: Sequence[ChatMessage]) -> str:
        """The block for the prompt, without the turns that are in the window."""
        with self._guard("recall"):
            return await self.memory.acontext(question, seen=[question, *map(words, window)], **self.settings.context)
        return ""

    async def observe(self, messages: Sequence[ChatMessage], session: str | None) -> list[str]:
        """Store the turns among the messages, and return their ids."""
        turns: list[dict[str, Any]] = [
            {
                "id": uuid4().hex,
                "role": "user" if is_user(message) else "assistant",
                "content": text,
                "name": message.additional_kwargs.get("name"),
            }
            for message in messages
            if (text := words(message)).strip()
        ]
        if turns and not self.settings.read_only:
            with self._guard("store a message"):
                await self.memory.aobserve(turns, session=session, metadata=self.settings.metadata)
                return [turn["id"] for turn in turns]
        return []

    async def forget(self, ids: Sequence[str]) -> None:
        with self._guard("erase a message"):
            await self.memory.aforget(*ids)

    def _guard(self, action: str) -> AbstractContextManager[None]:
        return self.settings.guard(f"The memory could not {action}. The chat goes on without it.")


def split_options(options: Mapping[str, Any], others: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The link's options, and those named in `others`. Any further one is an error."""
    if unknown := sorted(options.keys() - {*_OPTIONS, *others}):
        raise InvalidInputError(f"There is no option {unknown[0]!r}. Check its spelling, or leave it out.")
    own = {name: value for name, value in options.items() if name in _OPTIONS}
    return own, {name: value for name, value in options.items() if name not in own}
