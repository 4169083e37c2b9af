"""The latest exchange among an agent's messages, and what is kept of it from one step of the agent to the next."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple, Self

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from textmemory.adapters import stable_id

_MOST_OPEN = 1024  # a run that fails, or is never resumed, does not close its exchange


def text_of(message: BaseMessage) -> str:
    """A message's words, without its images, tool calls or reasoning."""
    parts = [message.content] if isinstance(message.content, str) else message.content
    blocks = [{"text": part} if isinstance(part, str) else part for part in parts]
    texts = [
        block.get("text") for block in blocks if block.get("type", "text") in ("text", "input_text", "output_text")
    ]
    return "\n".join(text for text in texts if text and isinstance(text, str))


class Exchange(NamedTuple):
    said: Sequence[BaseMessage]
    """The user's last message, and those directly before it."""
    steps: Sequence[BaseMessage]
    """The replies and tool results since."""

    @classmethod
    def latest(cls, messages: Sequence[BaseMessage]) -> Self:
        steps = list(takewhile(lambda message: not _is_users(message), reversed(messages)))
        said = list(takewhile(_is_users, reversed(messages[: len(messages) - len(steps)])))
        return cls(said[::-1], steps[::-1])

    @property
    def replies(self) -> list[AIMessage]:
        return [step for step in self.steps if isinstance(step, AIMessage)]

    def turns(self, session: str | None) -> list[dict[str, Any]]:
        """Messages for `observe`. Callers and models reuse ids, so a turn's id also covers its session and text."""
        said = [_turn(message, "user", session) for message in self.said]
        if not said:  # nothing shows where this run began, and only its last reply is sure to be new
            return [_turn(message, "assistant", session) for message in self.replies[-1:]]
        return said + [_turn(message, "assistant", said[-1]["id"]) for message in self.replies]


@dataclass(frozen=True)
class LastCall:
    """What the last model call of an exchange had."""

    said: Sequence[BaseMessage]
    recalled: str
    model: Any


class OpenExchanges:
    """Exchanges under way, by collection, session and last reply.

    They are kept here because the agent's state goes into checkpoints, where `forget` could not reach a memory.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[tuple[object, str | None], LastCall] = {}

    def keep(self, owner: object, replies: Sequence[BaseMessage], last_call: LastCall) -> None:
        reply = next((message for message in reversed(replies) if isinstance(message, AIMessage)), None)
        if reply is not None:
            with self._lock:
                self._open[owner, reply.id] = last_call
                if len(self._open) > _MOST_OPEN:
                    del self._open[next(iter(self._open))]

    def take(self, owner: object, exchange: Exchange) -> LastCall | None:
        with self._lock:
            last_call = self._open.pop((owner, exchange.replies[-1].id), None) if exchange.replies else None
        # Within a run, a message stays the same object. A resumed run has copies, and so recalls afresh.
        if last_call and exchange.said and not any(message is exchange.said[-1] for message in last_call.said):
            return None
        return last_call


def _is_users(message: BaseMessage) -> bool:
    """Middleware also writes in the user's role, such as a summary of the thread, and marks it with `lc_source`."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def _turn(message: BaseMessage, role: str, within: str | None) -> dict[str, Any]:
    text = text_of(message)
    return {
        "role": role,
        "content": text,
        "name": message.name,
        "id": stable_id(within, message.name, message.id, text),
    }
