"""LlamaIndex's `Memory`, writing through to a collection. The sync methods are its own, which wrap these."""

import inspect
from itertools import groupby, takewhile
from operator import itemgetter
from typing import Any, Self

from llama_index.core.llms import ChatMessage, MessageRole
from llama_index.core.memory import InsertMethod, Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus
from pydantic import PrivateAttr, ValidationError

from llamaindex_textmemory._block import TextMemoryBlock
from llamaindex_textmemory._connected import Connected
from llamaindex_textmemory._link import Link, Turn, split_options
from llamaindex_textmemory._messages import last_question, reports_forgetting, with_memories, without_memories, words
from llamaindex_textmemory._speakers import is_delegated, is_reply, is_user
from textmemory import InvalidInputError
from textmemory.adapters import Source


class TextMemoryAgentMemory(Connected, Memory):
    """The `memory=` of an agent or a chat engine. It stores each turn at once, and recalls for each question.

    One object is one chat. `reset` erases nothing, and `set` only what it edits or rolls back.

    Args:
        memory: A `TextMemory`, a collection's handle or a location.
        collection: The collection to use in place of the memory's own, typically the user's id.
        embedder: The embedding model, if `memory` is a location.
        metadata: Goes on every stored turn, such as the agent's name.
        read_only: Recall, and store nothing.
        on_error: "log" a failure to recall or store and let the chat go on, or "raise" it.
        remember_tools: The names of the tools whose results are kept, or for each a function that makes the text.
        on_recall: Is given each `Briefing`.
        k, max_tokens, header, filter, min_similarity, count_tokens, timezone: As in `TextMemory.context`.
        insert_method: Memories go in front of the last "user" message, or in a "system" one, which ReAct may drop.
        session_id, token_limit, memory_blocks: These and the other arguments of `Memory.from_defaults`.
    """

    _connection: Link
    _recalled: tuple[str, str] | None = None
    """The open turn's question, and the block for it."""
    _question: list[Turn] | None = PrivateAttr(default_factory=list)
    """The user's messages that the next reply answers. None if they are no longer stored, and so it must not be."""

    def __init__(self, memory: Source, **options: Any) -> None:
        own, window = split_options(options, list(inspect.signature(Memory.from_defaults).parameters))
        try:
            # ReActAgent drops a leading system message, so the user's is the one place that every agent passes on.
            stock = Memory.from_defaults(**{"insert_method": InsertMethod.USER, **window})
        except ValidationError as error:
            first = error.errors()[0]
            raise InvalidInputError(f"An option cannot be used: {first['msg']} (got {first['input']!r:.60}).") from None
        if any(isinstance(block, TextMemoryBlock) and block.accept_short_term_memory for block in stock.memory_blocks):
            raise InvalidInputError(
                "This memory stores every turn, and a TextMemoryBlock inside it would store them again. "
                "Leave the block out, or give it accept_short_term_memory=False."
            )
        super().__init__(**dict(stock))
        self._connection = Link(memory, **own)

    @classmethod
    def from_defaults(cls, memory: Source, **options: Any) -> Self:  # type: ignore[override]
        """The same as the constructor."""
        return cls(memory, **options)

    @classmethod
    def class_name(cls) -> str:
        return "TextMemoryAgentMemory"

    async def aget(self, input: str | ChatMessage | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        """The window, with what is recalled for `input`, or else for the user's last message."""
        window = await self._window()
        asked = words(input) if isinstance(input, ChatMessage) else input
        question = (last_question(window) or "") if asked is None else asked
        if asked is not None and asked != _open_question(window):
            self._recalled = None  # a new turn, from a chat engine that reads before it puts
        memories = await self._recall(question, window)
        if asked is None and _open_question(window) is None:
            self._recalled = None  # an agent's last read, after its reply
        messages = await super().aget(input, **block_kwargs)
        return with_memories(messages, memories, MessageRole(self.insert_method.value)) if memories else messages

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        """Add messages to the window, and store the user's and the assistant's words for good."""
        if messages and not is_delegated():
            await self._store(list(messages))
        await super().aput_messages(messages)

    async def aset(self, messages: list[ChatMessage]) -> None:
        """Replace the window. The memory follows edits to it, and does not store a history that it has not seen."""
        messages = [kept for message in messages if (kept := without_memories(message)).blocks or not message.blocks]
        window = await self._window()
        edits = await self._connection.rewrite(window, messages, self.session_id)
        await super().aset(messages)
        if is_delegated():
            return
        self._recalled, asked = None, self._connection.turns(list(takewhile(is_user, reversed(messages)))[::-1])
        # The window's own beginning comes back when a reply is regenerated.
        known = list(map(words, window[: len(messages)])) == list(map(words, messages))
        if not (asked and (known or any(edit is messages[-1] for edit in edits))):
            unanswered = {turn["content"]: turn for turn in self._unanswered(window)}
            self._question = [unanswered.get(turn["content"], turn) for turn in asked]  # stored once it gets a reply
        elif not known or len(messages) < len(window):
            self._question = await self._connection.stored(messages, len(asked), self.session_id) or None

    async def areset(self, status: MessageStatus | None = None) -> None:
        """Empty the window. Nothing is erased."""
        self._recalled, self._question = None, []
        await super().areset(status)

    async def _store(self, messages: list[ChatMessage]) -> None:
        """A reply is stored along with its question, which links them even if other chats share the session."""
        question = self._question
        if any(map(is_user, messages)):
            window = await self._window()
            if is_user(messages[-1]):
                if last_question(window) == words(messages[-1]):
                    self._recalled = None  # the same words again are a new turn
                # Before it is stored, or the question's own facts would come back as memories.
                await self._recall(words(messages[-1]), [*window, *messages])
                if question is not None and words(messages[0]) == _open_question(window):
                    del messages[0]  # sent again after a run that failed
            question = self._unanswered(window)
        if question is None:
            return
        forgets = any(map(reports_forgetting, messages))
        turns = [*question, *self._connection.turns([each for each in messages if is_user(each) or not forgets])]
        runs = [list(run) for role, run in groupby(turns, itemgetter("role")) if role == "user"]
        self._question = runs[-1] if runs else []
        await self._connection.store(turns, self.session_id)
        if forgets:  # a request to forget, and the reply to it, name what was to be forgotten
            await self._connection.forget(self._question[-1:])

    def _unanswered(self, window: list[ChatMessage]) -> list[Turn]:
        return self._question if self._question and _open_question(window) is not None else []

    async def _window(self) -> list[ChatMessage]:
        return await self.aget_all(MessageStatus.ACTIVE)

    async def _recall(self, question: str, window: list[ChatMessage]) -> str:
        """Once for a turn, though an agent reads again after every round of tools."""
        if self._recalled is None or self._recalled[0] != question:
            self._recalled = question, await self._connection.recall(question, window)
        return self._recalled[1]


def _open_question(window: list[ChatMessage]) -> str | None:
    """The user's last message, unless the window ends with the reply to it."""
    return None if window and is_reply(window[-1]) else last_question(window)
