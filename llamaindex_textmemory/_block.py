"""A collection as one block of the user's own `Memory`."""

from itertools import groupby
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemoryBlock
from llama_index.core.utils import get_tokenizer
from pydantic import PrivateAttr

from llamaindex_textmemory._connected import Connected
from llamaindex_textmemory._link import Link, split_options
from llamaindex_textmemory._messages import last_question, words
from llamaindex_textmemory._speakers import is_reply, is_user
from textmemory.adapters import Source


class TextMemoryBlock(Connected, BaseMemoryBlock[str]):
    """Recalls for the user's last message, and stores the messages that overflow the `Memory`'s window.

    A short chat never overflows, so it is not stored: `TextMemoryAgentMemory` stores every turn. A block reads and
    writes one collection, whichever `Memory` holds it, so each user needs their own.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        collection, embedder, metadata, read_only, on_error, remember_tools, on_recall: As in `TextMemoryAgentMemory`.
        k, max_tokens, header, filter, min_similarity, count_tokens, timezone: As in `TextMemory.context`.
        name, description, priority, accept_short_term_memory: As in every block.
    """

    _connection: Link
    _recalled: tuple[object, str] | None = None
    """The open turn, and the block for it."""
    _asked: list[ChatMessage] = PrivateAttr(default_factory=list)

    def __init__(self, memory: Source, **options: Any) -> None:
        own, fields = split_options(options, list(BaseMemoryBlock.model_fields))
        super().__init__(**{"name": "textmemory", **fields})
        self._connection = Link(memory, **own)
        if budget := own.get("max_tokens"):
            tags = f"<memory>\n<{self.name}>\n\n</{self.name}>\n</memory>"  # which `Memory` puts around a block
            self._connection.settings.context["max_tokens"] = max(budget - (own.get("count_tokens") or _count)(tags), 0)

    async def atruncate(self, content: str, tokens_to_truncate: int) -> str | None:
        """Choose again for the smaller budget, as the lines are in order of time and not of need."""
        if not content or (room := _count(content) - tokens_to_truncate) <= 0:
            return None
        return await self._recall(max_tokens=room, count_tokens=_count) or None

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        self._asked = messages = messages or []
        asked = [words(message) for message in messages if is_user(message)]
        turn = block_kwargs.get("session_id"), [text for text, _ in groupby(asked)]
        answered = any(map(is_reply, messages[-1:]))
        # An agent reads again after each round of tools, with the question repeated, and once after its reply.
        rereading = answered or [words(message) for message in messages[-2:]] == asked[-1:] * 2
        if rereading and self._recalled is not None and self._recalled[0] == turn:
            memories = self._recalled[1]
        else:
            memories = await self._recall()
        self._recalled = None if answered else (turn, memories)
        return memories

    async def _aput(self, messages: list[ChatMessage]) -> None:
        for session, run in groupby(messages, lambda message: message.additional_kwargs.get("session_id")):
            await self._connection.store(self._connection.turns(list(run)), session)

    async def _recall(self, **limits: Any) -> str:
        """The question may never overflow, so the model is not told that a request to forget is obeyed."""
        question = last_question(self._asked) or ""
        return await self._connection.recall(question, self._asked, will_observe=False, **limits)


def _count(text: str) -> int:
    return len(get_tokenizer()(text))
