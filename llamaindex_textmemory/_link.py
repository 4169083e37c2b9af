"""A chat's link to its collection: the reading and writing that the agent memory and the block share."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal
from uuid import uuid4

from llama_index.core.llms import ChatMessage

from llamaindex_textmemory._messages import is_user, words
from llamaindex_textmemory._opening import Source, open_memory
from textmemory import InvalidInputError

_log = logging.getLogger("textmemory.llamaindex")

_CONTEXT_OPTIONS = ("k", "max_tokens", "header", "filter", "min_similarity", "count_tokens")
_OPTIONS = ("collection", "embedder", "metadata", "read_only", "on_error", *_CONTEXT_OPTIONS)


class Link:
    """`TextMemoryAgentMemory` documents the options."""

    def __init__(
        self,
        source: Source,
        *,
        collection: str | None = None,
        embedder: Any = None,
        metadata: Mapping[str, Any] | None = None,
        read_only: bool = False,
        on_error: Literal["log", "raise"] = "log",
        **context: Any,
    ) -> None:
        if on_error not in ("log", "raise"):
            raise InvalidInputError(f"on_error must be 'log' or 'raise', not {on_error!r}.")
        self.memory, self._opened = open_memory(source, collection, embedder)
        self.context, self._metadata, self._read_only, self._on_error = context, metadata, read_only, on_error
        # A bad option must raise now: during a chat it would only be logged. Neither call embeds or stores.
        with self._guard("check its options", but=InvalidInputError):
            self.memory.context("", **context)
            if metadata is not None:
                self.memory.observe([], metadata=metadata)

    async def recall(self, question: str, window: Sequence[ChatMessage]) -> str:
        """The block for the prompt, without the turns that are in the window."""
        with self._guard("recall"):
            return await self.memory.acontext(question, seen=[question, *map(words, window)], **self.context)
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
        if turns and not self._read_only:
            with self._guard("store a message"):
                await self.memory.aobserve(turns, session=session, metadata=self._metadata)
                return [turn["id"] for turn in turns]
        return []

    async def forget(self, ids: Sequence[str]) -> None:
        with self._guard("erase a message"):
            await self.memory.aforget(*ids)

    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()

    @contextmanager
    def _guard(self, action: str, *, but: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._on_error == "raise" or isinstance(error, but):
                raise
            _log.exception("The memory could not %s. The chat goes on without it.", action)


def split_options(options: Mapping[str, Any], others: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The link's options, and those named in `others`. Any further one is an error."""
    if unknown := sorted(options.keys() - {*_OPTIONS, *others}):
        raise InvalidInputError(f"There is no option {unknown[0]!r}. Check its spelling, or leave it out.")
    own = {name: value for name, value in options.items() if name in _OPTIONS}
    return own, {name: value for name, value in options.items() if name not in own}
